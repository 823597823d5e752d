#include "tools/audit/stage.h"

#include <sched.h>

#include <atomic>
#include <boost/filesystem.hpp>
#include <mutex>
#include <thread>

#include "tools/audit/child.h"

namespace hcafs::audit {
namespace {

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0
             ? static_cast<std::size_t>(CPU_COUNT(&cores))
             : 1;
}

}  // namespace

std::vector<std::string> trial_options(const AuditRequest& request) {
  // A container without FUSE cannot make a time namespace either. The log still gets its dates.
  if (!request.has_fuse)
    return {"--no-fuse", "--network", "shared", "--clock", "manual", "--uptime", "0s", "--var-log"};
  return {"--network", request.has_own_network ? "own" : "shared",
          "--clock",   "manual",
          "--uptime",  "1d",
          "--var-log", "--management"};
}

Stage::Stage(const AuditRequest& request, const HostChoice& host)
    : request_(request),
      host_(host),
      plan_{.host = host.options, .program = request.program, .probe = request.probe},
      moves_counters_(!request.is_health_check) {
  for (std::string& word : trial_options(request)) plan_.host.push_back(std::move(word));
}

Result<std::unique_ptr<fs::Simulation>> Stage::simulate(const std::vector<std::string>& lines,
                                                        const std::string& origin) const {
  std::vector<SourceLine> all = host_.lines;
  all.push_back({"the audit", kWarmUp});
  for (const std::string& line : lines) all.push_back({origin, line});
  return fs::Simulation::create(host_.topology, all);
}

// The first rise is the larger, so that a counter which starts again is seen to go back.
Step Stage::first_step(const std::vector<std::string>& lines) const {
  Step step{{kWarmUp}, moves_counters_ ? 3U : 0U};
  step.lines.insert(step.lines.end(), lines.begin(), lines.end());
  return step;
}

Step Stage::next_step(std::vector<std::string> lines) const {
  lines.emplace_back(kLetTimePass);
  return {std::move(lines), moves_counters_ ? 1U : 0U};
}

TrialPlan Stage::plan(std::vector<Step> steps) const {
  TrialPlan plan = plan_;
  plan.steps = std::move(steps);
  return plan;
}

Status Stage::run_all(const std::vector<TrialPlan>& plans, std::size_t jobs,
                      const std::function<void(std::size_t, TrialResult)>& take) const {
  std::mutex mutex;
  std::size_t next = 0;
  Status outcome;
  const auto work = [&](std::size_t worker) {
    for (std::unique_lock lock(mutex); outcome && next < plans.size();) {
      const std::size_t own = next++;
      lock.unlock();
      Result<TrialResult> result =
          run_trial(plans[own], fmt::format("{}/job{}", request_.folder, worker));
      if (result) add_other_hosts(*result);
      lock.lock();
      if (result) {
        take(own, std::move(*result));
      } else {
        outcome = result.error();
      }
    }
  };
  {
    std::vector<std::jthread> workers;
    for (std::size_t worker = 1; worker < std::min(jobs, plans.size()); ++worker)
      workers.emplace_back(work, worker);
    work(0);
  }
  end_all_descendants();
  return outcome;
}

Result<TrialResult> Stage::run(const TrialPlan& plan) const {
  TrialResult result;
  TRY(run_all({plan}, 1, [&](std::size_t, TrialResult given) { result = std::move(given); }));
  return result;
}

