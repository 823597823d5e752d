#include "fs/abi/driver_abi.h"

#include <rdma/bnxt_re-abi.h>
#include <rdma/cxgb4-abi.h>
#include <rdma/efa-abi.h>
#include <rdma/hns-abi.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/irdma-abi.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mlx5-abi.h>
#include <rdma/qedr-abi.h>
#include <unistd.h>

#include <bit>

#include "hw/base/bytes.h"
#include "hw/queues/resources.h"

namespace hcafs::fs {
namespace {

constexpr DeviceLimits kMlx5Limits;
constexpr DeviceLimits kMlx4Limits = {.page_sizes = 0xfffffe00,
                                      .qp = 131000,
                                      .qp_wr = 16351,
                                      .sge = 32,
                                      .cq = 65408,
                                      .mr = 524032,
                                      .pd = 32764,
                                      .res_rd_atom = 2096000,
                                      .qp_init_rd_atom = 128,
                                      .mw = 0,
                                      .mcast_grp = 8192,
                                      .mcast_qp_attach = 248,
                                      .srq = 65472,
                                      .srq_wr = 16383,
                                      .ack_delay = 15};
constexpr DeviceLimits kIrdmaLimits = {.mr_size = 0x200000000000,
                                       .page_sizes = 0x40201000,
                                       .qp = 4092,
                                       .qp_wr = 8127,
                                       .sge = 6,
                                       .sge_rd = 6,
                                       .cq = 8189,
                                       .cqe = 1048574,
                                       .mr = 4194301,
                                       .pd = 262141,
                                       .qp_rd_atom = 8,
                                       .res_rd_atom = 0,
                                       .qp_init_rd_atom = 8,
                                       .atomic_cap = 0,
                                       .mw = 0,
                                       .mcast_grp = 4096,
                                       .mcast_qp_attach = 8,
                                       .ah = 131072,
                                       .srq = 0,
                                       .srq_wr = 0,
                                       .srq_sge = 0,
                                       .ack_delay = 0,
                                       .message_size = 0x7fffffff};
constexpr DeviceLimits kRxeLimits = {.page_sizes = 0xfffff000,
                                     .qp = 1048560,
                                     .qp_wr = 1048576,
                                     .sge = 32,
                                     .sge_rd = 32,
                                     .cq = 1048576,
                                     .cqe = 32767,
                                     .mr = 524287,
                                     .pd = 1048576,
                                     .qp_rd_atom = 128,
                                     .res_rd_atom = 258048,
                                     .qp_init_rd_atom = 128,
                                     .mw = 524287,
                                     .mcast_grp = 8192,
                                     .mcast_qp_attach = 56,
                                     .ah = 32767,
                                     .srq = 917503,
                                     .srq_wr = 1048576,
                                     .srq_sge = 27,
                                     .pkeys = 64,
                                     .ack_delay = 15,
                                     .message_size = 0x80000000};
constexpr DeviceLimits kSiwLimits = {.page_sizes = 0x1000,
                                     .qp = 102400,
                                     .sge = 6,
                                     .sge_rd = 1,
                                     .cq = 102400,
                                     .cqe = 3276800,
                                     .mr = 1024000,
                                     .pd = 102400,
                                     .qp_rd_atom = 128,
                                     .res_rd_atom = 13107200,
                                     .qp_init_rd_atom = 128,
                                     .atomic_cap = 0,
                                     .mw = 0,
                                     .mcast_grp = 0,
                                     .mcast_qp_attach = 0,
                                     .ah = 0,
                                     .srq = 102400,
                                     .srq_wr = 327680,
                                     .srq_sge = 6,
                                     .ack_delay = 0,
                                     .message_size = 0xffffffff};
constexpr DeviceLimits kQedrLimits = {.mr_size = 0x10000000000,
                                      .page_sizes = 0xfffff000,
                                      .qp = 8568,
                                      .qp_wr = 32767,
                                      .sge = 4,
                                      .sge_rd = 4,
                                      .cq = 17136,
                                      .cqe = 8388480,
                                      .mr = 131070,
                                      .pd = 65536,
                                      .qp_rd_atom = 32,
                                      .res_rd_atom = 0,
                                      .qp_init_rd_atom = 32,
                                      .mw = 0,
                                      .mcast_grp = 0,
                                      .mcast_qp_attach = 0};
// These three are plausible, but not from a real device.
constexpr DeviceLimits kHfi1Limits = {.page_sizes = 0x1000,
                                      .qp = 32768,
                                      .qp_wr = 0x3fff,
                                      .sge = 0x60,
                                      .sge_rd = 0x60,
                                      .cq = 0x1ffff,
                                      .cqe = 0x2fffff,
                                      .mr = 65536,
                                      .pd = 0xffff,
                                      .res_rd_atom = 0,
                                      .qp_init_rd_atom = 255,
                                      .atomic_cap = 2,
                                      .mw = 0,
                                      .mcast_grp = 16384,
                                      .mcast_qp_attach = 16,
                                      .ah = 0xffff,
                                      .srq = 1024,
                                      .srq_wr = 0x1ffff,
                                      .srq_sge = 128,
                                      .ack_delay = 0,
                                      .message_size = 0x80000000};
constexpr DeviceLimits kBnxtLimits = {.mr_size = 1ULL << 39,
                                      .page_sizes = 0x201000,
                                      .qp = 65536,
                                      .qp_wr = 65407,
                                      .sge = 6,
                                      .sge_rd = 6,
                                      .cq = 131072,
                                      .cqe = 1048575,
                                      .mr = 262144,
                                      .pd = 65536,
                                      .qp_rd_atom = 126,
                                      .res_rd_atom = 0,
                                      .qp_init_rd_atom = 126,
                                      .atomic_cap = 0,
                                      .mw = 262144,
                                      .mcast_grp = 0,
                                      .mcast_qp_attach = 0,
                                      .ah = 65536,
                                      .srq = 8192,
                                      .srq_wr = 65534,
                                      .srq_sge = 6,
                                      .message_size = 0x80000000};
constexpr DeviceLimits kEfaLimits = {.mr_size = 3ULL << 35,
                                     .page_sizes = 0xfffff000,
                                     .qp = 256,
                                     .qp_wr = 512,
                                     .sge = 2,
                                     .sge_rd = 1,
                                     .cq = 512,
                                     .cqe = 32768,
                                     .mr = 262144,
                                     .pd = 256,
                                     .qp_rd_atom = 0,
                                     .res_rd_atom = 0,
                                     .qp_init_rd_atom = 0,
                                     .atomic_cap = 0,
                                     .mw = 0,
                                     .mcast_grp = 0,
                                     .mcast_qp_attach = 0,
                                     .ah = 1024,
                                     .srq = 0,
                                     .srq_wr = 0,
                                     .srq_sge = 0,
                                     .ack_delay = 0,
                                     .message_size = 8928};

constexpr OptionalCounter kMlx5OptionalCounters[] = {
    {"cc_rx_ce_pkts", "np_ecn_marked_roce_packets"},
    {"cc_rx_cnp_pkts", "rp_cnp_handled"},
    {"cc_tx_cnp_pkts", "np_cnp_sent"}};

// Newer than the oldest kernel headers that we build with.
constexpr std::uint32_t kErdmaDriverId = RDMA_DRIVER_SIW + 1;
constexpr std::uint32_t kManaDriverId = RDMA_DRIVER_SIW + 2;
constexpr std::uint32_t kIonicDriverId = RDMA_DRIVER_SIW + 3;

std::uint32_t page_bytes() { return static_cast<std::uint32_t>(sysconf(_SC_PAGESIZE)); }

std::string mlx5_context(const hw::DeviceSpec& spec) {
  return to_bytes(
      mlx5_ib_alloc_ucontext_resp{.qp_tab_size = hw::kMaxQps,
                                  .bf_reg_size = 512,
                                  .tot_bfregs = 16,
                                  .cache_line_size = 64,
                                  .max_sq_desc_sz = 512,
                                  .max_rq_desc_sz = 512,
                                  .max_send_wqebb = kMlx5Limits.qp_wr,
                                  .max_recv_wr = kMlx5Limits.qp_wr,
                                  .max_srq_recv_wr = kMlx5Limits.qp_wr,
                                  .num_ports = static_cast<std::uint16_t>(spec.ports.size()),
                                  .response_length = sizeof(mlx5_ib_alloc_ucontext_resp),
                                  .log_uar_size = 12,
                                  .num_uars_per_page = 1});
}

std::string mlx4_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(mlx4_ib_alloc_ucontext_resp{.qp_tab_size = hw::kMaxQps, .cqe_size = 64});
}

std::string efa_context(const hw::DeviceSpec& /*spec*/) {
  // The provider caps max_qp_wr at the descriptors that fit max_llq_size.
  constexpr std::uint32_t kDescriptorBytes = 64;
  return to_bytes(
      efa_ibv_alloc_ucontext_resp{.cmds_supp_udata_mask = EFA_USER_CMDS_SUPP_UDATA_CREATE_AH,
                                  .sub_cqs_per_cq = 1,
                                  .max_llq_size = kEfaLimits.qp_wr * kDescriptorBytes});
}

std::string bnxt_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(bnxt_re_uctx_resp{
      .max_qp = kBnxtLimits.qp, .pg_size = page_bytes(), .cqe_sz = 32, .max_cqd = kBnxtLimits.cqe});
}

