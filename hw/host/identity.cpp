#include "hw/host/identity.h"

namespace hcafs::hw {
namespace {

constexpr std::uint32_t kSerialMask = 0xffffff;

}  // namespace

IdentitySource::IdentitySource(const HostSpec& host)
    : serial_((static_cast<std::uint32_t>(mix(host.seed, "serial")) & (kSerialMask - 0xff)) +
              host.node_slot * kSerialsOfANode),
      lids_(host.node_slot * kLidsOfANode) {}

void IdentitySource::reserve(const DeviceSpec& spec) {
  if (spec.node_guid) taken_.insert(spec.node_guid->value);
  for (const PortSpecPtr& port : spec.ports) {
    if (port->guid) taken_.insert(port->guid->value);
    if (port->mac) taken_.insert(port->mac->value);
    if (port->lid) lids_.reserve(*port->lid, port->lid_mask_count);
  }
}

PortIdentity IdentitySource::next(const DeviceSpec& spec) {
  while (true) {
    const std::uint64_t serial = serial_++ & kSerialMask;
    const std::uint64_t oui = spec.oui;
    const Mac mac{oui << 24 | serial};
    const Guid guid = spec.guid_style == GuidStyle::kFromMac
                          ? mac.eui64()
                          : Guid{oui << 40 | 0x0300ULL << 24 | serial};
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
      port.lid = lids_.take(stated.lid_mask_count);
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
      lids_.give_back(port.lid, spec.ports[at]->lid_mask_count);
  }
}

}  // namespace hcafs::hw
