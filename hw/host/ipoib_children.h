#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hw/host/pointers.h"
#include "hw/util/result.h"

namespace hcafs::hw {

// The interfaces that an IPoIB netdev has in other partitions. Any other netdev has none.
class IpoibChildren {
 public:
  explicit IpoibChildren(Netdev& parent) : parent_(parent) {}

  // As ipoib_vlan_add, or with a name as ipoib_new_child_link. The child starts down.
  Result<NetdevPtr> add(std::uint16_t pkey, const std::optional<std::string>& name);
  // As ipoib_vlan_delete, which knows only the children that ipoib_vlan_add has made.
  Status remove(std::uint16_t pkey);
  void remove(const NetdevPtr& child);
  void remove_all();

  // ipoib_open and ipoib_stop take the children up and down with their parent.
  void set_up(bool is_up) const;
  void follow_port() const;

 private:
  [[nodiscard]] NetdevPtr legacy_child(std::uint16_t pkey) const;

  Netdev& parent_;
  std::vector<NetdevPtr> all_;
};

}  // namespace hcafs::hw
