#pragma once

#include <string>
#include <vector>

#include "hw/base/clock.h"
#include "hw/base/result.h"

namespace hcafs::audit {

// One life of the program on one host: a look, the strike, a look, the end, and a look.

// Simulated time before the first look, and after the strike and its end. The first is the longer,
// so that a counter which starts again is seen to go back.
constexpr const char* kWarmUp = "clock advance 60s";
constexpr const char* kLetTimePass = "clock advance 10s";

// When a daemon reads the host.
enum class Reading : std::uint8_t { kUnknown, kOnDemand, kPeriodically, kOnce };

struct TrialPlan {
  std::vector<std::string> program;
  // Empty unless the program is a daemon.
  std::string probe;
  std::vector<std::string> strike;
  std::vector<std::string> end;
  // Further steps, each with a look after it.
  std::vector<std::vector<std::string>> further;
  std::int64_t timeout_ms = 0;
  Reading reading = Reading::kUnknown;
  // Gives a daemon some seconds before the last look, as for a retry.
  bool is_patient = false;
  // Empty for none, where nothing has to be learnt from it.
  std::string trace;
};

struct Look {
  // The standard output of the program, or of the probe; and the end of the program's standard
  // error.
  std::string output;
  std::string errors;
  // As from waitpid.
  int status = 0;
  bool has_hung = false;
  bool has_flooded = false;
  // With `status` as the daemon's.
  bool has_daemon_ended = false;
  std::int64_t took_ms = 0;
  // The mount's status.json.
  std::string host;
};

struct TrialResult {
  // Fewer than planned if the program hung or died.
  std::vector<Look> looks;
  Reading reading = Reading::kUnknown;
};

// Runs a trial under `hcafs run` with those options. `folder` is for its files.
Result<TrialResult> run_trial(const std::vector<std::string>& host, const TrialPlan& plan,
                              const std::string& folder);
// The body of `hcafs audit-trial FOLDER`, which runs inside the simulated host.
Status conduct_trial(const std::string& folder);

}  // namespace hcafs::audit
