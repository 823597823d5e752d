#include "fs/abi/rdma_netlink.h"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <optional>
#include <utility>

#include "fs/abi/driver_abi.h"
#include "fs/abi/netlink_message.h"
#include "hw/dump/cursor.h"

namespace hcafs::fs {
namespace {

using Messages = std::vector<NetlinkAttributes>;
using U8 = std::uint8_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

struct NetlinkQuery {
  hw::Host& host;
  const NetlinkRequest& request;
  Call& call;
};

Result<hw::DevicePtr> device_asked_for(const NetlinkQuery& query) {
  const hw::DevicePtr device =
      query.host.inventory().indexed_device(TRY(query.request.number(RDMA_NLDEV_ATTR_DEV_INDEX)));
  if (!device) return invalid("no such device");
  return device;
}

Result<hw::DevicePort> port_asked_for(const NetlinkQuery& query) {
  const hw::PortNumber number = TRY(query.request.number(RDMA_NLDEV_ATTR_PORT_INDEX));
  hw::DevicePort port{TRY(device_asked_for(query)), number};
  if (!port.device->spec().has_port(port.number)) return invalid("no such port");
  return port;
}

NetlinkAttributes handle_of(const hw::Device& device) {
  return NetlinkAttributes()
      .number<U32>(RDMA_NLDEV_ATTR_DEV_INDEX, device.numbers().index)
      .text(RDMA_NLDEV_ATTR_DEV_NAME, device.name());
}

template <NetlinkAttributes (*kDescribe)(hw::Device&)>
Result<Messages> for_devices(const NetlinkQuery& query) {
  Messages messages;
  for (const hw::DevicePtr& device : query.request.is_dump()
                                         ? query.host.inventory().devices()
                                         : std::vector{TRY(device_asked_for(query))}) {
    messages.push_back(handle_of(*device).append(kDescribe(*device)));
  }
  return messages;
}

NetlinkAttributes describe_device(hw::Device& device) {
  constexpr Word<hw::Transport> kProtocols[] = {{"ib", hw::Transport::kInfiniBand},
                                                {"roce", hw::Transport::kRoce},
                                                {"iw", hw::Transport::kIwarp}};
  const hw::DeviceSpec& spec = device.spec();
  const hw::Identity& identity = device.function()->identity();
  NetlinkAttributes attributes;
  attributes.number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, device.netlink_port_count())
      .number<U64>(RDMA_NLDEV_ATTR_CAP_FLAGS, hw::device_capabilities(spec))
      .number<U64>(RDMA_NLDEV_ATTR_NODE_GUID, identity.node_guid.value)
      .number<U64>(RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, identity.sys_image_guid.value)
      .number<U8>(RDMA_NLDEV_ATTR_DEV_NODE_TYPE, static_cast<U8>(spec.node_type));
  if (!spec.fw_ver.empty()) attributes.text(RDMA_NLDEV_ATTR_FW_VERSION, spec.fw_ver.substr(0, 31));
  std::string_view protocol = driver_abi(spec).protocol;
  if (protocol.empty()) protocol = word_for(kProtocols, spec.transport(spec.first_port()));
  if (!protocol.empty()) attributes.text(RDMA_NLDEV_ATTR_DEV_PROTOCOL, protocol);
  return attributes;
}

Result<Messages> rename_device(const NetlinkQuery& query) {
  const hw::DevicePtr device = TRY(device_asked_for(query));
  const auto name = query.request.text(RDMA_NLDEV_ATTR_DEV_NAME);
  if (!name) return failure(EOPNOTSUPP, "only the name can be set");
  TRY(query.host.change([&] { return query.host.inventory().rename(device, *name); }));
  return Messages();
}

NetlinkAttributes describe_port(const hw::DevicePort& port) {
  const hw::PortStatus status = port.status();
  NetlinkAttributes attributes = handle_of(*port.device);
  attributes.number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, port.number);
  if (port.transport() == hw::Transport::kInfiniBand) {
    attributes.number<U64>(RDMA_NLDEV_ATTR_CAP_FLAGS, status.cap_mask)
        .number<U64>(RDMA_NLDEV_ATTR_SUBNET_PREFIX, port.spec().subnet_prefix)
        .number<U32>(RDMA_NLDEV_ATTR_LID, status.lid)
        .number<U32>(RDMA_NLDEV_ATTR_SM_LID, status.sm_lid)
        .number<U8>(RDMA_NLDEV_ATTR_LMC, port.spec().lid_mask_count);
  } else if (const hw::NetdevPtr netdev = port.device->function()->netdev(port.number)) {
    attributes.number<U32>(RDMA_NLDEV_ATTR_NDEV_INDEX, netdev->ifindex())
        .text(RDMA_NLDEV_ATTR_NDEV_NAME, netdev->name());
  }
  return attributes.number<U8>(RDMA_NLDEV_ATTR_PORT_STATE, static_cast<U8>(status.state))
      .number<U8>(RDMA_NLDEV_ATTR_PORT_PHYS_STATE, static_cast<U8>(status.phys_state));
}

