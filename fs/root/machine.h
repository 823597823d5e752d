#pragma once

#include "hw/host/spec.h"

namespace hcafs::fs {

// Looks at the real machine, before anything is grafted.
hw::Machine survey_machine();

// Only at its interfaces.
hw::Machine survey_interfaces();

}  // namespace hcafs::fs
