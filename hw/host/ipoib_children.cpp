#include "hw/host/ipoib_children.h"

#include "hw/host/host.h"
#include "hw/host/netdev.h"

namespace hcafs::hw {
namespace {

PortSpecPtr child_spec(const PortSpec& port, std::uint16_t pkey, std::string name) {
  return std::make_shared<PortSpec>(
      PortSpec{.rate = port.rate,
               .subnet_prefix = port.subnet_prefix,
               .pkeys = {static_cast<std::uint16_t>(pkey | kFullMember)},
               .netdev = std::move(name),
               .mtu = std::min(port.mtu, port.max_datagram_mtu),
               .max_mtu = port.max_mtu,
               .max_datagram_mtu = port.max_datagram_mtu,
               .connected_mode = port.connected_mode,
               .ethtool_counters = port.ethtool_counters,
               .netdev_up = false});
}

}  // namespace

NetdevPtr IpoibChildren::legacy_child(std::uint16_t pkey) const {
  for (const NetdevPtr& child : all_) {
    if (child->is_legacy_child() && child->pkey() == pkey) return child;
  }
  return nullptr;
}

Result<NetdevPtr> IpoibChildren::add(std::uint16_t pkey, const std::optional<std::string>& name) {
  Inventory& inventory = parent_.host().inventory();
  if (!parent_.is_ipoib() || parent_.is_gone())
    return failure(ENODEV, "{} is not an IPoIB interface", parent_.name());
  if (parent_.is_child()) return invalid("{} is a child itself", parent_.name());
  if ((pkey & ~kFullMember) == 0) return invalid("0x{:04x} is not a valid P_Key", pkey);
  if (!name && (pkey == parent_.pkey() || legacy_child(pkey)))
    return failure(ENOTUNIQ, "{} has an interface in the partition 0x{:04x} already",
                   parent_.name(), pkey);
  if (name) TRY(check_netdev_name(*name, true));
  if (inventory.ipoib_child_count() >= kMaxDevices)
    return failure(ENOMEM, "a host has at most {} IPoIB children", kMaxDevices);

  const PortSpecPtr spec =
      child_spec(parent_.spec(), pkey, name.value_or(ipoib_child_name(parent_.name(), pkey)));
  if (inventory.netdev(spec->netdev))
    return failure(EEXIST, "duplicate netdev name {}", quoted_excerpt(spec->netdev));
  NetdevPtr child = TRY(inventory.add_netdev(spec->netdev, [&](const NetdevNaming& naming) {
    return std::make_shared<Netdev>(naming, parent_, spec, !name);
  }));
  all_.push_back(child);
  parent_.host().emit({event::NetdevAdded{*child}});
  return child;
}

Status IpoibChildren::remove(std::uint16_t pkey) {
  const NetdevPtr child = legacy_child(pkey);
  if (!child)
    return failure(ENODEV, "{} has no child with the P_Key 0x{:04x}", parent_.name(), pkey);
  remove(child);
  return {};
}

void IpoibChildren::remove(const NetdevPtr& child) {
  std::erase(all_, child);
  parent_.host().inventory().remove_netdev(*child);
  parent_.host().emit({event::NetdevRemoved{*child}});
}

void IpoibChildren::remove_all() {
  for (const NetdevPtr& child : std::exchange(all_, {})) remove(child);
}

void IpoibChildren::set_up(bool is_up) const {
  for (const NetdevPtr& child : all_) child->set_up(is_up);
}

void IpoibChildren::follow_port() const {
  for (const NetdevPtr& child : all_) child->follow_port();
}

}  // namespace hcafs::hw
