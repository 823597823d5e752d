#pragma once

#include <functional>

#include "fs/control/controller.h"
#include "fs/vfs/node.h"

namespace hcafs::fs {

// The mount's `control`. It only keeps the reference until it is first written.
NodePtr control_file(Controller& controller);

}  // namespace hcafs::fs
