#include "fs/verbs/connection_manager.h"
#include "hw/host/host.h"
#include "hw/verbs/wqe.h"

namespace hcafs::fs {
namespace {

// For the ports of rdma_cm, a loopback address counts as the wildcard.
bool is_any_address(const CmAddress& address) {
  return address.is_wildcard() || address.is_loopback();
}

CmAddress wildcard_of(sa_family_t family) { return CmAddress::from({family}); }

}  // namespace

// As cma_check_port.
Status ConnectionManager::check_port(const CmId& id, const CmAddress& address,
                                     bool is_shared) const {
  const auto [first, end] = ports_.equal_range({&id.channel->host, id.port_space, address.port});
  for (auto each = first; each != end; ++each) {
    const CmId& other = *each->second;
    if (&other == &id || (is_shared && other.reuses_address && other.phase != Phase::kListening) ||
        (id.is_for_one_family && other.is_for_one_family && other.source.family != address.family))
      continue;
    if (is_any_address(address) || is_any_address(other.source))
      return failure(EADDRNOTAVAIL, "the port is taken");
    if (other.source.ip == address.ip) return failure(EADDRINUSE, "the address is taken");
  }
  return {};
}

void ConnectionManager::release_port(CmId& id) {
  if (!std::exchange(id.holds_port, false)) return;
  const auto [first, end] = ports_.equal_range({&id.channel->host, id.port_space, id.source.port});
  ports_.erase(std::find_if(first, end, [&](const auto& each) { return each.second == &id; }));
}

Status ConnectionManager::bind(CmId& id, CmAddress address) {
  constexpr std::uint32_t kFirstEphemeral = 32768;
  constexpr std::uint32_t kEphemeralPorts = 28232;
  if (!address.is_ip()) return failure(EAFNOSUPPORT, "only IP addresses are simulated");
  if (id.phase != Phase::kIdle) return invalid("the id has an address already");
  hw::Host& host = id.channel->host;
  const std::optional<CmPort> near =
      is_any_address(address) ? std::nullopt : port_with_address(host, address);
  if (!near && !is_any_address(address)) return failure(ENODEV, "no RDMA device has that address");
  if (address.family == AF_INET) id.is_for_one_family = true;
  for (std::uint32_t left = kEphemeralPorts; address.port == 0 && left > 0; --left) {
    const auto port = static_cast<std::uint16_t>(kFirstEphemeral +
                                                 (next_port_++ * 7919 + 4111) % kEphemeralPorts);
    next_port_ %= kEphemeralPorts;
    if (!ports_.contains({&host, id.port_space, port})) address.port = port;
  }
  if (address.port == 0) return failure(EADDRNOTAVAIL, "no port is free");
  TRY(check_port(id, address, id.reuses_address));
  ports_.emplace(PortKey{&host, id.port_space, address.port}, &id);
  id.holds_port = true;
  id.source = address;
  id.near = near;
  enter(id, Phase::kBound);
  return {};
}

Status ConnectionManager::listen(CmId& id, std::uint32_t backlog) {
  constexpr std::uint32_t kLongestBacklog = 1024;
  if (id.phase == Phase::kIdle) TRY(bind(id, wildcard_of(AF_INET)));
  if (id.phase != Phase::kBound) return invalid("the id is in use");
  if (id.reuses_address) TRY(check_port(id, id.source, false));
  id.backlog = backlog == 0 ? kLongestBacklog : std::min(backlog, kLongestBacklog);
  enter(id, Phase::kListening);
  return {};
}

CmId* ConnectionManager::listener_for(const CmId& id) const {
  const auto [first, end] =
      ports_.equal_range({&id.far.value().host(), id.port_space, id.destination.port});
  for (auto each = first; each != end; ++each) {
    CmId& other = *each->second;
    const bool suits =
        is_any_address(other.source)
            ? !other.is_for_one_family || other.source.family == id.destination.family
            : other.source.ip == id.destination.ip;
    if (other.phase == Phase::kListening && suits) return &other;
  }
  return nullptr;
}

Status ConnectionManager::resolve_address(CmId& id, const CmAddress& source, CmAddress destination,
                                          Duration timeout) {
  if (!destination.is_ip()) return failure(EAFNOSUPPORT, "only IP addresses are simulated");
  if (id.phase == Phase::kIdle)
    TRY(bind(id, source.family != AF_UNSPEC ? source : wildcard_of(destination.family)));
  if (id.phase != Phase::kBound || id.source.family != destination.family)
    return invalid("the id does not suit that address");
  if (destination.is_wildcard())
    destination.ip =
        id.near ? id.near->ip
                : hw::parse_ip(destination.family == AF_INET ? "127.0.0.1" : "::1").value();
  id.destination = destination;
  const std::optional<CmPort> near =
      id.near ? id.near : port_towards(id.channel->host, destination);
  if (!near) {
    report(id, CmEventType::kAddressError, -ENODEV);
    return {};
  }
  build_host_with_(destination.ip);
  const bool is_group =
      hw::is_ipv4(destination.ip) ? destination.ip[12] >> 4 == 0xe : destination.ip[0] == 0xff;
  enter(id, Phase::kResolvingAddress);
  pursue(
      id, timeout,
      [this, near = *near, is_group](CmId& own) {
        if (near.port.device->is_gone()) return false;
        own.far = is_group ? near : neighbour_of(fabric_, near, own.destination);
        if (!own.far) return false;
        own.near = near;
        own.source.ip = near.ip;
        enter(own, Phase::kAddressResolved);
        report(own, CmEventType::kAddressResolved);
        return true;
      },
      [this](CmId& own) {
        enter(own, Phase::kBound);
        report(own, CmEventType::kAddressError, -ETIMEDOUT);
      });
  return {};
}

Status ConnectionManager::resolve_route(CmId& id, Duration timeout) {
  if (id.phase != Phase::kAddressResolved) return invalid("the address is not resolved");
  enter(id, Phase::kResolvingRoute);
  pursue(
      id, timeout,
      [this](CmId& own) {
        // On InfiniBand, the path comes from the subnet administrator.
        const CmPort& near = own.near.value();
        if (!near.is_ethernet() &&
            (!fabric_.world().subnet_manager(near.port.port().cable().subnet).running ||
             !reaches_peer(own)))
          return false;
        enter(own, Phase::kRouteResolved);
        report(own, CmEventType::kRouteResolved);
        return true;
      },
      [this](CmId& own) {
        enter(own, Phase::kAddressResolved);
        report(own, CmEventType::kRouteError, -ETIMEDOUT);
      });
  return {};
}

Result<std::uint32_t> ConnectionManager::join(CmId& id, const CmAddress& group, std::uint64_t uid) {
  if (!id.near || !group.is_ip() || id.service != hw::Service::kUd ||
      (id.phase != Phase::kBound && id.phase != Phase::kAddressResolved))
    return invalid("only a datagram id with a device can join a group");
  CmId& membership = *TRY(create(*id.channel, uid, id.port_space, id.service));
  membership.phase = Phase::kMembership;
  membership.peer = ids_.at(id.handle);
  id.memberships.insert(membership.handle);
  report(membership, CmEventType::kMulticastJoin).record.param.ud = {
      hw::verbs::kMulticastQpn, kCmQkey, group_address_vector(*id.near, group)};
  return membership.handle;
}

}  // namespace hcafs::fs
