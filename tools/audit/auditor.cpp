#include "tools/audit/auditor.h"

#include <deque>

#include "tools/audit/coverage.h"
#include "tools/audit/daemon_checks.h"
#include "tools/audit/read_files.h"
#include "tools/audit/reproduce.h"
#include "tools/audit/values.h"

namespace hcafs::audit {
namespace {

constexpr const char* kNoDevice = "the output names no device";

// A case on its way through the screening, a trial of its own, and a second try.
struct OpenCase : AuditCase {
  IncidentOutcome* outcome = nullptr;
  bool is_closed = false;
  std::vector<Finding> suspicions;
  // Why the first try of an incident in mid-transfer told nothing.
  std::string first_failure;
  // The case only shows what a health check covers on the assorted host, and gives no finding.
  bool is_control = false;
};

bool has_verdict(const std::vector<Finding>& findings, Verdict verdict) {
  return std::ranges::find(findings, verdict, &Finding::verdict) != findings.end();
}

class Auditor {
 public:
  explicit Auditor(const AuditRequest& request)
      : request_(request), stage_(request, request.host) {}

  Result<AuditResult> run() {
    request_.progress(0, 0, "the healthy host");
    TRY(stage_.learn_healthy(nullptr));
    note_files_read(stage_, result_);
    for (const Incident& incident : request_.incidents) {
      // The report on a single host does not list what only a cluster can have.
      if (!incident.is_remote() || stage_.is_in_cluster() || request_.named.contains(incident.name))
        result_.outcomes.push_back({incident});
    }
    const Status outcome = try_everything();
    result_.was_interrupted = outcome.code() == EINTR;
    if (!result_.was_interrupted) TRY(outcome);
    for (const OpenCase& each : cases_) {
      if (!each.is_closed) each.outcome->doubt = "the audit was interrupted";
    }
    for (IncidentOutcome& each : result_.outcomes) {
      if (each.cases == 0 && each.reason.empty()) each.doubt = "the audit was interrupted";
      if (!each.findings.empty() && each.doubt == kNoDevice) each.doubt.clear();
      // Cases that run at once end in any order.
      std::sort(each.gaps.begin(), each.gaps.end());
      std::stable_sort(each.findings.begin(), each.findings.end(),
                       [](const Finding& a, const Finding& b) { return a.device < b.device; });
    }
    return std::move(result_);
  }

 private:
  Status try_everything() {
    TRY(make_cases());
    if (total_ == 0) {
      request_.warn("no incident applies, so nothing was tried");
    } else if (is_blind() && stage_.baseline()[0].transfers.empty()) {
      request_.warn(
          "the output names no device, so an incident can show only a hang or a crash; if the exit "
          "status "
          "is the answer, add --health-check");
    }
    for (IncidentOutcome& outcome : result_.outcomes) {
      if (outcome.incident.check != Incident::Check::kNone && outcome.reason.empty())
        TRY(run_check(outcome));
    }
    if (stage_.is_daemon() && stage_.reading() == Reading::kOnDemand) TRY(screen());
    // What a health check covers decides which unusual hosts are fair to it.
    TRY(try_cases([](const OpenCase& each) { return !each.incident->is_healthy; }));
    for (OpenCase& each : cases_) {
      if (request_.is_health_check && each.incident->is_healthy && each.incident->is_broken &&
          !is_left_alone(each.victim)) {
        each.is_closed = true;
        each.outcome->reason = "it would impair a port that the check may cover";
        ++done_;
      }
    }
    return try_cases([](const OpenCase&) { return true; });
  }

  [[nodiscard]] bool is_blind() const {
    return !request_.is_health_check && !names_a_device(stage_.healthy());
  }

  // Whether the health check is known to leave that port out.
  [[nodiscard]] bool is_left_alone(const hw::DevicePort& port) const {
    return port.device && !coverage_.covers(port) &&
           std::any_of(cases_.begin(), cases_.end(), [&](const OpenCase& each) {
             return each.incident->name == kPlainestIncident && each.victim.device == port.device;
           });
  }

  // The assorted host is left out if the program does not work there.
  Status prepare_assorted_stage() {
    const bool is_wanted = std::any_of(
        request_.incidents.begin(), request_.incidents.end(), [&](const Incident& each) {
          return request_.is_health_check ? each.name == kPlainestIncident
                                          : each.check == Incident::Check::kValues;
        });
    if (!is_wanted || !request_.assorted_host || !stage_.discovers_devices()) return {};
    const Status learnt =
        assorted_.emplace(request_, *request_.assorted_host).learn_healthy(&stage_);
    if (!learnt) assorted_.reset();
    return learnt.code() == EINVAL ? Status() : learnt;
  }

