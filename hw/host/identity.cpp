#include "hw/host/identity.h"

namespace hcafs::hw {
namespace {

constexpr std::uint32_t kSerialMask = 0xffffff;

}  // namespace

Mac on_node(Mac mac, const NodeKey& node) {
  if (mac.value == 0) return mac;
  const std::uint64_t bits = mix(0, mac.value >> 24) + node.ordinal;
  // The two lowest bits of the first byte mark the address as local and unicast.
  const std::uint64_t prefix = (bits << 2 & 0xfc0000) | 0x020000 | (bits & 0xffff);
  return {prefix << 24 | ((mac.value + node.hash) & kSerialMask)};
}

Guid on_node(Guid guid, const NodeKey& node) {
  if (guid.value == 0) return guid;
  const Mac mac{((guid.value >> 40) ^ 0x020000) << 24 | (guid.value & kSerialMask)};
  if (mac.eui64() == guid) return on_node(mac, node).eui64();
  const std::uint64_t middle = ((guid.value >> 24) + node.ordinal) & 0xffff;
  return {guid.value >> 40 << 40 | middle << 24 | ((guid.value + node.hash) & kSerialMask)};
}

std::uint32_t first_lid_of(const NodeKey& node) {
  // There is room for 767 ranges. The extra 25 shifts each later round of nodes, so that they start
  // in the parts of the earlier ranges that a small host does not use.
  constexpr std::uint64_t kStarts = 767 * kLidsOfANode + 25;
  // LID 0 is reserved, and LID 1 is the subnet manager's.
  return static_cast<std::uint32_t>(2 + node.ordinal % kStarts * kLidsOfANode % kStarts);
}

IdentitySource::IdentitySource(const HostSpec& host, LidPool& lids)
    : node_(host.node),
      serial_(static_cast<std::uint32_t>(mix(host.seed, "serial")) & (kSerialMask - 0xff)),
      lids_(&lids) {}

void IdentitySource::reserve(const DeviceSpec& spec) {
  if (spec.node_guid) taken_.insert(spec.node_guid->value);
  for (const PortSpecPtr& port : spec.ports) {
    if (port->guid) taken_.insert(port->guid->value);
    if (port->mac) taken_.insert(port->mac->value);
    if (port->lid) lids_->reserve(*port->lid, port->lid_mask_count);
  }
}

PortIdentity IdentitySource::next(const DeviceSpec& spec) {
  while (true) {
    const std::uint64_t serial = serial_++ & kSerialMask;
    const std::uint64_t oui = spec.oui;
    Mac mac{oui << 24 | serial};
    Guid guid = spec.guid_style == GuidStyle::kFromMac ? mac.eui64()
                                                       : Guid{oui << 40 | 0x0300ULL << 24 | serial};
    if (node_) {
      mac = on_node(mac, *node_);
      guid = on_node(guid, *node_);
    }
    if (!taken_.contains(guid.value) && !taken_.contains(mac.value)) return {guid, mac};
  }
}

Identity IdentitySource::make(const DeviceSpec& spec, std::optional<Guid> card) {
  Identity identity;
  // The only port of a device shares its GUID.
  const bool shares = spec.ports.size() == 1;
  const Guid own = shares ? Guid() : next(spec).guid;
  for (const PortNumber number : spec.port_numbers()) {
    const PortSpec& stated = spec.port(number);
    PortIdentity port = next(spec);
    port.mac = stated.mac.value_or(port.mac);
    if (spec.guid_style == GuidStyle::kFromMac) port.guid = port.mac.eui64();
    if (shares && spec.node_guid.value_or(Guid()) != Guid()) port.guid = *spec.node_guid;
    port.guid = stated.guid.value_or(port.guid);
    if (stated.lid) {
      port.lid = *stated.lid;
    } else if (stated.link_layer == LinkLayer::kInfiniBand) {
      port.lid = lids_->take(stated.lid_mask_count);
    }
    taken_.insert(port.mac.value);
    identity.ports.push_back(port);
  }
  identity.node_guid = spec.node_guid.value_or(shares ? identity.ports.front().guid : own);
  identity.sys_image_guid = spec.sys_image_guid.value_or(card.value_or(identity.node_guid));
  return identity;
}

void IdentitySource::release(const DeviceSpec& spec, const Identity& identity) {
  for (std::size_t at = 0; at < identity.ports.size(); ++at) {
    const PortIdentity& port = identity.ports[at];
    if (!spec.ports[at]->mac) taken_.erase(port.mac.value);
    if (!spec.ports[at]->lid && port.lid != 0)
      lids_->give_back(port.lid, spec.ports[at]->lid_mask_count);
  }
}

}  // namespace hcafs::hw
