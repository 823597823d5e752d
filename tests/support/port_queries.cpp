#include "tests/support/port_queries.h"

#include <linux/ethtool.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_netlink.h>

#include "fs/abi/netlink_message.h"
#include "fs/net/ethtool.h"
#include "fs/net/route_netlink.h"
#include "hw/fabric/mad.h"
#include "hw/util/bytes.h"
#include "tests/support/netlink.h"
#include "tests/support/verbs_memory.h"

namespace hcafs::test {
namespace {

std::uint64_t lanes_of(unsigned width) {
  return std::map<unsigned, std::uint64_t>{{1, 1}, {2, 4}, {4, 8}, {8, 12}, {16, 2}}.at(width);
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

std::vector<std::pair<unsigned, std::string>> attributes_in(std::string_view bytes) {
  std::vector<std::pair<unsigned, std::string>> found;
  while (!bytes.empty()) {
    const auto header = from_bytes<nlattr>(bytes);
    found.emplace_back(header.nla_type & 0x3fff,
                       bytes.substr(sizeof(header), header.nla_len - sizeof(header)));
    bytes.remove_prefix((header.nla_len + 3U) / 4 * 4);
  }
  return found;
}

// Returns the attribute, or nullopt if the Get does not arrive.
std::optional<std::string> get_by_mad(hw::Fabric& fabric, const hw::DevicePort& from, hw::Lid lid,
                                      char management_class, char attribute, hw::PortNumber port) {
  std::string request = {1, management_class, 1, 1};
  request.resize(hw::kMadBytes);
  request[17] = attribute;
  // PortSelect, in the counters' attributes.
  request[65] = static_cast<char>(port);
  const auto arrival = hw::route_mad(fabric, from, lid, request);
  if (!arrival) return std::nullopt;
  return hw::answer_mad(fabric, *arrival, request)(RealTime::max()).value().substr(64);
}

// `get(attribute)` asks the port's performance agent.
template <typename Get>
PortFacts facts_by_mad(const std::string& info, const Get& get) {
  const auto at = [&](std::size_t byte, std::size_t size = 1) {
    return big_endian(info.substr(byte, size));
  };
  PortFacts facts = {{"lid", at(16, 2)},      {"sm_lid", at(18, 2)},
                     {"cap_mask", at(20, 4)}, {"rate", lanes_of(static_cast<unsigned>(at(31)))},
                     {"state", at(32) & 15},  {"phys_state", at(33) >> 4}};
  if (facts["state"] != 4) return facts;
  facts["counters/link_downed"] = big_endian(get(0x12).substr(7, 1));
  facts["counters/port_xmit_data"] = big_endian(get(0x1d).substr(8, 8));
  return facts;
}

}  // namespace

PortFacts ask_by_mad(hw::Fabric& fabric, const hw::DevicePort& port) {
  return facts_by_mad(get_by_mad(fabric, port, 0xffff, '\x81', 0x15, 0).value(),
                      [&](char attribute) {
                        return get_by_mad(fabric, port, port.status().lid, 4, attribute, 0).value();
                      });
}

PortFacts ask_peer_by_mad(hw::Fabric& fabric, const hw::DevicePort& from, hw::Lid lid) {
  const auto info = get_by_mad(fabric, from, lid, 1, 0x15, 0);
  if (!info) return {};
  return facts_by_mad(*info, [&](char attribute) {
    return get_by_mad(fabric, from, lid, 4, attribute, 0).value();
  });
}

std::uint64_t words_sent_by(hw::Fabric& fabric, const hw::DevicePort& from, hw::Lid lid,
                            hw::PortNumber port) {
  return big_endian(get_by_mad(fabric, from, lid, 4, 0x1d, port).value().substr(8, 8));
}

PortFacts ask_by_verbs(const hw::DevicePort& port) {
  constexpr std::uint64_t kInput = 128;
  constexpr std::uint64_t kOutput = 256;
  const auto attribute = [](std::uint16_t id, std::uint16_t size, std::uint64_t data) {
    return to_bytes(std::array<std::uint16_t, 4>{id, size}) + to_bytes(data);
  };
  VerbsMemory memory;
  memory.bytes = to_bytes(std::array<std::uint16_t, 12>{72, UVERBS_OBJECT_DEVICE,
                                                        UVERBS_METHOD_INVOKE_WRITE, 3}) +
                 attribute(UVERBS_ATTR_WRITE_CMD, 8, IB_USER_VERBS_CMD_QUERY_PORT) +
                 attribute(UVERBS_ATTR_CORE_IN, sizeof(ib_uverbs_query_port), kInput) +
                 attribute(UVERBS_ATTR_CORE_OUT, sizeof(ib_uverbs_query_port_resp), kOutput);
  memory.bytes.resize(1024);
  memory.bytes[kInput + offsetof(ib_uverbs_query_port, port_num)] = static_cast<char>(port.number);
  static_cast<void>(fs::answer_verbs({port.device}, memory, 0));
  const auto reply =
      from_bytes<ib_uverbs_query_port_resp>(std::string_view(memory.bytes).substr(kOutput));
  return {{"lid", reply.lid},
          {"sm_lid", reply.sm_lid},
          {"rate", lanes_of(reply.active_width)},
          {"state", reply.state},
          {"phys_state", reply.phys_state}};
}

PortFacts ask_by_netlink(hw::Host& host, const hw::DevicePort& port) {
  const auto get = [&](unsigned command) {
    const std::string body =
        fs::NetlinkAttributes()
            .number<std::uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, port.device->numbers().index)
            .number<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX, port.number)
            .encoded();
    const std::string request =
        fs::netlink_message(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_REQUEST, body);
    const auto all = attributes_in(ask_netlink(host, {}, request).at(0).substr(sizeof(nlmsghdr)));
    return std::map(all.begin(), all.end());
  };
  const auto link = get(RDMA_NLDEV_CMD_PORT_GET);
  PortFacts facts = {
      {"state", from_bytes<std::uint8_t>(link.at(RDMA_NLDEV_ATTR_PORT_STATE))},
      {"phys_state", from_bytes<std::uint8_t>(link.at(RDMA_NLDEV_ATTR_PORT_PHYS_STATE))}};
  for (const auto& [type, file] :
       {std::pair(RDMA_NLDEV_ATTR_LID, "lid"), {RDMA_NLDEV_ATTR_SM_LID, "sm_lid"}}) {
    if (link.contains(type)) facts[file] = from_bytes<std::uint32_t>(link.at(type));
  }
  for (const auto& [type, entry] :
       attributes_in(get(RDMA_NLDEV_CMD_STAT_GET).at(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS))) {
    const auto parts = attributes_in(entry);
    const std::string name = split(parts.at(0).second, '\0').at(0);
    if (name == "rx_write_requests" || name == "out_of_buffer")
      facts["hw_counters/" + name] = from_bytes<std::uint64_t>(parts.at(1).second);
  }
  return facts;
}