Status Stage::run_baseline(const Stage* earlier) {
  using std::chrono::milliseconds;
  constexpr std::int64_t kLeastTimeout = 5000;
  constexpr milliseconds kHealthyTimeout{30'000};
  const auto healthy_plan = [&] { return plan({first_step(), next_step({}), next_step({})}); };
  const auto check = [](const TrialResult& result) -> Status {
    const std::string complaint = complaint_about(result);
    return complaint.empty() ? Status()
                             : invalid("the program fails on the healthy host: {}", complaint);
  };
  plan_.timeout_ms =
      std::chrono::ceil<milliseconds>(request_.timeout.value_or(kHealthyTimeout)).count();
  if (earlier != nullptr) {
    plan_.reading = earlier->plan_.reading;
    plan_.period_ms = earlier->plan_.period_ms;
  }
  TrialPlan learning = healthy_plan();
  learning.learns = true;
  baseline_[0] = TRY(run(learning));
  TRY(check(baseline_[0]));
  plan_.reading = is_daemon() ? baseline_[0].reading : Reading::kOnDemand;
  plan_.period_ms = baseline_[0].period_ms;
  std::int64_t slowest = 0;
  for (const Observation& seen : baseline_[0].observations)
    slowest = std::max(slowest, seen.took_ms);
  if (!request_.timeout) plan_.timeout_ms = std::max(kLeastTimeout, 10 * slowest);

  // Two healthy runs at once show whether the program can run twice.
  const bool is_isolated =
      request_.has_fuse &&
      (!is_daemon() || (request_.has_own_network && !baseline_[0].has_shared_channel));
  jobs_ = earlier != nullptr ? earlier->jobs_
                             : request_.jobs.value_or(is_isolated ? usable_cores() : 1);
  bool can_run_twice = true;
  TRY(run_all(std::vector(std::min<std::size_t>(jobs_, 2), healthy_plan()), jobs_,
              [&](std::size_t, TrialResult result) {
                can_run_twice &=
                    check(result) && 2 * result.observations.back().output.size() >=
                                         baseline_[0].observations.back().output.size();
                baseline_[1] = std::move(result);
              }));
  if (can_run_twice) return {};
  jobs_ = request_.jobs.value_or(1);
  baseline_[1] = TRY(run(healthy_plan()));
  return check(baseline_[1]);
}

// Looks for a device's name in the program's arguments, and in the small files that they name.
bool Stage::is_given_devices() const {
  const DeviceNames names(baseline_[0].observations[0].host);
  return std::any_of(
      request_.program.begin(), request_.program.end(), [&](const std::string& word) {
        const std::string path = word.substr(word.find('=') + 1);
        boost::system::error_code ignored;
        const TextResult text =
            boost::filesystem::is_regular_file(path, ignored) ? read_file(path, 64 << 10) : Error();
        // A daemon's output file also names devices.
        const bool is_output =
            !request_.probe.empty() && request_.probe.find(path) != std::string::npos;
        return !names.find_in(word).empty() ||
               (text && !is_output && !names.find_in(*text).empty());
      });
}

bool Stage::hides_own_devices() const {
  return names_only_remote_devices(*healthy_) &&
         std::any_of(accesses_.begin(), accesses_.end(), [](const std::string& access) {
           const std::string device = split(access, ' ').at(1);
           return device != "-" && device.find(':') == std::string::npos;
         });
}

void Stage::learn_other_hosts() {
  if (!is_in_cluster() || fabric_accesses().empty()) return;
  other_hosts_ = model_->hosts().cluster()->names();
  std::erase(other_hosts_, plan_.node);
  for (TrialResult& result : baseline_) add_other_hosts(result);
}

void Stage::add_other_hosts(TrialResult& result) const {
  if (other_hosts_.empty()) return;
  for (Observation& seen : result.observations)
    seen.host = with_other_hosts(seen.host, other_hosts_);
}

Status Stage::learn_healthy(const Stage* earlier) {
  model_ = TRY(simulate({}));
  if (is_in_cluster()) plan_.node = model_->host().spec().name;
  Status outcome = run_baseline(earlier);
  // A program may rightly fail while error counters rise.
  if (outcome.code() == EINVAL && baseline_[0].observations.size() == 3 &&
      std::exchange(moves_counters_, false))
    outcome = run_baseline(earlier);
  TRY(outcome);
  accesses_.insert(baseline_[0].accesses.begin(), baseline_[0].accesses.end());
  learn_other_hosts();
  healthy_ = read_outputs(baseline_);
  discovers_devices_ =
      !is_given_devices() &&
      std::any_of(accesses_.begin(), accesses_.end(), [](const std::string& access) {
        return access == "readdir - /sys/class/infiniband" || access.starts_with("netlink ");
      });
  return {};
}

}  // namespace hcafs::audit
