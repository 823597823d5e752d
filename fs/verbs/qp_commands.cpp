#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "fs/verbs/object_commands.h"
#include "hw/verbs/transport.h"

namespace hcafs::fs {
namespace {

using hw::Service;
using hw::verbs::Context;
using hw::verbs::Qp;
using hw::verbs::QpHandle;

// Adds the rings and the objects that every queue pair but an XRC receiver has.
Status add_queues(Qp::Setting& setting, const Context& context, const ObjectRequest& request,
                  const ib_uverbs_ex_create_qp& command) {
  constexpr std::uint32_t kHarmless = MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE |
                                      MLX5_QP_FLAG_BFREG_INDEX | MLX5_QP_FLAG_UAR_PAGE_INDEX;
  const auto own = from_bytes<mlx5_ib_create_qp>(request.driver_input);
  if ((own.flags & ~kHarmless) != 0)
    return failure(EOPNOTSUPP, "that kind of queue pair is not simulated");
  setting.memory = request.memory;
  setting.pd = TRY(context.find<hw::verbs::Pd>(command.pd_handle));
  setting.send_cq = TRY(context.find<hw::verbs::Cq>(command.send_cq_handle));
  if (setting.facts.service != Service::kXrcSend) {
    setting.receive_cq = TRY(context.find<hw::verbs::Cq>(command.recv_cq_handle));
    if (command.is_srq != 0) setting.srq = TRY(context.find<hw::verbs::Srq>(command.srq_handle));
  }
  const std::uint32_t receives = setting.receive_cq && !setting.srq ? own.rq_wqe_count : 0;
  const std::uint64_t stride = receives > 0 ? 1ULL << std::min(own.rq_wqe_shift, 32U) : 16;
  if (std::max(own.sq_wqe_count, own.rq_wqe_count) > request.limits.qp_wr || stride < 16 ||
      stride > hw::verbs::kLongestReceiveWqe || (setting.srq && setting.srq->setting().xrc))
    return invalid("the hardware has no such queue pair");
  // The receive ring comes first in the buffer.
  hw::ProgramQp& facts = setting.facts;
  facts.receives = {own.buf_addr, own.db_addr, receives, static_cast<std::uint32_t>(stride)};
  facts.sends = {own.buf_addr + facts.receives.bytes(), own.db_addr, own.sq_wqe_count};
  facts.user_index = own.uidx;
  TRY(check_ring(*request.memory, facts.receives, false));
  return check_ring(*request.memory, facts.sends, false);
}

ObjectReply reply_for_qp(std::uint32_t handle, std::uint32_t qpn,
                         const ib_uverbs_ex_create_qp& command) {
  return {to_bytes(ib_uverbs_ex_create_qp_resp{
      {handle, qpn, command.max_send_wr, command.max_recv_wr, command.max_send_sge,
       command.max_recv_sge, command.max_inline_data},
      0,
      sizeof(ib_uverbs_ex_create_qp_resp)})};
}

Result<ObjectReply> make_qp(Context& context, const ObjectRequest& request,
                            const ib_uverbs_ex_create_qp& command) {
  constexpr std::uint32_t kBlocksLoopback = IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
  const auto service = static_cast<Service>(command.qp_type);
  const bool is_known =
      std::ranges::any_of(hw::kServices, [&](const auto& each) { return each.value == service; });
  if (!is_known || command.comp_mask != 0 || (command.create_flags & ~kBlocksLoopback) != 0)
    return failure(EOPNOTSUPP, "that kind of queue pair is not simulated");
  if (context.nic->qps.size() >= request.limits.qp || context.nic->qps.contains(request.qpn))
    return failure(ENOMEM, "the device has no queue pair left");
  Qp::Setting setting{.facts = {context.owner_of(*request.memory), request.qpn, service},
                      .blocks_multicast_loopback = command.create_flags != 0,
                      .most_inline_bytes = command.max_inline_data};
  std::shared_ptr<hw::verbs::XrcHandle> xrc;
  if (service == Service::kXrcReceive) {
    xrc = TRY(context.find<hw::verbs::XrcHandle>(command.pd_handle));
    setting.xrc = xrc->domain;
  } else {
    TRY(add_queues(setting, context, request, command));
  }
  const auto qp =
      std::make_shared<Qp>(context.nic, *context.doorbells,
                           context.async_events(command.user_handle), std::move(setting));
  return reply_for_qp(context.add(std::make_shared<QpHandle>(qp, xrc, true)), request.qpn, command);
}

Result<ObjectReply> create_qp(Context& context, const ObjectRequest& request) {
  // After the address of the reply, the older command has the first members of the extended one.
  constexpr std::size_t kShared = offsetof(ib_uverbs_ex_create_qp, comp_mask);
  return make_qp(
      context, request,
      from_bytes<ib_uverbs_ex_create_qp>(request.input.substr(sizeof(std::uint64_t), kShared)));
}

Result<ObjectReply> create_extended_qp(Context& context, const ObjectRequest& request) {
  return make_qp(context, request, from_bytes<ib_uverbs_ex_create_qp>(request.input));
}

Result<ObjectReply> open_qp(Context& context, const ObjectRequest& request) {
  const auto command = from_bytes<ib_uverbs_open_qp>(request.input);
  const auto xrc = TRY(context.find<hw::verbs::XrcHandle>(command.pd_handle));
  const auto found = context.nic->qps.find(command.qpn);
  if (found == context.nic->qps.end() || found->second->setting.xrc != xrc->domain)
    return invalid("the XRC domain has no such queue pair");
  return reply_for_qp(
      context.add(std::make_shared<QpHandle>(found->second->shared_from_this(), xrc, false)),
      command.qpn, {});
}

Result<ObjectReply> destroy_qp(Context& context, const ObjectRequest& request) {
  const std::uint32_t handle = from_bytes<ib_uverbs_destroy_qp>(request.input).qp_handle;
  const hw::verbs::QpPtr qp = TRY(context.find<QpHandle>(handle))->qp;
  if (!qp->groups.empty()) return failure(EBUSY, "the queue pair is in a multicast group");
  // Hardware would have sent by now what the program posted before this call.
  qp->read_doorbell();
  take_turn(*qp);
  const bool is_creator = TRY(context.remove<QpHandle>(handle))->is_creator;
  return ObjectReply{to_bytes(is_creator ? qp->events.close() : 0U)};
}

template <bool kJoins>
Result<ObjectReply> change_membership(Context& context, const ObjectRequest& request) {
  constexpr hw::Lid kFirstMulticastLid = 0xc000;
  const auto command = from_bytes<ib_uverbs_attach_mcast>(request.input);
  const hw::verbs::QpPtr qp = TRY(context.find<QpHandle>(command.qp_handle))->qp;
  const auto group = from_bytes<hw::Gid>(request.input);
  const bool is_multicast = hw::is_ipv4(group) ? group[12] >> 4 == 0xe : group[0] == 0xff;
  const bool needs_lid = qp->port() != nullptr && !qp->port()->is_ethernet;
  if (qp->facts.service != Service::kUd || !is_multicast ||
      (needs_lid && (command.mlid < kFirstMulticastLid || command.mlid == 0xffff)))
    return invalid("only a UD queue pair can be in a group, which needs a multicast address");
  auto& members = context.nic->commons.multicast_members;
  if (!kJoins) {
    members.erase({group, qp.get()});
    return qp->groups.erase(group) > 0 ? Result<ObjectReply>(ObjectReply())
                                       : invalid("the queue pair is not in that group");
  }
  constexpr std::size_t kMostGroups = 256;
  if (qp->groups.size() >= kMostGroups)
    return failure(ENOMEM, "the queue pair is in too many groups");
  qp->groups.insert(group);
  members.emplace(group, qp.get());
  return ObjectReply();
}

using Effect = ObjectRow::Effect;

constexpr ObjectRow kQpRows[] = {
    {"CREATE_QP", IB_USER_VERBS_CMD_CREATE_QP, sizeof(ib_uverbs_create_qp),
     sizeof(ib_uverbs_create_qp_resp), create_qp, Effect::kMakesQp},
    {"EX_CREATE_QP", IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_CREATE_QP,
     offsetof(ib_uverbs_ex_create_qp, comp_mask), sizeof(ib_uverbs_create_qp_resp),
     create_extended_qp, Effect::kMakesQp},
    {"OPEN_QP", IB_USER_VERBS_CMD_OPEN_QP, sizeof(ib_uverbs_open_qp),
     sizeof(ib_uverbs_create_qp_resp), open_qp, Effect::kMakes},
    {"MODIFY_QP", IB_USER_VERBS_CMD_MODIFY_QP, sizeof(ib_uverbs_modify_qp), 0, modify_qp},
    {"EX_MODIFY_QP", IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_QP,
     sizeof(ib_uverbs_modify_qp), 0, modify_qp},
    {"QUERY_QP", IB_USER_VERBS_CMD_QUERY_QP, sizeof(ib_uverbs_query_qp),
     sizeof(ib_uverbs_query_qp_resp), query_qp},
    {"DESTROY_QP", IB_USER_VERBS_CMD_DESTROY_QP, sizeof(ib_uverbs_destroy_qp), 4, destroy_qp},
    {"ATTACH_MCAST", IB_USER_VERBS_CMD_ATTACH_MCAST, sizeof(ib_uverbs_attach_mcast), 0,
     change_membership<true>},
    {"DETACH_MCAST", IB_USER_VERBS_CMD_DETACH_MCAST, sizeof(ib_uverbs_detach_mcast), 0,
     change_membership<false>},
};

}  // namespace

std::span<const ObjectRow> qp_commands() { return kQpRows; }

}  // namespace hcafs::fs
