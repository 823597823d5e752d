#include "fs/verbs/qp_attributes.h"

#include <rdma/ib_user_verbs.h>

#include "fs/verbs/object_commands.h"
#include "hw/verbs/transport.h"

namespace hcafs::fs {
namespace {

using hw::Service;
using hw::Stage;

// The attributes that a change of state needs, and the further ones that it allows.
struct Transition {
  std::uint32_t required = 0;
  std::uint32_t optional = 0;
};

// The InfiniBand specification's table, for RC and UD at once. `attributes_of` narrows it.
std::optional<Transition> transition(Stage from, Stage to, Service service) {
  using namespace qp_mask;
  constexpr std::uint32_t kWhileSending =
      kCurrentState | kQkey | kAlternatePath | kAccess | kMigration | kRnrTimer;
  const auto is = [&](Stage former, Stage next) { return from == former && to == next; };
  if (to == Stage::kReset || (to == Stage::kError && from != Stage::kReset)) return Transition();
  if (is(Stage::kReset, Stage::kInit)) return Transition{kPkey | kPort | kQkey | kAccess};
  if (is(Stage::kInit, Stage::kInit)) return Transition{0, kPkey | kPort | kQkey | kAccess};
  if (is(Stage::kInit, Stage::kRtr))
    return Transition{kPath | kMtu | kRemoteQpn | kReceivePsn | kResponderResources | kRnrTimer,
                      kAlternatePath | kAccess | kPkey | kQkey};
  if (is(Stage::kRtr, Stage::kRts))
    return Transition{kSendPsn | kTimeout | kRetries | kRnrRetries | kInitiatorDepth,
                      kWhileSending};
  if (is(Stage::kRts, Stage::kRts) || is(Stage::kDrained, Stage::kRts))
    return Transition{0, kWhileSending};
  if (is(Stage::kRts, Stage::kDrained)) return Transition{0, kDrainedEvent};
  if (is(Stage::kDrained, Stage::kDrained))
    return Transition{0, (kWhileSending & ~kCurrentState) | kPkey | kPath | kTimeout | kRetries |
                             kRnrRetries | kInitiatorDepth | kResponderResources |
                             (service == Service::kRc ? kPort : 0)};
  if (is(Stage::kSendError, Stage::kRts)) return Transition{0, kCurrentState | kQkey | kAccess};
  return std::nullopt;
}

// The attributes that a kind of queue pair has at all.
std::uint32_t attributes_of(Service service) {
  using namespace qp_mask;
  constexpr std::uint32_t kOfRequester = kRetries | kRnrRetries | kInitiatorDepth;
  constexpr std::uint32_t kOfResponder = kResponderResources | kRnrTimer;
  switch (service) {
    case Service::kUd:
      return kState | kCurrentState | kDrainedEvent | kPkey | kPort | kQkey | kSendPsn;
    case Service::kUc:
      return ~(kQkey | kTimeout | kOfRequester | kOfResponder);
    case Service::kXrcSend:
      return ~(kQkey | kOfResponder);
    case Service::kXrcReceive:
      return ~(kQkey | kOfRequester);
    case Service::kRc:
      break;
  }
  return ~kQkey;
}

hw::AddressVector path_in(const ib_uverbs_qp_dest& dest) {
  return {from_bytes<hw::Gid>(to_bytes(dest.dgid)),
          dest.flow_label,
          dest.dlid,
          dest.sgid_index,
          dest.hop_limit,
          dest.traffic_class,
          dest.sl,
          dest.src_path_bits,
          dest.static_rate,
          dest.is_global != 0};
}

hw::QpAttributes with_changes(hw::QpAttributes attributes, const ib_uverbs_modify_qp& command,
                              std::uint32_t mask) {
  using namespace qp_mask;
  const auto take = [&]<typename T>(std::uint32_t bit, T& into, unsigned value, unsigned width) {
    if ((mask & bit) != 0) into = static_cast<T>(value & ((1ULL << width) - 1));
  };
  take(kAccess, attributes.access, command.qp_access_flags & ~hw::verbs::kLocalWrite, 4);
  take(kPkey, attributes.pkey_index, command.pkey_index, 16);
  take(kPort, attributes.port, command.port_num, 8);
  take(kQkey, attributes.qkey, command.qkey, 32);
  take(kMtu, attributes.mtu, command.path_mtu, 8);
  take(kTimeout, attributes.timeout, command.timeout, 5);
  take(qp_mask::kRetries, attributes.retries, command.retry_cnt, 3);
  take(kRnrRetries, attributes.rnr_retries, command.rnr_retry, 3);
  take(kReceivePsn, attributes.receive_psn, command.rq_psn, 24);
  take(kInitiatorDepth, attributes.initiator_depth, command.max_rd_atomic, 8);
  take(kRnrTimer, attributes.min_rnr_timer, command.min_rnr_timer, 5);
  take(kSendPsn, attributes.send_psn, command.sq_psn, 24);
  take(kResponderResources, attributes.responder_resources, command.max_dest_rd_atomic, 8);
  take(kRemoteQpn, attributes.remote_qpn, command.dest_qp_num, 24);
  if ((mask & kPath) != 0) attributes.path = path_in(command.dest);
  return attributes;
}

Status check_path(const hw::verbs::Network& network, const hw::verbs::PortView& port,
                  const hw::AddressVector& path) {
  if (port.is_ethernet && !path.is_global) return invalid("RoCE needs a global route");
  if (!path.is_global) return {};
  const hw::verbs::GidView* source = port.gid(path.source_gid_index);
  if (source == nullptr) return failure(ENODATA, "the source GID is empty");
  if (!port.is_ethernet) return {};
  if (source->is_roce_v2 && hw::is_ipv4(source->gid) != hw::is_ipv4(path.gid))
    return invalid("the two GIDs are of different families");
  // The kernel asks for the neighbour's MAC address, whichever version of RoCE that speaks.
  const hw::verbs::PortView* far = network.port_with(port, {path.gid, source->is_roce_v2});
  if (far == nullptr) far = network.port_with(port, {path.gid, !source->is_roce_v2});
  if (far != &port && (far == nullptr || !far->is_up || !port.is_up))
    return failure(ETIMEDOUT, "no neighbour answers to that GID");
  return {};
}

Status check_attributes(const hw::verbs::Nic& nic, const hw::QpAttributes& attributes,
                        std::uint32_t mask, const hw::DeviceLimits& limits) {
  const hw::verbs::PortView* port = nic.commons.network.port({nic.id, attributes.port});
  if (port == nullptr || attributes.pkey_index >= port->pkey_table)
    return invalid("no such port or P_Key index");
  if (((mask & qp_mask::kMtu) != 0 && (attributes.mtu < 1 || attributes.mtu > 5)) ||
      attributes.initiator_depth > limits.qp_init_rd_atom ||
      attributes.responder_resources > limits.qp_rd_atom)
    return invalid("an attribute is out of range");
  return (mask & qp_mask::kPath) != 0 ? check_path(nic.commons.network, *port, attributes.path)
                                      : Status();
}

}  // namespace

Result<ObjectReply> modify_qp(hw::verbs::Context& context, const ObjectRequest& request) {
  using namespace qp_mask;
  const auto command = from_bytes<ib_uverbs_modify_qp>(request.input);
  const hw::verbs::QpPtr qp = TRY(context.find<hw::verbs::QpHandle>(command.qp_handle))->qp;
  const Service service = qp->facts.service;
  const std::uint32_t known = attributes_of(service);
  // The kernel drops the attributes of the other half of an XRC connection.
  const std::uint32_t mask =
      command.attr_mask & (service >= Service::kXrcSend ? known | kQkey : ~0U);
  if (mask >= 2 * kRemoteQpn || (mask & kAlternatePath) != 0)
    return failure(EOPNOTSUPP, "rate limits and alternate paths are not simulated");
  // Hardware would have sent by now what the program posted before this call.
  qp->read_doorbell();
  take_turn(*qp);

  const Stage from = qp->facts.stage;
  const Stage to = (mask & kState) != 0 ? static_cast<Stage>(command.qp_state) : from;
  const std::optional<Transition> rule =
      to <= Stage::kError ? transition(from, to, service) : std::nullopt;
  if (!rule || (rule->required & known & ~mask) != 0 ||
      (mask & ~((rule->required | rule->optional | kState) & known)) != 0)
    return invalid("the attributes do not suit that change of state");
  const hw::QpAttributes attributes = with_changes(qp->facts.attributes, command, mask);
  if (to != Stage::kReset) TRY(check_attributes(*context.nic, attributes, mask, request.limits));

  qp->facts.attributes = attributes;
  if ((mask & kPath) != 0) {
    const hw::verbs::GidView* source = qp->port()->gid(attributes.path.source_gid_index);
    qp->source_gid = source != nullptr ? std::optional(*source) : std::nullopt;
    prepare_routes(*qp);
  }
  qp->enter(to);
  if ((mask & kDrainedEvent) != 0 && command.en_sqd_async_notify != 0)
    qp->events.send(hw::verbs::AsyncEvent::kSendsDrained);
  qp->read_doorbell();
  take_turn(*qp);
  return ObjectReply{to_bytes(ib_uverbs_ex_modify_qp_resp{0, sizeof(ib_uverbs_ex_modify_qp_resp)})};
}

Result<ObjectReply> query_qp(hw::verbs::Context& context, const ObjectRequest& request) {
  const hw::verbs::QpPtr qp = TRY(context.find<hw::verbs::QpHandle>(
                                      from_bytes<ib_uverbs_query_qp>(request.input).qp_handle))
                                  ->qp;
  const hw::ProgramQp& facts = qp->facts;
  const hw::QpAttributes& own = facts.attributes;
  const hw::AddressVector& path = own.path;
  const bool is_datagram = facts.service == Service::kUd;
  ib_uverbs_query_qp_resp reply{
      .dest = {{},
               path.flow_label,
               path.lid,
               0,
               path.source_gid_index,
               path.hop_limit,
               path.traffic_class,
               path.service_level,
               path.path_bits,
               path.static_rate,
               path.is_global ? std::uint8_t{1} : std::uint8_t{0},
               is_datagram ? std::uint8_t{0} : own.port},
      .max_recv_wr = facts.receives.entries,
      .max_recv_sge = facts.receives.entries > 0 ? facts.receives.stride / 16 : 0,
      .max_inline_data = qp->setting.most_inline_bytes,
      .qkey = own.qkey,
      .rq_psn = own.receive_psn,
      .sq_psn = own.send_psn,
      .dest_qp_num = own.remote_qpn,
      .qp_access_flags = own.access,
      .pkey_index = own.pkey_index,
      .qp_state = static_cast<std::uint8_t>(facts.stage),
      .cur_qp_state = static_cast<std::uint8_t>(facts.stage),
      .path_mtu = is_datagram ? std::uint8_t{5} : own.mtu,
      .max_rd_atomic = own.initiator_depth,
      .max_dest_rd_atomic = own.responder_resources,
      .min_rnr_timer = own.min_rnr_timer,
      .port_num = own.port,
      .timeout = own.timeout,
      .retry_cnt = own.retries,
      .rnr_retry = own.rnr_retries};
  std::ranges::copy(path.gid, std::begin(reply.dest.dgid));
  return ObjectReply{to_bytes(reply)};
}

}  // namespace hcafs::fs
