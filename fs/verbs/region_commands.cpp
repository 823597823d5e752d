#include <fcntl.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "fs/verbs/object_commands.h"

namespace hcafs::fs {
namespace {

using hw::verbs::Context;
using hw::verbs::Pd;
using hw::verbs::Region;

// For a command whose input is only the handle.
template <typename T>
Result<ObjectReply> destroy(Context& context, const ObjectRequest& request) {
  TRY(context.remove<T>(from_bytes<std::uint32_t>(request.input)));
  return ObjectReply();
}

Result<ObjectReply> allocate_pd(Context& context, const ObjectRequest& request) {
  const auto pd = std::make_shared<Pd>(context.nic, context.owner_of(*request.memory));
  return ObjectReply{to_bytes(context.add(pd)), to_bytes(mlx5_ib_alloc_pd_resp{pd->pdn})};
}

// As ib_check_mr_access and ib_umem_get.
Status check_range(const Region::Range& range) {
  using namespace hw::verbs;
  constexpr std::uint32_t kKnown = 0xff | IB_UVERBS_ACCESS_OPTIONAL_RANGE;
  constexpr std::uint64_t kPageOffset = 0xfff;
  if ((range.access & ~kKnown) != 0) return invalid("an access flag is unknown");
  if ((range.access & (kRemoteWrite | kRemoteAtomic)) != 0 && (range.access & kLocalWrite) == 0)
    return invalid("remote writing needs local writing");
  if (range.length == 0 || range.address + range.length < range.address ||
      ((range.address ^ range.iova) & kPageOffset) != 0)
    return invalid("the range is malformed");
  if ((range.access & kOnDemand) == 0 &&
      !range.memory->is_mapped(range.address, range.length,
                               (range.access & (kLocalWrite | kWindowBind)) != 0))
    return failure(EFAULT, "the range is not mapped with those rights");
  return {};
}

Result<ObjectReply> register_mr(Context& context, const ObjectRequest& request) {
  const auto command = from_bytes<ib_uverbs_reg_mr>(request.input);
  const hw::verbs::PdPtr pd = TRY(context.find<Pd>(command.pd_handle));
  const Region::Range range{request.memory, command.start, command.hca_va, command.length,
                            command.access_flags};
  TRY(check_range(range));
  const auto region =
      std::make_shared<Region>(pd, Region::Kind::kMemory, context.owner_of(*request.memory));
  region->assign(pd, range);
  return ObjectReply{
      to_bytes(ib_uverbs_reg_mr_resp{context.add(region), region->key(), region->key()})};
}

Result<ObjectReply> register_mr_anew(Context& context, const ObjectRequest& request) {
  constexpr std::uint32_t kTranslation = 1;
  constexpr std::uint32_t kDomain = 2;
  constexpr std::uint32_t kAccess = 4;
  const auto command = from_bytes<ib_uverbs_rereg_mr>(request.input);
  const auto region = TRY(context.find<Region>(command.mr_handle));
  if (command.flags == 0 || region->kind() != Region::Kind::kMemory)
    return invalid("nothing is to change");
  if (command.flags > (kTranslation | kDomain | kAccess))
    return failure(EOPNOTSUPP, "a flag is unknown");
  Region::Range range = region->range();
  if ((command.flags & kTranslation) != 0)
    range = {request.memory, command.start, command.hca_va, command.length, range.access};
  if ((command.flags & kAccess) != 0) range.access = command.access_flags;
  const hw::verbs::PdPtr pd =
      (command.flags & kDomain) != 0 ? TRY(context.find<Pd>(command.pd_handle)) : region->pd();
  TRY(check_range(range));
  region->assign(pd, range);
  return ObjectReply{to_bytes(ib_uverbs_rereg_mr_resp{region->key(), region->key()})};
}

Result<ObjectReply> allocate_mw(Context& context, const ObjectRequest& request) {
  const auto command = from_bytes<ib_uverbs_alloc_mw>(request.input);
  const hw::verbs::PdPtr pd = TRY(context.find<Pd>(command.pd_handle));
  if (command.mw_type != 1 && command.mw_type != 2) return invalid("no such type of window");
  const auto window = std::make_shared<Region>(pd, static_cast<Region::Kind>(command.mw_type),
                                               context.owner_of(*request.memory));
  return ObjectReply{to_bytes(ib_uverbs_alloc_mw_resp{context.add(window), window->key()})};
}

Result<ObjectReply> create_ah(Context& context, const ObjectRequest& request) {
  const auto command = from_bytes<ib_uverbs_create_ah>(request.input);
  const hw::verbs::PdPtr pd = TRY(context.find<Pd>(command.pd_handle));
  const hw::verbs::Network& network = context.nic->commons.network;
  const hw::verbs::PortView* port = network.port({context.nic->id, command.attr.port_num});
  if (port == nullptr || (port->is_ethernet && command.attr.is_global == 0))
    return invalid("the address does not suit the port");
  const hw::verbs::GidView* source = port->gid(command.attr.grh.sgid_index);
  if (command.attr.is_global != 0 && source == nullptr)
    return failure(ENODATA, "the source GID is empty");
  mlx5_ib_create_ah_resp reply{.response_length = offsetof(mlx5_ib_create_ah_resp, reserved)};
  const auto gid = from_bytes<hw::Gid>(to_bytes(command.attr.grh.dgid));
  if (const auto* far =
          source != nullptr ? network.port_with(*port, {gid, source->is_roce_v2}) : nullptr)
    std::ranges::copy(far->mac.bytes(), std::begin(reply.dmac));
  return ObjectReply{to_bytes(context.add(std::make_shared<hw::verbs::AddressHandle>(pd))),
                     to_bytes(reply)};
}

Result<ObjectReply> open_xrcd(Context& context, const ObjectRequest& request) {
  const auto flags = static_cast<int>(from_bytes<ib_uverbs_open_xrcd>(request.input).oflags);
  auto& domains = context.nic->xrc_domains;
  std::erase_if(domains, [](const auto& each) { return each.second.expired(); });
  const auto known = request.file ? domains.find(request.file->id) : domains.end();
  if (request.file && known == domains.end() && (flags & O_CREAT) == 0)
    return failure(EAGAIN, "the file has no XRC domain");
  if (known != domains.end() && (flags & O_EXCL) != 0)
    return invalid("the file has an XRC domain already");
  const auto domain =
      known != domains.end() ? known->second.lock() : std::make_shared<hw::verbs::XrcDomain>();
  if (request.file) domains[request.file->id] = domain;
  return ObjectReply{to_bytes(context.add(std::make_shared<hw::verbs::XrcHandle>(domain)))};
}

using Effect = ObjectRow::Effect;

constexpr ObjectRow kRegionRows[] = {
    {"ALLOC_PD", IB_USER_VERBS_CMD_ALLOC_PD, 0, 4, allocate_pd, Effect::kMakes},
    {"DEALLOC_PD", IB_USER_VERBS_CMD_DEALLOC_PD, 4, 0, destroy<Pd>},
    {"REG_MR", IB_USER_VERBS_CMD_REG_MR, sizeof(ib_uverbs_reg_mr), sizeof(ib_uverbs_reg_mr_resp),
     register_mr, Effect::kMakes},
    {"REREG_MR", IB_USER_VERBS_CMD_REREG_MR, sizeof(ib_uverbs_rereg_mr),
     sizeof(ib_uverbs_rereg_mr_resp), register_mr_anew, Effect::kMoves},
    {"DEREG_MR", IB_USER_VERBS_CMD_DEREG_MR, 4, 0, destroy<Region>},
    {"ALLOC_MW", IB_USER_VERBS_CMD_ALLOC_MW, sizeof(ib_uverbs_alloc_mw),
     sizeof(ib_uverbs_alloc_mw_resp), allocate_mw, Effect::kMakes},
    {"DEALLOC_MW", IB_USER_VERBS_CMD_DEALLOC_MW, 4, 0, destroy<Region>},
    {"CREATE_AH", IB_USER_VERBS_CMD_CREATE_AH, sizeof(ib_uverbs_create_ah), 4, create_ah,
     Effect::kMakes},
    {"DESTROY_AH", IB_USER_VERBS_CMD_DESTROY_AH, 4, 0, destroy<hw::verbs::AddressHandle>},
    {"OPEN_XRCD", IB_USER_VERBS_CMD_OPEN_XRCD, sizeof(ib_uverbs_open_xrcd), 4, open_xrcd,
     Effect::kMakes, offsetof(ib_uverbs_open_xrcd, fd)},
    {"CLOSE_XRCD", IB_USER_VERBS_CMD_CLOSE_XRCD, 4, 0, destroy<hw::verbs::XrcHandle>},
};

}  // namespace

std::span<const ObjectRow> region_commands() { return kRegionRows; }

}  // namespace hcafs::fs
