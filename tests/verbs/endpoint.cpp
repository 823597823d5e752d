#include "tests/verbs/endpoint.h"

#include <poll.h>
#include <sys/mman.h>

namespace hcafs::test {
namespace {

template <typename T>
T* made(T* object, const char* what) {
  if (object == nullptr) throw std::system_error(errno, std::generic_category(), what);
  return object;
}

ibv_context* open_named(const std::string& name) {
  ibv_device** all = made(ibv_get_device_list(nullptr), "ibv_get_device_list");
  ibv_context* context = nullptr;
  for (ibv_device** each = all; *each != nullptr; ++each) {
    if (ibv_get_device_name(*each) == name) context = ibv_open_device(*each);
  }
  ibv_free_device_list(all);
  return made(context, "ibv_open_device");
}

ibv_port_attr port_of(ibv_context* context) {
  ibv_port_attr port{};
  ibv_query_port(context, 1, &port);
  return port;
}

// On RoCE this is version 2 with the IPv4 address.
std::uint8_t gid_index_of(ibv_context* context) {
  return port_of(context).link_layer == IBV_LINK_LAYER_ETHERNET ? 3 : 0;
}

}  // namespace

Endpoint::Endpoint(const std::string& device, ibv_qp_type type, int completions)
    : context(open_named(device)),
      pd(made(ibv_alloc_pd(context), "ibv_alloc_pd")),
      channel(made(ibv_create_comp_channel(context), "ibv_create_comp_channel")),
      cq(made(ibv_create_cq(context, completions, nullptr, channel, 0), "ibv_create_cq")),
      buffer(static_cast<char*>(
                 mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
             kBytes) {
  constexpr unsigned kRemote =
      IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
  mr = made(
      ibv_reg_mr_iova2(pd, buffer.data(), kBytes, reinterpret_cast<std::uintptr_t>(buffer.data()),
                       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | kRemote),
      "ibv_reg_mr");
  ibv_qp_init_attr shape{
      .send_cq = cq, .recv_cq = cq, .cap = {256, 256, 3, 3, 200}, .qp_type = type};
  qp = made(ibv_create_qp(pd, &shape), "ibv_create_qp");
  ibv_qp_attr start{
      .qp_state = IBV_QPS_INIT, .qkey = kQkey, .qp_access_flags = kRemote, .port_num = 1};
  EXPECT_EQ(ibv_modify_qp(qp, &start,
                          IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                              (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)),
            0);
}

Endpoint::~Endpoint() {
  ibv_destroy_qp(qp);
  ibv_destroy_cq(cq);
  ibv_destroy_comp_channel(channel);
  ibv_dereg_mr(mr);
  ibv_dealloc_pd(pd);
  ibv_close_device(context);
  munmap(buffer.data(), kBytes);
}

QpAddress Endpoint::address() const {
  QpAddress own{qp->qp_num, port_of(context).lid, {}, piece(0, 0).addr, mr->rkey};
  ibv_query_gid(context, 1, gid_index_of(context), &own.gid);
  return own;
}

ibv_ah_attr Endpoint::path_to(const QpAddress& peer) const {
  const std::uint8_t index = gid_index_of(context);
  return {.grh = {.dgid = peer.gid, .sgid_index = index, .hop_limit = 64},
          .dlid = peer.lid,
          .is_global = index != 0 ? std::uint8_t{1} : std::uint8_t{0},
          .port_num = 1};
}

int Endpoint::connect(const QpAddress& peer, Tuning tuning) const {
  ibv_qp_attr wanted{.qp_state = IBV_QPS_RTR,
                     .path_mtu = port_of(context).active_mtu,
                     .dest_qp_num = peer.qpn,
                     .ah_attr = path_to(peer),
                     .max_rd_atomic = 4,
                     .max_dest_rd_atomic = 4,
                     .min_rnr_timer = 12,
                     .timeout = tuning.timeout,
                     .retry_cnt = tuning.retries,
                     .rnr_retry = tuning.rnr_retries};
  int receiving = IBV_QP_STATE;
  int sending = IBV_QP_STATE | IBV_QP_SQ_PSN;
  if (qp->qp_type != IBV_QPT_UD)
    receiving |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  if (qp->qp_type == IBV_QPT_RC) {
    receiving |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    sending |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  }
  if (const int code = ibv_modify_qp(qp, &wanted, receiving); code != 0) return code;
  wanted.qp_state = IBV_QPS_RTS;
  return ibv_modify_qp(qp, &wanted, sending);
}

ibv_sge Endpoint::piece(std::size_t offset, std::size_t length) const {
  return {reinterpret_cast<std::uintptr_t>(buffer.data()) + offset,
          static_cast<std::uint32_t>(length), mr->lkey};
}

void Endpoint::post(ibv_wr_opcode opcode, std::vector<ibv_sge> pieces, const QpAddress& target,
                    unsigned flags) const {
  ibv_send_wr request{.sg_list = pieces.data(),
                      .num_sge = static_cast<int>(pieces.size()),
                      .opcode = opcode,
                      .send_flags = IBV_SEND_SIGNALED | flags,
                      .imm_data = 77};
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
    request.wr.atomic = {target.buffer, 5, 100, target.rkey};
  } else {
    request.wr.rdma = {target.buffer, target.rkey};
  }
  post(request);
}

void Endpoint::post(ibv_send_wr request) const {
  ibv_send_wr* refused = nullptr;
  EXPECT_EQ(ibv_post_send(qp, &request, &refused), 0);
}

void Endpoint::receive(std::vector<ibv_sge> pieces) const {
  ibv_recv_wr request{.sg_list = pieces.data(), .num_sge = static_cast<int>(pieces.size())};
  ibv_recv_wr* refused = nullptr;
  EXPECT_EQ(ibv_post_recv(qp, &request, &refused), 0);
}

ibv_wc Endpoint::completion() const {
  ibv_wc done{};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (ibv_poll_cq(cq, 1, &done) == 0) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error("no completion has come");
    sched_yield();
  }
  return done;
}

ibv_event_type Endpoint::event() const {
  pollfd ready{context->async_fd, POLLIN, 0};
  ibv_async_event next{};
  if (poll(&ready, 1, 20'000) != 1 || ibv_get_async_event(context, &next) != 0)
    throw std::runtime_error("no event has come");
  ibv_ack_async_event(&next);
  return next.event_type;
}

ibv_qp_state Endpoint::state() const {
  ibv_qp_attr present{};
  ibv_qp_init_attr shape{};
  EXPECT_EQ(ibv_query_qp(qp, &present, IBV_QP_STATE, &shape), 0);
  return present.qp_state;
}

void connect(const Endpoint& one, const Endpoint& other, Tuning tuning) {
  EXPECT_EQ(one.connect(other.address(), tuning), 0);
  EXPECT_EQ(other.connect(one.address(), tuning), 0);
}

std::uint64_t VerbsTest::counter(const std::string& path) {
  return std::stoull(*read_file("/sys/class/infiniband/" + path));
}

}  // namespace hcafs::test