Result<Messages> get_ports(const NetlinkQuery& query) {
  if (!query.request.is_dump()) return Messages{describe_port(TRY(port_asked_for(query)))};
  const hw::DevicePtr device = TRY(device_asked_for(query));
  Messages messages;
  for (hw::PortNumber port = device->spec().first_port(); port < device->spec().end_port(); ++port)
    messages.push_back(describe_port({device, port}));
  return messages;
}

Result<Messages> get_system(const NetlinkQuery& /*query*/) {
  return Messages{NetlinkAttributes()
                      .number<U8>(RDMA_NLDEV_SYS_ATTR_NETNS_MODE, 1)
                      .number<U8>(RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, 1)};
}

Result<Messages> get_verbs_node(const NetlinkQuery& query) {
  const hw::DevicePtr device = TRY(device_asked_for(query));
  const auto number = device->numbers().verbs;
  if (TRY(query.request.text(RDMA_NLDEV_ATTR_CHARDEV_TYPE)) != "uverbs" || !number)
    return failure(EOPNOTSUPP, "no such node");
  return Messages{
      NetlinkAttributes()
          .number<U64>(RDMA_NLDEV_ATTR_CHARDEV, hw::kStandInMajor << 8 | hw::kStandInMinor)
          .number<U64>(RDMA_NLDEV_ATTR_CHARDEV_ABI, device->spec().verbs_abi.value_or(0))
          .text(RDMA_NLDEV_ATTR_CHARDEV_NAME, fmt::format("uverbs{}", *number))
          .number<U32>(RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, driver_abi(device->spec()).id)};
}

// As stat_get_doit_default_counter, which asks the hardware however fresh the cache is.
Result<Messages> get_statistics(const NetlinkQuery& query) {
  // An attribute's length has 16 bits.
  constexpr std::size_t kMostBytes = 60'000;
  if (query.request.is_dump() || query.request.attribute(RDMA_NLDEV_ATTR_STAT_RES))
    return failure(EOPNOTSUPP, "no counters are bound to resources");
  const hw::DevicePort port = TRY(port_asked_for(query));
  const hw::CounterGroupPtr group = port.device->counters(port.number, "hw_counters");
  if (!group) return invalid("the port has no hw_counters");
  const QueryFault fault = TRY(query.host.world().gate.begin_query(query.call, group->query_key()));
  if (fault.code != 0) return invalid("the hardware query failed");
  const std::vector<U64> values = group->sample();
  NetlinkAttributes table;
  for (std::size_t at = 0; at < values.size(); ++at) {
    table.nested(
        RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY,
        NetlinkAttributes()
            .text(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, group->set().counters()[at].name)
            .number<U64>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, values[at]));
  }
  if (table.encoded().size() > kMostBytes) return failure(EMSGSIZE, "too many counters");
  return Messages{handle_of(*port.device)
                      .number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, port.number)
                      .nested(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, table)};
}

NetlinkAttributes summarise_resources(hw::Device& device) {
  const hw::ResourcesPtr resources = device.resources();
  const U64 qps = resources ? resources->qp_count() : 0;
  NetlinkAttributes table;
  for (const auto& [name, count] : {std::pair("cq", 2 * qps), std::pair("qp", qps),
                                    std::pair("srq", U64{resources ? 1U : 0U})}) {
    table.nested(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY,
                 NetlinkAttributes()
                     .text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, name)
                     .number<U64>(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, count));
  }
  return NetlinkAttributes().nested(RDMA_NLDEV_ATTR_RES_SUMMARY, table);
}

