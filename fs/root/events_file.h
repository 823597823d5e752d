#pragma once

#include "fs/vfs/node.h"
#include "hw/base/journal.h"

namespace hcafs::fs {

// The mount's `events` or `syslog`. Its size counts every byte ever recorded, so that `tail -f`
// sees it grow and never shrink.
NodePtr events_file(const Journal& journal);

}  // namespace hcafs::fs
