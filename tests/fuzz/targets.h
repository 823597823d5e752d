#pragma once

#include <span>
#include <string_view>

#include "hw/util/text.h"

namespace hcafs::test {

// Each feeds any bytes to one parser, and to what acts on its result. None may crash or throw.
using FuzzTarget = Word<void (*)(std::string_view)>;
std::span<const FuzzTarget> fuzz_targets();

}  // namespace hcafs::test
