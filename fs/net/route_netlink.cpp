#include "fs/net/route_netlink.h"

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <sys/socket.h>

#include <algorithm>

#include "fs/net/interface_facts.h"
#include "fs/net/route_addresses.h"
#include "fs/net/route_changes.h"
#include "fs/net/route_messages.h"

namespace hcafs::fs {
namespace {

using Bodies = std::vector<NetlinkAttributes>;

// IFLA_EXT_MASK. Old clients send a dump with a header of one byte, padded to four.
std::uint32_t link_filter(NetlinkRequest request) {
  if (request.payload().size() < sizeof(ifinfomsg)) request.header_bytes = 4;
  const auto filter = request.number(IFLA_EXT_MASK);
  return filter ? *filter : 0;
}

// As link_dump_filtered.
bool passes_link_filters(const RouteQuery& query) {
  if (!query.request.is_dump()) return true;
  const auto master = query.request.number(IFLA_MASTER);
  const hw::NetdevPtr own = query.netdev->master();
  // An index with all bits set asks for the links that have no master.
  if (master && *master != 0 && *master != (own ? own->ifindex() : ~0U)) return false;
  const std::string_view kind = query.netdev->is_ipoib()  ? "ipoib"
                                : query.netdev->is_bond() ? "bond"
                                                          : "";
  const auto info = query.request.attribute(IFLA_LINKINFO);
  const auto asked = attributes_in(info ? *info : "");
  return std::none_of(asked.begin(), asked.end(), [&](const NetlinkAttribute& each) {
    return each.type == IFLA_INFO_KIND && each.text() != kind;
  });
}

Result<Bodies> get_link(const RouteQuery& query) {
  // AF_BRIDGE and AF_INET6 have dumps of their own.
  const unsigned family = query.request.header<rtgenmsg>().rtgen_family;
  if ((query.request.is_dump() && (family == AF_BRIDGE || family == AF_INET6)) ||
      !passes_link_filters(query))
    return Bodies();
  return Bodies{describe_link(*query.netdev, link_filter(query.request),
                              query.netdev->is_bond() && query.sender.has_net_admin())};
}

Result<Bodies> get_addresses(const RouteQuery& query) {
  if (!query.request.is_dump()) return failure(EOPNOTSUPP, "addresses come in a dump");
  const unsigned family = query.request.header<rtgenmsg>().rtgen_family;
  Bodies bodies;
  for (const unsigned wanted : {unsigned{AF_INET}, unsigned{AF_INET6}}) {
    for (const hw::Address& address : query.netdev->ip_addresses()) {
      if (hw::is_ipv4(address.ip) == (wanted == AF_INET) &&
          (family == wanted || (family != AF_INET && family != AF_INET6)))
        bodies.push_back(describe_address(*query.netdev, address));
    }
  }
  return bodies;
}

Result<Bodies> get_link_statistics(const RouteQuery& query) {
  return Bodies{
      describe_statistics(*query.netdev, query.request.header<if_stats_msg>().filter_mask)};
}

Result<Bodies> get_nothing(const RouteQuery& /*query*/) { return Bodies(); }

template <Status (*kChange)(const RouteQuery&)>
Result<Bodies> make_change(const RouteQuery& query) {
  TRY(query.host.world().change([&] { return kChange(query); }));
  return Bodies();
}

Result<Bodies> refuse_change(const RouteQuery& /*query*/) {
  return failure(EOPNOTSUPP, "only a host with a network of its own has rules");
}

// Whether the attributes of one link give it a reserved name in this network namespace.
bool takes_reserved_name(const LinkFinder& links, std::span<const NetlinkAttribute> attributes) {
  bool is_reserved = false;
  for (const NetlinkAttribute& each : attributes) {
    if (each.type == IFLA_NET_NS_PID || each.type == IFLA_NET_NS_FD) return false;
    if (each.type == IFLA_IFNAME) is_reserved = links.is_reserved(each.text());
  }
  return is_reserved;
}

// A name that the simulation has used cannot be given to a real link.
Result<hw::NetdevPtr> check_new_names(const LinkFinder& links, const NetlinkRequest& request) {
  const std::vector<NetlinkAttribute> both = link_attributes_with_peer(request);
  const std::size_t own = request.attributes().size();
  if (takes_reserved_name(links, std::span(both).first(own)) ||
      takes_reserved_name(links, std::span(both).subspan(own)))
    return failure(EEXIST, "the name belongs to a simulated interface");
  return nullptr;
}

Result<hw::NetdevPtr> link_asked_for(const LinkFinder& links, const NetlinkRequest& request) {
  if (request.is_dump()) return nullptr;
  if (const int index = request.header<ifinfomsg>().ifi_index; index > 0) {
    hw::NetdevPtr indexed = TRY(links.by_index(static_cast<std::uint32_t>(index)));
    return indexed ? indexed : check_new_names(links, request);
  }
  const bool creates = request.type == RTM_NEWLINK && (request.flags & NLM_F_CREATE) != 0;
  for (const unsigned type : {unsigned{IFLA_IFNAME}, unsigned{IFLA_ALT_IFNAME}}) {
    const auto name = request.text(type);
    const Result<hw::NetdevPtr> named = name ? links.by_name(*name) : nullptr;
    if (named ? *named != nullptr : !creates) return named;
  }
  // The twins are all in the default group, and must change only as the model does.
  if (const auto group = request.number(IFLA_GROUP);
      links.has_twins && !creates && group && *group == 0 && !request.has(IFLA_IFNAME))
    return failure(EOPNOTSUPP, "name each link, since the default group has simulated ones");
  // The request may be for a new link on top of a simulated one.
  const auto lower = request.number(IFLA_LINK);
  hw::NetdevPtr below = lower ? TRY(links.by_index(*lower)) : nullptr;
  return below ? below : check_new_names(links, request);
}

// ifaddrmsg and if_stats_msg have the index in the same place.
Result<hw::NetdevPtr> index_asked_for(const LinkFinder& links, const NetlinkRequest& request) {
  return links.by_index(request.header<ifaddrmsg>().ifa_index);
}

// The kernel would refuse a route dump that is filtered on an index that it does not know.
Result<hw::NetdevPtr> output_asked_for(const LinkFinder& links, const NetlinkRequest& request) {
  const auto index = request.number(RTA_OIF);
  return index && request.is_dump() && !links.has_twins ? links.by_index(*index) : nullptr;
}

Result<hw::NetdevPtr> rule_asked_for(const LinkFinder& links, const NetlinkRequest& request) {
  for (const unsigned type : {unsigned{FRA_IIFNAME}, unsigned{FRA_OIFNAME}}) {
    const auto name = request.text(type);
    if (name && !links.has_twins && links.is_reserved(*name)) return links.by_name(*name);
  }
  return nullptr;
}

struct RouteRow {
  std::string_view name;
  unsigned type;
  std::size_t header_bytes;
  // The simulated netdev that the request names, or null if the request is for the kernel.
  Result<hw::NetdevPtr> (*asked_for)(const LinkFinder&, const NetlinkRequest&);
  Result<Bodies> (*answer)(const RouteQuery&);
  // 0 for a change.
  unsigned reply_type = 0;
};

constexpr RouteRow kRouteRows[] = {
    {"RTM_GETLINK", RTM_GETLINK, sizeof(ifinfomsg), link_asked_for, get_link, RTM_NEWLINK},
    {"RTM_NEWLINK", RTM_NEWLINK, sizeof(ifinfomsg), link_asked_for, make_change<new_link>},
    {"RTM_SETLINK", RTM_SETLINK, sizeof(ifinfomsg), link_asked_for, make_change<set_link>},
    {"RTM_DELLINK", RTM_DELLINK, sizeof(ifinfomsg), link_asked_for, make_change<delete_link>},
    {"RTM_NEWLINKPROP", RTM_NEWLINKPROP, sizeof(ifinfomsg), link_asked_for,
     make_change<change_link_property>},
    {"RTM_DELLINKPROP", RTM_DELLINKPROP, sizeof(ifinfomsg), link_asked_for,
     make_change<change_link_property>},
    {"RTM_GETADDR", RTM_GETADDR, sizeof(ifaddrmsg), index_asked_for, get_addresses, RTM_NEWADDR},
    {"RTM_NEWADDR", RTM_NEWADDR, sizeof(ifaddrmsg), index_asked_for, make_change<add_address>},
    {"RTM_DELADDR", RTM_DELADDR, sizeof(ifaddrmsg), index_asked_for, make_change<delete_address>},
    {"RTM_GETSTATS", RTM_GETSTATS, sizeof(if_stats_msg), index_asked_for, get_link_statistics,
     RTM_NEWSTATS},
    {"RTM_GETROUTE", RTM_GETROUTE, sizeof(rtmsg), output_asked_for, get_nothing, RTM_NEWROUTE},
    {"RTM_NEWRULE", RTM_NEWRULE, sizeof(fib_rule_hdr), rule_asked_for, refuse_change},
    {"RTM_DELRULE", RTM_DELRULE, sizeof(fib_rule_hdr), rule_asked_for, refuse_change},
};

Result<Bodies> answer_about_netdev(Call& call, const RouteRow& row, const RouteQuery& query) {
  Gate& gate = query.host.world().gate;
  const ComponentSubject subject = subject_of(*query.netdev);
  const Request request{"netlink", subject, row.name};
  if (row.reply_type == 0 && !query.sender.has_net_admin())
    return gate.refuse(call, request, {EPERM, "it takes CAP_NET_ADMIN"});
  return gate.pass(call, request, Access::kNetlink, [&](const Fault*) -> Result<Bodies> {
    if (query.netdev->is_gone()) return failure(ENODEV, "the netdev is gone");
    if (row.type == RTM_GETLINK && query.netdev->function() &&
        (link_filter(query.request) & RTEXT_FILTER_VF) != 0)
      TRY(gate.apply_fault(call, subject.fault_key(), Access::kVfInfo));
    return row.answer(query);
  });
}

}  // namespace

Result<LinkAnswer> answer_route(Call& call, const LinkFinder& links, const NetlinkSender& sender,
                                NetlinkRequest request) {
  const auto* row = std::find_if(std::begin(kRouteRows), std::end(kRouteRows),
                                 [&](const RouteRow& each) { return each.type == request.type; });
  if (row == std::end(kRouteRows) || (request.flags & NLM_F_REQUEST) == 0)
    return LinkAnswer{.is_for_kernel = true};
  request.header_bytes = row->header_bytes;
  // In a change, the bits of NLM_F_DUMP are NLM_F_REPLACE and NLM_F_EXCL.
  request.may_dump = row->reply_type != 0;
  // A parked call keeps its netdev, which may be renamed or removed in the meantime.
  auto& netdev = call.memory<hw::NetdevPtr>();
  if (!netdev) {
    if (const Status found = assign(netdev, row->asked_for(links, request)); !found)
      return LinkAnswer{.replies = request.reply(found.error(), sender.port_id)};
  }
  if (netdev) {
    const auto bodies = answer_about_netdev(call, *row, {links.host, request, netdev, sender});
    if (bodies.is_parked()) return bodies.error();
    return LinkAnswer{.replies = request.reply(bodies, sender.port_id, row->reply_type)};
  }
  if (!request.is_dump() || request.type == RTM_GETROUTE) return LinkAnswer{.is_for_kernel = true};
  return extend_dump(call, links.host, {"netlink", row->name, row->reply_type}, request, sender,
                     [&](const hw::NetdevPtr& each) {
                       return row->answer({links.host, request, each, sender}).take();
                     });
}

bool tells_of_hidden_link(const LinkFinder& links, NetlinkRequest message) {
  if (message.type == RTM_NEWLINK || message.type == RTM_DELLINK) {
    message.header_bytes = sizeof(ifinfomsg);
    const auto name = message.text(IFLA_IFNAME);
    return name && links.is_reserved(*name);
  }
  constexpr unsigned kIndexed[] = {RTM_NEWADDR, RTM_DELADDR, RTM_NEWSTATS};
  return is_one_of(kIndexed, message.type) &&
         links.is_reserved(links.real_name(message.header<ifaddrmsg>().ifa_index));
}

std::vector<NetlinkAttribute> link_attributes_with_peer(NetlinkRequest request) {
  request.header_bytes = sizeof(ifinfomsg);
  const auto nested = [](const std::vector<NetlinkAttribute>& outer, unsigned type) {
    const auto found = std::find_if(outer.begin(), outer.end(), [&](const NetlinkAttribute& each) {
      return each.type == type;
    });
    return found != outer.end() ? found->value : std::string_view();
  };
  std::vector<NetlinkAttribute> all = request.attributes();
  const std::vector<NetlinkAttribute> info = attributes_in(nested(all, IFLA_LINKINFO));
  const std::string_view peer = nested(attributes_in(nested(info, IFLA_INFO_DATA)), VETH_INFO_PEER);
  if (nested(info, IFLA_INFO_KIND).starts_with("veth") && peer.size() > sizeof(ifinfomsg)) {
    for (const NetlinkAttribute& each : attributes_in(peer.substr(sizeof(ifinfomsg))))
      all.push_back(each);
  }
  return all;
}

}  // namespace hcafs::fs
