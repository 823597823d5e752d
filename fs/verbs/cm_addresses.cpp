#include "fs/verbs/cm_addresses.h"

#include "hw/fabric/segment.h"
#include "hw/host/host.h"
#include "hw/host/netdev.h"
#include "hw/util/bytes.h"
#include "hw/verbs/network_feed.h"

namespace hcafs::fs {
namespace {

constexpr std::size_t kIpv4Offset = 12;
constexpr std::uint8_t kRoceHopLimit = 64;

bool is_in_subnet(const hw::Address& own, const hw::Gid& ip) {
  const unsigned bits = own.prefix_length() + (hw::is_ipv4(own.ip) ? 96U : 0U);
  const hw::Gid& network = own.peer.value_or(own.ip);
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (((network.at(bit / 8) ^ ip.at(bit / 8)) << bit % 8 & 0x80) != 0) return false;
  }
  return hw::is_ipv4(own.ip) == hw::is_ipv4(ip);
}

// Returns the port whose address has the longest prefix among those that `suits`.
template <typename Suits>
std::optional<CmPort> best_port(hw::Host& host, std::uint32_t ifindex, Suits suits) {
  std::optional<CmPort> best;
  std::pair<bool, int> best_rank{false, -1};
  for (const hw::NetdevPtr& netdev : host.inventory().netdevs()) {
    // As cma_acquire_dev_by_src_ip, take the first device that has the GID, even if its link is
    // down.
    const std::vector<hw::DevicePtr> devices = netdev->adapter()->devices_with_addresses();
    if (devices.empty() || (ifindex != 0 && netdev->ifindex() != ifindex)) continue;
    for (const hw::Address& address : netdev->ip_addresses()) {
      const std::pair<bool, int> rank(netdev->is_up(), address.prefix_length());
      if (!suits(address) || rank <= best_rank) continue;
      best = {{devices.front(), netdev->port().number()}, netdev, address.ip};
      best_rank = rank;
    }
  }
  return best;
}

// As cma_bind_loopback, which takes the first active port.
std::optional<CmPort> loopback_port(hw::Host& host, const hw::Gid& ip) {
  std::optional<CmPort> first;
  for (const hw::DevicePtr& device : host.inventory().devices()) {
    for (const hw::PortNumber number : device->spec().port_numbers()) {
      CmPort port{{device, number}, nullptr, ip};
      if (port.port.port().link() == hw::LinkState::kUp) return port;
      if (!first) first = port;
    }
  }
  return first;
}

bool shares_segment(hw::Fabric& fabric, const hw::Netdev& one, const hw::Netdev& other) {
  if (!one.has_carrier() || !other.has_carrier()) return false;
  const hw::Segment first = segment_of(fabric, one);
  const hw::Segment second = segment_of(fabric, other);
  return !first.name.empty() && first.name == second.name &&
         !(first.is_limited && second.is_limited);
}

}  // namespace

CmAddress CmAddress::from(const sockaddr_in6& stored) {
  CmAddress address{stored.sin6_family, from_bytes<hw::Gid>(to_bytes(stored.sin6_addr)),
                    ntohs(stored.sin6_port), stored.sin6_scope_id};
  if (address.family != AF_INET) return address;
  address.ip = hw::parse_ip("0.0.0.0").value();
  std::ranges::copy(to_bytes(from_bytes<sockaddr_in>(to_bytes(stored)).sin_addr),
                    address.ip.begin() + kIpv4Offset);
  address.scope = 0;
  return address;
}

sockaddr_in6 CmAddress::stored() const {
  if (family != AF_INET) return {family, htons(port), 0, from_bytes<in6_addr>(to_bytes(ip)), scope};
  return from_bytes<sockaddr_in6>(to_bytes(sockaddr_in{
      AF_INET, htons(port), from_bytes<in_addr>(to_bytes(ip).substr(kIpv4Offset)), {}}));
}

bool CmAddress::is_wildcard() const {
  return std::all_of(ip.begin() + (family == AF_INET ? kIpv4Offset : 0), ip.end(),
                     [](std::uint8_t byte) { return byte == 0; });
}

bool CmAddress::is_loopback() const {
  return family == AF_INET ? ip[kIpv4Offset] == 127 : ip == hw::parse_ip("::1");
}

std::uint32_t CmPort::gid_index() const {
  std::uint32_t found = 0;
  for (std::uint32_t slot = 0;
       netdev && is_ethernet() && slot < std::min(port.spec().gid_table, 256U); ++slot) {
    const auto entry = port.gids().entry(slot);
    if (!entry || entry->gid != ip) continue;
    if (entry->type == hw::GidType::kV2) return slot;
    found = slot;
  }
  return found;
}

hw::Gid CmPort::gid() const { return port.gids().entry(gid_index()).value_or(hw::GidEntry()).gid; }

std::uint16_t CmPort::pkey_index() const {
  const std::vector<std::uint16_t>& keys = port.port().pkeys();
  const auto found = std::ranges::find_if(keys, [&](std::uint16_t key) {
    return netdev && netdev->is_ipoib() && ((key ^ netdev->pkey()) & 0x7fff) == 0;
  });
  return static_cast<std::uint16_t>(found != keys.end() ? found - keys.begin() : 0);
}

