#include "fs/dev/driver_nodes.h"

#include <memory>

#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

// It opens, which is all that a check for the hardware asks. Its calls belong to the data path.
class DriverNode : public Stream {
 public:
  DriverNode() : Stream(0666) {}

  [[nodiscard]] Result<std::unique_ptr<OpenFile>> open(Call& /*call*/,
                                                       int /*flags*/) const override {
    return std::make_unique<OpenFile>();
  }
};

}  // namespace

DirectoryPtr driver_nodes(hw::Host& host) {
  return directory_of(
      Kind::kStream, [&host] { return host.inventory().driver_nodes(); },
      [&host](std::string_view name) -> NodePtr {
        const hw::DevicePtr device = host.inventory().driver_node(name);
        return device ? owned_by(device, std::make_shared<DriverNode>()) : nullptr;
      });
}

}  // namespace hcafs::fs
