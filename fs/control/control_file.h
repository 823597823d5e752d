#pragma once

#include <functional>

#include "fs/vfs/node.h"

namespace hcafs::fs {

// The mount's `control`. `execute` runs one line.
NodePtr control_file(std::function<TextResult(std::string_view)> execute);

}  // namespace hcafs::fs
