#pragma once

#include "fs/control/command.h"

namespace hcafs::fs {

// Adds a note to the reply if the port's traffic is more than its link can carry.
void note_if_capped(Context& context, const hw::Port* port);

}  // namespace hcafs::fs
