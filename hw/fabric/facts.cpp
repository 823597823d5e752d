#include "hw/fabric/facts.h"

#include "hw/host/codes.h"

namespace hcafs::hw {

bool is_switch(const Fabric& fabric, const MadTarget& place) {
  return place.own.device ? place.own.device->spec().node_type == NodeType::kSwitch
                          : fabric.node(place.end).is_switch();
}

NodeFacts node_facts(const Fabric& fabric, const MadTarget& place) {
  if (const DevicePtr& device = place.own.device) {
    const DeviceSpec& spec = device->spec();
    return {spec.node_type,
            device->phys_port_cnt(),
            device->adapter()->identity().node_guid,
            device->adapter()->identity().sys_image_guid,
            vendor_oui(spec),
            spec.pci ? spec.pci->device : std::uint16_t{0},
            spec.pci ? spec.pci->revision : std::uint8_t{0},
            place.own.spec().pkey_table,
            device->node_desc()};
  }
  const FabricNode& node = fabric.node(place.end);
  return {node.type,       node.last_port(), node.guid, node.sys_image_guid,
          node.vendor,     node.device,      0,         node.is_switch() ? 8U : 128U,
          node.description};
}

PortFacts port_facts(Fabric& fabric, const MadTarget& place) {
  if (const DevicePort& own = place.own; own.device) {
    const PortSpec& spec = own.spec();
    return {own.status(),       spec.rate,           own.port().identity().guid,
            spec.subnet_prefix, spec.lid_mask_count, spec.sm_sl,
            spec.gid_table};
  }
  constexpr std::uint32_t kSwitchCapabilities = 0xe450c848;
  constexpr std::uint32_t kAdapterCapabilities = 0xa651e848;
  constexpr PortState kStates[] = {PortState::kDown, PortState::kDown, PortState::kInit,
                                   PortState::kArmed, PortState::kActive};
  const FabricPort& port = fabric.wiring().port(place.end);
  const LinkState link = fabric.link(place.end);
  PortFacts facts{
      .status = {.link = link,
                 .state = kStates[static_cast<std::size_t>(link)],
                 .phys_state = link == LinkState::kDisabled ? PhysState::kDisabled
                               : link == LinkState::kDown   ? PhysState::kPolling
                                                            : PhysState::kLinkUp,
                 .rate = link > LinkState::kDown ? port.present_rate() : port.idle_rate},
      // No port is built with one lane.
      .best = {port.rate.lanes == 1 ? std::uint8_t{4} : port.rate.lanes, port.rate.speed},
      .subnet_prefix = 0};
  if (fabric.wiring().addressed(place.end) != place.end) return facts;
  const bool of_switch = is_switch(fabric, place);
  facts.status.lid = port.lid;
  facts.status.sm_lid = is_unicast(port.lid) ? fabric.manager_of(place).lid() : Lid{0};
  facts.status.cap_mask = (of_switch ? kSwitchCapabilities : kAdapterCapabilities) |
                          (fabric.manager_of(place).runs_at(place) ? kRunsSubnetManager : 0);
  facts.guid = port.guid;
  facts.subnet_prefix = kLinkLocalPrefix;
  facts.lmc = port.lmc;
  facts.gid_table = of_switch ? 1 : 8;
  return facts;
}

}  // namespace hcafs::hw
