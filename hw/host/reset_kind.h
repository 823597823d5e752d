#pragma once

#include <cstdint>

#include "hw/base/text.h"

namespace hcafs::hw {

// How much of a card a reset hits: one function, all of them, or their links too.
enum class ResetKind : std::uint8_t { kPfr, kCorer, kGlobr };
inline constexpr Word<ResetKind> kResetKinds[] = {
    {"pfr", ResetKind::kPfr}, {"corer", ResetKind::kCorer}, {"globr", ResetKind::kGlobr}};

}  // namespace hcafs::hw
