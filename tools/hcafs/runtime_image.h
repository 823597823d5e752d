#pragma once

#include <sys/types.h>

#include "hw/base/result.h"
#include "tools/hcafs/bundle.h"

namespace hcafs::tools {

// Checks that both this program and the container's command can run in its root. A runtime refuses
// to create a container whose command is missing, but it sees only our wrapper. `process` is the
// container's, which has its mounts and has not called pivot_root(2) yet.
Status check_image(pid_t process, const ContainerCommand& command);

}  // namespace hcafs::tools
