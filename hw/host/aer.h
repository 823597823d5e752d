#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "hw/util/text.h"

namespace hcafs::hw {

// The errors of PCI Express Advanced Error Reporting.

enum class AerSeverity : std::uint8_t { kCorrectable, kNonFatal, kFatal };
// As in the names of the aer_dev_ files.
inline constexpr Word<AerSeverity> kAerSeverities[] = {{"correctable", AerSeverity::kCorrectable},
                                                       {"nonfatal", AerSeverity::kNonFatal},
                                                       {"fatal", AerSeverity::kFatal}};

struct AerKind {
  std::string_view name;
  // In the correctable or the uncorrectable error status register.
  std::uint8_t bit = 0;
  // An uncorrectable error can be given the other severity too.
  AerSeverity severity = AerSeverity::kNonFatal;
  // Where it arises, and who reports it, as the kernel log words them.
  std::string_view layer = "Transaction";
  std::string_view agent = "Receiver";

  [[nodiscard]] bool can_be(AerSeverity other) const {
    return (severity == AerSeverity::kCorrectable) == (other == AerSeverity::kCorrectable);
  }
};

// The correctable ones first, each group in the order of its bits.
std::span<const AerKind> aer_kinds();

using AerCounts = std::map<std::pair<AerSeverity, const AerKind*>, std::uint64_t>;

}  // namespace hcafs::hw
