#include "fs/net/route_changes.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>

#include "fs/net/interface_facts.h"
#include "hw/host/bond.h"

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

// One attribute of an IFLA_VF_INFO, each of which starts with the index of the function.
Status read_vf_setting(hw::VfSettings& settings, const NetlinkAttribute& each, bool is_ipoib) {
  const bool is_guid = each.type == IFLA_VF_IB_NODE_GUID || each.type == IFLA_VF_IB_PORT_GUID;
  if (each.type != IFLA_VF_LINK_STATE && is_guid != is_ipoib) return not_simulated();
  const auto [index, first, second] = from_bytes<std::array<std::uint32_t, 3>>(each.value);
  switch (each.type) {
    case IFLA_VF_MAC:
      settings.mac = hw::Mac::from_bytes(each.value.substr(sizeof(index)));
      break;
    case IFLA_VF_VLAN:
      settings.vlan = first;
      settings.qos = second;
      break;
    case IFLA_VF_RATE:
      settings.min_tx_rate = first;
      settings.max_tx_rate = second;
      break;
    case IFLA_VF_TX_RATE:
      settings.max_tx_rate = first;
      break;
    case IFLA_VF_SPOOFCHK:
      settings.spoofchk = first != 0;
      break;
    case IFLA_VF_TRUST:
      settings.trust = first != 0;
      break;
    case IFLA_VF_LINK_STATE:
      if (first > IFLA_VF_LINK_STATE_DISABLE) return invalid("no such link state");
      settings.link_state = static_cast<hw::VfLinkState>(first);
      break;
    case IFLA_VF_IB_NODE_GUID:
      settings.node_guid = hw::Guid{from_bytes<ifla_vf_guid>(each.value).guid};
      break;
    case IFLA_VF_IB_PORT_GUID:
      settings.port_guid = hw::Guid{from_bytes<ifla_vf_guid>(each.value).guid};
      break;
    default:
      return not_simulated();
  }
  return {};
}

Status set_vfs(const RouteQuery& query) {
  const hw::PciFunctionPtr physical = query.netdev->function();
  for (const NetlinkAttribute& info :
       attributes_in(TRY(query.request.attribute(IFLA_VFINFO_LIST)))) {
    for (const NetlinkAttribute& each : attributes_in(info.value)) {
      const auto index = from_bytes<std::uint32_t>(each.value);
      const hw::PciFunctionPtr vf = physical ? physical->sriov().vf(index) : nullptr;
      if (each.value.size() < 2 * sizeof(index) || !vf) return invalid("no such virtual function");
      hw::VfSettings settings = vf->vf_settings();
      TRY(read_vf_setting(settings, each, query.netdev->is_ipoib()));
      TRY(vf->set_vf_settings(settings));
    }
  }
  return {};
}

// `ip link add link PARENT name NAME type ipoib pkey KEY`
Status add_child_link(const RouteQuery& query) {
  const auto info = query.request.attribute(IFLA_LINKINFO);
  bool is_ipoib = false;
  std::uint16_t pkey = query.netdev->pkey();
  for (const NetlinkAttribute& each : attributes_in(info ? *info : "")) {
    is_ipoib = is_ipoib || (each.type == IFLA_INFO_KIND && each.value.starts_with("ipoib"));
    for (const NetlinkAttribute& data :
         attributes_in(each.type == IFLA_INFO_DATA ? each.value : "")) {
      if (data.type == IFLA_IPOIB_PKEY) pkey = from_bytes<std::uint16_t>(data.value);
    }
  }
  if (!is_ipoib) return not_simulated();
  const auto name = query.request.text(IFLA_IFNAME);
  const hw::NetdevPtr child = TRY(query.netdev->children().add(pkey, name ? *name : "ipoib%d"));
  Status outcome = set_link_info({query.host, query.request, child, query.sender});
  if (const auto mtu = query.request.number(IFLA_MTU); mtu && outcome)
    outcome = child->set_mtu(*mtu);
  if (!outcome) query.netdev->children().remove(child);
  if (outcome && (query.request.header<ifinfomsg>().ifi_flags & IFF_UP) != 0) child->set_up(true);
  return outcome;
}

// As do_set_master. The only master that a simulated netdev can have is the bond of its own card.
Status set_master(const hw::Netdev& netdev, std::uint32_t ifindex) {
  hw::Adapter& adapter = *netdev.adapter();
  const hw::NetdevPtr present = netdev.master();
  if (ifindex == (present ? present->ifindex() : 0)) return {};
  if (ifindex == 0) {
    adapter.bond()->release(adapter);
    return {};
  }
  const hw::AdapterPtr bond =
      adapter.function() && adapter.bond() != nullptr ? adapter.bond()->master() : nullptr;
  if (!bond || bond->netdev(1)->ifindex() != ifindex) return not_simulated();
  if (netdev.is_up()) return failure(EPERM, "an interface must be down to join a bond");
  adapter.bond()->take_back(adapter);
  return {};
}

}  // namespace

Status new_link(const RouteQuery& query) {
  const auto name = query.request.text(IFLA_IFNAME);
  const bool names_it = query.request.header<ifinfomsg>().ifi_index > 0 ||
                        (name && *name == query.netdev->name()) || !query.request.has(IFLA_LINK);
  if (!names_it) return add_child_link(query);
  if ((query.request.flags & NLM_F_EXCL) != 0) return failure(EEXIST, "the link exists");
  return set_link(query);
}

// In the order of do_setlink, which stops at the first failure and undoes nothing.
Status set_link(const RouteQuery& query) {
  constexpr unsigned kKnown[] = {IFLA_IFNAME,   IFLA_ALT_IFNAME,  IFLA_ADDRESS, IFLA_MTU,
                                 IFLA_TXQLEN,   IFLA_GROUP,       IFLA_IFALIAS, IFLA_LINKINFO,
                                 IFLA_EXT_MASK, IFLA_VFINFO_LIST, IFLA_MASTER};
  const NetlinkRequest& request = query.request;
  hw::Netdev& netdev = *query.netdev;
  for (const NetlinkAttribute& each : request.attributes()) {
    if (!is_one_of(kKnown, each.type)) return not_simulated();
  }
  const auto header = request.header<ifinfomsg>();
  const hw::Netdev::Settings settings = TRY(settings_asked_for(query));
  if (request.has(IFLA_LINKINFO)) TRY(set_link_info(query));
  if (const auto address = request.attribute(IFLA_ADDRESS)) TRY(netdev.set_address(*address));
  if (request.has(IFLA_MTU)) TRY(netdev.set_mtu(TRY(request.number(IFLA_MTU))));
  if (const auto name = request.text(IFLA_IFNAME); name && header.ifi_index > 0)
    TRY(netdev.rename(*name));
  netdev.set_settings(settings);
  if (request.has(IFLA_VFINFO_LIST)) TRY(set_vfs(query));
  if (header.ifi_flags != 0 || header.ifi_change != 0) {
    const std::uint32_t changed = header.ifi_change != 0 ? header.ifi_change : ~0U;
    netdev.set_flags((header.ifi_flags & changed) | (netdev.flags() & ~changed));
  }
  return request.has(IFLA_MASTER) ? set_master(netdev, TRY(request.number(IFLA_MASTER))) : Status();
}

Status delete_link(const RouteQuery& query) {
  if (!query.netdev->is_child()) return failure(EOPNOTSUPP, "only an IPoIB child can be deleted");
  query.netdev->lower()->children().remove(query.netdev);
  return {};
}

Status change_link_property(const RouteQuery& /*query*/) { return not_simulated(); }

}  // namespace hcafs::fs