std::string irdma_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(irdma_alloc_ucontext_resp{
      .max_qps = kIrdmaLimits.qp, .kernel_ver = IRDMA_ABI_VER, .hw_rev = 2});
}

std::string cxgb4_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(c4iw_alloc_ucontext_resp{.status_page_size = page_bytes()});
}

std::string qedr_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(qedr_alloc_ucontext_resp{.db_size = page_bytes()});
}

std::string hns_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(
      hns_roce_ib_alloc_ucontext_resp{.qp_tab_size = hw::kMaxQps, .srq_tab_size = hw::kMaxQps});
}

// struct ionic_ctx_resp, which older kernel headers lack.
std::string ionic_context(const hw::DeviceSpec& /*spec*/) {
  constexpr std::size_t kPageShift = 4;
  constexpr std::size_t kVersion = 16;
  constexpr std::size_t kUdmaCount = 26;
  std::string reply(kUdmaCount + 1, '\0');
  reply.replace(kPageShift, 4, to_bytes(std::countr_zero(page_bytes())));
  reply.replace(kVersion, 2, to_bytes(std::uint16_t{2}));
  reply[kUdmaCount] = 1;
  return reply;
}

constexpr DriverAbi kDriverAbis[] = {
    {.id = RDMA_DRIVER_UNKNOWN},
    {.name = "mlx5",
     .id = RDMA_DRIVER_MLX5,
     .context = mlx5_context,
     .flags = 0x25321c36,
     .infiniband_flags = 0x21361c36,
     .adaptive_moderation = true,
     .optional_counters = kMlx5OptionalCounters},
    {.name = "mlx4",
     .id = RDMA_DRIVER_MLX4,
     .context = mlx4_context,
     .flags = 0x05361c66,
     .limits = kMlx4Limits},
    {.name = "bnxt_re",
     .id = RDMA_DRIVER_BNXT_RE,
     .fw_ver_shifts = {0, 8, 16, 24},
     .fw_ver_bits = 8,
     .context = bnxt_context,
     .flags = 0x01225d81,
     .limits = kBnxtLimits},
    {.name = "irdma",
     .id = RDMA_DRIVER_IRDMA,
     .fw_ver_shifts = {32, 0, -1, -1},
     .context = irdma_context,
     .needs_pd = true,
     .flags = 0x01221000,
     .limits = kIrdmaLimits,
     .header_bytes = 0},
    {.name = "efa",
     .id = RDMA_DRIVER_EFA,
     .context = efa_context,
     .flags = 0,
     .limits = kEfaLimits,
     .hw_ver_is_subsystem = true},
    {.name = "hfi1",
     .id = RDMA_DRIVER_HFI1,
     .protocol = "opa",
     .flags = 0x00203d06,
     .limits = kHfi1Limits},
    {.name = "qib", .pci_driver = "ib_qib", .id = RDMA_DRIVER_QIB},
    {.name = "rxe",
     .id = RDMA_DRIVER_RXE,
     .flags = 0x1c001223c76,
     .limits = kRxeLimits,
     .vendor_id = 0xffffff,
     .header_bytes = 80,
     .reports_ip_gids = false,
     .virtual_lanes = 1,
     .ends_contexts = false},
    {.name = "siw",
     .id = RDMA_DRIVER_SIW,
     .context = [](const hw::DeviceSpec&) { return std::string(8, '\0'); },
     .flags = 0x200000,
     .limits = kSiwLimits,
     .vendor_id = 0x626d74,
     .header_bytes = 0,
     .ends_contexts = false},
    {.name = "cxgb4",
     .pci_driver = "cxgb4",
     .id = RDMA_DRIVER_CXGB4,
     .fw_ver_shifts = {24, 16, 8, 0},
     .fw_ver_bits = 8,
     .context = cxgb4_context,
     .header_bytes = 0},
    {.name = "qedr",
     .pci_driver = "qede",
     .id = RDMA_DRIVER_QEDR,
     .fw_ver_shifts = {24, 16, 8, 0},
     .fw_ver_bits = 8,
     .context = qedr_context,
     .flags = 0x00201080,
     .limits = kQedrLimits},
    {.name = "hns", .pci_driver = "hns3", .id = RDMA_DRIVER_HNS, .context = hns_context},
    {.name = "erdma", .pci_driver = "erdma", .id = kErdmaDriverId, .header_bytes = 0},
    {.name = "mana", .pci_driver = "mana", .id = kManaDriverId, .flags = 0x1000, .header_bytes = 0},
    {.name = "ionic",
     .pci_driver = "ionic",
     .id = kIonicDriverId,
     .fw_ver_shifts = {-1, -1, -1, -1},
     .context = ionic_context,
     .flags = 0x1220000,
     .virtual_lanes = 1},
};

}  // namespace