std::optional<CmPort> port_with_address(hw::Host& host, const CmAddress& address) {
  if (address.is_loopback()) return loopback_port(host, address.ip);
  return best_port(host, address.scope,
                   [&](const hw::Address& own) { return own.ip == address.ip; });
}

std::optional<CmPort> port_towards(hw::Host& host, const CmAddress& destination) {
  if (auto own = port_with_address(host, destination)) return own;
  return best_port(host, destination.scope,
                   [&](const hw::Address& own) { return is_in_subnet(own, destination.ip); });
}

std::optional<CmPort> neighbour_of(hw::Fabric& fabric, const CmPort& from,
                                   const CmAddress& address) {
  if (address.is_loopback()) return from;
  CmAddress unscoped = address;
  unscoped.scope = 0;
  if (auto own = port_with_address(from.host(), unscoped)) return own;
  for (hw::Host* host : from.netdev ? fabric.hosts() : std::vector<hw::Host*>()) {
    auto far = port_with_address(*host, unscoped);
    if (far && shares_segment(fabric, *from.netdev, *far->netdev)) return far;
  }
  return std::nullopt;
}

bool cm_reaches(hw::Fabric& fabric, const CmPort& from, const CmPort& to) {
  if (from.port.device->is_gone() || to.port.device->is_gone() ||
      from.is_ethernet() != to.is_ethernet())
    return false;
  const auto end_of = [](const CmPort& each) {
    return hw::StreamEnd{each.port.device->adapter(), each.port.number};
  };
  const auto is_gone = [](const hw::NetdevPtr& netdev) { return !netdev || netdev->is_gone(); };
  return fabric.streams().has_route(end_of(from), end_of(to)) &&
         (is_gone(from.netdev) || is_gone(to.netdev) || from.netdev == to.netdev ||
          shares_segment(fabric, *from.netdev, *to.netdev));
}

ib_user_path_rec path_record(const CmPort& from, const CmPort& to, std::uint8_t traffic_class) {
  constexpr std::uint8_t kExactly = 2;
  const bool is_ethernet = from.is_ethernet();
  ib_user_path_rec path{
      .dlid = htons(is_ethernet ? 0 : to.port.status().lid),
      .slid = htons(is_ethernet ? 0 : from.port.status().lid),
      .reversible = 1,
      .mtu = std::min(hw::verbs::active_mtu(from.port), hw::verbs::active_mtu(to.port)),
      .pkey = htons(from.port.device->pkey(from.port.number, from.pkey_index())),
      .hop_limit = is_ethernet ? kRoceHopLimit : std::uint8_t{0},
      .traffic_class = traffic_class,
      .numb_path = 1,
      .mtu_selector = kExactly,
      .rate_selector = kExactly,
      .packet_life_time_selector = kExactly,
      .packet_life_time = is_ethernet ? std::uint8_t{16} : std::uint8_t{18}};
  std::ranges::copy(to.gid(), std::begin(path.dgid));
  std::ranges::copy(from.gid(), std::begin(path.sgid));
  return path;
}

ib_uverbs_ah_attr address_vector(const CmPort& from, const CmPort& to, std::uint8_t traffic_class) {
  ib_uverbs_ah_attr vector{.port_num = static_cast<std::uint8_t>(from.port.number)};
  if (!from.is_ethernet()) {
    vector.dlid = to.port.status().lid;
    return vector;
  }
  vector.is_global = 1;
  vector.grh = {.sgid_index = static_cast<std::uint8_t>(from.gid_index()),
                .hop_limit = kRoceHopLimit,
                .traffic_class = traffic_class};
  std::ranges::copy(to.gid(), std::begin(vector.grh.dgid));
  return vector;
}

ib_uverbs_ah_attr group_address_vector(const CmPort& from, const CmAddress& group) {
  constexpr unsigned kFirstMulticastLid = 0xc001;
  hw::Gid gid = group.ip;
  ib_uverbs_ah_attr vector = address_vector(from, from, 0);
  vector.is_global = 1;
  if (!from.is_ethernet()) {
    // IPoIB's mapping: a signature for the family, the P_Key, and the low bits of the address.
    const std::uint16_t pkey = from.port.device->pkey(from.port.number, from.pkey_index()) | 0x8000;
    const std::uint8_t start[] = {0xff,
                                  0x12,
                                  group.family == AF_INET ? std::uint8_t{0x40} : std::uint8_t{0x60},
                                  0x01,
                                  static_cast<std::uint8_t>(pkey >> 8),
                                  static_cast<std::uint8_t>(pkey)};
    if (group.family == AF_INET) {
      std::fill_n(gid.begin(), kIpv4Offset, 0);
      gid[kIpv4Offset] &= 0x0f;
    }
    std::ranges::copy(start, gid.begin());
    vector.dlid = static_cast<hw::Lid>(kFirstMulticastLid + mix(0, to_bytes(gid)) % 0x3f00);
  }
  std::ranges::copy(gid, std::begin(vector.grh.dgid));
  return vector;
}

}  // namespace hcafs::fs
