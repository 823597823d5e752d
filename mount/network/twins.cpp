#include "mount/network/twins.h"

#include <linux/ip.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include "fs/net/interface_facts.h"
#include "fs/net/route_addresses.h"
#include "fs/net/route_messages.h"
#include "hw/util/log.h"
#include "mount/network/link_requests.h"

namespace hcafs::mount {
namespace {

using fs::NetlinkAttributes;

// The link group of the twins that wait to be deleted.
constexpr std::uint32_t kRetiredGroup = 0x68636166;

// An IPoIB address does not fit a veth. Its twin keeps this MAC through a reset, as IPoIB keeps its
// GID, so that the neighbour caches of other hosts stay right.
std::string mac_for_twin(const hw::Netdev& netdev) {
  if (!netdev.is_ipoib()) return netdev.address();
  const std::uint64_t bits =
      mix(netdev.port().identity().guid.value, netdev.is_child() ? netdev.name() : "");
  return hw::Mac{(bits & 0xfcff'ffff'ffff) | 0x0200'0000'0000}.bytes();
}

// With Linux's defaults, a host answers ARP for any of its addresses on every interface, and one
// rail would carry the traffic of another. Clusters with several rails set these two sysctls.
NetlinkAttributes with_strict_arp(NetlinkAttributes link) {
  const NetlinkAttributes sysctls = NetlinkAttributes()
                                        .number<std::uint32_t>(IPV4_DEVCONF_ARP_IGNORE, 1)
                                        .number<std::uint32_t>(IPV4_DEVCONF_ARP_ANNOUNCE, 2);
  return link.nested(
      IFLA_AF_SPEC,
      NetlinkAttributes().nested(AF_INET, NetlinkAttributes().nested(IFLA_INET_CONF, sysctls)));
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
  TRY(tell_kernel(socket_, RTM_SETLINK, link_request(0, true).text(IFLA_IFNAME, "lo")));
  for (const hw::NetdevPtr& netdev : host_.inventory().netdevs())
    TRY(follow(*netdev).at("cannot make a veth for " + netdev->name()));
  subscription_ = host_.subscribe([this](const hw::Event& event) { hear(event); });
  return {};
}

Status Twins::add_management_link(const hw::Address& address) {
  // Only lo has an index so far, since the twins have theirs from the model.
  constexpr std::uint32_t kIndex = 2;
  const std::string name = host_.inventory().has_used_netdev_name("eth0") ? "mgmt0" : "eth0";
  const std::string far_end = switchboard_.take_name();
  const std::string ip = fs::ip_bytes(address.ip);
  TRY(make_veth(socket_,
                link_request(kIndex)
                    .text(IFLA_IFNAME, name)
                    .bytes(IFLA_ADDRESS, std::string("\x02\x00", 2) + ip),
                far_end, switchboard_.network()));
  switchboard_.adopt(far_end);
  TRY(tell_kernel(socket_, RTM_SETLINK, with_strict_arp(link_request(kIndex, true))));
  TRY(tell_kernel(socket_, RTM_NEWADDR,
                  NetlinkAttributes::after(ifaddrmsg{.ifa_family = AF_INET,
                                                     .ifa_prefixlen = address.prefix_length(),
                                                     .ifa_index = kIndex})
                      .bytes(IFA_LOCAL, ip)
                      .bytes(IFA_BROADCAST, fs::ipv4_broadcast(address)),
                  NLM_F_CREATE | NLM_F_EXCL));
  TRY(switchboard_.set_carrier(far_end, true));
  return switchboard_.join(far_end, {"management"});
}

void Twins::hear(const hw::Event& event) {
  // A P_Key decides the segment of the port's children too.
  if (event.is<hw::event::PkeyChanged, hw::event::FunctionConfigured>()) return follow_all();
  if (const hw::Netdev* netdev = fs::netdev_of(event)) follow_or_warn(*netdev);
}

void Twins::follow_all() {
  for (const hw::NetdevPtr& netdev : host_.inventory().netdevs()) follow_or_warn(*netdev);
}

void Twins::follow_or_warn(const hw::Netdev& netdev) {
  const Status followed = netdev.is_gone() ? retire(netdev.ifindex()) : follow(netdev);
  if (!followed)
    log_warning("routes and sockets may not work on {}: {}", netdev.name(),
                followed.error().reason);
}

Status Twins::follow(const hw::Netdev& netdev) {
  State wanted{netdev.name(),  mac_for_twin(netdev), netdev.mtu(),
               netdev.is_up(), netdev.has_carrier(), addresses_for_twin(netdev)};
  // A bridge has room for only so many ports. Once many hosts have been entered, that room is kept
  // for the interfaces that have been given an address.
  const bool has_address =
      std::any_of(wanted.addresses.begin(), wanted.addresses.end(),
                  [](const hw::Address& each) { return !fs::is_link_local(each.ip); });
  if (fabric_ != nullptr && (has_address || joins_all_))
    wanted.segment = segment_of(*fabric_, netdev);
  const auto [entry, is_new] = by_index_.try_emplace(netdev.ifindex(), Twin{"", {wanted.name}});
  Twin& twin = entry->second;
  if (twin.state == wanted) return {};
  const State before = std::exchange(twin.state, wanted);
  // A retired twin may still hold the name or the index.
  if (is_new || before.name != wanted.name) delete_retired();
  if (is_new) TRY(create(netdev, twin.far_end = switchboard_.take_name()));
  TRY(switchboard_.set_carrier(twin.far_end, wanted.has_carrier));
  TRY(change_link(netdev.ifindex(), before, wanted));
  change_addresses(netdev, before, wanted);
  return wanted.segment != before.segment ? switchboard_.join(twin.far_end, wanted.segment)
                                          : Status();
}

Status Twins::create(const hw::Netdev& netdev, const std::string& far_end) const {
  const std::uint32_t index = netdev.ifindex();
  TRY(make_veth(socket_, link_request(index).text(IFLA_IFNAME, netdev.name()), far_end,
                switchboard_.network()));
  // The model supplies the link-local address.
  forbid_own_addresses(socket_, link_request(index));
  switchboard_.adopt(far_end);
  return fabric_ != nullptr
             ? tell_kernel(socket_, RTM_SETLINK, with_strict_arp(link_request(index)))
             : Status();
}

Status Twins::change_link(std::uint32_t index, const State& before, const State& wanted) const {
  if (wanted.name != before.name) {
    const NetlinkAttributes renaming = link_request(index).text(IFLA_IFNAME, wanted.name);
    // Before Linux 6.2, a link that is up cannot be renamed.
    if (tell_kernel(socket_, RTM_SETLINK, renaming).code() == EBUSY)
      TRY(tell_kernel(socket_, RTM_SETLINK, link_request(index, false)));
  }
  NetlinkAttributes link = link_request(index, wanted.is_up);
  link.text(IFLA_IFNAME, wanted.name).number<std::uint32_t>(IFLA_MTU, wanted.mtu);
  if (wanted.mac != before.mac) link.bytes(IFLA_ADDRESS, wanted.mac);
  return tell_kernel(socket_, RTM_SETLINK, link);
}

// The kernel drops addresses by itself: IPv6 ones when a link goes down, and the rest of an IPv4
// subnet with its first. So each wanted address is added again, which fails harmlessly if the
// link has no IPv6.
void Twins::change_addresses(const hw::Netdev& netdev, const State& before,
                             const State& wanted) const {
  for (const hw::Address& address : before.addresses) {
    if (std::none_of(wanted.addresses.begin(), wanted.addresses.end(),
                     [&](const hw::Address& other) { return other.clashes_with(address); }))
      static_cast<void>(tell_kernel(socket_, RTM_DELADDR, fs::describe_address(netdev, address)));
  }
  for (const hw::Address& address : wanted.addresses) {
    static_cast<void>(tell_kernel(socket_, RTM_NEWADDR, fs::describe_address(netdev, address),
                                  NLM_F_CREATE | NLM_F_REPLACE));
  }
}

Status Twins::retire(std::uint32_t index) {
  if (by_index_.erase(index) == 0) return {};
  has_retired_ = true;
  return tell_kernel(socket_, RTM_SETLINK,
                     link_request(index, false).number<std::uint32_t>(IFLA_GROUP, kRetiredGroup));
}

void Twins::delete_retired() {
  if (std::exchange(has_retired_, false))
    static_cast<void>(tell_kernel(
        socket_, RTM_DELLINK, link_request(0).number<std::uint32_t>(IFLA_GROUP, kRetiredGroup)));
}

}  // namespace hcafs::mount
