#include "mount/network/loopback_aliases.h"

#include <netinet/in.h>

#include <random>

#include "fs/net/interface_facts.h"
#include "fs/net/route_messages.h"
#include "hw/util/numbers.h"
#include "mount/network/kernel_netlink.h"

namespace hcafs::mount {
namespace {

bool is_ipv6(std::string_view address) { return from_bytes<sa_family_t>(address) == AF_INET6; }

std::optional<hw::Gid> ip_in(std::string_view address) {
  if (is_ipv6(address) && address.size() >= sizeof(sockaddr_in6))
    return fs::ip_from_bytes(to_bytes(from_bytes<sockaddr_in6>(address).sin6_addr));
  if (from_bytes<sa_family_t>(address) == AF_INET && address.size() >= sizeof(sockaddr_in))
    return fs::ip_from_bytes(to_bytes(from_bytes<sockaddr_in>(address).sin_addr));
  return std::nullopt;
}

// Keeps the family and the port of `address`. In a sockaddr_in6, an IPv4 address is mapped.
std::string with_ip(std::string_view address, const hw::Gid& ip, std::uint32_t scope = 0) {
  const in_port_t port = from_bytes<sockaddr_in>(address).sin_port;
  if (is_ipv6(address))
    return to_bytes(sockaddr_in6{AF_INET6, port, 0, from_bytes<in6_addr>(to_bytes(ip)), scope});
  return to_bytes(sockaddr_in{AF_INET, port, from_bytes<in_addr>(fs::ip_bytes(ip))});
}

std::string with_alias(std::string_view address, std::uint32_t alias) {
  return with_ip(address, fs::ip_from_bytes(to_bytes(htonl(alias))));
}

}  // namespace

LoopbackAliases::LoopbackAliases(hw::Host& host)
    : host_(host),
      salt_(std::random_device()()),
      subscription_(host.subscribe([this](const hw::Event& event) {
        if (owners_ && fs::netdev_of(event) != nullptr) owners_.reset();
      })) {}

std::optional<LoopbackAliases::Simulated> LoopbackAliases::find(pid_t thread,
                                                                std::string_view address) {
  const std::optional<hw::Gid> ip = ip_in(address);
  if (!ip) return std::nullopt;
  if (!owners_) {
    owners_.emplace();
    for (const hw::NetdevPtr& netdev : host_.inventory().netdevs()) {
      for (const hw::Address& each : netdev->ip_addresses())
        owners_->emplace(each.ip, netdev->ifindex());
    }
  }
  const auto owner = owners_->find(*ip);
  // A link-local address names its interface too, so it is never a real link's.
  if (owner == owners_->end() || (!fs::is_link_local(*ip) && is_real_address(thread, *ip)))
    return std::nullopt;
  return Simulated{*ip, owner->second};
}

std::uint32_t LoopbackAliases::alias_of(const Simulated& address) {
  // The aliases lie between 127.128.0.0 and 127.254.255.255, clear of those that systems use.
  constexpr std::uint32_t kFirst = 0x7f800000;
  constexpr std::uint32_t kCount = 0x7f0000;
  for (std::uint64_t choice = mix(salt_, to_bytes(address.ip));; ++choice) {
    const auto alias = static_cast<std::uint32_t>(kFirst + choice % kCount);
    const auto entry = simulated_by_alias_.try_emplace(alias, address).first;
    if (entry->second.ip != address.ip) continue;
    entry->second = address;
    return entry->first;
  }
}

std::optional<std::string> LoopbackAliases::to_bind(pid_t thread, std::string_view address) {
  const std::optional<Simulated> found = find(thread, address);
  if (!found) return std::nullopt;
  return with_alias(address, alias_of(*found));
}

std::optional<std::string> LoopbackAliases::to_connect(pid_t thread, std::string_view address) {
  const std::optional<Simulated> found = find(thread, address);
  if (!found) return std::nullopt;
  std::string alias = with_alias(address, alias_of(*found));
  // If nothing has bound this IPv6 address and port, the server listens on [::]. It may have
  // IPV6_V6ONLY, and then only ::1 reaches it.
  if (!hw::is_ipv4(found->ip) && !ever_bound_.contains(alias))
    return with_ip(address, fs::ip_from_bytes(to_bytes(in6addr_loopback)));
  return alias;
}

void LoopbackAliases::note_bound(std::string_view alias) {
  if (const std::optional<hw::Gid> ip = ip_in(alias); ip && is_ipv6(alias))
    ever_bound_.insert(with_ip(alias, *ip));
}

std::optional<std::string> LoopbackAliases::simulated(std::string_view address) const {
  const std::optional<hw::Gid> ip = ip_in(address);
  if (!ip || !hw::is_ipv4(*ip)) return std::nullopt;
  const auto entry = simulated_by_alias_.find(ntohl(from_bytes<std::uint32_t>(fs::ip_bytes(*ip))));
  if (entry == simulated_by_alias_.end()) return std::nullopt;
  const Simulated& found = entry->second;
  if (!is_ipv6(address) && !hw::is_ipv4(found.ip)) return std::nullopt;
  return with_ip(address, found.ip, fs::is_link_local(found.ip) ? found.ifindex : 0);
}

}  // namespace hcafs::mount
