#pragma once

#include "fs/log/kernel_log.h"
#include "hw/host/events.h"

namespace hcafs::fs {

// Adds the lines that the kernel and its drivers would log for an event of the model.
void write_log_lines(KernelLog& log, const hw::Event& event);

}  // namespace hcafs::fs