// They belong to no process, so they are shown as the kernel's own.
constexpr std::string_view kResourceOwner = "mlx5_ib";

NetlinkAttributes describe_qp(const hw::Resources& resources, U32 qpn) {
  constexpr U8 kFirstTransport = 2;
  const hw::QueuePair qp = resources.qp(qpn).value();
  const U8 state = qp.state == hw::QpState::kSendError ? 5 : static_cast<U8>(qp.state);
  NetlinkAttributes attributes;
  attributes.number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, qp.port)
      .number<U32>(RDMA_NLDEV_ATTR_RES_LQPN, qpn);
  if (qp.type != hw::QpType::kUd) {
    attributes.number<U32>(RDMA_NLDEV_ATTR_RES_RQPN, qp.peer ? qp.peer->qpn : 0)
        .number<U32>(RDMA_NLDEV_ATTR_RES_RQ_PSN, hw::receive_psn(qp))
        .number<U8>(RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, 0);
  }
  return attributes.number<U32>(RDMA_NLDEV_ATTR_RES_SQ_PSN, hw::send_psn(qp))
      .number<U8>(RDMA_NLDEV_ATTR_RES_TYPE, kFirstTransport + static_cast<U8>(qp.type))
      .number<U8>(RDMA_NLDEV_ATTR_RES_STATE, state)
      .text(RDMA_NLDEV_ATTR_RES_KERN_NAME, kResourceOwner);
}

NetlinkAttributes describe_cq(const hw::Resources& /*resources*/, U32 cqn) {
  return NetlinkAttributes()
      .number<U32>(RDMA_NLDEV_ATTR_RES_CQE, hw::kRingSize - 1)
      .number<U64>(RDMA_NLDEV_ATTR_RES_USECNT, 1)
      .number<U8>(RDMA_NLDEV_ATTR_RES_POLL_CTX, 1)
      .number<U32>(RDMA_NLDEV_ATTR_RES_CQN, cqn)
      .text(RDMA_NLDEV_ATTR_RES_KERN_NAME, kResourceOwner);
}

Result<NetlinkAttributes> raw_resource(hw::Device& device, hw::Code kind, U32 number) {
  constexpr U32 kMostBytes = 1024;
  hw::DumpCursor cursor = TRY(hw::DumpCursor::create(
      device.resources(), {.kind = kind, .index1 = number, .num_of_obj1 = 1, .size = kMostBytes},
      device.spec().fw_ver));
  return NetlinkAttributes().bytes(RDMA_NLDEV_ATTR_RES_RAW, TRY(cursor.next()).bytes);
}

struct ResourceKind {
  hw::Object object;
  unsigned table;
  unsigned entry;
  unsigned id;
  NetlinkAttributes (*describe)(const hw::Resources&, U32);
  hw::Code query;
};

constexpr ResourceKind kQpResources = {
    hw::Object::kQp, RDMA_NLDEV_ATTR_RES_QP, RDMA_NLDEV_ATTR_RES_QP_ENTRY, RDMA_NLDEV_ATTR_RES_LQPN,
    describe_qp,     hw::Code::kQueryQp};
constexpr ResourceKind kCqResources = {
    hw::Object::kCq, RDMA_NLDEV_ATTR_RES_CQ, RDMA_NLDEV_ATTR_RES_CQ_ENTRY, RDMA_NLDEV_ATTR_RES_CQN,
    describe_cq,     hw::Code::kQueryCq};

template <const ResourceKind& kKind, bool kRaw>
Result<Messages> get_resources(const NetlinkQuery& query) {
  const hw::DevicePtr device = TRY(device_asked_for(query));
  const hw::ResourcesPtr resources = device->resources();
  const auto describe = [&](U32 number) {
    return kRaw ? raw_resource(*device, kKind.query, number) : kKind.describe(*resources, number);
  };
  if (!query.request.is_dump()) {
    const U32 number = TRY(query.request.number(kKind.id));
    if (!resources || resources->next(kKind.object, number) != number)
      return failure(ENOENT, "no such resource");
    return Messages{handle_of(*device).append(TRY(describe(number)))};
  }
  const auto port = query.request.number(RDMA_NLDEV_ATTR_PORT_INDEX);
  Messages messages;
  for (auto number = resources ? resources->next(kKind.object, 0) : std::nullopt; number;
       number = resources->next(kKind.object, *number + 1)) {
    if (port && kKind.object == hw::Object::kQp && resources->qp(*number).value().port != *port)
      continue;
    messages.push_back(handle_of(*device).nested(
        kKind.table, NetlinkAttributes().nested(kKind.entry, TRY(describe(*number)))));
  }
  return messages;
}