  Status make_cases() {
    TRY(prepare_assorted_stage());
    for (IncidentOutcome& outcome : result_.outcomes) {
      const Incident& incident = outcome.incident;
      if (incident.check == Incident::Check::kFreshStart && !stage_.is_daemon())
        outcome.reason = "the program is not a daemon";
      if (incident.check != Incident::Check::kNone) {
        total_ += outcome.reason.empty() ? 1U : 0U;
        continue;
      }
      std::set<std::string> kinds;
      const auto add = [&](const Result<std::vector<AuditCase>>& made) {
        for (const AuditCase& each : made ? *made : std::vector<AuditCase>()) {
          cases_.push_back({each, &outcome});
          cases_.back().is_control = each.victim.device &&
                                     !kinds.insert(kind_of(each.victim)).second &&
                                     each.stage != &stage_;
        }
      };
      const auto made = cases_of(stage_, incident);
      if (!made) outcome.reason = made.error().reason;
      add(made);
      if (assorted_ && request_.is_health_check && incident.name == kPlainestIncident)
        add(cases_of(*assorted_, incident));
    }
    total_ += cases_.size();
    return {};
  }

  Status run_check(IncidentOutcome& outcome) {
    request_.progress(done_, total_, outcome.incident.name);
    const bool is_values = outcome.incident.check == Incident::Check::kValues;
    for (const Stage* stage : {&stage_, assorted_ ? &*assorted_ : nullptr}) {
      if (stage == nullptr || (stage != &stage_ && !is_values)) continue;
      CheckResult checked = TRY(is_values ? check_values(*stage) : check_fresh_start(*stage));
      // A health check need not print numbers.
      if (stage == &stage_)
        (request_.is_health_check ? outcome.reason : outcome.doubt) = checked.doubt;
      const std::vector<Finding> known = outcome.findings;
      for (Finding& finding : checked.findings) {
        // The assorted host is only for what the first host cannot show.
        if (std::any_of(known.begin(), known.end(), [&](const Finding& each) {
              return each.verdict == finding.verdict && each.topic == finding.topic;
            }))
          continue;
        finding.reproduce = reproduction(*stage, outcome.incident);
        if (stage != &stage_) finding.truth += ", on the preset assorted";
        outcome.findings.push_back(std::move(finding));
      }
    }
    outcome.cases = outcome.reason.empty() || !outcome.findings.empty() ? 1 : 0;
    ++done_;
    return {};
  }

  [[nodiscard]] std::vector<Finding> judge_case(const OpenCase& tried, const TrialResult& trial) {
    std::vector<Finding> found =
        judge(tried.stage->healthy(), trial, *tried.incident, tried.device(),
              request_.is_health_check, tried.stays_cut_off);
    const bool has_missed = has_verdict(found, Verdict::kMissed);
    if (request_.is_health_check && tried.incident->is_broken && !tried.incident->is_healthy &&
        trial.observations.size() > 1 && !trial.observations[1].ends_trial() && !has_missed)
      coverage_.note_noticed(tried);
    return tried.is_control ? std::vector<Finding>() : found;
  }

  void close(OpenCase& tried) {
    tried.is_closed = true;
    ++tried.outcome->cases;
    tried.outcome->reason.clear();
    request_.progress(++done_, total_, tried.incident->name);
    // The verdicts on a transfer need nothing from the output.
    if (tried.incident->is_in_transfer) return;
    if (is_blind()) tried.outcome->doubt = kNoDevice;
    if (!request_.is_health_check && tried.stage->hides_own_devices() &&
        !strikes_fabric(tried.stage->healthy(), *tried.incident))
      tried.outcome->doubt = kOnlyRemoteDevices;
  }

  // Starting a daemon and its first answer take half of a case's time, and most cases pass. One
  // daemon therefore meets many cases. A case that shows anything there gets a trial of its own.
  Status screen() {
    constexpr std::size_t kMostInATrial = 12;
    std::vector<std::vector<OpenCase*>> batches;
    std::vector<TrialPlan> plans;
    for (OpenCase& each : cases_) {
      const Incident& incident = *each.incident;
      // Waiting for a hang twice would cost more than the screening saves.
      if (each.stage != &stage_ || incident.is_in_container || incident.is_healthy ||
          incident.repeat > 1 || incident.may_hang)
        continue;
      if (batches.empty() || batches.back().size() == kMostInATrial) {
        batches.emplace_back();
        plans.push_back(each.plan());
      } else {
        std::vector<Step> steps = each.plan().steps;
        const std::vector<std::string> warming = {"restore", kWarmUp,
                                                  counter_rise_line(steps[0].counter_rise)};
        steps[1].lines.insert(
            steps[1].lines.begin(), warming.begin(),
            warming.end() - (steps[0].counter_rise > 0 && has_counters() ? 0 : 1));
        plans.back().steps.insert(plans.back().steps.end(), steps.begin() + 1, steps.end());
      }
      batches.back().push_back(&each);
    }
    return stage_.run_all(plans, stage_.jobs(), [&](std::size_t index, const TrialResult& trial) {
      const std::vector<Observation>& seen = trial.observations;
      for (std::size_t at = 0; at < batches[index].size() && 2 * at + 2 < seen.size(); ++at) {
        OpenCase& tried = *batches[index][at];
        if (judge_case(tried, {{seen[0], seen[2 * at + 1], seen[2 * at + 2]}}).empty())
          close(tried);
      }
    });
  }

