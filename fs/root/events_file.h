#pragma once

#include "fs/vfs/node.h"
#include "hw/sim/journal.h"

namespace hcafs::fs {

// The mount's `events` or `syslog`. Its size counts every byte recorded since the start or the last
// restore, so that `tail -f` sees it grow.
NodePtr events_file(const Journal& journal);

}  // namespace hcafs::fs
