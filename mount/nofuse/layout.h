#pragma once

#include "mount/graft/graft.h"
#include "mount/nofuse/path_map.h"

namespace hcafs::mount {

// Enters into `map` what a graft with these options would mount.
Status lay_out_graft(PathMap& map, fs::Vfs& vfs, const GraftOptions& options);

}  // namespace hcafs::mount