struct NetlinkRow {
  std::string_view name;
  unsigned command;
  Result<Messages> (*answer)(const NetlinkQuery&);
  bool is_for_owner = false;
};

constexpr NetlinkRow kNetlinkRows[] = {
    {"GET", RDMA_NLDEV_CMD_GET, for_devices<describe_device>},
    {"SET", RDMA_NLDEV_CMD_SET, rename_device, true},
    {"PORT_GET", RDMA_NLDEV_CMD_PORT_GET, get_ports},
    {"SYS_GET", RDMA_NLDEV_CMD_SYS_GET, get_system},
    {"GET_CHARDEV", RDMA_NLDEV_CMD_GET_CHARDEV, get_verbs_node},
    {"STAT_GET", RDMA_NLDEV_CMD_STAT_GET, get_statistics},
    {"RES_GET", RDMA_NLDEV_CMD_RES_GET, for_devices<summarise_resources>},
    {"RES_QP_GET", RDMA_NLDEV_CMD_RES_QP_GET, get_resources<kQpResources, false>},
    {"RES_CQ_GET", RDMA_NLDEV_CMD_RES_CQ_GET, get_resources<kCqResources, false>},
    {"RES_QP_GET_RAW", RDMA_NLDEV_CMD_RES_QP_GET_RAW, get_resources<kQpResources, true>, true},
    {"RES_CQ_GET_RAW", RDMA_NLDEV_CMD_RES_CQ_GET_RAW, get_resources<kCqResources, true>, true},
};

Result<Messages> answer_request(const NetlinkQuery& query, const NetlinkSender& sender) {
  const auto* row =
      std::find_if(std::begin(kNetlinkRows), std::end(kNetlinkRows), [&](const NetlinkRow& each) {
        return query.request.type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, each.command);
      });
  const auto device = device_asked_for(query);
  const ComponentSubject subject(device ? *device : nullptr, "");
  Gate& gate = query.host.world().gate;
  if (row == std::end(kNetlinkRows))
    return gate.refuse(query.call,
                       {"netlink", subject, fmt::format("type={:#x}", query.request.type)},
                       {EOPNOTSUPP, "not simulated"});
  const Request request{"netlink", subject, row->name};
  if (row->is_for_owner && !sender.is_owner)
    return gate.refuse(query.call, request, {EPERM, "only the owner may"});
  // Listing the devices and their nodes reaches no driver, and every client starts with it.
  const bool reaches_driver = device && row->command != RDMA_NLDEV_CMD_GET_CHARDEV;
  return gate.pass(query.call, request,
                   reaches_driver ? std::optional(Access::kNetlink) : std::nullopt,
                   [&](const Fault*) { return row->answer(query); });
}

// How far a call has come through the messages of its datagram.
struct NetlinkProgress {
  std::size_t answered_bytes = 0;
  std::vector<std::string> replies;
};

}  // namespace

Result<std::vector<std::string>> answer_netlink(Call& call, hw::Host& host,
                                                const NetlinkSender& sender,
                                                std::string_view datagram) {
  auto& progress = call.memory<NetlinkProgress>();
  std::string_view rest = datagram.substr(progress.answered_bytes);
  while (const auto request = NetlinkRequest::take(rest)) {
    if ((request->flags & NLM_F_REQUEST) == 0) continue;
    const Result<Messages> messages = answer_request({host, *request, call}, sender);
    if (messages.code() == kParked) return messages.error();
    for (std::string& each : request->reply(messages, sender.port_id))
      progress.replies.push_back(std::move(each));
    progress.answered_bytes = datagram.size() - rest.size();
    // As in rdma_nl_rcv_skb, what follows a dump is dropped.
    if (request->is_dump()) break;
  }
  return std::exchange(progress, {}).replies;
}

}  // namespace hcafs::fs
