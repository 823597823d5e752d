#include "fs/dev/dev.h"

#include "fs/dev/dump_nodes.h"
#include "fs/dev/infiniband_nodes.h"
#include "fs/vfs/builders.h"

namespace hcafs::fs {

DirectoryPtr dev_directory(hw::Host& host) {
  return directory_of({{"infiniband", infiniband_nodes(host)}, {"rsc_dump", dump_nodes(host)}});
}

}  // namespace hcafs::fs
