#include "fs/abi/verbs.h"

#include <endian.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "fs/abi/driver_abi.h"
#include "hw/host/codes.h"

namespace hcafs::fs {
namespace {

// An IB_USER_VERBS_CMD_, which UVERBS_METHOD_INVOKE_WRITE carries inside the ioctl.
struct VerbsCommand {
  const hw::DevicePtr& device;
  VerbsClient& client;
  std::string input;
  std::size_t room = 0;
};

// The part that all drivers share, and the driver's own.
struct VerbsReply {
  std::string core;
  std::string driver;
};

Result<VerbsReply> get_context(const VerbsCommand& command) {
  const std::uint32_t vectors = command.device->function()->world().spec.cpus;
  const auto events = static_cast<std::uint32_t>(TRY(command.client.add_event_descriptor()));
  return VerbsReply{to_bytes(ib_uverbs_get_context_resp{events, vectors}),
                    driver_abi(command.device->spec()).context(command.device->spec())};
}

Result<VerbsReply> query_device(const VerbsCommand& command) {
  const hw::DeviceSpec& spec = command.device->spec();
  const hw::Identity& identity = command.device->function()->identity();
  const hw::PciSpec pci = spec.pci.value_or(hw::PciSpec{.vendor = 0});
  ib_uverbs_ex_query_device_resp all{};
  ib_uverbs_query_device_resp& base = all.base;
  base.fw_ver = driver_abi(spec).packed_fw_ver(spec.fw_ver);
  base.node_guid = htobe64(identity.node_guid.value);
  base.sys_image_guid = htobe64(identity.sys_image_guid.value);
  base.max_mr_size = ~0ULL;
  base.page_size_cap = ~0xfffULL;
  // Drivers that were written for Ethernet report the PCI vendor.
  base.vendor_id =
      spec.guid_style == hw::GuidStyle::kFromMac && spec.pci ? pci.vendor : hw::vendor_oui(spec);
  base.vendor_part_id = pci.device;
  base.hw_ver = pci.revision;
  base.device_cap_flags = static_cast<std::uint32_t>(hw::device_capabilities(spec));
  base.max_qp = hw::kMaxQps;
  base.max_qp_wr = kMaxWorkRequests;
  base.max_srq_wr = kMaxWorkRequests - 1;
  base.max_sge = base.max_sge_rd = base.max_srq_sge = 30;
  base.max_cq = base.max_mr = base.max_mw = 1 << 24;
  base.max_pd = base.max_srq = 1 << 23;
  base.max_cqe = kMaxCompletions;
  base.max_qp_rd_atom = base.max_qp_init_rd_atom = hw::kResponderResources;
  base.max_res_rd_atom = hw::kResponderResources * hw::kMaxQps;
  base.atomic_cap = 1;
  base.max_mcast_grp = 1 << 21;
  base.max_mcast_qp_attach = 240;
  base.max_total_mcast_qp_attach = base.max_mcast_grp * base.max_mcast_qp_attach;
  base.max_ah = 0x7fffffff;
  base.max_pkeys = static_cast<std::uint16_t>(spec.ports.front()->pkey_table);
  base.local_ca_ack_delay = 16;
  base.phys_port_cnt = command.device->phys_port_cnt();
  all.response_length = static_cast<std::uint32_t>(std::min(command.room, sizeof(all)));
  all.device_cap_flags_ex = hw::device_capabilities(spec);
  return VerbsReply{to_bytes(all)};
}

std::uint8_t speed_code(hw::Speed speed) {
  // enum ib_port_speed. active_speed has 8 bits, so XDR does not fit.
  return static_cast<std::uint8_t>(1U << static_cast<unsigned>(std::min(speed, hw::Speed::kNdr)));
}

Result<VerbsReply> query_port(const VerbsCommand& command) {
  constexpr std::uint32_t kGidsFromAddresses = 1 << 26;  // IB_UVERBS_PCF_IP_BASED_GIDS
  if (command.input.size() < sizeof(ib_uverbs_query_port))
    return failure(ENOSPC, "the command is cut short");
  const hw::DevicePort port{
      command.device,
      static_cast<unsigned char>(command.input[offsetof(ib_uverbs_query_port, port_num)])};
  if (!port.device->spec().has_port(port.number)) return invalid("no such port");
  const hw::PortStatus status = port.status();
  const hw::PortSpec& spec = port.spec();
  const bool is_infiniband = port.transport() == hw::Transport::kInfiniBand;
  const bool is_roce = port.transport() == hw::Transport::kRoce;
  return VerbsReply{to_bytes(ib_uverbs_query_port_resp{
      .port_cap_flags =
          (status.cap_mask & ~kGidsFromAddresses) | (is_roce ? kGidsFromAddresses : 0),
      .max_msg_sz = 1 << 30,
      .gid_tbl_len = spec.gid_table,
      .pkey_tbl_len = static_cast<std::uint16_t>(spec.pkey_table),
      .lid = status.lid,
      .sm_lid = status.sm_lid,
      .state = static_cast<std::uint8_t>(status.state),
      .max_mtu = hw::kLargestMtuCode,
      .active_mtu = status.active_mtu,
      .lmc = spec.lid_mask_count,
      .max_vl_num = is_infiniband ? hw::kVirtualLaneCode : std::uint8_t{0},
      .sm_sl = spec.sm_sl,
      .subnet_timeout = is_infiniband ? hw::kSubnetTimeout : std::uint8_t{0},
      .active_width = hw::width_code(status.rate),
      .active_speed = speed_code(status.rate.speed),
      .phys_state = static_cast<std::uint8_t>(status.phys_state),
      .link_layer = static_cast<std::uint8_t>(spec.link_layer),
      .flags = is_roce ? std::uint8_t{1} : std::uint8_t{0}})};
}

Result<VerbsReply> grant_pd(const VerbsCommand& command) {
  if (!driver_abi(command.device->spec()).needs_pd)
    return failure(EOPNOTSUPP, "only queries are simulated");
  return VerbsReply();
}

struct VerbsRow {
  std::string_view name;
  std::uint32_t number;
  std::size_t least_room;
  Result<VerbsReply> (*answer)(const VerbsCommand&);
};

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

using VerbsAttributes = std::map<std::uint16_t, ib_uverbs_attr>;

Result<VerbsAttributes> read_attributes(VerbsClient& client, std::uint64_t address) {
  constexpr std::size_t kLongest = 4096;
  constexpr std::size_t kHeader = sizeof(ib_uverbs_ioctl_hdr);
  const auto header = from_bytes<ib_uverbs_ioctl_hdr>(TRY(client.read(address, kHeader)));
  if (header.length > kLongest ||
      header.length != kHeader + header.num_attrs * sizeof(ib_uverbs_attr))
    return invalid("the length does not fit the attributes");
  // libibverbs then falls back to the commands, or to sysfs.
  if (header.object_id != UVERBS_OBJECT_DEVICE || header.method_id != UVERBS_METHOD_INVOKE_WRITE)
    return failure(EPROTONOSUPPORT, "no such method");
  const std::string bytes = TRY(client.read(address + kHeader, header.length - kHeader));
  VerbsAttributes attributes;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(ib_uverbs_attr)) {
    const auto attribute = from_bytes<ib_uverbs_attr>(std::string_view(bytes).substr(at));
    if (!attributes.emplace(attribute.attr_id, attribute).second)
      return invalid("an attribute is given twice");
  }
  return attributes;
}

Status write_output(VerbsClient& client, const ib_uverbs_attr& attribute, std::string bytes) {
  bytes.resize(attribute.len);
  return bytes.empty() ? Status() : client.write(attribute.data, bytes);
}

}  // namespace

