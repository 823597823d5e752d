#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/audit/child.h"

namespace hcafs::audit {

// A trial is one life of the program on one host. It is a list of steps, and each step changes the
// host and then observes the program.

// Simulated time before the first observation, and after a strike or its end. The first span is the
// longer, so that a counter which starts again is seen to go back.
constexpr const char* kWarmUp = "clock advance 60s";
constexpr const char* kLetTimePass = "clock advance 10s";

// When a daemon reads the host.
enum class Reading : std::uint8_t { kUnknown, kOnDemand, kPeriodically, kOnce };

struct Step {
  // Control lines. The lines of a trial's first step run before a daemon starts.
  std::vector<std::string> lines;
  // This much is then added to every counter of every port.
  std::uint32_t counter_rise = 0;
  // Gives a daemon some seconds and some rounds first, as it may need for a retry.
  bool is_patient = false;
  // Lets a daemon measure for a while first, so that the rates it prints are those of this step.
  bool measures_rates = false;
  // Observes a daemon that reads periodically after its very next round.
  bool is_hasty = false;
};

// Control lines that run during an observation, while the program moves data over a port.
struct Ambush {
  // Such as mlx5_0/1. It is empty if the trial has no ambush.
  std::string port;
  // What the program sends and receives there on the healthy host.
  std::uint64_t healthy_bytes = 0;
  std::vector<std::string> strike;
  // The real time from the strike to the end. With zero, the end never comes.
  std::int64_t lasts_ms = 0;
  std::vector<std::string> end;
};

struct AmbushResult {
  // Whether the strike came while a good part of the transfer was still to be done.
  bool has_hit = false;
  // The real time from the strike to the end. It is 0 if the program ended first.
  std::int64_t lasted_ms = 0;
  // Whether the program opened a device, made a queue pair or had a verb fail in that time.
  bool has_met_setup = false;
};

struct TrialPlan {
  // The options of `hcafs run`.
  std::vector<std::string> host;
  std::vector<std::string> program;
  // Empty unless the program is a daemon.
  std::string probe;
  std::vector<Step> steps;
  std::int64_t timeout_ms = 0;
  Reading reading = Reading::kUnknown;
  // The time between two rounds of a daemon that reads periodically.
  std::int64_t period_ms = 0;
  // Whether the trial is to find out how the program works. It then fills in the whole result.
  bool learns = false;
  // The host that the program runs on. It is empty unless the topology has `hosts`.
  std::string node;
  Ambush ambush;
};

struct Observation {
  // The standard output of the program or the probe, and the end of the program's standard error.
  std::string output;
  std::string errors;
  // As from waitpid. It is the daemon's if that has ended.
  int status = 0;
  bool has_hung = false;
  bool has_flooded = false;
  bool has_daemon_ended = false;
  // The daemon runs, but the probe has only ever failed.
  bool has_never_answered = false;
  // After a hang, this is the timeout.
  std::int64_t took_ms = 0;
  Holdings holdings;
  // The mount's status.json. A Stage may add the names of the other hosts of a cluster.
  std::string host;

  [[nodiscard]] bool ends_trial() const {
    return has_hung || has_flooded || has_daemon_ended || has_never_answered;
  }
};

struct TrialResult {
  // There are fewer than steps if the program hung or died.
  std::vector<Observation> observations;
  Reading reading = Reading::kUnknown;
  std::int64_t period_ms = 0;
  // Whether the probe gets an answer from another host, as it does through a file.
  bool has_shared_channel = false;
  // Each is "OP DEVICE PATH".
  std::vector<std::string> accesses;
  // The accesses to switches and to other hosts that can tell something about other hosts.
  std::vector<std::string> fabric_accesses;
  // For each port of a device on which the program connects queue pairs, the fewest bytes that it
  // has sent and received in one observation. It is empty for a daemon.
  std::map<std::string, std::uint64_t> transfers;
  AmbushResult ambush;
};

// The control line behind Step::counter_rise.
std::string counter_rise_line(std::uint32_t rise);

// Runs a trial under `hcafs run`. `folder` is for its files. Several threads may call it at once.
Result<TrialResult> run_trial(const TrialPlan& plan, const std::string& folder);
// The body of `hcafs audit-trial FOLDER`, which runs inside the simulated host.
Status conduct_trial(const std::string& folder);

}  // namespace hcafs::audit
