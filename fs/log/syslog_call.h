#pragma once

#include <cstdint>

#include "fs/abi/client.h"
#include "fs/log/kernel_log.h"
#include "hw/sim/gate.h"

namespace hcafs::fs {

// One syslog(2), on a kernel whose dmesg_restrict is 0. It may park.
Result<std::int64_t> answer_syslog(KernelLog& log, Gate& gate, Client& client, int action,
                                   std::uint64_t address, int size);

}  // namespace hcafs::fs
