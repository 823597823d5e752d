#include <algorithm>

#include "hw/host/host.h"
#include "hw/host/netdev.h"

namespace hcafs::hw {
namespace {

std::vector<PciFunctionPtr> children_of(const Netdev& parent) {
  std::vector<PciFunctionPtr> children = parent.function()->hosted();
  std::erase_if(children, [&](const PciFunctionPtr& each) {
    return each->role() != Role::kChild || each->hosting().port != parent.port();
  });
  return children;
}

PciFunctionPtr legacy_child(const Netdev& parent, std::uint16_t pkey) {
  for (const PciFunctionPtr& child : children_of(parent)) {
    if (child->hosting().is_legacy && child->spec().ports.front()->pkeys.front() == pkey)
      return child;
  }
  return nullptr;
}

}  // namespace

Result<PciFunctionPtr> Host::install_hosted(const DeviceSpecPtr& spec, Hosting hosting) {
  TRY(check_room(*spec, 1));
  TRY(inventory_.check_names(*spec));
  const PciFunction& parent = *hosting.parent;
  Identity identity = parent.identity();
  if (hosting.role == Role::kChild) identity.ports = {parent.port_identity(hosting.port)};
  if (hosting.role == Role::kCompanion || hosting.role == Role::kSubfunction)
    identity = identities_.make(*spec, identity.sys_image_guid);
  if (hosting.role == Role::kSubfunction)
    hosting.number = auxiliary_bus_.take_number(spec->pci.value().driver, 0);
  return install({.spec = spec, .identity = std::move(identity), .hosting = std::move(hosting)});
}

Result<PciFunctionPtr> Host::plug_onto(const PciFunctionPtr& parent, const DeviceSpec& spec) {
  if (parent->spec().driver != spec.driver)
    return failure(EEXIST, "duplicate PCI address {}, where the driver is {}",
                   to_string(parent->pci().value().address), parent->spec().driver);
  auto own = std::make_shared<DeviceSpec>(spec);
  own->rdma_auxiliary = own->ethernet_auxiliary = std::nullopt;
  own->numa_node = parent->spec().numa_node;
  own->bond.reset();
  own->variants.clear();
  if (spec.sfnum) {
    TRY(check_subfunction(*parent, *spec.sfnum));
    return install_hosted(own, {Role::kSubfunction, parent});
  }
  // The planes of an SMI device are one port to the subnet manager.
  const PortNumber first = parent->spec().first_port();
  if (const Lid lid = parent->port_identity(first).lid; lid != 0)
    *own = *with_each_port(*own, [&](PortSpec& port) { port.lid = port.lid.value_or(lid); });
  return install_hosted(own, {Role::kCompanion, parent, first});
}

Status Host::check_subfunction(const PciFunction& parent, std::uint32_t sfnum) {
  if (!parent.is_physical() || !parent.spec().subfunctions || !parent.spec().variant("vf"))
    return failure(EOPNOTSUPP,
                   "{} has no subfunctions: only a physical function can, of a driver such as mlx5",
                   parent.label());
  if (!parent.is_bound() || parent.has_crashed() ||
      parent.reset_state() != PciFunction::ResetState::kIdle)
    return failure(ENODEV, "the driver of {} is not at work", parent.label());
  for (const PciFunctionPtr& each : parent.hosted()) {
    if (each->spec().sfnum == sfnum)
      return failure(EEXIST, "{} has the subfunction {} already", parent.label(), sfnum);
  }
  return {};
}

Result<PciFunctionPtr> Host::add_subfunction(const PciFunctionPtr& parent, std::uint32_t sfnum) {
  TRY(check_subfunction(*parent, sfnum));
  // It has a virtual function's counters, and is of its parent's type.
  DeviceSpec spec = *parent->spec().variant("vf");
  spec.sfnum = sfnum;
  spec.pci.value().device = parent->spec().pci.value().device;
  if (const auto type = parent->spec().files.find("hca_type"); type != parent->spec().files.end())
    spec.files["hca_type"] = type->second;
  const PciAddress address = parent->pci().value().address;
  const DeviceSpecPtr named = with_each_port(spec, [&](PortSpec& port) {
    // As udev names it.
    if (port.link_layer == LinkLayer::kEthernet)
      port.netdev =
          fmt::format("enp{}s{}f{}s{}", address.bus, address.devfn >> 3, address.function(), sfnum);
    if (!check_netdev_name(port.netdev, true) || inventory_.netdev(port.netdev))
      port.netdev = "eth%d";
    port.netdev_up = true;
  });
  return plug_onto(parent, *named);
}

Result<NetdevPtr> Host::add_child(const Netdev& parent, std::uint16_t pkey,
                                  const std::optional<std::string>& name) {
  if (!parent.is_ipoib() || parent.is_gone())
    return failure(ENODEV, "{} is not an IPoIB interface", parent.name());
  if (parent.function()->role() == Role::kChild)
    return invalid("{} is a child itself", parent.name());
  if ((pkey & ~kFullMember) == 0) return invalid("0x{:04x} is no P_Key", pkey);
  if (!name && (pkey == parent.pkey() || legacy_child(parent, pkey)))
    return failure(ENOTUNIQ, "{} has an interface in the partition 0x{:04x} already", parent.name(),
                   pkey);
  if (name) TRY(check_netdev_name(*name, true));

  const DeviceSpec& above = parent.function()->spec();
  auto spec = std::make_shared<DeviceSpec>(DeviceSpec{.model = above.model,
                                                      .driver = above.driver,
                                                      .fw_ver = above.fw_ver,
                                                      .rdma = false,
                                                      .pci = above.pci,
                                                      .files = above.files});
  const PortSpec& port = parent.spec();
  spec->ports = {std::make_shared<PortSpec>(
      PortSpec{.rate = port.rate,
               .subnet_prefix = port.subnet_prefix,
               .pkeys = {static_cast<std::uint16_t>(pkey | kFullMember)},
               .netdev = name.value_or(ipoib_child_name(parent.name(), pkey)),
               .mtu = std::min(port.mtu, port.max_datagram_mtu),
               .max_mtu = port.max_mtu,
               .max_datagram_mtu = port.max_datagram_mtu,
               .connected_mode = port.connected_mode,
               .ethtool_counters = port.ethtool_counters,
               .netdev_up = false})};
  return TRY(install_hosted(spec, {.role = Role::kChild,
                                   .parent = parent.function(),
                                   .port = parent.port(),
                                   .is_legacy = !name}))
      ->netdev(1);
}

Status Host::delete_child(const Netdev& parent, std::uint16_t pkey) {
  const PciFunctionPtr child = legacy_child(parent, pkey);
  if (!child)
    return failure(ENODEV, "{} has no child with the P_Key 0x{:04x}", parent.name(), pkey);
  unplug(child);
  return {};
}

// ipoib_open and ipoib_stop take the children along, and so does the parent's removal.
void Host::follow_parent_netdev(const Netdev& parent) {
  for (const PciFunctionPtr& child : children_of(parent)) {
    if (parent.is_gone()) {
      unplug(child);
    } else if (const NetdevPtr netdev = child->netdev(1)) {
      netdev->set_up(parent.is_up());
    }
  }
}

std::vector<PciFunctionPtr> Host::dependants(const PciFunction& function) const {
  std::vector<PciFunctionPtr> all = function.hosted();
  for (const PciAddress address : function.vfs()) {
    if (PciFunctionPtr vf = inventory_.function(address)) all.push_back(std::move(vf));
  }
  return all;
}

}  // namespace hcafs::hw
