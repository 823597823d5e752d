#include "fs/abi/driver_abi.h"

#include <rdma/bnxt_re-abi.h>
#include <rdma/efa-abi.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/irdma-abi.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mlx5-abi.h>
#include <unistd.h>

#include "hw/base/bytes.h"
#include "hw/queues/resources.h"

namespace hcafs::fs {
namespace {

std::string mlx5_context(const hw::DeviceSpec& spec) {
  return to_bytes(
      mlx5_ib_alloc_ucontext_resp{.qp_tab_size = hw::kMaxQps,
                                  .bf_reg_size = 512,
                                  .tot_bfregs = 16,
                                  .cache_line_size = 64,
                                  .max_sq_desc_sz = 512,
                                  .max_rq_desc_sz = 512,
                                  .max_send_wqebb = kMaxWorkRequests,
                                  .max_recv_wr = kMaxWorkRequests,
                                  .max_srq_recv_wr = kMaxWorkRequests,
                                  .num_ports = static_cast<std::uint16_t>(spec.ports.size()),
                                  .response_length = sizeof(mlx5_ib_alloc_ucontext_resp),
                                  .log_uar_size = 12,
                                  .num_uars_per_page = 1});
}

std::string mlx4_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(mlx4_ib_alloc_ucontext_resp{.qp_tab_size = hw::kMaxQps, .cqe_size = 64});
}

std::string efa_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(efa_ibv_alloc_ucontext_resp{
      .cmds_supp_udata_mask = EFA_USER_CMDS_SUPP_UDATA_CREATE_AH, .sub_cqs_per_cq = 1});
}

std::string bnxt_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(bnxt_re_uctx_resp{.max_qp = hw::kMaxQps,
                                    .pg_size = static_cast<std::uint32_t>(sysconf(_SC_PAGESIZE)),
                                    .cqe_sz = 32,
                                    .max_cqd = kMaxCompletions});
}

std::string irdma_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(
      irdma_alloc_ucontext_resp{.max_qps = hw::kMaxQps, .kernel_ver = IRDMA_ABI_VER, .hw_rev = 2});
}

constexpr DriverAbi kDriverAbis[] = {
    {.id = RDMA_DRIVER_UNKNOWN},
    {.name = "mlx5", .id = RDMA_DRIVER_MLX5, .context = mlx5_context},
    {.name = "mlx4", .id = RDMA_DRIVER_MLX4, .context = mlx4_context},
    {.name = "bnxt_re",
     .id = RDMA_DRIVER_BNXT_RE,
     .fw_ver_shifts = {0, 8, 16, 24},
     .fw_ver_bits = 8,
     .context = bnxt_context},
    {.name = "irdma",
     .id = RDMA_DRIVER_IRDMA,
     .fw_ver_shifts = {32, 0, -1, -1},
     .context = irdma_context,
     .needs_pd = true},
    {.name = "efa", .id = RDMA_DRIVER_EFA, .context = efa_context},
    {.name = "hfi1", .id = RDMA_DRIVER_HFI1, .protocol = "opa"},
    {.name = "qib", .id = RDMA_DRIVER_QIB},
    {.name = "rxe", .id = RDMA_DRIVER_RXE},
    {.name = "siw", .id = RDMA_DRIVER_SIW},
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

const DriverAbi& driver_abi(const hw::DeviceSpec& spec) {
  for (const DriverAbi& row : kDriverAbis) {
    if (same_word(row.name, spec.driver)) return row;
  }
  return kDriverAbis[0];
}

}  // namespace hcafs::fs
