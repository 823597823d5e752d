#include "tools/hcafs/kernel_netlink.h"

#include <sys/utsname.h>

#include "hw/os/descriptor.h"
#include "hw/util/log.h"

namespace hcafs::tools {

void warn_of_kernel_netlink() {
  utsname system{};
  uname(&system);
  // Opening a socket would tell too, but it would load the module.
  const auto aliases = read_file(
      fmt::format("/lib/modules/{}/modules.alias", static_cast<const char*>(system.release)));
  if (access("/sys/module/ib_core", F_OK) != 0 &&
      (!aliases || aliases->find("net-pf-16-proto-20 ") == std::string::npos))
    return;
  log_warning(
      "this kernel's own RDMA netlink will answer in the container, so ibv_devices and rdma will "
      "not see the simulated devices: use hcafs-runtime, or start them with hcafs exec");
}

}  // namespace hcafs::tools