Status answer_verbs(const hw::DevicePtr& device, VerbsClient& client, std::uint64_t address) {
  if (!device || device->is_gone()) return failure(EIO, "the device is gone");
  VerbsAttributes attributes = TRY(read_attributes(client, address));
  if (!attributes.contains(UVERBS_ATTR_WRITE_CMD)) return invalid("the command is missing");
  const std::uint64_t number = attributes[UVERBS_ATTR_WRITE_CMD].data;
  const auto* row = std::find_if(std::begin(kVerbsRows), std::end(kVerbsRows),
                                 [&](const VerbsRow& each) { return each.number == number; });
  Gate& gate = device->function()->world().gate;
  const ComponentSubject node(
      device, fmt::format("/dev/infiniband/uverbs{}", device->numbers().verbs.value_or(0)));
  if (row == std::end(kVerbsRows))
    return gate.refuse(client.call, {"verbs", node, fmt::format("command={:#x}", number)},
                       {EOPNOTSUPP, "only queries are simulated"});
  const ib_uverbs_attr& input = attributes[UVERBS_ATTR_CORE_IN];
  const ib_uverbs_attr& output = attributes[UVERBS_ATTR_CORE_OUT];
  // Before the gate: libibverbs probes for the ioctl with such a call, which reaches no driver.
  if (output.len < row->least_room) return failure(ENOSPC, "no room for the reply");
  // A short input travels in place of its address.
  const std::uint64_t data = input.data;
  std::string bytes = input.len <= sizeof(data) ? to_bytes(data).substr(0, input.len)
                                                : TRY(client.read(data, input.len));
  const auto answer = [&](const Fault*) -> Status {
    const VerbsReply reply = TRY(row->answer({device, client, std::move(bytes), output.len}));
    TRY(write_output(client, output, reply.core));
    return write_output(client, attributes[UVERBS_ATTR_UHW_OUT], reply.driver);
  };
  const auto pass = [&](const Fault*) {
    return gate.pass(client.call, {"verbs", node, row->name}, Access::kVerbs, answer);
  };
  if (row->number != IB_USER_VERBS_CMD_GET_CONTEXT) return pass(nullptr);
  // The open of a stand-in does not reach us, so it passes the gate with the call that follows it.
  return gate.pass(client.call, {"open", node}, Access::kOpen, pass);
}

}  // namespace hcafs::fs
