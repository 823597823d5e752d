#pragma once

#include "fs/root/simulation.h"
#include "tools/audit/request.h"
#include "tools/audit/verdicts.h"

namespace hcafs::audit {

// The program on one host. It learns how the program behaves there, and runs its trials.
class Stage {
 public:
  Stage(const AuditRequest& request, const HostChoice& host);

  // Fails with EINVAL if the program fails on the healthy host. What `earlier` has learnt about the
  // program itself is taken over.
  Status learn_healthy(const Stage* earlier);

  [[nodiscard]] const AuditRequest& request() const { return request_; }
  [[nodiscard]] const HostChoice& host() const { return host_; }
  [[nodiscard]] bool is_daemon() const { return !request_.probe.empty(); }
  [[nodiscard]] Reading reading() const { return plan_.reading; }
  [[nodiscard]] std::size_t jobs() const { return jobs_; }
  // The healthy host after its warm-up, in this process.
  [[nodiscard]] fs::Simulation& model() const { return *model_; }
  [[nodiscard]] const Baseline& baseline() const { return baseline_; }
  [[nodiscard]] const HealthyOutputs& healthy() const { return *healthy_; }
  // Each is "OP DEVICE PATH". On another host, DEVICE is like gpu03:mlx5_0.
  [[nodiscard]] const std::set<std::string>& accesses() const { return accesses_; }
  // The accesses to switches and to other hosts that can tell something about other hosts.
  [[nodiscard]] const std::vector<std::string>& fabric_accesses() const {
    return baseline_[0].fabric_accesses;
  }
  // Whether the program reads its own devices, but each device that it names counts as another
  // host's.
  [[nodiscard]] bool hides_own_devices() const;
  // Whether the program finds its devices itself, and is not given a list of them.
  [[nodiscard]] bool discovers_devices() const { return discovers_devices_; }
  // Whether the topology has `hosts`.
  [[nodiscard]] bool is_in_cluster() const { return !host_.topology.hosts.empty(); }
  // Whether the program, in a cluster, asks a switch or accesses another host.
  [[nodiscard]] bool looks_at_fabric() const { return !other_hosts_.empty(); }

  // Makes another host in this process, and runs `lines` on it after the warm-up.
  [[nodiscard]] Result<std::unique_ptr<fs::Simulation>> simulate(
      const std::vector<std::string>& lines, const std::string& origin = "the audit") const;
  // A step that warms the host up and runs `lines`, and a step that runs `lines` and lets time
  // pass.
  [[nodiscard]] Step first_step(const std::vector<std::string>& lines = {}) const;
  [[nodiscard]] Step next_step(std::vector<std::string> lines) const;
  [[nodiscard]] TrialPlan plan(std::vector<Step> steps) const;

  [[nodiscard]] Result<TrialResult> run(const TrialPlan& plan) const;
  // Runs up to `jobs` trials at once, and calls `take` with each result. Only one call of `take`
  // runs at a time.
  Status run_all(const std::vector<TrialPlan>& plans, std::size_t jobs,
                 const std::function<void(std::size_t, TrialResult)>& take) const;

 private:
  Status run_baseline(const Stage* earlier);
  [[nodiscard]] bool is_given_devices() const;
  void learn_other_hosts();
  void add_other_hosts(TrialResult& result) const;

  const AuditRequest& request_;
  const HostChoice& host_;
  TrialPlan plan_;
  std::size_t jobs_ = 1;
  // Whether every counter rises in every step. A health check would take that for a fault.
  bool moves_counters_;
  std::unique_ptr<fs::Simulation> model_;
  Baseline baseline_;
  std::shared_ptr<const HealthyOutputs> healthy_;
  std::set<std::string> accesses_;
  bool discovers_devices_ = false;
  // The hosts that the output may tell of. It is empty if the program only reads its own host.
  std::vector<std::string> other_hosts_;
};

// The options of `hcafs run` that each trial has beside those of its host.
std::vector<std::string> trial_options(const AuditRequest& request);

}  // namespace hcafs::audit
