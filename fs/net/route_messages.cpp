#include "fs/net/route_messages.h"

#include <endian.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include "fs/net/interface_facts.h"
#include "fs/net/route_addresses.h"
#include "hw/drivers/kernel_module.h"
#include "hw/host/bond_status.h"

namespace hcafs::fs {
namespace {

using U8 = std::uint8_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

// IF_OPER_DOWN and IF_OPER_UP.
constexpr U8 kOperationallyDown = 2;
constexpr U8 kOperationallyUp = 6;

NetlinkAttributes describe_vf(const hw::Netdev& parent, U32 index, const hw::PciFunction& vf) {
  const hw::NetdevPtr netdev = vf.adapter()->netdev(parent.port().number());
  const rtnl_link_stats64 stats = netdev ? link_stats(*netdev) : rtnl_link_stats64();
  // The embedded switch counts RDMA traffic too, which the netdev leaves out.
  const hw::Meters meters = hw::without_ip(vf.adapter()->meters(std::nullopt));
  const auto rdma = [&](hw::Meter counted) { return static_cast<U64>(meters.values[counted]); };
  const bool knows_mac = hw::kernel_module(parent.function()->spec().driver).learns_vf_macs;
  const hw::PortIdentity& identity = vf.adapter()->factory_identity().ports.front();
  const hw::VfSettings set = vf.vf_settings();
  ifla_vf_mac mac{.vf = index};
  ifla_vf_broadcast broadcast{};
  (parent.is_ipoib() ? parent.address()
                     : set.mac.value_or(knows_mac ? identity.mac : hw::Mac()).bytes())
      .copy(reinterpret_cast<char*>(mac.mac), sizeof(mac.mac));
  parent.broadcast().copy(reinterpret_cast<char*>(broadcast.broadcast),
                          sizeof(broadcast.broadcast));
  NetlinkAttributes info;
  info.bytes(IFLA_VF_MAC, to_bytes(mac))
      .bytes(IFLA_VF_BROADCAST, to_bytes(broadcast))
      .bytes(IFLA_VF_VLAN, to_bytes(ifla_vf_vlan{index, set.vlan, set.qos}))
      .bytes(IFLA_VF_RATE, to_bytes(ifla_vf_rate{index, set.min_tx_rate, set.max_tx_rate}))
      .bytes(IFLA_VF_TX_RATE, to_bytes(ifla_vf_tx_rate{index, set.max_tx_rate}))
      .bytes(IFLA_VF_SPOOFCHK, to_bytes(ifla_vf_spoofchk{index, set.spoofchk}))
      .bytes(IFLA_VF_LINK_STATE,
             to_bytes(ifla_vf_link_state{index, static_cast<U32>(set.link_state)}))
      .bytes(IFLA_VF_RSS_QUERY_EN, to_bytes(ifla_vf_rss_query_en{index}))
      .bytes(IFLA_VF_TRUST, to_bytes(ifla_vf_trust{index, set.trust}));
  if (parent.is_ipoib()) {
    // struct ifla_vf_guid, whose padding must be zero too.
    const auto guid = [&](hw::Guid value) {
      return to_bytes(index) + to_bytes(U32{0}) + to_bytes(value.value);
    };
    info.bytes(IFLA_VF_IB_NODE_GUID,
               guid(set.node_guid.value_or(vf.adapter()->factory_identity().node_guid)))
        .bytes(IFLA_VF_IB_PORT_GUID, guid(set.port_guid.value_or(identity.guid)));
  }
  return info.nested(
      IFLA_VF_STATS,
      NetlinkAttributes()
          .number<U64>(IFLA_VF_STATS_RX_PACKETS, stats.rx_packets + rdma(hw::meter("rx_packets")))
          .number<U64>(IFLA_VF_STATS_TX_PACKETS, stats.tx_packets + rdma(hw::meter("tx_packets")))
          .number<U64>(IFLA_VF_STATS_RX_BYTES, stats.rx_bytes + rdma(hw::meter("rx_bytes")))
          .number<U64>(IFLA_VF_STATS_TX_BYTES, stats.tx_bytes + rdma(hw::meter("tx_bytes")))
          .number<U64>(IFLA_VF_STATS_BROADCAST, 0)
          .number<U64>(IFLA_VF_STATS_MULTICAST, stats.multicast)
          .number<U64>(IFLA_VF_STATS_RX_DROPPED, stats.rx_dropped)
          .number<U64>(IFLA_VF_STATS_TX_DROPPED, stats.tx_dropped));
}

void add_vfs(NetlinkAttributes& link, const hw::Netdev& netdev) {
  const std::vector<hw::PciFunctionPtr> vfs = netdev.function()->sriov().vfs();
  NetlinkAttributes list;
  for (U32 index = 0;
       index < vfs.size() && list.encoded().size() < NetlinkAttributes::kMostNestedBytes; ++index)
    list.nested(IFLA_VF_INFO, describe_vf(netdev, index, *vfs[index]));
  link.number<U32>(IFLA_NUM_VF, static_cast<U32>(vfs.size())).nested(IFLA_VFINFO_LIST, list);
}

void add_statistics(NetlinkAttributes& link, hw::Netdev& netdev) {
  const std::string wide = to_bytes(link_stats(netdev));
  // struct rtnl_link_stats has the same members, cut to 32 bits.
  std::string narrow;
  for (std::size_t at = 0; narrow.size() < sizeof(rtnl_link_stats); at += sizeof(U64))
    narrow += to_bytes(static_cast<U32>(from_bytes<U64>(wide.substr(at))));
  link.bytes(IFLA_STATS64, wide).bytes(IFLA_STATS, narrow);
}

NetlinkAttributes ipoib_info(const hw::Netdev& netdev) {
  return NetlinkAttributes()
      .text(IFLA_INFO_KIND, "ipoib")
      .nested(IFLA_INFO_DATA,
              NetlinkAttributes()
                  .number<U16>(IFLA_IPOIB_PKEY, netdev.pkey())
                  .number<U16>(IFLA_IPOIB_MODE, netdev.is_connected_mode() ? IPOIB_MODE_CONNECTED
                                                                           : IPOIB_MODE_DATAGRAM)
                  .number<U16>(IFLA_IPOIB_UMCAST, 0));
}

NetlinkAttributes bond_info(const hw::Netdev& bond, bool shows_lacp_system) {
  const hw::BondStatus status(bond);
  const bool is_lacp = status.mode == hw::BondMode::kLacp;
  NetlinkAttributes data;
  data.number<U8>(IFLA_BOND_MODE, static_cast<U8>(status.mode))
      .number<U32>(IFLA_BOND_MIIMON, 100)
      .number<U32>(IFLA_BOND_UPDELAY, 0)
      .number<U32>(IFLA_BOND_DOWNDELAY, 0)
      .number<U8>(IFLA_BOND_USE_CARRIER, 1)
      .number<U8>(IFLA_BOND_XMIT_HASH_POLICY, status.hashes_ports ? 1 : 0)
      .number<U8>(IFLA_BOND_AD_LACP_RATE, is_lacp ? 1 : 0);
  // The other settings have the driver's defaults, as in sysfs.
  for (const unsigned zero :
       {IFLA_BOND_PEER_NOTIF_DELAY, IFLA_BOND_ARP_INTERVAL, IFLA_BOND_ARP_VALIDATE,
        IFLA_BOND_ARP_ALL_TARGETS, IFLA_BOND_MIN_LINKS})
    data.number<U32>(zero, 0);
  for (const unsigned one :
       {IFLA_BOND_RESEND_IGMP, IFLA_BOND_LP_INTERVAL, IFLA_BOND_PACKETS_PER_SLAVE})
    data.number<U32>(one, 1);
  for (const unsigned zero : {IFLA_BOND_PRIMARY_RESELECT, IFLA_BOND_FAIL_OVER_MAC,
                              IFLA_BOND_ALL_SLAVES_ACTIVE, IFLA_BOND_AD_SELECT})
    data.number<U8>(zero, 0);
  for (const unsigned one :
       {IFLA_BOND_NUM_PEER_NOTIF, IFLA_BOND_AD_LACP_ACTIVE, IFLA_BOND_TLB_DYNAMIC_LB})
    data.number<U8>(one, 1);
  data.number<U8>(IFLA_BOND_MISSED_MAX, 2);
  if (is_lacp && shows_lacp_system) {
    data.number<U16>(IFLA_BOND_AD_ACTOR_SYS_PRIO, hw::BondStatus::kSystemPriority)
        .number<U16>(IFLA_BOND_AD_USER_PORT_KEY, 0)
        .bytes(IFLA_BOND_AD_ACTOR_SYSTEM, hw::Mac().bytes());
  }
  if (is_lacp) {
    data.nested(IFLA_BOND_AD_INFO,
                NetlinkAttributes()
                    .number<U16>(IFLA_BOND_AD_INFO_AGGREGATOR, status.aggregator)
                    .number<U16>(IFLA_BOND_AD_INFO_NUM_PORTS, status.ports)
                    .number<U16>(IFLA_BOND_AD_INFO_ACTOR_KEY, status.actor_key)
                    .number<U16>(IFLA_BOND_AD_INFO_PARTNER_KEY, status.partner_key)
                    .bytes(IFLA_BOND_AD_INFO_PARTNER_MAC, status.partner.bytes()));
  }
  if (const hw::NetdevPtr active = bond.active_leg())
    data.number<U32>(IFLA_BOND_ACTIVE_SLAVE, active->ifindex());
  return NetlinkAttributes().text(IFLA_INFO_KIND, "bond").nested(IFLA_INFO_DATA, data);
}

NetlinkAttributes leg_info(const hw::Netdev& leg) {
  // BOND_LINK_DOWN
  constexpr U8 kMiiDown = 2;
  const hw::LegStatus status = leg_status(leg);
  NetlinkAttributes data;
  data.number<U8>(IFLA_BOND_SLAVE_STATE, status.is_active ? 0 : 1)
      .number<U8>(IFLA_BOND_SLAVE_MII_STATUS, status.is_up ? 0 : kMiiDown)
      .number<U32>(IFLA_BOND_SLAVE_LINK_FAILURE_COUNT, static_cast<U32>(status.link_failures))
      .bytes(IFLA_BOND_SLAVE_PERM_HWADDR, leg.permanent_address())
      .number<U16>(IFLA_BOND_SLAVE_QUEUE_ID, 0);
  if (leg.adapter()->spec().bond.value().mode == hw::BondMode::kLacp) {
    data.number<U16>(IFLA_BOND_SLAVE_AD_AGGREGATOR_ID, status.aggregator)
        .number<U8>(IFLA_BOND_SLAVE_AD_ACTOR_OPER_PORT_STATE, status.actor_state)
        .number<U16>(IFLA_BOND_SLAVE_AD_PARTNER_OPER_PORT_STATE, status.partner_state);
  }
  return NetlinkAttributes().text(IFLA_INFO_SLAVE_KIND, "bond").nested(IFLA_INFO_SLAVE_DATA, data);
}

Notification link_notification(unsigned type, hw::Netdev& netdev) {
  return {RTNLGRP_LINK, netlink_message(type, 0, describe_link(netdev).encoded())};
}

void add_address_notifications(std::vector<Notification>& all, unsigned type,
                               const hw::Netdev& netdev,
                               const std::vector<hw::Address>& addresses) {
  for (const hw::Address& address : addresses) {
    if (address.netdev.empty())
      all.push_back({hw::is_ipv4(address.ip) ? RTNLGRP_IPV4_IFADDR : RTNLGRP_IPV6_IFADDR,
                     netlink_message(type, 0, describe_address(netdev, address).encoded())});
  }
}

// The netdev of an event that makes an RTM_NEWLINK, or null.
struct ChangedLink {
  template <typename Change>
  hw::Netdev* operator()(const Change& change) const {
    if constexpr (requires { change.netdev; }) return &change.netdev;
    return nullptr;
  }
};

}  // namespace

NetlinkAttributes describe_link(hw::Netdev& netdev, U32 filter, bool shows_lacp_system) {
  constexpr U32 kLargestOffload = 65536;
  const hw::Netdev::Settings settings = netdev.settings();
  const hw::Netdev::Carrier carrier = netdev.carrier();
  const bool is_bond = netdev.is_bond();
  auto link = NetlinkAttributes::after(ifinfomsg{.ifi_type = netdev.type(),
                                                 .ifi_index = static_cast<int>(netdev.ifindex()),
                                                 .ifi_flags = visible_flags(netdev)});
  link.text(IFLA_IFNAME, netdev.name())
      .number<U32>(IFLA_TXQLEN, settings.tx_queue_len)
      .number<U8>(IFLA_OPERSTATE, carrier.on ? kOperationallyUp : kOperationallyDown)
      .number<U8>(IFLA_LINKMODE, 0)
      .number<U32>(IFLA_MTU, netdev.mtu())
      .number<U32>(IFLA_MIN_MTU, netdev.min_mtu())
      // A bond learns only from its legs that an MTU is too large.
      .number<U32>(IFLA_MAX_MTU, is_bond ? hw::kMaxMtu : netdev.max_mtu())
      .number<U32>(IFLA_GROUP, settings.group)
      .number<U32>(IFLA_PROMISCUITY, (settings.flags & IFF_PROMISC) != 0 ? 1 : 0)
      .number<U32>(IFLA_NUM_TX_QUEUES, 1)
      .number<U32>(IFLA_GSO_MAX_SEGS, kLargestOffload - 1)
      .number<U32>(IFLA_GSO_MAX_SIZE, kLargestOffload)
      .number<U32>(IFLA_NUM_RX_QUEUES, 1)
      .number<U8>(IFLA_CARRIER, carrier.on ? 1 : 0)
      .text(IFLA_QDISC, is_bond ? "noqueue" : "mq")
      .number<U32>(IFLA_CARRIER_CHANGES, static_cast<U32>(carrier.ups + carrier.downs))
      .number<U32>(IFLA_CARRIER_UP_COUNT, static_cast<U32>(carrier.ups))
      .number<U32>(IFLA_CARRIER_DOWN_COUNT, static_cast<U32>(carrier.downs))
      .number<U8>(IFLA_PROTO_DOWN, 0)
      .bytes(IFLA_ADDRESS, netdev.address())
      .bytes(IFLA_BROADCAST, netdev.broadcast())
      .bytes(IFLA_PERM_ADDRESS, netdev.permanent_address());
  if (!settings.alias.empty()) link.text(IFLA_IFALIAS, settings.alias);
  if (const auto port_name = netdev.phys_port_name()) link.text(IFLA_PHYS_PORT_NAME, *port_name);
  add_statistics(link, netdev);
  if (netdev.is_ipoib()) link.nested(IFLA_LINKINFO, ipoib_info(netdev));
  if (is_bond) link.nested(IFLA_LINKINFO, bond_info(netdev, shows_lacp_system));
  if (const hw::NetdevPtr master = netdev.master())
    link.number<U32>(IFLA_MASTER, master->ifindex()).nested(IFLA_LINKINFO, leg_info(netdev));
  if (const hw::NetdevPtr parent = netdev.lower()) link.number<U32>(IFLA_LINK, parent->ifindex());
  if (const hw::PciFunctionPtr function = netdev.function()) {
    if ((filter & RTEXT_FILTER_VF) != 0) add_vfs(link, netdev);
    link.text(IFLA_PARENT_DEV_NAME, to_string(function->address()))
        .text(IFLA_PARENT_DEV_BUS_NAME, "pci");
  }
  return link;
}

NetlinkAttributes describe_statistics(hw::Netdev& netdev, U32 filter) {
  auto message =
      NetlinkAttributes::after(if_stats_msg{.ifindex = netdev.ifindex(), .filter_mask = filter});
  if ((filter & IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64)) != 0)
    message.bytes(IFLA_STATS_LINK_64, to_bytes(link_stats(netdev)));
  return message;
}

