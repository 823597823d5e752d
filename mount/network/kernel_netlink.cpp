#include "mount/network/kernel_netlink.h"

#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "fs/net/interface_facts.h"
#include "fs/net/proc_net.h"
#include "mount/network/namespace_visit.h"

namespace hcafs::mount {
namespace {

Result<Descriptor> route_socket_beside(pid_t thread) {
  return std::move(TRY(sockets_beside(thread, {{AF_NETLINK, SOCK_RAW, NETLINK_ROUTE}})).front());
}

Status add_dumped_names(std::set<std::string>& names, pid_t thread) {
  const Descriptor route = TRY(route_socket_beside(thread));
  TRY(route.write_all(
      fs::netlink_message(RTM_GETLINK, NLM_F_REQUEST | NLM_F_DUMP, to_bytes(ifinfomsg{}))));
  std::string datagram(64 << 10, '\0');
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(route.get(), datagram.data(), datagram.size()));
    if (size <= 0) return system_failure("netlink");
    std::string_view rest(datagram.data(), static_cast<std::size_t>(size));
    while (auto link = fs::NetlinkRequest::take(rest)) {
      if (link->type != RTM_NEWLINK) return {};
      link->header_bytes = sizeof(ifinfomsg);
      if (const auto name = link->text(IFLA_IFNAME)) names.insert(*name);
      const auto others = link->attribute(IFLA_PROP_LIST);
      for (const fs::NetlinkAttribute& each : fs::attributes_in(others ? *others : ""))
        names.emplace(each.text());
    }
  }
}

}  // namespace

std::set<std::string> real_link_names(pid_t thread) {
  std::set<std::string> names;
  if (add_dumped_names(names, thread)) return names;
  const std::vector<std::string> listed = fs::real_links_of(thread);
  return {listed.begin(), listed.end()};
}

bool is_real_address(pid_t thread, const hw::Gid& ip) {
  const Result<Descriptor> route = route_socket_beside(thread);
  const std::string bytes = fs::ip_bytes(ip);
  const rtmsg header{.rtm_family = static_cast<unsigned char>(hw::is_ipv4(ip) ? AF_INET : AF_INET6),
                     .rtm_dst_len = static_cast<unsigned char>(8 * bytes.size())};
  const TextResult reply =
      route ? ask_kernel(*route, RTM_GETROUTE, 0,
                         fs::NetlinkAttributes::after(header).bytes(RTA_DST, bytes))
            : route.error();
  return reply &&
         from_bytes<rtmsg>(std::string_view(*reply).substr(sizeof(nlmsghdr))).rtm_type == RTN_LOCAL;
}

TextResult ask_kernel(const Descriptor& socket, unsigned type, unsigned flags,
                      const fs::NetlinkAttributes& body) {
  TRY(socket.write_all(fs::netlink_message(type, NLM_F_REQUEST | flags, body.encoded())));
  std::string reply(8192, '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket.get(), reply.data(), reply.size(), 0));
  if (size < 0) return system_failure("netlink");
  reply.resize(static_cast<std::size_t>(size));
  std::string_view rest = reply;
  const auto message = fs::NetlinkRequest::take(rest);
  if (message && message->type == NLMSG_ERROR && message->header<nlmsgerr>().error != 0)
    return system_failure("netlink", -message->header<nlmsgerr>().error);
  return reply;
}

std::optional<unsigned> ethtool_family() {
  static std::optional<unsigned> family;
  if (family) return family;
  const TextResult reply = ask_kernel(
      Descriptor(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC)), GENL_ID_CTRL, 0,
      fs::NetlinkAttributes::after(genlmsghdr{CTRL_CMD_GETFAMILY, 1})
          .text(CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME));
  std::string_view rest = reply ? std::string_view(*reply) : "";
  if (auto message = fs::NetlinkRequest::take(rest)) {
    message->header_bytes = sizeof(genlmsghdr);
    if (const auto id = message->attribute(CTRL_ATTR_FAMILY_ID))
      family = from_bytes<std::uint16_t>(*id);
  }
  return family;
}

}  // namespace hcafs::mount
