#pragma once

#include <string>

#include "mount/graft/graft.h"

namespace hcafs::mount {

// The parts of a graft outside /sys and /dev. Each needs the mount at kGraftedMount.

// /proc/net, and /proc/modules where the kernel has one.
Status cover_proc(const GraftOptions& options);
Status uncover_proc();

// Shows the mount's syslog at `path`. If there is no such file, it leaves an empty one.
Status show_syslog(const std::string& path);

}  // namespace hcafs::mount
