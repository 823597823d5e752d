#pragma once

#include "tools/audit/stage.h"

namespace hcafs::audit {

// After each of several changes, compares what a running daemon prints with what a newly started
// one prints. It also looks for descriptors, threads and processes that pile up.
Result<CheckResult> check_fresh_start(const Stage& stage);

}  // namespace hcafs::audit
