#include "fs/verbs/verbs_commands.h"

#include <endian.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include <algorithm>

#include "fs/verbs/context_replies.h"
#include "fs/verbs/open_context.h"
#include "hw/drivers/driver_abi.h"
#include "hw/host/codes.h"
#include "hw/host/host.h"
#include "hw/util/log.h"

namespace hcafs::fs {
namespace {

Result<VerbsReply> get_context(const VerbsCommand& command) {
  const std::uint32_t vectors = command.device->adapter()->host().spec().cpus;
  const VerbsFile& file = command.file;
  if (file.context) return invalid("the descriptor has a context already");
  if (asks_for_devx(*command.device, command.driver_input))
    return failure(EOPNOTSUPP, "DEVX is not simulated");
  const auto events = static_cast<std::uint32_t>(TRY(command.client.add_event_descriptor()));
  bool has_data_path =
      file.data_path != nullptr && driver_abi(command.device->spec()).has_data_path;
  if (has_data_path) {
    const Status opened =
        OpenContext::open(command.client.call, *file.data_path, command.device, *file.program);
    if (opened.is_parked() || opened.code() == ENOMEM) return opened.error();
    // A program in a chroot without the mount can still ask queries. Its other verbs are refused.
    if (!opened)
      log_info("a context of {} has no data path: {}", command.device->name(),
               opened.error().reason);
    has_data_path = static_cast<bool>(opened);
  }
  return VerbsReply{to_bytes(ib_uverbs_get_context_resp{events, vectors}),
                    has_data_path ? data_path_reply(command.device->spec(), command.driver_input)
                                  : context_reply(command.device->spec())};
}

// What the data path of mlx5 offers beyond the plain attributes.
void fill_extensions(ib_uverbs_ex_query_device_resp& reply) {
  constexpr std::uint32_t kEveryOperation = 0x3f;
  constexpr std::uint32_t kSendsAndSharedReceives = 0x21;
  constexpr std::uint64_t kExplicitAndImplicit = 3;
  reply.odp_caps = {kExplicitAndImplicit, {kEveryOperation, 0, kSendsAndSharedReceives}};
  reply.xrc_odp_caps = kEveryOperation;
  // Completions are stamped in nanoseconds, and the clock is given in kHz.
  reply.timestamp_mask = ~0ULL >> 1;
  reply.hca_core_clock = 1'000'000;
  reply.cq_moderation_caps = {0xffff, 0xfff};
}

void fill_limits(ib_uverbs_query_device_resp& reply, const hw::DeviceLimits& most) {
  reply.max_mr_size = most.mr_size;
  reply.page_size_cap = most.page_sizes;
  reply.max_qp = most.qp;
  reply.max_qp_wr = most.qp_wr;
  reply.max_sge = most.sge;
  reply.max_sge_rd = most.sge_rd;
  reply.max_cq = most.cq;
  reply.max_cqe = most.cqe;
  reply.max_mr = most.mr;
  reply.max_pd = most.pd;
  reply.max_qp_rd_atom = most.qp_rd_atom;
  reply.max_res_rd_atom = most.res_rd_atom;
  reply.max_qp_init_rd_atom = most.qp_init_rd_atom;
  reply.max_mw = most.mw;
  reply.max_mcast_grp = most.mcast_grp;
  reply.max_mcast_qp_attach = most.mcast_qp_attach;
  reply.max_ah = most.ah;
  reply.max_srq = most.srq;
  reply.max_srq_wr = most.srq_wr;
  reply.max_srq_sge = most.srq_sge;
  reply.max_total_mcast_qp_attach = most.mcast_grp * most.mcast_qp_attach;
  reply.atomic_cap = most.atomic_cap;
  reply.local_ca_ack_delay = most.ack_delay;
}

Result<VerbsReply> query_device(const VerbsCommand& command) {
  const hw::DeviceSpec& spec = command.device->spec();
  const hw::Identity& identity = command.device->adapter()->identity();
  const hw::PciSpec pci = spec.pci.value_or(hw::PciSpec{.vendor = 0});
  const hw::DriverAbi& abi = driver_abi(spec);
  ib_uverbs_ex_query_device_resp all{};
  ib_uverbs_query_device_resp& base = all.base;
  base.fw_ver = abi.packed_fw_ver(command.device->adapter()->fw_ver());
  base.node_guid = htobe64(identity.node_guid.value);
  base.sys_image_guid = htobe64(identity.sys_image_guid.value);
  // Drivers that were written for Ethernet report the PCI vendor.
  base.vendor_id = abi.vendor_id.value_or(
      spec.guid_style == hw::GuidStyle::kFromMac && spec.pci ? pci.vendor : hw::vendor_oui(spec));
  base.vendor_part_id = pci.device;
  base.hw_ver = abi.hw_ver_is_subsystem ? pci.subsystem_device : pci.revision;
  base.device_cap_flags = static_cast<std::uint32_t>(abi.capabilities(spec));
  fill_limits(base, abi.limits);
  base.max_pkeys =
      abi.limits.pkeys.value_or(static_cast<std::uint16_t>(spec.ports.front()->pkey_table));
  base.phys_port_cnt = command.device->phys_port_cnt();
  all.response_length = static_cast<std::uint32_t>(std::min(command.room, sizeof(all)));
  all.device_cap_flags_ex = abi.capabilities(spec);
  if (abi.has_data_path) fill_extensions(all);
  return VerbsReply{to_bytes(all), device_reply(spec)};
}

// enum ib_port_speed.
std::uint32_t speed_code(hw::Speed speed) { return 1U << static_cast<unsigned>(speed); }

Result<ib_uverbs_query_port_resp> port_attributes(const hw::DevicePort& port) {
  constexpr std::uint32_t kGidsFromAddresses = 1 << 26;  // IB_UVERBS_PCF_IP_BASED_GIDS
  if (!port.device->spec().has_port(port.number)) return invalid("no such port");
  const hw::PortStatus status = port.status();
  const hw::PortSpec& spec = port.spec();
  const hw::DriverAbi& abi = driver_abi(port.device->spec());
  const bool is_infiniband = port.transport() == hw::Transport::kInfiniBand;
  const bool is_roce = port.transport() == hw::Transport::kRoce;
  return ib_uverbs_query_port_resp{
      .port_cap_flags = (status.cap_mask & ~kGidsFromAddresses) |
                        (is_roce && abi.reports_ip_gids ? kGidsFromAddresses : 0),
      .max_msg_sz = abi.limits.message_size,
      .gid_tbl_len = spec.gid_table,
      .pkey_tbl_len = static_cast<std::uint16_t>(spec.pkey_table),
      .lid = status.lid,
      .sm_lid = status.sm_lid,
      .state = static_cast<std::uint8_t>(status.state),
      .max_mtu = hw::kLargestMtuCode,
      .active_mtu = hw::verbs::active_mtu(port),
      .lmc = spec.lid_mask_count,
      .max_vl_num = is_infiniband ? hw::kVirtualLaneCode : abi.virtual_lanes,
      .sm_sl = spec.sm_sl,
      .subnet_timeout = is_infiniband ? hw::kSubnetTimeout : std::uint8_t{0},
      .active_width = hw::width_code(status.rate),
      // XDR does not fit these 8 bits.
      .active_speed =
          static_cast<std::uint8_t>(speed_code(std::min(status.rate.speed, hw::Speed::kNdr))),
      .phys_state = static_cast<std::uint8_t>(status.phys_state),
      .link_layer = static_cast<std::uint8_t>(spec.link_layer),
      .flags = is_roce ? std::uint8_t{1} : std::uint8_t{0}};
}

Result<VerbsReply> query_port(const VerbsCommand& command) {
  if (command.input.size() < sizeof(ib_uverbs_query_port))
    return failure(ENOSPC, "the command is cut short");
  const auto number =
      static_cast<unsigned char>(command.input[offsetof(ib_uverbs_query_port, port_num)]);
  return VerbsReply{to_bytes(TRY(port_attributes({command.device, number})))};
}

Result<VerbsReply> grant_pd(const VerbsCommand& command) {
  if (!driver_abi(command.device->spec()).needs_pd)
    return failure(EOPNOTSUPP, "only queries are simulated");
  return VerbsReply();
}

constexpr VerbsRow kVerbsRows[] = {
    {"GET_CONTEXT", IB_USER_VERBS_CMD_GET_CONTEXT, sizeof(ib_uverbs_get_context_resp), get_context},
    {"QUERY_DEVICE", IB_USER_VERBS_CMD_QUERY_DEVICE, sizeof(ib_uverbs_query_device_resp),
     query_device},
    {"EX_QUERY_DEVICE", IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
     offsetof(ib_uverbs_ex_query_device_resp, odp_caps), query_device},
    {"QUERY_PORT", IB_USER_VERBS_CMD_QUERY_PORT, sizeof(ib_uverbs_query_port_resp), query_port},
    {"ALLOC_PD", IB_USER_VERBS_CMD_ALLOC_PD, sizeof(ib_uverbs_alloc_pd_resp), grant_pd},
    {"DEALLOC_PD", IB_USER_VERBS_CMD_DEALLOC_PD, 0, grant_pd},
};

}  // namespace

TextResult extended_port_attributes(const hw::DevicePort& port) {
  const std::string legacy = to_bytes(TRY(port_attributes(port)));
  const hw::PortStatus status = port.status();
  // Older kernel headers lack the last member, active_speed_ex.
  return legacy + to_bytes(hw::cap_mask2(status.cap_mask, status.rate, port.spec().rate)) +
         to_bytes(std::uint16_t{0}) + to_bytes(speed_code(status.rate.speed));
}

bool asks_for_devx(const hw::Device& device, std::string_view driver_input) {
  return driver_abi(device.spec()).has_data_path &&
         (from_bytes<mlx5_ib_alloc_ucontext_req_v2>(driver_input).flags &
          MLX5_IB_ALLOC_UCTX_DEVX) != 0;
}

const VerbsRow* find_verbs_command(std::uint64_t number) {
  for (const VerbsRow& row : kVerbsRows) {
    if (row.number == number) return &row;
  }
  return nullptr;
}

}  // namespace hcafs::fs
