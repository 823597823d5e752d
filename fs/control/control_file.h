#pragma once

#include <functional>

#include "fs/control/controller.h"
#include "fs/vfs/node.h"

namespace hcafs::fs {

// The mount's `control`. The controller need not be constructed yet.
NodePtr control_file(Controller& controller, Pacer& pacer);

}  // namespace hcafs::fs
