#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fs/abi/client.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// One of the ioctls that take a struct ifreq, or SIOCGIFCONF. It gives kContinueInKernel if that is
// about an interface of the machine's, and may park. `machine_list` gives the kernel's own
// SIOCGIFCONF.
Status answer_interface_ioctl(hw::Host& host, Client& client, unsigned request,
                              std::uint64_t address,
                              const std::function<TextResult()>& machine_list);

}  // namespace hcafs::fs
