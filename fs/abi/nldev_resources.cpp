
#include <optional>
#include <utility>

#include "fs/abi/nldev.h"
#include "fs/abi/nldev_programs.h"
#include "hw/drivers/driver_abi.h"
#include "hw/dump/cursor.h"

namespace hcafs::fs::nldev {
namespace {

// What ib_mad_port_open makes for a port: a PD, a CQ, the GSI queue pair and, on InfiniBand, the
// SMI one. Only netlink shows them.
struct MadPort {
  hw::PortNumber number;
  bool has_smi;

  [[nodiscard]] U32 qp_count() const { return has_smi ? 2 : 1; }
};

std::vector<MadPort> mad_ports(const hw::Device& device) {
  std::vector<MadPort> ports;
  for (const auto& [port, node] : device.numbers().mad)
    ports.push_back({port, device.spec().transport(port) == hw::Transport::kInfiniBand});
  return ports;
}

constexpr std::string_view kCoreOwner = "ib_core";

// The model's queues belong to no process, so they are shown as the kernel's own.
constexpr std::string_view kResourceOwner = "mlx5_ib";

NetlinkAttributes describe_qp(const hw::QueuePair& qp, U32 qpn) {
  constexpr U8 kFirstTransport = 2;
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

Result<NetlinkAttributes> raw_resource(hw::Device& device, hw::Code kind, U32 number) {
  constexpr U32 kMostBytes = 1024;
  hw::DumpCursor cursor = TRY(hw::DumpCursor::create(
      device.resources(), {.kind = kind, .index1 = number, .num_of_obj1 = 1, .size = kMostBytes},
      device.adapter()->fw_ver()));
  return NetlinkAttributes().bytes(RDMA_NLDEV_ATTR_RES_RAW, TRY(cursor.next()).bytes);
}

// The numbers of the model's objects of one kind: all, or `only` if there is such a one.
std::vector<U32> numbers_of(const hw::ResourcesPtr& resources, hw::Object object,
                            std::optional<U32> only) {
  if (!resources) return {};
  if (!only) return resources->numbers(object);
  return resources->next(object, *only) == only ? std::vector{*only} : std::vector<U32>();
}

Result<TrackedList> list_qps(hw::Device& device, std::optional<U32> only) {
  constexpr U8 kReadyToSend = 3;
  TrackedList list;
  for (const MadPort& port : mad_ports(device)) {
    // IB_QPT_SMI and IB_QPT_GSI equal the QPNs. rdma_restrack_add puts the port into their ids.
    for (U32 qpn = port.has_smi ? 0 : 1; qpn <= 1; ++qpn) {
      list.push_back({U64{port.number} << 24 | qpn, port.number,
                      NetlinkAttributes()
                          .number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, port.number)
                          .number<U32>(RDMA_NLDEV_ATTR_RES_LQPN, qpn)
                          .number<U32>(RDMA_NLDEV_ATTR_RES_SQ_PSN, 0)
                          .number<U8>(RDMA_NLDEV_ATTR_RES_TYPE, static_cast<U8>(qpn))
                          .number<U8>(RDMA_NLDEV_ATTR_RES_STATE, kReadyToSend)
                          .text(RDMA_NLDEV_ATTR_RES_KERN_NAME, kCoreOwner)});
    }
  }
  const hw::ResourcesPtr resources = device.resources();
  for (const U32 qpn : numbers_of(resources, hw::Object::kQp, only)) {
    if (const auto qp = resources->qp(qpn)) list.push_back({qpn, qp->port, describe_qp(*qp, qpn)});
  }
  return list;
}

Result<TrackedList> list_cqs(hw::Device& device, std::optional<U32> only) {
  // As enum ib_poll_context numbers them.
  constexpr U8 kWorkqueue = 1;
  constexpr U8 kUnboundWorkqueue = 2;
  // A queue keeps the moderation that its device had when it was made.
  const U8 moderation = driver_abi(device.spec()).adaptive_moderation ? 1 : 0;
  TrackedList list;
  const auto add = [&](U32 cqn, U32 entries, U64 users, U8 polled_in, std::string_view owner) {
    list.push_back({cqn, std::nullopt,
                    NetlinkAttributes()
                        .number<U32>(RDMA_NLDEV_ATTR_RES_CQE, entries)
                        .number<U64>(RDMA_NLDEV_ATTR_RES_USECNT, users)
                        .number<U8>(RDMA_NLDEV_ATTR_RES_POLL_CTX, polled_in)
                        .number<U8>(RDMA_NLDEV_ATTR_DEV_DIM, moderation)
                        .number<U32>(RDMA_NLDEV_ATTR_RES_CQN, cqn)
                        .text(RDMA_NLDEV_ATTR_RES_KERN_NAME, owner)});
  };
  U32 next = 0;
  for (const MadPort& port : mad_ports(device)) {
    // Steps over the numbers that the model's own can have.
    if (next == hw::kFirstCq) next += 2 * U32{hw::kMaxQps};
    add(next++, 1024 * port.qp_count() - 1, U64{2} * port.qp_count(), kUnboundWorkqueue,
        kCoreOwner);
  }
  for (const U32 cqn : numbers_of(device.resources(), hw::Object::kCq, only))
    add(cqn, hw::kRingSize - 1, 1, kWorkqueue, kResourceOwner);
  return list;
}

// The model's queues share one PD, which comes after the core's.
U32 model_pdn(const hw::Device& device) { return static_cast<U32>(device.numbers().mad.size()); }

Result<TrackedList> list_pds(hw::Device& device, std::optional<U32> /*only*/) {
  constexpr U32 kFirstKey = 0x100;
  TrackedList list;
  const auto add = [&](U64 users, std::string_view owner) {
    const auto pdn = static_cast<U32>(list.size());
    list.push_back({pdn, std::nullopt,
                    NetlinkAttributes()
                        .number<U32>(RDMA_NLDEV_ATTR_RES_LOCAL_DMA_LKEY, kFirstKey * (pdn + 1))
                        .number<U64>(RDMA_NLDEV_ATTR_RES_USECNT, users)
                        .number<U32>(RDMA_NLDEV_ATTR_RES_PDN, pdn)
                        .text(RDMA_NLDEV_ATTR_RES_KERN_NAME, owner)});
  };
  for (const MadPort& port : mad_ports(device)) add(port.qp_count(), kCoreOwner);
  // Its users are the queue pairs and the SRQ.
  if (const hw::ResourcesPtr resources = device.resources())
    add(resources->qp_count() + 1, kResourceOwner);
  return list;
}

Result<NetlinkAttributes> srq_users(const hw::ResourcesPtr& resources) {
  std::vector<U32> qpns = numbers_of(resources, hw::Object::kQp, std::nullopt);
  std::erase_if(qpns, [&](U32 qpn) { return !resources->qp(qpn).value().uses_srq; });
  return qp_ranges(qpns);
}

Result<TrackedList> list_srqs(hw::Device& device, std::optional<U32> only) {
  constexpr U8 kBasic = 0;  // IB_SRQT_BASIC
  TrackedList list;
  for (const U32 srqn : numbers_of(device.resources(), hw::Object::kSrq, only)) {
    const NetlinkAttributes users = TRY(srq_users(device.resources()));
    list.push_back({srqn, std::nullopt,
                    NetlinkAttributes()
                        .number<U32>(RDMA_NLDEV_ATTR_RES_SRQN, srqn)
                        .number<U8>(RDMA_NLDEV_ATTR_RES_TYPE, kBasic)
                        .number<U32>(RDMA_NLDEV_ATTR_RES_PDN, model_pdn(device))
                        .nested(RDMA_NLDEV_ATTR_RES_QP, users)
                        .text(RDMA_NLDEV_ATTR_RES_KERN_NAME, kResourceOwner)});
  }
  return list;
}

template <hw::Object kObject, hw::Code kQuery>
Result<TrackedList> list_raw(hw::Device& device, std::optional<U32> only) {
  const hw::ResourcesPtr resources = device.resources();
  TrackedList list;
  for (const U32 number : numbers_of(resources, kObject, only)) {
    const auto qp = kObject == hw::Object::kQp ? resources->qp(number) : std::nullopt;
    const NetlinkAttributes bytes = TRY(raw_resource(device, kQuery, number));
    list.push_back({number, qp ? std::optional(qp->port) : std::nullopt, bytes});
  }
  using Live = std::conditional_t<kObject == hw::Object::kQp, hw::ProgramQp, hw::ProgramCq>;
  for (const auto& [number, live] : device.programs()->all<Live>()) {
    if (!resources || only.value_or(number) != number) continue;
    const NetlinkAttributes bytes = TRY(raw_resource(device, kQuery, number));
    list.push_back({number, std::nullopt, bytes});
  }
  return list;
}

// The attributes that carry one kind: its table, an entry of that, and its id.
struct ResourceKind {
  unsigned table;
  unsigned entry;
  unsigned id;
};

constexpr ResourceKind kQpKind = {RDMA_NLDEV_ATTR_RES_QP, RDMA_NLDEV_ATTR_RES_QP_ENTRY,
                                  RDMA_NLDEV_ATTR_RES_LQPN};
constexpr ResourceKind kCqKind = {RDMA_NLDEV_ATTR_RES_CQ, RDMA_NLDEV_ATTR_RES_CQ_ENTRY,
                                  RDMA_NLDEV_ATTR_RES_CQN};
constexpr ResourceKind kPdKind = {RDMA_NLDEV_ATTR_RES_PD, RDMA_NLDEV_ATTR_RES_PD_ENTRY,
                                  RDMA_NLDEV_ATTR_RES_PDN};
constexpr ResourceKind kSrqKind = {RDMA_NLDEV_ATTR_RES_SRQ, RDMA_NLDEV_ATTR_RES_SRQ_ENTRY,
                                   RDMA_NLDEV_ATTR_RES_SRQN};

constexpr ResourceKind kMrKind = {RDMA_NLDEV_ATTR_RES_MR, RDMA_NLDEV_ATTR_RES_MR_ENTRY,
                                  RDMA_NLDEV_ATTR_RES_MRN};
constexpr ResourceKind kContextKind = {RDMA_NLDEV_ATTR_RES_CTX, RDMA_NLDEV_ATTR_RES_CTX_ENTRY,
                                       RDMA_NLDEV_ATTR_RES_CTXN};
constexpr ResourceKind kCmIdKind = {RDMA_NLDEV_ATTR_RES_CM_ID, RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY,
                                    RDMA_NLDEV_ATTR_RES_CM_IDN};

// `list` gives the kernel's own resources. Given an id, it may leave out the other entries. Either
// function may be null.
Result<Messages> get_resources(const NetlinkQuery& query, const ResourceKind& kind,
                               Result<TrackedList> (*list)(hw::Device&, std::optional<U32>),
                               void (*add_programs)(TrackedList&, const NetlinkQuery&,
                                                    hw::Device&) = nullptr) {
  const hw::DevicePtr device = TRY(device_asked_for(query));
  std::optional<U32> only;
  if (!query.request.is_dump()) only = TRY(query.request.number(kind.id));
  std::optional<hw::PortNumber> port;
  if (query.request.has(RDMA_NLDEV_ATTR_PORT_INDEX)) port = TRY(port_asked_for(query)).number;
  TrackedList entries = list != nullptr ? TRY(list(*device, only)) : TrackedList();
  if (add_programs != nullptr) add_programs(entries, query, *device);
  Messages messages;
  for (const Tracked& each : entries) {
    if (port && each.port && each.port != port) continue;
    if (!only) {
      messages.push_back(handle_of(*device).nested(
          kind.table, NetlinkAttributes().nested(kind.entry, each.attributes)));
    } else if (each.id == *only) {
      return Messages{handle_of(*device).append(each.attributes)};
    }
  }
  if (only) return failure(ENOENT, "no such resource");
  return messages;
}

NetlinkAttributes summarise_resources(hw::Device& device) {
  const hw::ResourcesPtr resources = device.resources();
  const U64 qps = resources ? resources->qp_count() : 0;
  const U64 shared = resources ? 1 : 0;
  const std::vector<MadPort> ports = mad_ports(device);
  U64 core_qps = 0;
  for (const MadPort& port : ports) core_qps += port.qp_count();
  const hw::ProgramObjects& live = *device.programs();
  const std::pair<std::string_view, U64> counts[] = {
      {"pd", ports.size() + shared + live.count<hw::ProgramPd>()},
      {"cq", ports.size() + 2 * qps + live.count<hw::ProgramCq>()},
      {"qp", core_qps + qps + live.count<hw::ProgramQp>()},
      {"cm_id", live.count<hw::ProgramCmId>()},
      {"mr", live.count<hw::ProgramMr>()},
      {"ctx", live.count<hw::ProgramContext>()},
      {"srq", shared + live.count<hw::ProgramSrq>()}};
  NetlinkAttributes table;
  for (const auto& [name, count] : counts) {
    table.nested(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY,
                 NetlinkAttributes()
                     .text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, name)
                     .number<U64>(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, count));
  }
  return NetlinkAttributes().nested(RDMA_NLDEV_ATTR_RES_SUMMARY, table);
}

}  // namespace

