#include "fs/net/route_netlink.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>

#include "fs/net/interface_facts.h"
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
  // All ones asks for those with no master.
  if (master && *master != 0 && *master != (own ? own->ifindex() : ~0U)) return false;
  const std::string_view kind = query.netdev->is_ipoib()  ? "ipoib"
                                : query.netdev->is_bond() ? "bond"
                                                          : "";
  const auto info = query.request.attribute(IFLA_LINKINFO);
  const auto asked = attributes_in(info ? *info : "");
  return std::none_of(asked.begin(), asked.end(), [&](const NetlinkAttribute& each) {
    return each.type == IFLA_INFO_KIND && each.value.substr(0, each.value.find('\0')) != kind;
  });
}

Result<Bodies> get_link(const RouteQuery& query) {
  // AF_BRIDGE and AF_INET6 have dumps of their own.
  const unsigned family = query.request.header<rtgenmsg>().rtgen_family;
  if ((query.request.is_dump() && (family == AF_BRIDGE || family == AF_INET6)) ||
      !passes_link_filters(query))
    return Bodies();
  return Bodies{describe_link(query.host, *query.netdev, link_filter(query.request))};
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
  TRY(query.host.change([&] { return kChange(query); }));
  return Bodies();
}

hw::NetdevPtr link_asked_for(const hw::Inventory& inventory, const NetlinkRequest& request) {
  if (request.is_dump() && request.type == RTM_GETLINK) return nullptr;
  if (const int index = request.header<ifinfomsg>().ifi_index; index > 0)
    return inventory.indexed_netdev(static_cast<std::uint32_t>(index));
  for (const unsigned type : {unsigned{IFLA_IFNAME}, unsigned{IFLA_ALT_IFNAME}}) {
    const auto name = request.text(type);
    if (hw::NetdevPtr named = name ? inventory.netdev(*name) : nullptr) return named;
  }
  // A new link on top of ours.
  const auto lower = request.number(IFLA_LINK);
  return lower ? inventory.indexed_netdev(*lower) : nullptr;
}

// ifaddrmsg and if_stats_msg have the index in the same place.
hw::NetdevPtr index_asked_for(const hw::Inventory& inventory, const NetlinkRequest& request) {
  return inventory.indexed_netdev(request.header<ifaddrmsg>().ifa_index);
}

// A route dump filtered on our netdev is ours to answer: the kernel does not know that ifindex.
hw::NetdevPtr output_asked_for(const hw::Inventory& inventory, const NetlinkRequest& request) {
  const auto index = request.number(RTA_OIF);
  return index && request.is_dump() ? inventory.indexed_netdev(*index) : nullptr;
}

struct RouteRow {
  std::string_view name;
  unsigned type;
  std::size_t header_bytes;
  // The netdev of ours that the request names, or null.
  hw::NetdevPtr (*asked_for)(const hw::Inventory&, const NetlinkRequest&);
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
};

struct RouteRequest {
  NetlinkRequest request;
  // Each may be null.
  const RouteRow* row = nullptr;
  hw::NetdevPtr netdev;
};

std::vector<RouteRequest> route_requests(const hw::Inventory& inventory,
                                         std::string_view datagram) {
  std::vector<RouteRequest> all;
  while (const auto request = NetlinkRequest::take(datagram)) {
    if ((request->flags & NLM_F_REQUEST) == 0) continue;
    RouteRequest& each = all.emplace_back(RouteRequest{*request});
    for (const RouteRow& row : kRouteRows) {
      if (row.type != request->type) continue;
      each.row = &row;
      each.request.header_bytes = row.header_bytes;
      each.netdev = row.asked_for(inventory, each.request);
    }
    // In a change, the bits of NLM_F_DUMP are NLM_F_REPLACE and NLM_F_EXCL.
    each.request.may_dump = each.row != nullptr && each.row->reply_type != 0;
  }
  return all;
}

