#include "hw/host/hosted_adapters.h"

#include "hw/host/host.h"

namespace hcafs::hw {
namespace {

Status check_subfunction(const Adapter& parent, std::uint32_t sfnum) {
  if (!parent.is_physical() || !parent.spec().subfunctions || !parent.spec().variant("vf"))
    return failure(EOPNOTSUPP,
                   "{} has no subfunctions: only a physical function can, of a driver such as mlx5",
                   parent.label());
  if (!parent.binding().is_bound() || parent.resets().has_crashed() ||
      parent.resets().state() != Resets::State::kIdle)
    return failure(ENODEV, "the driver of {} is unbound, has crashed or is being reset",
                   parent.label());
  if (find_subfunction(parent, sfnum))
    return failure(EEXIST, "{} has the subfunction {} already", parent.label(), sfnum);
  return {};
}

}  // namespace

AdapterPtr find_subfunction(const Adapter& parent, std::uint32_t sfnum) {
  for (const AdapterPtr& each : parent.hosted()) {
    if (each->spec().sfnum == sfnum) return each;
  }
  return nullptr;
}

Result<AdapterPtr> plug_onto(const AdapterPtr& parent, const DeviceSpec& spec) {
  if (parent->spec().driver != spec.driver)
    return failure(EEXIST, "duplicate PCI address {}, where the driver is {}",
                   to_string(parent->function()->address()), parent->spec().driver);
  auto own = std::make_shared<DeviceSpec>(spec);
  own->rdma_auxiliary = own->ethernet_auxiliary = std::nullopt;
  own->numa_node = parent->spec().numa_node;
  own->bond.reset();
  own->variants.clear();
  Chassis& chassis = parent->host().chassis();
  if (spec.sfnum) {
    TRY(check_subfunction(*parent, *spec.sfnum));
    return chassis.plug_hosted(parent, AdapterKind::kSubfunction, own);
  }
  // The subnet manager sees the planes of an SMI device as one port.
  if (const Lid lid = parent->identity().ports.front().lid; lid != 0)
    *own = *with_each_port(*own, [&](PortSpec& port) { port.lid = port.lid.value_or(lid); });
  return chassis.plug_hosted(parent, AdapterKind::kCompanion, own);
}

Result<AdapterPtr> add_subfunction(const AdapterPtr& parent, std::uint32_t sfnum) {
  TRY(check_subfunction(*parent, sfnum));
  // A subfunction has the counters of a virtual function, and the type of its parent.
  DeviceSpec spec = *parent->spec().variant("vf");
  spec.sfnum = sfnum;
  spec.pci.value().device = parent->function()->spec().device;
  if (const auto type = parent->spec().files.find("hca_type"); type != parent->spec().files.end())
    spec.files["hca_type"] = type->second;
  const PciAddress address = parent->function()->address();
  const DeviceSpecPtr named = with_each_port(spec, [&](PortSpec& port) {
    // This is the name that udev gives.
    if (port.link_layer == LinkLayer::kEthernet)
      port.netdev =
          fmt::format("enp{}s{}f{}s{}", address.bus, address.devfn >> 3, address.function(), sfnum);
    if (!check_netdev_name(port.netdev, true) || parent->host().inventory().netdev(port.netdev))
      port.netdev = "eth%d";
    port.netdev_up = true;
  });
  return plug_onto(parent, *named);
}

}  // namespace hcafs::hw
