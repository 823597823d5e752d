#pragma once

#include "hw/host/spec.h"

namespace hcafs::fs {

// Looks at the real machine, before anything is grafted. A host with a network of its own does not
// stand beside the machine's interfaces.
hw::Machine survey_machine(bool shares_network);

}  // namespace hcafs::fs
