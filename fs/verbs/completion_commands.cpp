#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "fs/verbs/object_commands.h"

namespace hcafs::fs {
namespace {

using hw::verbs::Context;
using hw::verbs::Cq;
using hw::verbs::Srq;

// The commands for completion queues, and for shared receive queues.

Result<ObjectReply> create_channel(Context& context, const ObjectRequest& /*request*/) {
  return ObjectReply{.descriptor = std::make_shared<Descriptor>(TRY(context.add_channel()))};
}

Result<ObjectReply> make_cq(Context& context, const ObjectRequest& request,
                            const ib_uverbs_ex_create_cq& command) {
  constexpr std::uint32_t kKnown =
      IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION | IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
  const auto own = from_bytes<mlx5_ib_create_cq>(request.driver_input);
  if (command.comp_mask != 0 || command.comp_vector >= request.completion_vectors ||
      command.cqe > request.limits.cqe || (own.cqe_size != 64 && own.cqe_size != 128))
    return invalid("the hardware has no such completion queue");
  if ((command.flags & ~kKnown) != 0 || own.cqe_comp_en != 0 ||
      (own.flags & ~MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX) != 0)
    return failure(EOPNOTSUPP, "that kind of completion queue is not simulated");
  Cq::Setting setting{
      request.memory,
      {.owner = context.owner_of(*request.memory),
       .ring = {own.buf_addr, own.db_addr, std::bit_ceil(command.cqe + 1), own.cqe_size},
       .vector = command.comp_vector},
      (command.flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN) != 0};
  TRY(check_ring(*request.memory, setting.facts.ring, true));
  if (request.file && !request.file->socket)
    return failure(EBADF, "the descriptor is no completion channel");
  if (request.file)
    setting.completion_events = TRY(
        context.completion_events(request.file->id, *request.file->socket, command.user_handle));
  const auto cq =
      std::make_shared<Cq>(context.nic, *context.doorbells,
                           context.async_events(command.user_handle), std::move(setting));
  return ObjectReply{
      to_bytes(ib_uverbs_ex_create_cq_resp{
          {context.add(cq), cq->facts().ring.entries - 1}, 0, sizeof(ib_uverbs_ex_create_cq_resp)}),
      to_bytes(mlx5_ib_create_cq_resp{cq->facts().cqn})};
}

Result<ObjectReply> create_cq(Context& context, const ObjectRequest& request) {
  const auto command = from_bytes<ib_uverbs_create_cq>(request.input);
  return make_cq(context, request, {command.user_handle, command.cqe, command.comp_vector});
}

Result<ObjectReply> create_extended_cq(Context& context, const ObjectRequest& request) {
  return make_cq(context, request, from_bytes<ib_uverbs_ex_create_cq>(request.input));
}

Result<ObjectReply> resize_cq(Context& context, const ObjectRequest& request) {
  const auto command = from_bytes<ib_uverbs_resize_cq>(request.input);
  const auto cq = TRY(context.find<Cq>(command.cq_handle));
  if (command.cqe == 0 || command.cqe > request.limits.cqe || request.memory.get() != &cq->memory())
    return invalid("the hardware has no such completion queue");
  hw::RingPlace ring = cq->facts().ring;
  ring.address = from_bytes<mlx5_ib_resize_cq>(request.driver_input).buf_addr;
  ring.entries = std::bit_ceil(command.cqe + 1);
  TRY(check_ring(*request.memory, ring, true));
  if (!cq->resize(ring.address, ring.entries))
    return invalid("more completions wait than would fit");
  return ObjectReply{to_bytes(ib_uverbs_resize_cq_resp{ring.entries - 1})};
}

// Moderation only makes events rarer, and a program must cope with an event for each completion.
Result<ObjectReply> moderate_cq(Context& context, const ObjectRequest& request) {
  constexpr unsigned kLongestPeriod = 0xfff;
  const auto command = from_bytes<ib_uverbs_ex_modify_cq>(request.input);
  TRY(context.find<Cq>(command.cq_handle));
  if (command.attr_mask != 1 || command.attr.cq_period > kLongestPeriod)
    return invalid("no such moderation");
  return ObjectReply();
}

Result<ObjectReply> destroy_cq(Context& context, const ObjectRequest& request) {
  const auto cq =
      TRY(context.remove<Cq>(from_bytes<ib_uverbs_destroy_cq>(request.input).cq_handle));
  return ObjectReply{to_bytes(ib_uverbs_destroy_cq_resp{
      cq->completion_events ? cq->completion_events->close() : 0, cq->events.close()})};
}

Result<ObjectReply> make_srq(Context& context, const ObjectRequest& request,
                             const ib_uverbs_create_xsrq& command) {
  constexpr std::uint32_t kXrc = 1;
  constexpr std::uint32_t kSegmentBytes = 16;
  const auto own = from_bytes<mlx5_ib_create_srq>(request.driver_input);
  const hw::verbs::PdPtr pd = TRY(context.find<hw::verbs::Pd>(command.pd_handle));
  if (command.srq_type > kXrc || own.flags != 0)
    return failure(EOPNOTSUPP, "that kind of SRQ is not simulated");
  if (command.max_wr > request.limits.srq_wr || command.max_sge > request.limits.srq_sge)
    return invalid("the hardware has no such SRQ");
  // Each WQE starts with a segment that links it to the next.
  const std::uint32_t stride = std::bit_ceil(kSegmentBytes * (1 + std::max(command.max_sge, 1U)));
  Srq::Setting setting{
      request.memory,
      {.owner = context.owner_of(*request.memory),
       .ring = {own.buf_addr, own.db_addr, std::bit_ceil(command.max_wr + 1), stride}},
      command.max_sge};
  TRY(check_ring(*request.memory, setting.facts.ring, false));
  if (command.srq_type == kXrc) {
    setting.xrc = TRY(context.find<hw::verbs::XrcHandle>(command.xrcd_handle));
    setting.cq = TRY(context.find<Cq>(command.cq_handle));
    setting.user_index = own.uidx;
  }
  const auto srq =
      std::make_shared<Srq>(pd, context.async_events(command.user_handle), std::move(setting));
  const hw::ProgramSrq& facts = srq->facts();
  return ObjectReply{to_bytes(ib_uverbs_create_srq_resp{context.add(srq), facts.ring.entries - 1,
                                                        command.max_sge, facts.srqn}),
                     to_bytes(mlx5_ib_create_srq_resp{facts.srqn})};
}

Result<ObjectReply> create_srq(Context& context, const ObjectRequest& request) {
  const auto command = from_bytes<ib_uverbs_create_srq>(request.input);
  return make_srq(context, request,
                  {0, command.user_handle, 0, command.pd_handle, command.max_wr, command.max_sge});
}

Result<ObjectReply> create_extended_srq(Context& context, const ObjectRequest& request) {
  return make_srq(context, request, from_bytes<ib_uverbs_create_xsrq>(request.input));
}

Result<ObjectReply> modify_srq(Context& context, const ObjectRequest& request) {
  constexpr std::uint32_t kSize = 1;
  constexpr std::uint32_t kLimit = 2;
  const auto command = from_bytes<ib_uverbs_modify_srq>(request.input);
  const auto srq = TRY(context.find<Srq>(command.srq_handle));
  const bool sets_limit = (command.attr_mask & kLimit) != 0;
  if ((command.attr_mask & kSize) != 0 ||
      (sets_limit && command.srq_limit >= srq->facts().ring.entries))
    return invalid("an SRQ keeps its size, and its limit lies within that");
  if (sets_limit) srq->arm(command.srq_limit);
  return ObjectReply();
}

Result<ObjectReply> query_srq(Context& context, const ObjectRequest& request) {
  const auto srq =
      TRY(context.find<Srq>(from_bytes<ib_uverbs_query_srq>(request.input).srq_handle));
  return ObjectReply{to_bytes(ib_uverbs_query_srq_resp{
      srq->facts().ring.entries - 1, srq->setting().most_buffers, srq->facts().limit})};
}

Result<ObjectReply> destroy_srq(Context& context, const ObjectRequest& request) {
  const auto srq =
      TRY(context.remove<Srq>(from_bytes<ib_uverbs_destroy_srq>(request.input).srq_handle));
  return ObjectReply{to_bytes(srq->events.close())};
}

using Effect = ObjectRow::Effect;

constexpr ObjectRow kCompletionRows[] = {
    {"CREATE_COMP_CHANNEL", IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, 0, 4, create_channel,
     Effect::kMakes},
    {"CREATE_CQ", IB_USER_VERBS_CMD_CREATE_CQ, sizeof(ib_uverbs_create_cq),
     sizeof(ib_uverbs_create_cq_resp), create_cq, Effect::kMakes,
     offsetof(ib_uverbs_create_cq, comp_channel)},
    {"EX_CREATE_CQ", IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_CREATE_CQ,
     offsetof(ib_uverbs_ex_create_cq, flags), sizeof(ib_uverbs_create_cq_resp), create_extended_cq,
     Effect::kMakes, offsetof(ib_uverbs_ex_create_cq, comp_channel)},
    {"RESIZE_CQ", IB_USER_VERBS_CMD_RESIZE_CQ, sizeof(ib_uverbs_resize_cq), 4, resize_cq,
     Effect::kMoves},
    {"EX_MODIFY_CQ", IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_CQ,
     sizeof(ib_uverbs_ex_modify_cq), 0, moderate_cq},
    {"DESTROY_CQ", IB_USER_VERBS_CMD_DESTROY_CQ, sizeof(ib_uverbs_destroy_cq),
     sizeof(ib_uverbs_destroy_cq_resp), destroy_cq},
    {"CREATE_SRQ", IB_USER_VERBS_CMD_CREATE_SRQ, sizeof(ib_uverbs_create_srq),
     sizeof(ib_uverbs_create_srq_resp), create_srq, Effect::kMakes},
    {"CREATE_XSRQ", IB_USER_VERBS_CMD_CREATE_XSRQ, sizeof(ib_uverbs_create_xsrq),
     sizeof(ib_uverbs_create_srq_resp), create_extended_srq, Effect::kMakes},
    {"MODIFY_SRQ", IB_USER_VERBS_CMD_MODIFY_SRQ, sizeof(ib_uverbs_modify_srq), 0, modify_srq},
    {"QUERY_SRQ", IB_USER_VERBS_CMD_QUERY_SRQ, sizeof(ib_uverbs_query_srq),
     sizeof(ib_uverbs_query_srq_resp), query_srq},
    {"DESTROY_SRQ", IB_USER_VERBS_CMD_DESTROY_SRQ, sizeof(ib_uverbs_destroy_srq), 4, destroy_srq},
};

}  // namespace

std::span<const ObjectRow> completion_commands() { return kCompletionRows; }

}  // namespace hcafs::fs
