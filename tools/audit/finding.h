#pragma once

#include <string>
#include <vector>

#include "hw/util/text.h"

namespace hcafs::audit {

enum class Verdict : std::uint8_t {
  kHang,
  kDied,
  kCollateral,
  kImpossible,
  kStuck,
  kMissed,
  kWrong,
  kUnseen,
  kStale,
  kLeak,
  kFalseAlarm
};
inline constexpr Word<Verdict> kVerdicts[] = {{"hang", Verdict::kHang},
                                              {"died", Verdict::kDied},
                                              {"collateral", Verdict::kCollateral},
                                              {"impossible", Verdict::kImpossible},
                                              {"stuck", Verdict::kStuck},
                                              {"missed", Verdict::kMissed},
                                              {"wrong", Verdict::kWrong},
                                              {"unseen", Verdict::kUnseen},
                                              {"stale", Verdict::kStale},
                                              {"leak", Verdict::kLeak},
                                              {"false-alarm", Verdict::kFalseAlarm}};

// One thing that the program does wrong, about one device.
struct Finding {
  Verdict verdict = Verdict::kHang;
  std::string evidence;
  // It is empty if the finding is about no single device.
  std::string device;
  // Tells findings apart that have the same verdict and device, such as two wrong numbers.
  std::string topic;
  // Some lines of the output before and after the change, and what was true after it.
  std::vector<std::string> before;
  std::vector<std::string> after;
  std::string truth;
  // The end of the program's standard error.
  std::string errors;
  // The index of the observation that showed it.
  std::size_t step = 1;
  std::string reproduce;
  bool is_accepted = false;

  [[nodiscard]] bool is_same_as(const Finding& other) const {
    return verdict == other.verdict && device == other.device && topic == other.topic;
  }
};

// Keeps only the findings that a second try has given too.
inline void keep_confirmed(std::vector<Finding>& findings, const std::vector<Finding>& again) {
  std::erase_if(findings, [&](const Finding& each) {
    return std::none_of(again.begin(), again.end(),
                        [&](const Finding& other) { return each.is_same_as(other); });
  });
}

// What a check of the whole program has found.
struct CheckResult {
  std::vector<Finding> findings;
  // If this is not empty, it says why the check could not tell right from wrong.
  std::string doubt;
};

}  // namespace hcafs::audit
