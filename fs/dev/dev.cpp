#include "fs/dev/dev.h"

#include "fs/dev/dump_nodes.h"
#include "fs/dev/infiniband_nodes.h"
#include "fs/dev/verbs_links.h"
#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

// The open succeeds, which is all that a check for the hardware needs. Other calls fail, because
// they belong to the data path.
Opened open_node(Call& /*call*/, int /*flags*/) { return std::make_unique<OpenFile>(); }

// The nodes that drivers create directly under /dev, such as hfi1_0.
DirectoryPtr driver_nodes(hw::Host& host) {
  return directory_of(
      Kind::kStream, [&host] { return host.inventory().driver_nodes(); },
      [&host](std::string_view name) -> NodePtr {
        const hw::DevicePtr device = host.inventory().driver_node(name);
        return device ? owned_by(device, stream(0666, open_node)) : nullptr;
      });
}

}  // namespace

DirectoryPtr dev_directory(hw::Host& host, hw::Fabric& fabric, LinkedStandIns* links) {
  const DirectoryPtr infiniband = merged({infiniband_nodes(host, fabric), verbs_links(host)});
  return merged(
      {directory_of({{"infiniband", links != nullptr ? links->laid_over(infiniband) : infiniband},
                     {"rsc_dump", dump_nodes(host)}}),
       driver_nodes(host)});
}

}  // namespace hcafs::fs
