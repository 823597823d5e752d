#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fs/abi/client.h"
#include "fs/net/link_finder.h"

namespace hcafs::fs {

// Answers an ioctl that names an interface, or SIOCGIFCONF. It leaves the call to the kernel if the
// request is about a real link, and it may park. `machine_list` gives the kernel's own SIOCGIFCONF.
Status answer_interface_ioctl(const LinkFinder& links, Client& client, unsigned request,
                              std::uint64_t address,
                              const std::function<TextResult()>& machine_list);

}  // namespace hcafs::fs
