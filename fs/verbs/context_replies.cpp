#include "fs/verbs/context_replies.h"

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

#include "hw/drivers/driver_abi.h"
#include "hw/queues/resources.h"
#include "hw/util/bytes.h"
#include "hw/verbs/wqe.h"

namespace hcafs::fs {
namespace {

std::uint32_t page_bytes() { return static_cast<std::uint32_t>(sysconf(_SC_PAGESIZE)); }

std::string mlx5_context(const hw::DeviceSpec& spec) {
  return to_bytes(
      mlx5_ib_alloc_ucontext_resp{.qp_tab_size = hw::kMaxQps,
                                  .bf_reg_size = 512,
                                  .tot_bfregs = 16,
                                  .cache_line_size = 64,
                                  .max_sq_desc_sz = hw::verbs::kLongestSendWqe,
                                  .max_rq_desc_sz = hw::verbs::kLongestReceiveWqe,
                                  .max_send_wqebb = driver_abi(spec).limits.qp_wr,
                                  .max_recv_wr = driver_abi(spec).limits.qp_wr,
                                  .max_srq_recv_wr = driver_abi(spec).limits.qp_wr,
                                  .num_ports = static_cast<std::uint16_t>(spec.ports.size()),
                                  .response_length = sizeof(mlx5_ib_alloc_ucontext_resp),
                                  .log_uar_size = 12,
                                  .num_uars_per_page = 1});
}

std::string mlx4_context(const hw::DeviceSpec& /*spec*/) {
  return to_bytes(mlx4_ib_alloc_ucontext_resp{.qp_tab_size = hw::kMaxQps, .cqe_size = 64});
}

std::string efa_context(const hw::DeviceSpec& spec) {
  // The provider caps max_qp_wr at the descriptors that fit max_llq_size.
  constexpr std::uint32_t kDescriptorBytes = 64;
  return to_bytes(efa_ibv_alloc_ucontext_resp{
      .cmds_supp_udata_mask =
          EFA_USER_CMDS_SUPP_UDATA_QUERY_DEVICE | EFA_USER_CMDS_SUPP_UDATA_CREATE_AH,
      .sub_cqs_per_cq = 1,
      .max_llq_size = driver_abi(spec).limits.qp_wr * kDescriptorBytes});
}

std::string bnxt_context(const hw::DeviceSpec& spec) {
  return to_bytes(bnxt_re_uctx_resp{.max_qp = driver_abi(spec).limits.qp,
                                    .pg_size = page_bytes(),
                                    .cqe_sz = 32,
                                    .max_cqd = driver_abi(spec).limits.cqe});
}

std::string irdma_context(const hw::DeviceSpec& spec) {
  return to_bytes(irdma_alloc_ucontext_resp{
      .max_qps = driver_abi(spec).limits.qp, .kernel_ver = IRDMA_ABI_VER, .hw_rev = 2});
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

constexpr Word<std::string (*)(const hw::DeviceSpec&)> kContextEncoders[] = {
    {"mlx5", mlx5_context},   {"mlx4", mlx4_context},
    {"efa", efa_context},     {"bnxt", bnxt_context},
    {"irdma", irdma_context}, {"cxgb4", cxgb4_context},
    {"qedr", qedr_context},   {"hns", hns_context},
    {"ionic", ionic_context}, {"siw", [](const hw::DeviceSpec&) { return std::string(8, '\0'); }}};

}  // namespace

std::string data_path_reply(const hw::DeviceSpec& spec, std::string_view request) {
  auto reply = from_bytes<mlx5_ib_alloc_ucontext_resp>(mlx5_context(spec));
  // With no registers here, the provider asks for each doorbell page when it needs one.
  if ((from_bytes<mlx5_ib_alloc_ucontext_req_v2>(request).lib_caps & MLX5_LIB_CAP_DYN_UAR) != 0)
    reply.tot_bfregs = 0;
  reply.cqe_version = 1;
  reply.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1;
  reply.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH;
  return to_bytes(reply);
}

std::string device_reply(const hw::DeviceSpec& spec) {
  const hw::DriverAbi& abi = driver_abi(spec);
  if (abi.context != "efa") return {};
  return to_bytes(efa_ibv_ex_query_device_resp{
      .max_sq_wr = abi.limits.qp_wr,
      .max_rq_wr = abi.limits.cqe,
      .max_sq_sge = static_cast<std::uint16_t>(abi.limits.sge),
      .max_rq_sge = static_cast<std::uint16_t>(abi.limits.sge),
      .max_rdma_size = 1 << 30,
      .device_caps = EFA_QUERY_DEVICE_CAPS_RDMA_READ | EFA_QUERY_DEVICE_CAPS_RNR_RETRY |
                     EFA_QUERY_DEVICE_CAPS_CQ_NOTIFICATIONS});
}

std::string context_reply(const hw::DeviceSpec& spec) {
  const std::string& encoder = driver_abi(spec).context;
  return encoder.empty() ? "" : (*parse_word(kContextEncoders, "encoder", encoder))(spec);
}

}  // namespace hcafs::fs
