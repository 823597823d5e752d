#include "mount/network/twins.h"

#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sys/socket.h>

#include "fs/net/route_addresses.h"
#include "fs/net/route_messages.h"
#include "hw/util/log.h"
#include "mount/network/kernel_netlink.h"

namespace hcafs::mount {
namespace {

using fs::NetlinkAttributes;

// The link group of the twins that wait to be deleted.
constexpr std::uint32_t kRetiredGroup = 0x68636166;

NetlinkAttributes link_request(std::uint32_t index, std::optional<bool> is_up = std::nullopt) {
  return NetlinkAttributes::after(ifinfomsg{.ifi_index = static_cast<int>(index),
                                            .ifi_flags = is_up.value_or(false) ? 1U * IFF_UP : 0U,
                                            .ifi_change = is_up ? 1U * IFF_UP : 0U});
}

Status tell_kernel(const Descriptor& socket, unsigned type, const NetlinkAttributes& body,
                   unsigned flags = 0) {
  TRY(ask_kernel(socket, type, NLM_F_ACK | flags, body));
  return {};
}

std::string far_name(std::uint32_t index) { return fmt::format("far{}", index); }

// The model supplies the link-local address, so the kernel must not make up another.
NetlinkAttributes without_own_addresses(NetlinkAttributes link) {
  return link.nested(
      IFLA_AF_SPEC,
      NetlinkAttributes().nested(AF_INET6, NetlinkAttributes().number<std::uint8_t>(
                                               IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE)));
}

std::vector<hw::Address> addresses_for_twin(const hw::Netdev& netdev) {
  std::vector<hw::Address> addresses = netdev.ip_addresses();
  for (hw::Address& address : addresses) {
    // Duplicate address detection would keep programs from binding for a second or two.
    address.flags |= IFA_F_NODAD;
    // Lifetimes pass in simulated time, so the model removes the address.
    address.valid_until = address.preferred_until = std::nullopt;
  }
  return addresses;
}

}  // namespace

Status Twins::start() {
  TRY(tell_kernel(places_.near_socket, RTM_SETLINK, link_request(0, true).text(IFLA_IFNAME, "lo")));
  for (const hw::NetdevPtr& netdev : host_.inventory().netdevs())
    TRY(follow(*netdev).at("cannot make a veth for " + netdev->name()));
  subscription_ = host_.subscribe([this](const hw::Event& event) { hear(event); });
  return {};
}

void Twins::delete_in_turns_of(EventLoop& loop) {
  loop.add_timer({[this] { return has_retired_ ? std::optional(Duration::zero()) : std::nullopt; },
                  [this] { delete_retired(); }});
}

void Twins::hear(const hw::Event& event) {
  const hw::Netdev* netdev = fs::netdev_of(event);
  if (netdev == nullptr) return;
  const Status followed = netdev->is_gone() ? retire(netdev->ifindex()) : follow(*netdev);
  if (!followed)
    log_warning("routes and sockets may not work on {}: {}", netdev->name(),
                followed.error().reason);
}

Status Twins::follow(const hw::Netdev& netdev) {
  const State wanted{netdev.name(),        netdev.is_ipoib() ? "" : netdev.address(),
                     netdev.mtu(),         netdev.is_up(),
                     netdev.has_carrier(), addresses_for_twin(netdev)};
  const auto [entry, is_new] = by_index_.try_emplace(netdev.ifindex(), State{wanted.name});
  if (entry->second == wanted) return {};
  const State before = std::exchange(entry->second, wanted);
  // A retired twin may still hold the name or the index.
  if (is_new || before.name != wanted.name) delete_retired();
  if (is_new) TRY(create(netdev));
  TRY(change_link(netdev.ifindex(), before, wanted));
  change_addresses(netdev, before, wanted);
  return {};
}

Status Twins::create(const hw::Netdev& netdev) const {
  const std::uint32_t index = netdev.ifindex();
  const NetlinkAttributes far_end = link_request(0).text(IFLA_IFNAME, far_name(index));
  const NetlinkAttributes pair =
      NetlinkAttributes()
          .text(IFLA_INFO_KIND, "veth")
          .nested(IFLA_INFO_DATA,
                  NetlinkAttributes().nested(VETH_INFO_PEER,
                                             NetlinkAttributes(far_end).number<int>(
                                                 IFLA_NET_NS_FD, places_.far_network.get())));
  TRY(tell_kernel(places_.near_socket, RTM_NEWLINK,
                  link_request(index).text(IFLA_IFNAME, netdev.name()).nested(IFLA_LINKINFO, pair),
                  NLM_F_CREATE | NLM_F_EXCL));
  // These fail only on a kernel without IPv6, which makes up no address either.
  static_cast<void>(
      tell_kernel(places_.near_socket, RTM_SETLINK, without_own_addresses(link_request(index))));
  static_cast<void>(tell_kernel(places_.far_socket, RTM_SETLINK, without_own_addresses(far_end)));
  return {};
}

Status Twins::change_link(std::uint32_t index, const State& before, const State& wanted) const {
  if (wanted.name != before.name) {
    const NetlinkAttributes renaming = link_request(index).text(IFLA_IFNAME, wanted.name);
    // Before Linux 6.2, a link that is up cannot be renamed.
    if (tell_kernel(places_.near_socket, RTM_SETLINK, renaming).code() == EBUSY)
      TRY(tell_kernel(places_.near_socket, RTM_SETLINK, link_request(index, false)));
  }
  TRY(tell_kernel(places_.far_socket, RTM_SETLINK,
                  link_request(0, wanted.has_carrier).text(IFLA_IFNAME, far_name(index))));
  NetlinkAttributes link = link_request(index, wanted.is_up);
  link.text(IFLA_IFNAME, wanted.name).number<std::uint32_t>(IFLA_MTU, wanted.mtu);
  if (wanted.mac != before.mac) link.bytes(IFLA_ADDRESS, wanted.mac);
  return tell_kernel(places_.near_socket, RTM_SETLINK, link);
}

// The kernel drops addresses by itself: IPv6 ones when a link goes down, and the rest of an IPv4
// subnet with its first. So each wanted address is added again, which fails harmlessly if the
// link has no IPv6.
void Twins::change_addresses(const hw::Netdev& netdev, const State& before,
                             const State& wanted) const {
  for (const hw::Address& address : before.addresses) {
    if (std::none_of(wanted.addresses.begin(), wanted.addresses.end(),
                     [&](const hw::Address& other) { return other.clashes_with(address); }))
      static_cast<void>(
          tell_kernel(places_.near_socket, RTM_DELADDR, fs::describe_address(netdev, address)));
  }
  for (const hw::Address& address : wanted.addresses) {
    static_cast<void>(tell_kernel(places_.near_socket, RTM_NEWADDR,
                                  fs::describe_address(netdev, address),
                                  NLM_F_CREATE | NLM_F_REPLACE));
  }
}

Status Twins::retire(std::uint32_t index) {
  if (by_index_.erase(index) == 0) return {};
  has_retired_ = true;
  return tell_kernel(places_.near_socket, RTM_SETLINK,
                     link_request(index, false).number<std::uint32_t>(IFLA_GROUP, kRetiredGroup));
}

void Twins::delete_retired() {
  if (std::exchange(has_retired_, false))
    static_cast<void>(
        tell_kernel(places_.near_socket, RTM_DELLINK,
                    link_request(0).number<std::uint32_t>(IFLA_GROUP, kRetiredGroup)));
}

}  // namespace hcafs::mount
