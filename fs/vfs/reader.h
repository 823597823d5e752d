#pragma once

#include <vector>

#include "fs/vfs/vfs.h"

namespace hcafs::fs {

// Reads the tree as a program would, with no mount. What would have to wait fails with kParked.

Text read_whole(Vfs& vfs, const PlacePtr& file);
// By name.
Result<std::vector<PlacePtr>> children_of(Vfs& vfs, const PlacePtr& directory);

}  // namespace hcafs::fs
