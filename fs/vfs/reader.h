#pragma once

#include <vector>

#include "fs/vfs/vfs.h"

namespace hcafs::fs {

// Reads the tree as a program would, with no mount. What would have to wait fails with kParked.

TextResult read_whole(Vfs& vfs, const DentryPtr& file);
// By name.
Result<std::vector<DentryPtr>> children_of(Vfs& vfs, const DentryPtr& directory);

}  // namespace hcafs::fs
