#pragma once

#include "fs/vfs/node.h"
#include "hw/topology/cluster.h"

namespace hcafs::fs {

// An unlisted file that says who a host of a cluster is. Its first line is the host's name, and its
// second line the machine id. The other lines are for /etc/hosts. It is empty if there is no
// cluster.
constexpr std::string_view kIdentityName = ".identity";

NodePtr identity_file(const hw::Cluster* cluster, const hw::HostSpec& host);

}  // namespace hcafs::fs
