#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "hw/host/host.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {

// Decides whether a name or an index in a request means a simulated interface or a real link.
//
// A name that the simulation has ever used is reserved. It never reaches the kernel, and a real
// link that has such a name is hidden.
struct LinkFinder {
  hw::Host& host;
  // True in a host's own network, where a real veth with the same name and index stands behind each
  // simulated interface. The kernel can then answer for routes, rules and neighbours.
  bool has_twins = false;
  // The name of the kernel's link with that index, or an empty string if there is none.
  std::function<std::string(std::uint32_t)> real_name = [](std::uint32_t) { return std::string(); };

  [[nodiscard]] bool is_reserved(std::string_view name) const {
    return host.inventory().has_used_netdev_name(name);
  }

  // These return null if the request is for the kernel. They fail if neither the kernel nor the
  // simulation may have it.
  [[nodiscard]] Result<hw::NetdevPtr> by_name(std::string_view name) const;
  [[nodiscard]] Result<hw::NetdevPtr> by_index(std::uint32_t index) const;
};

}  // namespace hcafs::fs
