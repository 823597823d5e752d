#include "hw/fabric/segment.h"

#include "hw/fabric/fabric.h"
#include "hw/host/netdev.h"

namespace hcafs::hw {

Segment segment_of(Fabric& fabric, const Netdev& netdev) {
  if (netdev.master()) return {};
  if (!netdev.is_ipoib()) {
    const PciFunctionPtr function = netdev.function();
    return {fmt::format("VLAN {}", function ? function->vf_settings().vlan : 0)};
  }
  const Port& port = netdev.port();
  const DevicePtr device = netdev.adapter()->device();
  const PortRef end = device ? fabric.target_of(DevicePort{device, port.number()}).end : PortRef();
  std::uint32_t island = end ? fabric.routes().switch_of(end) : kNoNode;
  if (island != kNoNode) {
    island = fabric.routes().island_of(island, LinkState::kUp);
  } else if (end) {
    // Two adapters are cabled to each other.
    island = std::min(end.node, fabric.wiring().port(end).peer.node);
  }
  return {fmt::format("{} {} {}", port.cable().subnet, island, netdev.pkey()),
          !is_one_of(port.pkeys(), netdev.pkey())};
}

}  // namespace hcafs::hw
