#include "tests/bench/queue_pairs.h"

#include <fmt/format.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <memory>
#include <system_error>

#include "tests/bench/contest.h"

namespace hcafs::test {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, int (*)(T*)>;

template <typename T>
Owned<T> owned(T* object, int (*destroy)(T*), const char* what) {
  if (object == nullptr) throw std::system_error(errno, std::generic_category(), what);
  return {object, destroy};
}

void require_success(int code, const char* what) {
  if (code != 0) throw std::system_error(code, std::generic_category(), what);
}

Owned<ibv_context> open_device(int index) {
  int count = 0;
  const std::unique_ptr<ibv_device*[], void (*)(ibv_device**)> all(ibv_get_device_list(&count),
                                                                   ibv_free_device_list);
  if (index >= count) throw std::runtime_error("the host needs two devices");
  return owned(ibv_open_device(all[static_cast<std::size_t>(index)]), ibv_close_device,
               "ibv_open_device");
}

// A context whose queue pairs share one completion queue and one buffer.
class Side {
 public:
  explicit Side(int device) : context_(open_device(device)) {
    ibv_port_attr port{};
    require_success(ibv_query_port(context_.get(), 1, &port), "ibv_query_port");
    lid_ = port.lid;
  }

  void create(std::size_t count) {
    ibv_qp_init_attr shape{
        .send_cq = cq_.get(), .recv_cq = cq_.get(), .cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
    while (qps_.size() < count)
      qps_.push_back(owned(ibv_create_qp(pd_.get(), &shape), ibv_destroy_qp, "ibv_create_qp"));
  }

  void connect_to(const Side& peer) const {
    constexpr std::pair<ibv_qp_state, int> kSteps[] = {
        {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                          IBV_QP_MAX_QP_RD_ATOMIC}};
    for (std::size_t at = 0; at < qps_.size(); ++at) {
      for (const auto& [state, mask] : kSteps) {
        ibv_qp_attr wanted{.qp_state = state,
                           .path_mtu = IBV_MTU_1024,
                           .dest_qp_num = peer.qps_[at]->qp_num,
                           .ah_attr = {.dlid = peer.lid_, .port_num = 1},
                           .port_num = 1,
                           .timeout = 14};
        require_success(ibv_modify_qp(qps_[at].get(), &wanted, IBV_QP_STATE | mask),
                        "ibv_modify_qp");
      }
    }
  }

  // Each message has arrived before the next one is posted.
  void send_to(const Side& peer) const {
    ibv_sge source = piece();
    ibv_sge sink = peer.piece();
    ibv_recv_wr receive{.sg_list = &sink, .num_sge = 1};
    ibv_send_wr send{
        .sg_list = &source, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};
    ibv_recv_wr* refused_receive = nullptr;
    ibv_send_wr* refused_send = nullptr;
    for (std::size_t at = 0; at < qps_.size(); ++at) {
      require_success(ibv_post_recv(peer.qps_[at].get(), &receive, &refused_receive),
                      "ibv_post_recv");
      require_success(ibv_post_send(qps_[at].get(), &send, &refused_send), "ibv_post_send");
      await_completion();
      peer.await_completion();
    }
  }

  void destroy() { qps_.clear(); }

 private:
  [[nodiscard]] ibv_sge piece() const {
    return {reinterpret_cast<std::uintptr_t>(buffer_.data()),
            static_cast<std::uint32_t>(buffer_.size()), mr_->lkey};
  }

  void await_completion() const {
    ibv_wc done{};
    int found = 0;
    while (found == 0) found = ibv_poll_cq(cq_.get(), 1, &done);
    if (found < 0) throw std::runtime_error("ibv_poll_cq has failed");
    if (done.status != IBV_WC_SUCCESS) throw std::runtime_error(ibv_wc_status_str(done.status));
  }

  std::array<char, 64> buffer_{};
  Owned<ibv_context> context_;
  Owned<ibv_pd> pd_ = owned(ibv_alloc_pd(context_.get()), ibv_dealloc_pd, "ibv_alloc_pd");
  Owned<ibv_cq> cq_ = owned(ibv_create_cq(context_.get(), 16, nullptr, nullptr, 0), ibv_destroy_cq,
                            "ibv_create_cq");
  Owned<ibv_mr> mr_ = owned(
      ibv_reg_mr_iova2(pd_.get(), buffer_.data(), buffer_.size(),
                       reinterpret_cast<std::uintptr_t>(buffer_.data()), IBV_ACCESS_LOCAL_WRITE),
      ibv_dereg_mr, "ibv_reg_mr");
  std::vector<Owned<ibv_qp>> qps_;
  std::uint16_t lid_ = 0;
};

struct Sides {
  Side one{0};
  Side other{1};

  // Calls `step(side, its peer)` for both sides, and returns the milliseconds that this takes.
  double on_both(const std::function<void(Side&, const Side&)>& step) {
    return milliseconds_for([&] {
      step(one, other);
      step(other, one);
    });
  }
};

}  // namespace

void time_queue_pairs(std::size_t count) {
  Sides sides;
  const double create = sides.on_both([&](Side& side, const Side&) { side.create(count / 2); });
  const double connect = sides.on_both(&Side::connect_to);
  const double send = sides.on_both(&Side::send_to);
  const double destroy = sides.on_both([](Side& side, const Side&) { side.destroy(); });
  fmt::print("{} {} {} {} {}\n", create + connect + send + destroy, create, connect, send, destroy);
}

void hold_idle_contexts(std::size_t count) {
  std::deque<Sides> all(count / 2);
  for (Sides& sides : all) {
    sides.on_both([](Side& side, const Side&) { side.create(1); });
    sides.on_both(&Side::connect_to);
    sides.on_both(&Side::send_to);
  }
  fmt::print("idle\n");
  static_cast<void>(fflush(stdout));
  pause();
}

}  // namespace hcafs::test