Result<Bodies> answer_about_ours(Call& call, hw::Host& host, const NetlinkSender& sender,
                                 const RouteRequest& asked) {
  if (!asked.netdev)
    return failure(EOPNOTSUPP, "one datagram cannot be both for the kernel and for us");
  Gate& gate = host.world().gate;
  const ComponentSubject subject = subject_of(*asked.netdev);
  const Request request{"netlink", subject, asked.row->name};
  if (asked.row->reply_type == 0 && !sender.has_net_admin())
    return gate.refuse(call, request, {EPERM, "it takes CAP_NET_ADMIN"});
  return gate.pass(call, request, Access::kNetlink, [&](const Fault*) -> Result<Bodies> {
    if (asked.netdev->is_gone()) return failure(ENODEV, "the netdev is gone");
    return asked.row->answer({host, asked.request, asked.netdev});
  });
}

RouteAnswer add_to_dump(Call& call, hw::Host& host, const NetlinkSender& sender,
                        const RouteRequest& asked) {
  RouteAnswer answer{.is_for_kernel = true, .dump = asked.request.sequence};
  const ComponentSubject nobody(nullptr, "");
  static_cast<void>(host.world().gate.pass(
      call, {"netlink", nobody, asked.row->name}, std::nullopt, [&](const Fault*) {
        for (const hw::NetdevPtr& netdev : host.inventory().netdevs()) {
          for (const NetlinkAttributes& body :
               asked.row->answer({host, asked.request, netdev}).take())
            add_to_datagrams(answer.additions,
                             netlink_message(asked.row->reply_type, NLM_F_MULTI, body.encoded(),
                                             asked.request.sequence, sender.port_id));
        }
        return Status();
      }));
  return answer;
}

// How far a call has come through the messages of its datagram.
struct RouteProgress {
  // The netdev that each message named at the first attempt. A parked call keeps them, since a
  // second lookup would miss one that has been renamed or removed meanwhile.
  std::vector<hw::NetdevPtr> netdevs;
  std::size_t answered = 0;
  std::vector<std::string> replies;
};

}  // namespace

Result<RouteAnswer> answer_route(Call& call, hw::Host& host, const NetlinkSender& sender,
                                 std::string_view datagram) {
  std::vector<RouteRequest> requests = route_requests(host.inventory(), datagram);
  auto& progress = call.memory<std::optional<RouteProgress>>();
  if (!progress && std::none_of(requests.begin(), requests.end(),
                                [](const RouteRequest& each) { return each.netdev; })) {
    for (const RouteRequest& each : requests) {
      if (each.request.is_dump() && each.request.type != RTM_GETROUTE)
        return add_to_dump(call, host, sender, each);
    }
    return RouteAnswer{.is_for_kernel = true};
  }
  if (!progress) {
    progress.emplace();
    for (const RouteRequest& each : requests) progress->netdevs.push_back(each.netdev);
  }
  // Another thread of the client may have rewritten the datagram since.
  const std::size_t count = std::min(requests.size(), progress->netdevs.size());
  for (; progress->answered < count; ++progress->answered) {
    RouteRequest& each = requests[progress->answered];
    each.netdev = progress->netdevs[progress->answered];
    const Result<Bodies> bodies = answer_about_ours(call, host, sender, each);
    if (bodies.code() == kParked) return bodies.error();
    for (std::string& reply :
         each.request.reply(bodies, sender.port_id, each.row != nullptr ? each.row->reply_type : 0))
      progress->replies.push_back(std::move(reply));
  }
  return RouteAnswer{.replies = std::move(progress->replies)};
}

KernelDump split_kernel_dump(hw::Host& host, std::string_view datagram,
                             std::set<std::uint32_t>& hidden) {
  KernelDump dump;
  for (std::string_view rest = datagram; auto message = NetlinkRequest::take(rest);
       datagram = rest) {
    const std::uint32_t index = message->header<ifaddrmsg>().ifa_index;
    if (message->type == RTM_NEWLINK) {
      message->header_bytes = sizeof(ifinfomsg);
      const auto name = message->text(IFLA_IFNAME);
      hidden.erase(index);
      if (name && host.inventory().netdev(*name)) hidden.insert(index);
    }
    const std::string_view padded = datagram.substr(0, datagram.size() - rest.size());
    if (message->type == NLMSG_DONE) {
      dump.end = padded;
    } else if (message->type < NLMSG_MIN_TYPE || !hidden.contains(index)) {
      dump.kept += padded;
    }
  }
  return dump;
}

}  // namespace hcafs::fs