hw::Netdev* netdev_of(const hw::Event& event) {
  const auto* port = event.as<hw::event::PortChanged>();
  return port != nullptr ? port->port.adapter().netdev(port->port.number()).get()
                         : std::visit(ChangedLink(), event.what);
}

std::vector<Notification> route_notifications(const hw::Event& event) {
  std::vector<Notification> all;
  if (const auto* removed = event.as<hw::event::NetdevRemoved>()) {
    add_address_notifications(all, RTM_DELADDR, removed->netdev, removed->netdev.ip_addresses());
    all.push_back(link_notification(RTM_DELLINK, removed->netdev));
    return all;
  }
  if (const auto* local = event.as<hw::event::LinkLocalChanged>()) {
    add_address_notifications(all, local->is_added ? RTM_NEWADDR : RTM_DELADDR, local->netdev,
                              {{.ip = local->ip}});
    return all;
  }
  hw::Netdev* netdev = netdev_of(event);
  if (netdev == nullptr) return all;
  if (event.port_event() == nullptr || event.is<hw::event::MtuChanged, hw::event::MacChanged>())
    all.push_back(link_notification(RTM_NEWLINK, *netdev));
  if (event.is<hw::event::NetdevAdded>())
    add_address_notifications(all, RTM_NEWADDR, *netdev, netdev->ip_addresses());
  if (const auto* added = event.as<hw::event::AddressAdded>())
    add_address_notifications(all, RTM_NEWADDR, *netdev, {added->address});
  if (const auto* removed = event.as<hw::event::AddressesRemoved>())
    add_address_notifications(all, RTM_DELADDR, *netdev, removed->addresses);
  return all;
}

}  // namespace hcafs::fs
