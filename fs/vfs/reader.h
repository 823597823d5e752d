#pragma once

#include <vector>

#include "fs/vfs/vfs.h"

namespace hcafs::fs {

// Reads a file as a program would, but without a mount. A read that would block is parked.

TextResult read_whole(Vfs& vfs, const DentryPtr& file);
// The children are sorted by name.
Result<std::vector<DentryPtr>> children_of(Vfs& vfs, const DentryPtr& directory);

}  // namespace hcafs::fs
