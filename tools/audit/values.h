#pragma once

#include "tools/audit/stage.h"

namespace hcafs::audit {

// Finds out which true quantity each number of the output follows, and reports the numbers whose
// own words contradict that quantity. It also reports ports that the output leaves out.
Result<CheckResult> check_values(const Stage& stage);

}  // namespace hcafs::audit