std::uint64_t DriverAbi::packed_fw_ver(const std::string& fw_ver) const {
  const std::vector<std::string> parts = split(fw_ver, '.');
  std::uint64_t packed = 0;
  for (std::size_t at = 0; at < std::min(parts.size(), fw_ver_shifts.size()); ++at) {
    const std::uint64_t part = parse_digits(parts[at]).value_or(0) % (1ULL << fw_ver_bits);
    if (fw_ver_shifts[at] >= 0) packed |= part << fw_ver_shifts[at];
  }
  return packed;
}

std::uint64_t DriverAbi::capabilities(const hw::DeviceSpec& spec) const {
  constexpr std::uint64_t kCommon =
      IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT | IB_UVERBS_DEVICE_SYS_IMAGE_GUID |
      IB_UVERBS_DEVICE_RC_RNR_NAK_GEN | IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS;
  constexpr std::uint64_t kOfInfiniBand =
      IB_UVERBS_DEVICE_BAD_PKEY_CNTR | IB_UVERBS_DEVICE_BAD_QKEY_CNTR |
      IB_UVERBS_DEVICE_AUTO_PATH_MIG | IB_UVERBS_DEVICE_CHANGE_PHY_PORT;
  const hw::Transport transport = spec.transport(spec.first_port());
  if (transport == hw::Transport::kInfiniBand)
    return infiniband_flags.value_or(flags.value_or(kCommon | kOfInfiniBand));
  return flags.value_or(transport == hw::Transport::kOther ? 0 : kCommon);
}

const DriverAbi& driver_abi(const hw::DeviceSpec& spec) {
  for (const DriverAbi& row : kDriverAbis) {
    if (same_word(row.name, spec.driver)) return row;
  }
  for (const DriverAbi& row : kDriverAbis) {
    if (spec.pci && !row.pci_driver.empty() && row.pci_driver == spec.pci->driver) return row;
  }
  return kDriverAbis[0];
}

}  // namespace hcafs::fs
