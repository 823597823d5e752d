#include "mount/network/link_requests.h"

#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sys/socket.h>

#include "mount/network/kernel_netlink.h"

namespace hcafs::mount {

using fs::NetlinkAttributes;

NetlinkAttributes link_request(std::uint32_t index, std::optional<bool> is_up) {
  return NetlinkAttributes::after(ifinfomsg{.ifi_index = static_cast<int>(index),
                                            .ifi_flags = is_up.value_or(false) ? 1U * IFF_UP : 0U,
                                            .ifi_change = is_up ? 1U * IFF_UP : 0U});
}

Status tell_kernel(const Descriptor& socket, unsigned type, const NetlinkAttributes& body,
                   unsigned flags) {
  TRY(ask_kernel(socket, type, NLM_F_ACK | flags, body));
  return {};
}

Status make_veth(const Descriptor& socket, NetlinkAttributes near, const std::string& far_name,
                 const Descriptor& far_network) {
  constexpr std::uint32_t kLargestMtu = 65535;
  const NetlinkAttributes far = link_request(0)
                                    .text(IFLA_IFNAME, far_name)
                                    .number<std::uint32_t>(IFLA_MTU, kLargestMtu)
                                    .number<int>(IFLA_NET_NS_FD, far_network.get());
  near.nested(IFLA_LINKINFO,
              NetlinkAttributes()
                  .text(IFLA_INFO_KIND, "veth")
                  .nested(IFLA_INFO_DATA, NetlinkAttributes().nested(VETH_INFO_PEER, far)));
  return tell_kernel(socket, RTM_NEWLINK, near, NLM_F_CREATE | NLM_F_EXCL);
}

void forbid_own_addresses(const Descriptor& socket, NetlinkAttributes link) {
  link.nested(IFLA_AF_SPEC, NetlinkAttributes().nested(
                                AF_INET6, NetlinkAttributes().number<std::uint8_t>(
                                              IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE)));
  // This fails only on a kernel without IPv6, which makes up no address either.
  static_cast<void>(tell_kernel(socket, RTM_SETLINK, link));
}

}  // namespace hcafs::mount
