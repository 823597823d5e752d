#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "hw/base/text.h"
#include "tools/audit/incident.h"
#include "tools/audit/trial.h"

namespace hcafs::audit {

enum class Verdict : std::uint8_t { kHang, kDied, kCollateral, kImpossible, kStuck, kMissed };
inline constexpr Word<Verdict> kVerdicts[] = {{"hang", Verdict::kHang},
                                              {"died", Verdict::kDied},
                                              {"collateral", Verdict::kCollateral},
                                              {"impossible", Verdict::kImpossible},
                                              {"stuck", Verdict::kStuck},
                                              {"missed", Verdict::kMissed}};

struct Judgement {
  Verdict verdict = Verdict::kHang;
  std::string evidence;
  // 0 before the incident, 1 during it, 2 after it.
  std::size_t look = 1;
};

// Two trials with no incident. Only what they agree on counts against the program.
using Baseline = std::array<TrialResult, 2>;

// Why the program is of no use on the healthy host; empty if it is.
std::string complaint_about(const TrialResult& healthy);
// What the program printed there, read once for all the cases.
struct HealthyOutputs;
std::shared_ptr<const HealthyOutputs> read_outputs(const Baseline& healthy);
bool names_a_device(const HealthyOutputs& healthy);

std::vector<Judgement> judge(const HealthyOutputs& healthy, const TrialResult& trial,
                             const Incident& incident, const std::string& victim,
                             bool is_health_check);

}  // namespace hcafs::audit
