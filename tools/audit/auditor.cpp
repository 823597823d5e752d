#include "tools/audit/auditor.h"

#include <fnmatch.h>

#include <nlohmann/json.hpp>
#include <set>

#include "fs/root/simulation.h"
#include "hw/base/descriptor.h"
#include "tools/audit/reproduce.h"

namespace hcafs::audit {
namespace {

// One incident on one victim.
struct AuditCase {
  std::size_t incident = 0;
  std::string victim;
  std::vector<std::string> strike;
  std::vector<std::string> end;
  bool has_passed = false;
};

class Auditor {
 public:
  explicit Auditor(const AuditRequest& request) : request_(request), options_(request.options) {
    options_.insert(options_.end(), {"--clock", "manual"});
    plan_ = {
        .program = request.program, .probe = request.probe, .trace = request.folder + "/trace"};
  }

  Result<std::vector<IncidentOutcome>> run() {
    warm_lines_ = request_.lines;
    warm_lines_.push_back({"the audit", kWarmUp});
    host_ = TRY(fs::Simulation::create(request_.topology, warm_lines_));
    TRY(learn_healthy());
    std::vector<AuditCase> cases;
    for (const Incident& incident : request_.incidents) {
      outcomes_.push_back({incident});
      for (AuditCase& each : TRY(cases_of(outcomes_.size() - 1))) cases.push_back(std::move(each));
    }
    if (cases.empty()) {
      request_.warn("no incident applies, so nothing was tried");
    } else if (!request_.is_health_check && !names_a_device(*healthy_)) {
      request_.warn(
          "the output names no device, so only a hang or a crash can be found; if the exit status "
          "is the answer, add --health-check");
    }
    if (!plan_.probe.empty() && plan_.reading == Reading::kOnDemand) TRY(screen(cases));
    for (std::size_t at = 0; at < cases.size(); ++at) {
      request_.progress(at, cases.size(), outcomes_[cases[at].incident].incident.name);
      TRY(try_case(cases[at]));
    }
    return std::move(outcomes_);
  }

