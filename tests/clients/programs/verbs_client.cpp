#include <fmt/format.h>
#include <infiniband/efadv.h>
#include <infiniband/verbs.h>
#include <linux/netlink.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <thread>
#include <vector>

namespace hcafs::test {

// A program of the stock libibverbs. `ports` prints each device's two port counts, `efa` prints
// what only EFA's provider knows, and `misbehave` passes bad memory, queries from many threads, and
// has children die in the middle of calls.
namespace {

void print_port_counts(ibv_device** devices) {
  for (; *devices != nullptr; ++devices) {
    ibv_context* context = ibv_open_device(*devices);
    ibv_device_attr_ex attributes{};
    if (context == nullptr || ibv_query_device_ex(context, nullptr, &attributes) != 0) continue;
    fmt::print("{} {} {}\n", ibv_get_device_name(*devices), attributes.orig_attr.phys_port_cnt,
               attributes.phys_port_cnt_ex);
    ibv_close_device(context);
  }
}

void print_efa_limits(ibv_device** devices) {
  for (; *devices != nullptr; ++devices) {
    ibv_context* context = ibv_open_device(*devices);
    if (context == nullptr) continue;
    if (efadv_device_attr most{}; efadv_query_device(context, &most, sizeof(most)) == 0)
      fmt::print("send {}x{}, receive {}x{}{}\n", most.max_sq_wr, most.max_sq_sge, most.max_rq_wr,
                 most.max_rq_sge,
                 (most.device_caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ) != 0 ? ", RDMA read" : "");
    ibv_close_device(context);
  }
}

bool port_is_active(ibv_context* context) {
  ibv_port_attr port{};
  return ibv_query_port(context, 1, &port) == 0 && port.state == IBV_PORT_ACTIVE;
}

void misbehave(ibv_context* context) {
  const auto outcome = [](long result) { return result < 0 ? strerrorname_np(errno) : "ok"; };
  const int netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
  const std::vector<char> huge(1 << 20);
  iovec nowhere{nullptr, 64};
  const msghdr message{.msg_iov = &nowhere, .msg_iovlen = 1};
  fmt::print("{} ", outcome(ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, nullptr)));
  fmt::print("{} ", outcome(sendmsg(netlink, &message, 0)));
  fmt::print("{}\n", outcome(send(netlink, huge.data(), huge.size(), 0)));
  for (int round = 0; round < 100; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      while (port_is_active(context)) continue;
      _exit(1);
    }
    for (int query = 0; query < round % 7; ++query) port_is_active(context);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
  std::atomic<int> answered = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int query = 0; query < 200; ++query) answered += port_is_active(context) ? 1 : 0;
    });
  }
  threads.clear();
  fmt::print("{} queries\n", answered.load());
  ibv_close_device(context);
}

}  // namespace
}  // namespace hcafs::test

int main(int count, char** words) {
  ibv_device** devices = ibv_get_device_list(nullptr);
  if (count != 2 || devices == nullptr || *devices == nullptr) return 1;
  if (std::string_view(words[1]) == "ports") {
    hcafs::test::print_port_counts(devices);
  } else if (std::string_view(words[1]) == "efa") {
    hcafs::test::print_efa_limits(devices);
  } else {
    hcafs::test::misbehave(ibv_open_device(*devices));
  }
  ibv_free_device_list(devices);
  return 0;
}
