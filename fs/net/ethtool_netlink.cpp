#include "fs/net/ethtool_netlink.h"

#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

#include <algorithm>

#include "fs/net/ethtool_facts.h"
#include "fs/net/interface_facts.h"

namespace hcafs::fs {
namespace {

// Every message of the family names its link in a nested attribute with this number.
constexpr unsigned kLinkHeader = ETHTOOL_A_LINKINFO_HEADER;

using Facts = Result<NetlinkAttributes>;

std::vector<NetlinkAttribute> link_header_of(const NetlinkRequest& message) {
  const auto header = message.attribute(kLinkHeader);
  return attributes_in(header ? *header : "");
}

Facts get_link_info(const hw::Netdev& netdev, const NetlinkRequest& /*request*/) {
  return NetlinkAttributes()
      .number<std::uint8_t>(ETHTOOL_A_LINKINFO_PORT, LinkSettings(netdev).port)
      .number<std::uint8_t>(ETHTOOL_A_LINKINFO_PHYADDR, 0)
      .number<std::uint8_t>(ETHTOOL_A_LINKINFO_TP_MDIX, 0)
      .number<std::uint8_t>(ETHTOOL_A_LINKINFO_TP_MDIX_CTRL, 0)
      .number<std::uint8_t>(ETHTOOL_A_LINKINFO_TRANSCEIVER, XCVR_INTERNAL);
}

// The mask of this bit set says what is supported, and its value says what is advertised. The
// request chooses between two bitmaps and a list of named bits.
NetlinkAttributes mode_set(const std::vector<LinkMode>& modes, const NetlinkRequest& request) {
  constexpr std::uint32_t kBits = ETHTOOL_LINK_MODE_400000baseCR4_Full_BIT + 1;
  auto set = NetlinkAttributes().number<std::uint32_t>(ETHTOOL_A_BITSET_SIZE, kBits);
  for (const NetlinkAttribute& each : link_header_of(request)) {
    if (each.type != ETHTOOL_A_HEADER_FLAGS ||
        (from_bytes<std::uint32_t>(each.value) & ETHTOOL_FLAG_COMPACT_BITSETS) == 0)
      continue;
    const std::string bitmap = to_bytes(mask_of(modes)).substr(0, (kBits + 31) / 32 * 4);
    return set.bytes(ETHTOOL_A_BITSET_VALUE, bitmap).bytes(ETHTOOL_A_BITSET_MASK, bitmap);
  }
  NetlinkAttributes bits;
  for (const LinkMode& mode : modes)
    bits.nested(ETHTOOL_A_BITSET_BITS_BIT | NLA_F_NESTED,
                NetlinkAttributes()
                    .number<std::uint32_t>(ETHTOOL_A_BITSET_BIT_INDEX, mode.bit)
                    .text(ETHTOOL_A_BITSET_BIT_NAME, mode.name)
                    .bytes(ETHTOOL_A_BITSET_BIT_VALUE, ""));
  return set.nested(ETHTOOL_A_BITSET_BITS | NLA_F_NESTED, bits);
}

Facts get_link_modes(const hw::Netdev& netdev, const NetlinkRequest& request) {
  const LinkSettings link(netdev);
  return NetlinkAttributes()
      .number<std::uint8_t>(ETHTOOL_A_LINKMODES_AUTONEG, link.autoneg)
      .nested(ETHTOOL_A_LINKMODES_OURS | NLA_F_NESTED, mode_set(supported_modes(netdev), request))
      .number<std::uint32_t>(ETHTOOL_A_LINKMODES_SPEED, link.speed)
      .number<std::uint8_t>(ETHTOOL_A_LINKMODES_DUPLEX, link.duplex);
}

Facts get_link_state(const hw::Netdev& netdev, const NetlinkRequest& /*request*/) {
  return NetlinkAttributes().number<std::uint8_t>(ETHTOOL_A_LINKSTATE_LINK,
                                                  netdev.has_carrier() ? 1 : 0);
}

Facts get_pause_settings(const hw::Netdev& netdev, const NetlinkRequest& /*request*/) {
  TRY(check_flow_control(netdev));
  return NetlinkAttributes()
      .number<std::uint8_t>(ETHTOOL_A_PAUSE_AUTONEG, 0)
      .number<std::uint8_t>(ETHTOOL_A_PAUSE_RX, 0)
      .number<std::uint8_t>(ETHTOOL_A_PAUSE_TX, 0);
}

// Offsets from 128 up lie in the upper page that the request chooses.
Facts get_module_page(const hw::Netdev& netdev, const NetlinkRequest& request) {
  constexpr std::size_t kPageBytes = 128;
  const std::string memory = TRY(module_of(netdev));
  const std::size_t offset = TRY(request.number(ETHTOOL_A_MODULE_EEPROM_OFFSET));
  const std::size_t length = TRY(request.number(ETHTOOL_A_MODULE_EEPROM_LENGTH));
  const auto page = from_bytes<std::uint8_t>(TRY(request.attribute(ETHTOOL_A_MODULE_EEPROM_PAGE)));
  const std::size_t start = page * kPageBytes + offset;
  if (length == 0 || offset + length > 2 * kPageBytes || (page != 0 && offset < kPageBytes) ||
      start + length > memory.size())
    return invalid("past the module's memory");
  return NetlinkAttributes().bytes(ETHTOOL_A_MODULE_EEPROM_DATA, memory.substr(start, length));
}

struct EthtoolMessageRow {
  std::string_view name;
  std::uint8_t command;
  std::uint8_t reply;
  Facts (*answer)(const hw::Netdev&, const NetlinkRequest&);
  bool takes_net_admin = false;
};

constexpr EthtoolMessageRow kEthtoolMessageRows[] = {
    {"LINKINFO_GET", ETHTOOL_MSG_LINKINFO_GET, ETHTOOL_MSG_LINKINFO_GET_REPLY, get_link_info},
    {"LINKMODES_GET", ETHTOOL_MSG_LINKMODES_GET, ETHTOOL_MSG_LINKMODES_GET_REPLY, get_link_modes},
    {"LINKSTATE_GET", ETHTOOL_MSG_LINKSTATE_GET, ETHTOOL_MSG_LINKSTATE_GET_REPLY, get_link_state},
    {"PAUSE_GET", ETHTOOL_MSG_PAUSE_GET, ETHTOOL_MSG_PAUSE_GET_REPLY, get_pause_settings},
    {"MODULE_EEPROM_GET", ETHTOOL_MSG_MODULE_EEPROM_GET, ETHTOOL_MSG_MODULE_EEPROM_GET_REPLY,
     get_module_page, true},
};

using EthtoolBodies = Result<std::vector<NetlinkAttributes>>;

EthtoolBodies describe_for_ethtool(const EthtoolMessageRow& row, const hw::Netdev& netdev,
                                   const NetlinkRequest& request) {
  const NetlinkAttributes facts = TRY(row.answer(netdev, request));
  return std::vector{
      NetlinkAttributes::after(genlmsghdr{row.reply, ETHTOOL_GENL_VERSION})
          .nested(kLinkHeader | NLA_F_NESTED,
                  NetlinkAttributes()
                      .number<std::uint32_t>(ETHTOOL_A_HEADER_DEV_INDEX, netdev.ifindex())
                      .text(ETHTOOL_A_HEADER_DEV_NAME, netdev.name()))
          .append(facts)};
}

Result<hw::NetdevPtr> netdev_in_header(const LinkFinder& links, const NetlinkRequest& request) {
  hw::NetdevPtr netdev;
  for (const NetlinkAttribute& each : link_header_of(request)) {
    if (!netdev && each.type == ETHTOOL_A_HEADER_DEV_INDEX)
      netdev = TRY(links.by_index(from_bytes<std::uint32_t>(each.value)));
    if (!netdev && each.type == ETHTOOL_A_HEADER_DEV_NAME) netdev = TRY(links.by_name(each.text()));
  }
  return netdev;
}

// `row` is null for a command that is not simulated.
EthtoolBodies answer_ethtool_query(Call& call, const NetlinkSender& sender,
                                   const EthtoolMessageRow* row, const hw::Netdev& netdev,
                                   const NetlinkRequest& request) {
  Gate& gate = netdev.adapter()->world().gate;
  const ComponentSubject subject = subject_of(netdev);
  if (row == nullptr)
    return gate.refuse(
        call, {"ethtool", subject, fmt::format("message={}", request.header<genlmsghdr>().cmd)},
        {EOPNOTSUPP, "only some queries are simulated"});
  const Request traced{"ethtool", subject, row->name};
  if (row->takes_net_admin && !sender.has_net_admin())
    return gate.refuse(call, traced, {EPERM, "it takes CAP_NET_ADMIN"});
  return gate.pass(call, traced, Access::kEthtool, [&](const Fault*) -> EthtoolBodies {
    if (netdev.is_gone()) return failure(ENODEV, "the netdev is gone");
    return describe_for_ethtool(*row, netdev, request);
  });
}

}  // namespace

Result<LinkAnswer> answer_ethtool_netlink(Call& call, const LinkFinder& links,
                                          const NetlinkSender& sender, NetlinkRequest request) {
  request.header_bytes = sizeof(genlmsghdr);
  const EthtoolMessageRow* row = nullptr;
  for (const EthtoolMessageRow& each : kEthtoolMessageRows) {
    if (each.command == request.header<genlmsghdr>().cmd) row = &each;
  }
  // A parked call keeps its netdev, which may be renamed or removed in the meantime.
  auto& netdev = call.memory<hw::NetdevPtr>();
  if (!netdev) {
    if (const Status found = assign(netdev, netdev_in_header(links, request)); !found)
      return LinkAnswer{.replies = request.reply(found.error(), sender.port_id)};
  }
  if (netdev) {
    const EthtoolBodies bodies = answer_ethtool_query(call, sender, row, *netdev, request);
    if (bodies.is_parked()) return bodies.error();
    return LinkAnswer{.replies = request.reply(bodies, sender.port_id)};
  }
  if (row == nullptr || row->takes_net_admin || !request.is_dump())
    return LinkAnswer{.is_for_kernel = true};
  return extend_dump(call, links.host, {"ethtool", row->name, request.type}, request, sender,
                     [&](const hw::NetdevPtr& each) {
                       EthtoolBodies bodies = describe_for_ethtool(*row, *each, request);
                       return bodies ? std::move(bodies).take() : std::vector<NetlinkAttributes>();
                     });
}

bool ethtool_tells_of_hidden_link(const LinkFinder& links, NetlinkRequest message) {
  message.header_bytes = sizeof(genlmsghdr);
  const std::vector<NetlinkAttribute> header = link_header_of(message);
  return std::any_of(header.begin(), header.end(), [&](const NetlinkAttribute& each) {
    return each.type == ETHTOOL_A_HEADER_DEV_NAME && links.is_reserved(each.text());
  });
}

}  // namespace hcafs::fs
