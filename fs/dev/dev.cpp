#include "fs/dev/dev.h"

#include "fs/dev/driver_nodes.h"
#include "fs/dev/dump_nodes.h"
#include "fs/dev/infiniband_nodes.h"
#include "fs/dev/verbs_links.h"
#include "fs/vfs/builders.h"

namespace hcafs::fs {

DirectoryPtr dev_directory(hw::Fabric& fabric, LinkedStandIns* links) {
  hw::Host& host = fabric.host();
  const DirectoryPtr infiniband = merged({infiniband_nodes(fabric), verbs_links(host)});
  return merged(
      {directory_of({{"infiniband", links != nullptr ? links->laid_over(infiniband) : infiniband},
                     {"rsc_dump", dump_nodes(host)}}),
       driver_nodes(host)});
}

}  // namespace hcafs::fs
