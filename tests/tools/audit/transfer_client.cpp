// Writes to itself over a reliable connection on mlx5_0, for about a third of a second.
// Usage: transfer_client BUG, where BUG is none, deaf, impatient, aborts, optimistic or idle.

#include <infiniband/verbs.h>
#include <poll.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

template <typename T>
T* must(T* made) {
  if (made == nullptr) std::_Exit(2);
  return made;
}

ibv_context* open_first_device() {
  for (ibv_device** each = must(ibv_get_device_list(nullptr)); *each != nullptr; ++each) {
    if (std::string_view(ibv_get_device_name(*each)) == "mlx5_0") return ibv_open_device(*each);
  }
  return nullptr;
}

bool connect_to_itself(ibv_qp* qp, std::uint8_t timeout) {
  ibv_port_attr port{};
  if (ibv_query_port(qp->context, 1, &port) != 0) return false;
  ibv_qp_attr wanted{};
  wanted.port_num = wanted.ah_attr.port_num = 1;
  wanted.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
  wanted.path_mtu = IBV_MTU_1024;
  wanted.dest_qp_num = qp->qp_num;
  wanted.ah_attr.dlid = port.lid;
  wanted.timeout = timeout;
  wanted.retry_cnt = 7;
  const auto move_to = [&](ibv_qp_state state, int mask) {
    wanted.qp_state = state;
    return ibv_modify_qp(qp, &wanted, IBV_QP_STATE | mask) == 0;
  };
  return move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) &&
         move_to(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) &&
         move_to(IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                                  IBV_QP_MAX_QP_RD_ATOMIC);
}

// Returns false if the request has failed, or if the device has.
bool await_completion(ibv_cq* cq, bool heeds_events) {
  ibv_wc completion{};
  do {
    pollfd events{heeds_events ? cq->context->async_fd : -1, POLLIN, 0};
    if (poll(&events, 1, 5) != 1) continue;
    ibv_async_event event{};
    if (ibv_get_async_event(cq->context, &event) != 0) return false;
    ibv_ack_async_event(&event);
    if (event.event_type == IBV_EVENT_DEVICE_FATAL) return false;
  } while (ibv_poll_cq(cq, 1, &completion) == 0);
  return completion.status == IBV_WC_SUCCESS;
}

}  // namespace

int main(int count, char** words) {
  const std::string_view bug = count > 1 ? words[1] : "none";
  static std::array<char, 4096> buffer;
  ibv_context* context = must(open_first_device());
  ibv_pd* pd = must(ibv_alloc_pd(context));
  const ibv_mr* mr = must(ibv_reg_mr(pd, buffer.data(), buffer.size(),
                                     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
  ibv_qp_init_attr shape{};
  shape.send_cq = shape.recv_cq = must(ibv_create_cq(context, 4, nullptr, nullptr, 0));
  shape.cap.max_send_wr = shape.cap.max_send_sge = 1;
  shape.qp_type = IBV_QPT_RC;
  shape.sq_sig_all = 1;
  ibv_qp* qp = must(ibv_create_qp(pd, &shape));
  // The eight attempts take 8 ms in all, or 537 ms.
  if (!connect_to_itself(qp, bug == "impatient" ? 8 : 14)) return 2;

  ibv_sge piece{reinterpret_cast<std::uintptr_t>(buffer.data()), buffer.size(), mr->lkey};
  ibv_send_wr request{};
  request.sg_list = &piece;
  request.num_sge = 1;
  request.opcode = IBV_WR_RDMA_WRITE;
  request.wr.rdma.remote_addr = piece.addr;
  request.wr.rdma.rkey = mr->rkey;
  for (int round = 0; round < 50 && bug != "idle"; ++round) {
    ibv_send_wr* refused = nullptr;
    if (ibv_post_send(qp, &request, &refused) == 0 && await_completion(qp->send_cq, bug != "deaf"))
      continue;
    static_cast<void>(std::fputs("the transfer has failed\n", stderr));
    if (bug == "aborts") std::abort();
    return bug == "optimistic" ? 0 : 1;
  }
  return 0;
}