 private:
  Status learn_healthy() {
    using std::chrono::milliseconds;
    constexpr std::int64_t kLeastTimeout = 5000;
    constexpr milliseconds kHealthyTimeout{30'000};
    request_.progress(0, 0, "the healthy host");
    plan_.timeout_ms =
        std::chrono::ceil<milliseconds>(request_.timeout.value_or(kHealthyTimeout)).count();
    std::int64_t slowest = 0;
    Baseline healthy;
    for (TrialResult& result : healthy) {
      result = TRY(run_trial(options_, plan_, request_.folder));
      if (const std::string complaint = complaint_about(result); !complaint.empty())
        return invalid("the program fails on the healthy host: {}", complaint);
      if (result.reading != Reading::kUnknown) plan_.reading = result.reading;
      for (const Look& look : result.looks) slowest = std::max(slowest, look.took_ms);
      if (!request_.timeout) plan_.timeout_ms = std::max(kLeastTimeout, 10 * slowest);
      TRY(learn_accesses());
    }
    healthy_ = read_outputs(healthy);
    if (plan_.reading == Reading::kUnknown) plan_.reading = Reading::kOnDemand;
    if (plan_.reading != Reading::kPeriodically) plan_.trace.clear();
    return {};
  }

  Status learn_accesses() {
    for (const std::string& line : split(TRY(read_file(plan_.trace, 1 << 30)), '\n')) {
      const nlohmann::json entry = nlohmann::json::parse(line);
      accesses_.insert(
          fmt::format("{} {} {}", entry.at("op").get<std::string>(),
                      entry.at("device").is_null() ? "-" : entry.at("device").get<std::string>(),
                      entry.at("path").get<std::string>()));
    }
    return {};
  }

  [[nodiscard]] bool could_see(const Incident& incident, const Placeholders& values) const {
    static const std::vector<std::string> anything = {
        "* $DEVICE *", "* */$PCI/*",  "* */net/$NETDEV*", "* */class/infiniband", "netlink *",
        "syslog *",    "* /dev/kmsg", "* /syslog",        "* /proc/net/*"};
    if (request_.is_health_check && incident.is_broken) return true;
    for (const std::string& each : incident.sees.empty() ? anything : incident.sees) {
      const auto pattern = filled_in({each}, values);
      if (pattern &&
          std::any_of(accesses_.begin(), accesses_.end(), [&](const std::string& access) {
            return fnmatch(pattern->front().c_str(), access.c_str(), 0) == 0;
          }))
        return true;
    }
    return false;
  }

  // Tries the lines on a host that is thrown away.
  [[nodiscard]] Result<AuditCase> make_case(std::size_t index, const Placeholders& values) const {
    const Incident& incident = outcomes_[index].incident;
    const auto strike = filled_in(incident.strike, values);
    const auto end = filled_in(incident.end, values);
    if (!strike || !end) return failure(ENODEV, "no device suits it");
    AuditCase made{index, values.empty() ? "" : values.at("$DEVICE"), {}, *end};
    for (std::uint32_t round = 0; round < incident.repeat; ++round)
      made.strike.insert(made.strike.end(), strike->begin(), strike->end());
    std::vector<SourceLine> lines = warm_lines_;
    for (const std::vector<std::string>& part : {made.strike, {kLetTimePass}, made.end}) {
      for (const std::string& line : part) lines.push_back({incident.origin, line});
    }
    TRY(fs::Simulation::create(request_.topology, lines));
    return made;
  }

  // For each link layer, the first active port that the incident suits and the program can see.
  [[nodiscard]] std::vector<std::pair<hw::LinkLayer, Placeholders>> candidates(
      const Incident& incident) const {
    if (incident.victims != Incident::Victims::kEachLinkLayer) return {{}};
    std::vector<std::pair<hw::LinkLayer, Placeholders>> all;
    for (const hw::DevicePtr& device : host_->host().inventory().devices()) {
      if ((!incident.driver.empty() && !same_word(incident.driver, device->spec().driver)) ||
          as_word(device->name()) != device->name())
        continue;
      std::set<hw::LinkLayer> layers;
      for (const hw::PortNumber number : device->spec().port_numbers()) {
        const hw::DevicePort port{device, number};
        const hw::LinkLayer layer = port.spec().link_layer;
        // These show ACTIVE whatever happens, so nothing could be noticed.
        const bool hides_link =
            incident.is_broken && port.spec().down_state == hw::PortState::kActive;
        if (port.status().link == hw::LinkState::kUp &&
            incident.link_layer.value_or(layer) == layer && !hides_link &&
            layers.insert(layer).second)
          all.emplace_back(layer, placeholders_of(host_->fabric(), port));
      }
    }
    return all;
  }

  Result<std::vector<AuditCase>> cases_of(std::size_t index) {
    constexpr int kMostRefusals = 16;
    IncidentOutcome& outcome = outcomes_[index];
    outcome.reason = "no device suits it";
    std::map<hw::LinkLayer, AuditCase> chosen;
    int refusals = 0;
    for (const auto& [layer, values] : candidates(outcome.incident)) {
      if (chosen.contains(layer) || refusals == kMostRefusals ||
          !filled_in(outcome.incident.strike, values))
        continue;
      if (!could_see(outcome.incident, values)) {
        outcome.reason = "the program does not look there";
        continue;
      }
      if (auto made = make_case(index, values)) {
        chosen.emplace(layer, std::move(*made));
      } else {
        ++refusals;
        outcome.reason = "no device suits it: " + made.error().reason;
      }
    }
    std::vector<AuditCase> cases;
    cases.reserve(chosen.size());
    for (auto& [layer, each] : chosen) cases.push_back(std::move(each));
    if (!cases.empty()) outcome.reason.clear();
    return cases;
  }

  Result<std::vector<Judgement>> run_and_judge(const AuditCase& tried,
                                               const TrialPlan& plan) const {
    const Incident& incident = outcomes_[tried.incident].incident;
    std::vector<std::string> options = options_;
    if (incident.is_in_container) options.insert(options.end(), {"--view", "container"});
    return judge(*healthy_, TRY(run_trial(options, plan, request_.folder)), incident, tried.victim,
                 request_.is_health_check);
  }

  // Starting a daemon and its first look take half of a case's time, and most cases pass. So one
  // daemon meets many cases. Those that show anything get a trial of their own, and only that
  // gives findings.
  Status screen(std::vector<AuditCase>& cases) const {
    constexpr std::size_t kMostInATrial = 16;
    std::vector<AuditCase*> suited;
    for (AuditCase& each : cases) {
      const Incident& incident = outcomes_[each.incident].incident;
      // Waiting for a hang twice would cost more than a first pass saves.
      if (!incident.is_in_container && incident.repeat == 1 && !incident.may_hang)
        suited.push_back(&each);
    }
    for (std::size_t first = 0; first + 1 < suited.size(); first += kMostInATrial) {
      const auto batch =
          std::span(suited).subspan(first, std::min(kMostInATrial, suited.size() - first));
      request_.progress(first, suited.size(), "a first pass");
      TrialPlan plan = plan_;
      plan.strike = batch.front()->strike;
      plan.end = batch.front()->end;
      for (const AuditCase* each : batch.subspan(1)) {
        std::vector<std::string> strike = {"restore", kWarmUp};
        strike.insert(strike.end(), each->strike.begin(), each->strike.end());
        plan.further.insert(plan.further.end(), {strike, each->end});
      }
      const std::vector<Look> looks = TRY(run_trial(options_, plan, request_.folder)).looks;
      for (std::size_t at = 0; at < batch.size() && 2 * at + 2 < looks.size(); ++at) {
        const TrialResult part{{looks[0], looks[2 * at + 1], looks[2 * at + 2]}, plan_.reading};
        batch[at]->has_passed = judge(*healthy_, part, outcomes_[batch[at]->incident].incident,
                                      batch[at]->victim, request_.is_health_check)
                                    .empty();
      }
    }
    return {};
  }

  Status try_case(const AuditCase& tried) {
    IncidentOutcome& outcome = outcomes_[tried.incident];
    const auto known = [&](Verdict verdict) {
      return std::find_if(outcome.findings.begin(), outcome.findings.end(),
                          [&](const Finding& each) { return each.verdict == verdict; });
    };
    // A second victim would only cost the same wait again.
    if (known(Verdict::kHang) != outcome.findings.end()) return {};
    ++outcome.cases;
    if (tried.has_passed) return {};
    TrialPlan plan = plan_;
    plan.strike = tried.strike;
    plan.end = tried.end;
    // More devices rightly take more time.
    plan.timeout_ms *= 1 + outcome.incident.repeat / 10;
    std::vector<Judgement> found = TRY(run_and_judge(tried, plan));
    // What may be chance, or a slow recovery, must show twice.
    const auto is_doubtful = [&](const Judgement& each) {
      return (each.verdict == Verdict::kStuck || each.verdict == Verdict::kImpossible ||
              (each.look == 0 && !outcome.incident.is_in_container)) &&
             known(each.verdict) == outcome.findings.end();
    };
    if (std::any_of(found.begin(), found.end(), is_doubtful)) {
      plan.is_patient = std::all_of(found.begin(), found.end(), [](const Judgement& each) {
        return each.verdict != Verdict::kImpossible;
      });
      const std::vector<Judgement> again = TRY(run_and_judge(tried, plan));
      std::erase_if(found, [&](const Judgement& each) {
        return is_doubtful(each) &&
               std::none_of(again.begin(), again.end(),
                            [&](const Judgement& other) { return other.verdict == each.verdict; });
      });
    }
    for (const Judgement& each : found) {
      if (known(each.verdict) == outcome.findings.end())
        outcome.findings.push_back({each.verdict,
                                    {},
                                    each.evidence,
                                    reproduction(request_, outcome.incident, plan, each)});
      if (!tried.victim.empty()) known(each.verdict)->devices.push_back(tried.victim);
    }
    return {};
  }

  const AuditRequest& request_;
  std::vector<std::string> options_;
  TrialPlan plan_;
  // The user's lines and the warm-up: all that runs before the first look.
  std::vector<SourceLine> warm_lines_;
  std::unique_ptr<fs::Simulation> host_;
  std::shared_ptr<const HealthyOutputs> healthy_;
  // Each is "OP DEVICE PATH".
  std::set<std::string> accesses_;
  std::vector<IncidentOutcome> outcomes_;
};

}  // namespace

Result<std::vector<IncidentOutcome>> audit_program(const AuditRequest& request) {
  return Auditor(request).run();
}

}  // namespace hcafs::audit
