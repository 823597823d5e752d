#include "fs/dev/driver_nodes.h"

#include <memory>

#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

// It opens, which is all that a check for the hardware asks. Its calls belong to the data path.
Opened open_node(Call& /*call*/, int /*flags*/) { return std::make_unique<OpenFile>(); }

}  // namespace

DirectoryPtr driver_nodes(hw::Host& host) {
  return directory_of(
      Kind::kStream, [&host] { return host.inventory().driver_nodes(); },
      [&host](std::string_view name) -> NodePtr {
        const hw::DevicePtr device = host.inventory().driver_node(name);
        return device ? owned_by(device, stream(0666, open_node)) : nullptr;
      });
}

}  // namespace hcafs::fs