  [[nodiscard]] bool has_counters() {
    if (!has_counters_) has_counters_ = static_cast<bool>(stage_.simulate({counter_rise_line(1)}));
    return *has_counters_;
  }

  // Runs the cases that `suits`. A case that waits for a hang needs no core, so more of those run
  // at once.
  Status run_cases(const std::function<bool(const OpenCase&)>& suits, bool is_second_try,
                   const std::function<void(OpenCase&, const TrialResult&)>& take) {
    constexpr std::size_t kHangsForEachJob = 4;
    for (const bool may_hang : {false, true}) {
      std::vector<OpenCase*> chosen;
      std::vector<TrialPlan> plans;
      for (OpenCase& each : cases_) {
        if (each.is_closed || each.incident->may_hang != may_hang || !suits(each)) continue;
        chosen.push_back(&each);
        // A slow recovery is no finding. An impossible number would be gone by then.
        plans.emplace_back(each.plan()).steps.back().is_patient =
            has_verdict(each.suspicions, Verdict::kStuck) &&
            !has_verdict(each.suspicions, Verdict::kImpossible);
      }
      // A second try runs alone, so that no other trial can be the cause of a finding.
      const std::size_t jobs = may_hang && stage_.jobs() > 1 ? kHangsForEachJob * stage_.jobs()
                               : is_second_try               ? 1
                                                             : stage_.jobs();
      TRY(stage_.run_all(plans, jobs, [&](std::size_t index, const TrialResult& trial) {
        take(*chosen[index], trial);
      }));
    }
    return {};
  }

  Status try_cases(const std::function<bool(const OpenCase&)>& suits) {
    TRY(run_cases(suits, false, [&](OpenCase& tried, const TrialResult& trial) {
      tried.suspicions = judge_case(tried, trial);
      tried.has_hung = has_verdict(tried.suspicions, Verdict::kHang);
      tried.first_failure = failure_to_hit(trial, *tried.incident);
      if (tried.suspicions.empty() && tried.first_failure.empty() &&
          failure_to_start(trial, *tried.incident).empty())
        close(tried);
    }));
    for (OpenCase& each : cases_) sort_out_gap(each);
    // A case may stay open after its second try, and then gets a third.
    for (const bool is_last : {false, true}) {
      TRY(run_cases(suits, true, [&](OpenCase& tried, const TrialResult& trial) {
        confirm(tried, trial, is_last);
      }));
    }
    return {};
  }

  void confirm(OpenCase& tried, const TrialResult& trial, bool is_last) {
    const std::vector<Finding> again = judge_case(tried, trial);
    // The second try has waited longer. If the program was only slow, what it then did is new.
    if (has_verdict(tried.suspicions, Verdict::kHang) && !is_last) {
      tried.suspicions = again;
      if (!again.empty() && !has_verdict(again, Verdict::kHang)) return sort_out_gap(tried);
    }
    keep_confirmed(tried.suspicions, again);
    close(tried);
    // One try that shows something is neither a finding nor a pass.
    if (!again.empty() && !tried.first_failure.empty()) tried.outcome->doubt = tried.first_failure;
    if (std::string reason = failure_to_hit(trial, *tried.incident); !reason.empty())
      tried.outcome->doubt = std::move(reason);
    if (std::string reason = failure_to_start(trial, *tried.incident); !reason.empty())
      tried.outcome->doubt = std::move(reason);
    for (Finding& finding : tried.suspicions) {
      finding.reproduce = reproduction(tried, finding);
      if (finding.verdict == Verdict::kMissed)
        finding.verdict = coverage_.verdict_for_miss(tried).value_or(Verdict::kMissed);
      if (finding.verdict == Verdict::kUnseen)
        finding.evidence =
            fmt::format("the check passed with {} broken, although it covers similar ports",
                        tried.victim.port().label());
      tried.outcome->findings.push_back(std::move(finding));
    }
  }

  void sort_out_gap(OpenCase& tried) {
    if (tried.is_closed || coverage_.verdict_for_miss(tried)) return;
    if (std::erase_if(tried.suspicions,
                      [](const Finding& each) { return each.verdict == Verdict::kMissed; }) == 0)
      return;
    if (!is_one_of(tried.outcome->gaps, tried.device()))
      tried.outcome->gaps.push_back(tried.device());
    if (tried.suspicions.empty()) close(tried);
  }

  const AuditRequest& request_;
  Stage stage_;
  std::optional<Stage> assorted_;
  AuditResult result_;
  std::deque<OpenCase> cases_;
  Coverage coverage_;
  std::optional<bool> has_counters_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

}  // namespace

Result<AuditResult> audit_program(const AuditRequest& request) { return Auditor(request).run(); }

}  // namespace hcafs::audit
