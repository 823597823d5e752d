#include "fs/verbs/cm_commands.h"

#include "fs/verbs/qp_attributes.h"
#include "hw/host/host.h"
#include "hw/util/bytes.h"
#include "hw/verbs/wqe.h"

namespace hcafs::fs {
namespace {

Result<CmId*> any_id(const CmRequest& request, std::uint32_t handle) {
  CmId* id = request.manager.find(handle);
  if (id == nullptr) return failure(ENOENT, "no such id");
  if (id->channel != &request.channel) return invalid("the id belongs to another channel");
  id->is_known = id->phase != CmId::Phase::kMembership;
  return id;
}

Result<CmId*> usable_id(const CmRequest& request, std::uint32_t handle) {
  CmId* id = TRY(any_id(request, handle));
  if (id->phase == CmId::Phase::kDeviceRemoved) return failure(ENXIO, "the id's device is gone");
  if (id->phase == CmId::Phase::kMembership) return failure(ENOENT, "no such id");
  return id;
}

// For a command that has a member `id` and no reply.
template <typename Command, typename Act>
Result<CmReply> act_on_id(const CmRequest& request, Act act) {
  const auto command = from_bytes<Command>(request.input);
  TRY(act(*TRY(usable_id(request, command.id)), command));
  return CmReply();
}

Result<CmReply> create_id(const CmRequest& request) {
  const auto command = from_bytes<rdma_ucm_create_id>(request.input);
  if (command.ps != RDMA_PS_TCP && command.ps != RDMA_PS_UDP && command.ps != RDMA_PS_IPOIB &&
      command.ps != RDMA_PS_IB)
    return invalid("no such port space");
  const hw::Service service = command.ps == RDMA_PS_TCP  ? hw::Service::kRc
                              : command.ps == RDMA_PS_IB ? static_cast<hw::Service>(command.qp_type)
                                                         : hw::Service::kUd;
  return CmReply{
      command.response,
      to_bytes(
          TRY(request.manager.create(request.channel, command.uid, command.ps, service))->handle)};
}

// This also leaves a multicast group.
Result<CmReply> destroy_id(const CmRequest& request) {
  const auto command = from_bytes<rdma_ucm_destroy_id>(request.input);
  return CmReply{command.response,
                 to_bytes(request.manager.destroy(*TRY(any_id(request, command.id))))};
}

Result<CmReply> migrate_id(const CmRequest& request) {
  const auto command = from_bytes<rdma_ucm_migrate_id>(request.input);
  CmId* id = request.manager.find(command.id);
  if (id == nullptr || id->phase == CmId::Phase::kMembership ||
      &id->channel->host != &request.channel.host ||
      id->channel->owner.process != request.channel.owner.process)
    return failure(ENOENT, "this process has no such id");
  request.manager.move(*id, request.channel);
  return CmReply{command.response, to_bytes(id->events_reported)};
}

Result<CmReply> query_route(const CmRequest& request) {
  const auto command = from_bytes<rdma_ucm_query>(request.input);
  const CmId& id = *TRY(usable_id(request, command.id));
  rdma_ucm_query_route_resp reply{.src_addr = id.source.stored(),
                                  .dst_addr = id.destination.stored()};
  if (id.near) {
    const hw::Device& device = *id.near->port.device;
    reply.node_guid = htobe64(device.adapter()->identity().node_guid.value);
    reply.port_num = static_cast<std::uint8_t>(id.near->port.number);
    reply.ibdev_index = device.numbers().index;
    reply.ib_route[0] = path_record(*id.near, id.far.value_or(*id.near), id.traffic_class);
    if (!id.far) std::ranges::fill(reply.ib_route[0].dgid, 0);
    reply.num_paths = id.phase >= CmId::Phase::kRouteResolved ? 1 : 0;
  }
  return CmReply{command.response, to_bytes(reply)};
}

// As rdma_init_qp_attr.
Result<ib_uverbs_qp_attr> attributes_for(const CmId& id, hw::Stage stage) {
  using namespace qp_mask;
  if (!id.near) return invalid("the id has no device");
  ib_uverbs_qp_attr wanted{.qp_state = static_cast<std::uint32_t>(stage)};
  const bool is_datagram = id.service == hw::Service::kUd;
  const bool has_peer =
      id.far && id.phase >= CmId::Phase::kRequestReceived && id.phase <= CmId::Phase::kConnected;
  if (is_datagram || stage == hw::Stage::kInit) {
    wanted.qp_attr_mask = kState | kPkey | kPort | (is_datagram ? kQkey : kAccess);
    wanted.pkey_index = id.near->pkey_index();
    wanted.port_num = static_cast<std::uint8_t>(id.near->port.number);
    wanted.qkey = kCmQkey;
    if (has_peer)
      wanted.qp_access_flags =
          hw::verbs::kRemoteWrite |
          (id.peers.responder_resources > 0 ? hw::verbs::kRemoteRead | hw::verbs::kRemoteAtomic
                                            : 0);
    return wanted;
  }
  if (!has_peer || (stage != hw::Stage::kRtr && stage != hw::Stage::kRts))
    return invalid("the id has no such attributes");
  const bool is_reliable = id.service != hw::Service::kUc;
  const ib_user_path_rec path = path_record(*id.near, id.far.value(), id.traffic_class);
  if (stage == hw::Stage::kRtr) {
    wanted.qp_attr_mask = kState | kPath | kMtu | kRemoteQpn | kReceivePsn |
                          (is_reliable ? kResponderResources | kRnrTimer : 0);
    wanted.ah_attr = address_vector(*id.near, id.far.value(), id.traffic_class);
    wanted.path_mtu = path.mtu;
    wanted.dest_qp_num = id.peers.qp_num;
    wanted.rq_psn = id.receive_psn;
    wanted.max_dest_rd_atomic = id.peers.responder_resources;
    return wanted;
  }
  wanted.qp_attr_mask =
      kState | kSendPsn |
      (is_reliable ? kTimeout | qp_mask::kRetries | kRnrRetries | kInitiatorDepth : 0);
  wanted.sq_psn = id.send_psn;
  wanted.timeout = id.ack_timeout.value_or(path.packet_life_time + 1);
  // Both sides take the retry count of the side that has connected.
  wanted.retry_cnt =
      std::min<std::uint8_t>(id.is_active ? id.own.retry_count : id.peers.retry_count, 7);
  wanted.rnr_retry = id.peers.rnr_retry_count;
  wanted.max_rd_atomic = id.peers.initiator_depth;
  return wanted;
}

Result<CmReply> init_qp_attributes(const CmRequest& request) {
  const auto command = from_bytes<rdma_ucm_init_qp_attr>(request.input);
  if (command.qp_state > static_cast<unsigned>(hw::Stage::kError)) return invalid("no such state");
  return CmReply{command.response,
                 to_bytes(TRY(attributes_for(*TRY(usable_id(request, command.id)),
                                             static_cast<hw::Stage>(command.qp_state))))};
}

Status set_option(CmId& id, const rdma_ucm_set_option& command, std::string_view value) {
  if (command.level != RDMA_OPTION_ID || command.optname > RDMA_OPTION_ID_ACK_TIMEOUT)
    return failure(ENOSYS, "that option is not simulated");
  const bool is_flag =
      command.optname == RDMA_OPTION_ID_REUSEADDR || command.optname == RDMA_OPTION_ID_AFONLY;
  if (value.size() != (is_flag ? sizeof(int) : 1) || (is_flag && id.phase > CmId::Phase::kBound))
    return invalid("the value does not suit the option");
  const auto number = from_bytes<std::uint32_t>(value);
  if (command.optname == RDMA_OPTION_ID_TOS) id.traffic_class = static_cast<std::uint8_t>(number);
  if (command.optname == RDMA_OPTION_ID_REUSEADDR) id.reuses_address = number != 0;
  if (command.optname == RDMA_OPTION_ID_AFONLY) id.is_for_one_family = number != 0;
  if (command.optname == RDMA_OPTION_ID_ACK_TIMEOUT)
    id.ack_timeout = static_cast<std::uint8_t>(number);
  return {};
}

Result<CmReply> join_group(const CmRequest& request) {
  const auto command = from_bytes<rdma_ucm_join_ip_mcast>(request.input);
  return CmReply{command.response,
                 to_bytes(TRY(request.manager.join(*TRY(usable_id(request, command.id)),
                                                   CmAddress::from(command.addr), command.uid)))};
}

Duration timeout_in(std::uint32_t milliseconds) { return std::chrono::milliseconds(milliseconds); }

}  // namespace

Result<CmReply> answer_cm_command(std::uint32_t command, const CmRequest& request) {
  ConnectionManager& manager = request.manager;
  switch (command) {
    case RDMA_USER_CM_CMD_CREATE_ID:
      return create_id(request);
    case RDMA_USER_CM_CMD_DESTROY_ID:
    case RDMA_USER_CM_CMD_LEAVE_MCAST:
      return destroy_id(request);
    case RDMA_USER_CM_CMD_MIGRATE_ID:
      return migrate_id(request);
    case RDMA_USER_CM_CMD_QUERY_ROUTE:
      return query_route(request);
    case RDMA_USER_CM_CMD_INIT_QP_ATTR:
      return init_qp_attributes(request);
    case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
      return join_group(request);
    case RDMA_USER_CM_CMD_BIND_IP:
      return act_on_id<rdma_ucm_bind_ip>(request, [&](CmId& id, const auto& given) {
        return manager.bind(id, CmAddress::from(given.addr));
      });
    case RDMA_USER_CM_CMD_RESOLVE_IP:
      return act_on_id<rdma_ucm_resolve_ip>(request, [&](CmId& id, const auto& given) {
        return manager.resolve_address(id, CmAddress::from(given.src_addr),
                                       CmAddress::from(given.dst_addr),
                                       timeout_in(given.timeout_ms));
      });
    case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
      return act_on_id<rdma_ucm_resolve_route>(request, [&](CmId& id, const auto& given) {
        return manager.resolve_route(id, timeout_in(given.timeout_ms));
      });
    case RDMA_USER_CM_CMD_LISTEN:
      return act_on_id<rdma_ucm_listen>(
          request, [&](CmId& id, const auto& given) { return manager.listen(id, given.backlog); });
    case RDMA_USER_CM_CMD_CONNECT:
      return act_on_id<rdma_ucm_connect>(request, [&](CmId& id, const auto& given) {
        return manager.connect(id, given.conn_param);
      });
    case RDMA_USER_CM_CMD_ACCEPT:
      return act_on_id<rdma_ucm_accept>(request, [&](CmId& id, const auto& given) {
        return manager.accept(id, given.conn_param, given.uid);
      });
    case RDMA_USER_CM_CMD_REJECT:
      return act_on_id<rdma_ucm_reject>(request, [&](CmId& id, const auto& given) {
        return manager.reject(id, given.reason,
                              to_bytes(given.private_data).substr(0, given.private_data_len));
      });
    case RDMA_USER_CM_CMD_DISCONNECT:
      return act_on_id<rdma_ucm_disconnect>(
          request, [&](CmId& id, const auto&) { return manager.disconnect(id); });
    case RDMA_USER_CM_CMD_NOTIFY:
      return act_on_id<rdma_ucm_notify>(
          request, [&](CmId& id, const auto&) { return manager.establish(id); });
    case RDMA_USER_CM_CMD_SET_OPTION:
      return act_on_id<rdma_ucm_set_option>(request, [&](CmId& id, const auto& given) {
        return set_option(id, given, request.option);
      });
    default:
      // librdmacm tries to bind an AF_IB address. Once that has failed, it uses the commands above.
      return failure(ENOSYS, "that command is not simulated");
  }
}

}  // namespace hcafs::fs
