#include "fs/net/link_finder.h"

namespace hcafs::fs {

Result<hw::NetdevPtr> LinkFinder::by_name(std::string_view name) const {
  hw::NetdevPtr netdev = host.inventory().netdev(name);
  if (!netdev && is_reserved(name)) return failure(ENODEV, "the simulated interface is gone");
  return netdev;
}

Result<hw::NetdevPtr> LinkFinder::by_index(std::uint32_t index) const {
  if (index == 0) return nullptr;
  hw::NetdevPtr netdev = host.inventory().indexed_netdev(index);
  const std::string real = real_name(index);
  if (!netdev && is_reserved(real)) return failure(ENODEV, "the real link is hidden");
  // The kernel never counts this high, but an administrator can give a new link any index.
  if (netdev && !real.empty() && !is_reserved(real))
    return failure(ENOTUNIQ, "a real link has the index of a simulated interface");
  return netdev;
}

}  // namespace hcafs::fs
