#include "fs/net/route_addresses.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "fs/net/interface_facts.h"
#include "hw/host/host.h"

namespace hcafs::fs {
namespace {

constexpr std::uint32_t kForever = ~0U;

std::uint32_t seconds_until(const hw::Netdev& netdev, std::optional<Time> end) {
  if (!end) return kForever;
  const Duration left = std::max(*end - netdev.host().world().clock.now(), Duration::zero());
  return static_cast<std::uint32_t>(std::chrono::ceil<std::chrono::seconds>(left).count());
}

// The address in that attribute, or nullopt if the request does not have the attribute.
Result<std::optional<hw::Gid>> ip_in_attribute(const NetlinkRequest& request, unsigned type) {
  const unsigned family = request.header<ifaddrmsg>().ifa_family;
  if (family != AF_INET && family != AF_INET6)
    return failure(EOPNOTSUPP, "only IP addresses are simulated");
  if (!request.has(type)) return std::nullopt;
  const std::string_view bytes = TRY(request.attribute(type));
  if (bytes.size() != (family == AF_INET ? 4U : 16U))
    return invalid("not an address of its family");
  return ip_from_bytes(bytes);
}

// An IPv6 multicast address can be added only to join its group.
bool joins_group(const NetlinkRequest& request) {
  const auto flags = request.number(IFA_FLAGS);
  return request.type == RTM_DELADDR || (flags && (*flags & IFA_F_MCAUTOJOIN) != 0);
}

// Reads the address, its peer and its prefix.
Result<hw::Address> address_named_by(const NetlinkRequest& request) {
  const auto header = request.header<ifaddrmsg>();
  const std::optional<hw::Gid> local = TRY(ip_in_attribute(request, IFA_LOCAL));
  const std::optional<hw::Gid> other = TRY(ip_in_attribute(request, IFA_ADDRESS));
  const bool is_ipv4 = header.ifa_family == AF_INET;
  if (header.ifa_prefixlen > (is_ipv4 ? 32 : 128)) return invalid("the prefix is too long");
  if (!local && !other) return invalid("the address is missing");
  hw::Address address{.ip = local ? *local : *other, .prefix = header.ifa_prefixlen};
  if (address.ip == hw::Gid() || hw::is_ipv4(address.ip) != is_ipv4 ||
      (address.ip.front() == 0xff && !joins_group(request)))
    return failure(EADDRNOTAVAIL, "no interface can have that address");
  if (other != address.ip) address.peer = other;
  return address;
}

Status read_lifetimes(hw::Address& address, const RouteQuery& query) {
  const auto attribute = query.request.attribute(IFA_CACHEINFO);
  if (!attribute) return {};
  const auto asked = from_bytes<ifa_cacheinfo>(*attribute);
  if (asked.ifa_valid == 0 || asked.ifa_prefered > asked.ifa_valid)
    return invalid("the lifetimes are not valid");
  const Time now = query.host.world().clock.now();
  if (asked.ifa_valid != kForever)
    address.valid_until = now + std::chrono::seconds(asked.ifa_valid);
  if (asked.ifa_prefered != kForever)
    address.preferred_until = now + std::chrono::seconds(asked.ifa_prefered);
  return {};
}

Result<hw::Address> address_to_add(const RouteQuery& query) {
  constexpr std::uint32_t kFlagsOfIpv4 = IFA_F_NOPREFIXROUTE | IFA_F_MCAUTOJOIN;
  constexpr std::uint32_t kFlagsOfIpv6 =
      kFlagsOfIpv4 | IFA_F_NODAD | IFA_F_HOMEADDRESS | IFA_F_MANAGETEMPADDR;
  const NetlinkRequest& request = query.request;
  const auto header = request.header<ifaddrmsg>();
  hw::Address address = TRY(address_named_by(request));
  const bool is_ipv4 = hw::is_ipv4(address.ip);
  address.flags = (request.has(IFA_FLAGS) ? TRY(request.number(IFA_FLAGS)) : header.ifa_flags) &
                  (is_ipv4 ? kFlagsOfIpv4 : kFlagsOfIpv6);
  if (request.has(IFA_RT_PRIORITY)) address.metric = TRY(request.number(IFA_RT_PRIORITY));
  TRY(read_lifetimes(address, query));
  if (!is_ipv4) return address;
  address.scope = header.ifa_scope;
  address.broadcast = TRY(ip_in_attribute(request, IFA_BROADCAST)).value_or(hw::Gid());
  if (request.has(IFA_LABEL))
    address.label = stored_label(*query.netdev, TRY(request.text(IFA_LABEL)));
  if (address.label_on(query.netdev->name()).size() > hw::kMaxNetdevName)
    return failure(ERANGE, "the label is too long");
  return address;
}

std::uint8_t scope_of(const hw::Address& address) {
  if (is_link_local(address.ip)) return RT_SCOPE_LINK;
  const bool is_site_local = address.ip[0] == 0xfe && (address.ip[1] & 0xc0) == 0xc0;
  return is_site_local ? std::uint8_t{RT_SCOPE_SITE} : address.scope;
}

}  // namespace

NetlinkAttributes describe_address(const hw::Netdev& netdev, const hw::Address& address) {
  const bool is_ipv4 = hw::is_ipv4(address.ip);
  const std::uint32_t flags = visible_flags(netdev, address);
  auto message = NetlinkAttributes::after(
      ifaddrmsg{static_cast<std::uint8_t>(is_ipv4 ? AF_INET : AF_INET6), address.prefix_length(),
                static_cast<std::uint8_t>(flags), scope_of(address), netdev.ifindex()});
  message.bytes(IFA_ADDRESS, ip_bytes(address.peer.value_or(address.ip)));
  if (is_ipv4 || address.peer) message.bytes(IFA_LOCAL, ip_bytes(address.ip));
  if (is_ipv4) message.text(IFA_LABEL, address.label_on(netdev.name()));
  if (const std::string broadcast = ipv4_broadcast(address); !broadcast.empty())
    message.bytes(IFA_BROADCAST, broadcast);
  if (address.metric != 0) message.number<std::uint32_t>(IFA_RT_PRIORITY, address.metric);
  // A permanent IPv4 address shows no lifetimes, even if it has a preferred one.
  const std::uint32_t preferred =
      is_ipv4 && !address.valid_until ? kForever : seconds_until(netdev, address.preferred_until);
  return message.number<std::uint32_t>(IFA_FLAGS, flags)
      .bytes(IFA_CACHEINFO,
             to_bytes(ifa_cacheinfo{preferred, seconds_until(netdev, address.valid_until)}));
}

Status add_address(const RouteQuery& query) {
  const hw::Address address = TRY(address_to_add(query));
  hw::NetdevAddresses& addresses = query.netdev->addresses();
  return (query.request.flags & (NLM_F_REPLACE | NLM_F_EXCL)) == NLM_F_REPLACE
             ? addresses.replace(address)
             : addresses.add(address);
}

// As inet_rtm_deladdr, which removes the first address that fits each attribute of the request.
Status delete_address(const RouteQuery& query) {
  const NetlinkRequest& request = query.request;
  const hw::Address asked = TRY(address_named_by(request));
  const auto label = request.text(IFA_LABEL);
  for (const hw::Address& each : query.netdev->ip_addresses()) {
    const bool fits = hw::is_ipv4(asked.ip)
                          ? (!request.has(IFA_LOCAL) || each.ip == asked.ip) &&
                                (!request.has(IFA_ADDRESS) || each.shares_subnet(asked)) &&
                                (!label || *label == each.label_on(query.netdev->name()))
                          : each.ip == asked.ip && each.prefix_length() == asked.prefix_length();
    if (!fits) continue;
    query.netdev->addresses().remove(each);
    return {};
  }
  return failure(EADDRNOTAVAIL, "{} does not have that address", query.netdev->name());
}

}  // namespace hcafs::fs