Result<Messages> get_resource_summary(const NetlinkQuery& query) {
  return for_devices(query, summarise_resources);
}

Result<Messages> get_qps(const NetlinkQuery& query) {
  return get_resources(query, kQpKind, list_qps, add_program_qps);
}

Result<Messages> get_cqs(const NetlinkQuery& query) {
  return get_resources(query, kCqKind, list_cqs, add_program_cqs);
}

Result<Messages> get_pds(const NetlinkQuery& query) {
  return get_resources(query, kPdKind, list_pds, add_program_pds);
}

Result<Messages> get_srqs(const NetlinkQuery& query) {
  return get_resources(query, kSrqKind, list_srqs, add_program_srqs);
}

Result<Messages> get_mrs(const NetlinkQuery& query) {
  return get_resources(query, kMrKind, nullptr, add_program_mrs);
}

Result<Messages> get_contexts(const NetlinkQuery& query) {
  return get_resources(query, kContextKind, nullptr, add_program_contexts);
}

Result<Messages> get_cm_ids(const NetlinkQuery& query) {
  return get_resources(query, kCmIdKind, nullptr, add_program_cm_ids);
}

Result<Messages> get_raw_qps(const NetlinkQuery& query) {
  return get_resources(query, kQpKind, list_raw<hw::Object::kQp, hw::Code::kQueryQp>);
}

Result<Messages> get_raw_cqs(const NetlinkQuery& query) {
  return get_resources(query, kCqKind, list_raw<hw::Object::kCq, hw::Code::kQueryCq>);
}

Result<Messages> get_no_resources(const NetlinkQuery& query) {
  TRY(device_asked_for(query));
  if (query.request.has(RDMA_NLDEV_ATTR_PORT_INDEX)) TRY(port_asked_for(query));
  if (!query.request.is_dump()) return failure(ENOENT, "no such resource");
  return Messages();
}

}  // namespace hcafs::fs::nldev
