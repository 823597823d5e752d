#pragma once

#include "mount/launch/daemon.h"
#include "tools/hcafs/host_options.h"

namespace hcafs::tools {

// What `mount` and `node` share.

// Loads the host, checks /dev/fuse, and fills in what the host's options say of the request.
Result<std::unique_ptr<fs::Simulation>> prepare_to_serve(HostOptions& host,
                                                         mount::MountRequest& request);
// In the foreground this returns once it is unmounted, and otherwise once it is mounted.
Result<int> serve(const HostOptions& host, fs::Simulation& simulation, mount::MountRequest request);

}  // namespace hcafs::tools
