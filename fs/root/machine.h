#pragma once

#include "hw/host/spec.h"

namespace hcafs::fs {

// Looks at the real machine, before anything is grafted.
hw::Machine survey_machine();

}  // namespace hcafs::fs
