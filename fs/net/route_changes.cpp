#include "fs/net/route_changes.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>

#include "fs/net/interface_facts.h"

namespace hcafs::fs {
namespace {

Error not_simulated() { return {EOPNOTSUPP, "not simulated"}; }

Result<hw::Netdev::Settings> settings_asked_for(const RouteQuery& query) {
  const NetlinkRequest& request = query.request;
  hw::Netdev::Settings settings = query.netdev->settings();
  if (request.has(IFLA_TXQLEN)) settings.tx_queue_len = TRY(request.number(IFLA_TXQLEN));
  if (request.has(IFLA_GROUP)) settings.group = TRY(request.number(IFLA_GROUP));
  if (request.has(IFLA_IFALIAS)) settings.alias = TRY(request.text(IFLA_IFALIAS));
  if (settings.alias.size() > hw::Netdev::Settings::kLongestAlias)
    return invalid("the alias is too long");
  return settings;
}

// What `ip link set NAME type ipoib` changes.
Status set_link_info(const RouteQuery& query) {
  for (const NetlinkAttribute& info : attributes_in(TRY(query.request.attribute(IFLA_LINKINFO)))) {
    if (info.type != IFLA_INFO_DATA) continue;
    if (!query.netdev->is_ipoib()) return not_simulated();
    for (const NetlinkAttribute& each : attributes_in(info.value)) {
      if (each.type == IFLA_IPOIB_MODE)
        TRY(query.netdev->set_connected_mode(from_bytes<std::uint16_t>(each.value) ==
                                             IPOIB_MODE_CONNECTED));
    }
  }
  return {};
}

Result<hw::Address> address_asked_for(const NetlinkRequest& request) {
  const auto header = request.header<ifaddrmsg>();
  if (header.ifa_family != AF_INET && header.ifa_family != AF_INET6) return not_simulated();
  const std::size_t size = header.ifa_family == AF_INET ? 4 : 16;
  const std::string_view bytes =
      TRY(request.attribute(request.has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS));
  if (bytes.size() != size || header.ifa_prefixlen > 8 * size)
    return invalid("not an address of its family");
  const hw::Gid ip = ip_from_bytes(bytes);
  if (ip == hw::Gid() || hw::is_ipv4(ip) != (size == 4))
    return failure(EADDRNOTAVAIL, "no interface can have that address");
  return hw::Address{.ip = ip, .prefix = header.ifa_prefixlen};
}

}  // namespace

Status new_link(const RouteQuery& query) {
  const auto name = query.request.text(IFLA_IFNAME);
  const bool names_it = query.request.header<ifinfomsg>().ifi_index > 0 ||
                        (name && *name == query.netdev->name()) || !query.request.has(IFLA_LINK);
  if (!names_it) return not_simulated();
  if ((query.request.flags & NLM_F_EXCL) != 0) return failure(EEXIST, "the link exists");
  return set_link(query);
}

// In the order of do_setlink, which stops at the first failure and undoes nothing.
Status set_link(const RouteQuery& query) {
  constexpr unsigned kKnown[] = {IFLA_IFNAME,  IFLA_ALT_IFNAME, IFLA_ADDRESS,
                                 IFLA_MTU,     IFLA_TXQLEN,     IFLA_GROUP,
                                 IFLA_IFALIAS, IFLA_LINKINFO,   IFLA_EXT_MASK};
  const NetlinkRequest& request = query.request;
  hw::Netdev& netdev = *query.netdev;
  for (const NetlinkAttribute& each : request.attributes()) {
    if (std::find(std::begin(kKnown), std::end(kKnown), each.type) == std::end(kKnown))
      return not_simulated();
  }
  const auto header = request.header<ifinfomsg>();
  const hw::Netdev::Settings settings = TRY(settings_asked_for(query));
  if (request.has(IFLA_LINKINFO)) TRY(set_link_info(query));
  if (const auto address = request.attribute(IFLA_ADDRESS)) TRY(netdev.set_address(*address));
  if (request.has(IFLA_MTU)) TRY(netdev.set_mtu(TRY(request.number(IFLA_MTU))));
  if (const auto name = request.text(IFLA_IFNAME); name && header.ifi_index > 0)
    TRY(query.host.inventory().rename(query.netdev, *name));
  netdev.set_settings(settings);
  if (header.ifi_flags == 0 && header.ifi_change == 0) return {};
  const std::uint32_t changed = header.ifi_change != 0 ? header.ifi_change : ~0U;
  netdev.set_flags((header.ifi_flags & changed) | (netdev.flags() & ~changed));
  return {};
}

Status delete_link(const RouteQuery& /*query*/) {
  return failure(EOPNOTSUPP, "an adapter's netdev cannot be deleted");
}

Status change_link_property(const RouteQuery& /*query*/) { return not_simulated(); }

Status add_address(const RouteQuery& query) {
  const Status added = query.netdev->add_ip_address(TRY(address_asked_for(query.request)));
  return added.code() == EEXIST && (query.request.flags & NLM_F_REPLACE) != 0 ? Status() : added;
}

Status delete_address(const RouteQuery& query) {
  return query.netdev->remove_ip_address(TRY(address_asked_for(query.request)).ip);
}

}  // namespace hcafs::fs