PortFacts ask_by_route_netlink(hw::Netdev& netdev) {
  const std::string request =
      fs::netlink_message(RTM_GETLINK, NLM_F_REQUEST,
                          to_bytes(ifinfomsg{.ifi_index = static_cast<int>(netdev.ifindex())}));
  std::string_view datagram = request;
  Call call;
  const std::string reply =
      fs::answer_route(call, {netdev.host()}, {}, fs::NetlinkRequest::take(datagram).value())
          ->replies.at(0);
  const auto all =
      attributes_in(std::string_view(reply).substr(sizeof(nlmsghdr) + sizeof(ifinfomsg)));
  const std::map link(all.begin(), all.end());
  const auto number = [&](unsigned type) { return from_bytes<std::uint32_t>(link.at(type)); };
  const auto totals = from_bytes<rtnl_link_stats64>(link.at(IFLA_STATS64));
  PortFacts facts = {{"mtu", number(IFLA_MTU)},
                     {"carrier_changes", number(IFLA_CARRIER_CHANGES)},
                     {"statistics/rx_bytes", totals.rx_bytes},
                     {"statistics/tx_packets", totals.tx_packets}};
  constexpr unsigned kUp = 1;
  if ((from_bytes<ifinfomsg>(reply.substr(sizeof(nlmsghdr))).ifi_flags & kUp) != 0)
    facts["carrier"] = from_bytes<std::uint8_t>(link.at(IFLA_CARRIER));
  if (link.contains(IFLA_MASTER)) facts["master/ifindex"] = number(IFLA_MASTER);
  if (link.contains(IFLA_LINK)) facts["iflink"] = number(IFLA_LINK);
  return facts;
}

PortFacts ask_by_ethtool(hw::Netdev& netdev) {
  const auto ask = [&]<typename Command>(const Command& command) {
    VerbsMemory memory;
    memory.bytes = to_bytes(command);
    fs::answer_ethtool(netdev, memory, 0).take();
    return from_bytes<Command>(memory.bytes);
  };
  // Both files fail with EINVAL while the netdev is down.
  if (!netdev.is_up()) return {};
  PortFacts facts = {{"carrier", ask(ethtool_value{.cmd = ETHTOOL_GLINK}).data}};
  const ethtool_cmd settings = ask(ethtool_cmd{.cmd = ETHTOOL_GSET});
  // sysfs prints an unknown speed as -1.
  facts["speed"] =
      static_cast<std::uint64_t>(static_cast<std::int32_t>(ethtool_cmd_speed(&settings)));
  return facts;
}

}  // namespace hcafs::test
