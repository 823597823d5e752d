// Uses RDMA netlink sockets in the ways that stock clients do not. The argument names the way.

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr nlmsghdr kListDevices{sizeof(nlmsghdr),
                                RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET),
                                NLM_F_REQUEST | NLM_F_DUMP, 1, 0};

int open_rdma() { return socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA); }
long ask(int socket) { return send(socket, &kListDevices, sizeof(kListDevices), 0); }
std::string outcome(long result) { return result < 0 ? strerrorname_np(errno) : "ok"; }

// The number of devices in a dump, or what went wrong.
std::string count_devices(int socket, bool with_read = false) {
  std::vector<char> bytes(32768);
  for (int devices = 0;;) {
    sockaddr_nl sender{};
    socklen_t sender_size = sizeof(sender);
    const ssize_t size = with_read ? read(socket, bytes.data(), bytes.size())
                                   : recvfrom(socket, bytes.data(), bytes.size(), 0,
                                              reinterpret_cast<sockaddr*>(&sender), &sender_size);
    if (size < 0) return outcome(size);
    if (sender.nl_pid != 0) return "not from port 0";
    nlmsghdr header{};
    for (ssize_t at = 0; at < size; at += header.nlmsg_len, ++devices) {
      std::memcpy(&header, bytes.data() + at, sizeof(header));
      if (header.nlmsg_type == NLMSG_ERROR) {
        int code = 0;
        std::memcpy(&code, bytes.data() + at + sizeof(header), sizeof(code));
        return strerrorname_np(-code);
      }
      if (header.nlmsg_type == NLMSG_DONE) return std::to_string(devices);
    }
  }
}

void calls() {
  const int socket = open_rdma();
  const sockaddr_nl kernel{.nl_family = AF_NETLINK};
  nlmsghdr request = kListDevices;
  const iovec piece{&request, sizeof(request)};
  fmt::print("write {}", outcome(write(socket, &request, sizeof(request))));
  fmt::print(" {}\n", count_devices(socket, true));
  fmt::print("connect {}",
             outcome(connect(socket, reinterpret_cast<const sockaddr*>(&kernel), sizeof(kernel))));
  ask(socket);
  fmt::print(" {}\n", count_devices(socket));
  fmt::print("writev {}", outcome(writev(socket, &piece, 1)));

  sockaddr_nl sender{.nl_pid = 1};
  iovec room{&request, sizeof(request)};
  msghdr message{
      .msg_name = &sender, .msg_namelen = sizeof(sender), .msg_iov = &room, .msg_iovlen = 1};
  const ssize_t cut = recvmsg(socket, &message, MSG_PEEK);
  const bool is_longer = recvmsg(socket, &message, MSG_PEEK | MSG_TRUNC) > cut;
  fmt::print(" {}\npeek {} {} {} {}\n", count_devices(socket), cut, is_longer,
             message.msg_flags == MSG_TRUNC, sender.nl_pid);
}

void waits() {
  const int socket = open_rdma();
  msghdr nothing{};
  fmt::print("{} ", outcome(recvmsg(socket, &nothing, MSG_DONTWAIT)));
  timeval timeout{0, 10'000};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
  fmt::print("{} ", count_devices(socket));
  timeout = {};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));

  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGALRM, &action, nullptr);
  itimerval timer{{0, 20'000}, {0, 20'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  fmt::print("{} ", count_devices(socket));
  timer = {};
  setitimer(ITIMER_REAL, &timer, nullptr);

  std::thread asker([&] {
    // The main thread sleeps only in its receive.
    for (std::array<char, 256> stat{}; std::strstr(stat.data(), ") S ") == nullptr;) {
      const int file = open("/proc/self/stat", O_RDONLY);
      if (read(file, stat.data(), stat.size() - 1) < 0) break;
      close(file);
    }
    ask(socket);
  });
  fmt::print("{}\n", count_devices(socket));
  asker.join();
}

void unread() {
  // The replies come to far more than the supervisor keeps for one socket.
  constexpr int kRequests = 400;
  const int full = open_rdma();
  for (int asked = 0; asked < kRequests; ++asked) ask(full);
  // Each of these returns once the supervisor has answered some of the requests.
  for (int asked = 0; asked < kRequests; ++asked) {
    sockaddr_nl own{};
    socklen_t size = sizeof(own);
    getsockname(full, reinterpret_cast<sockaddr*>(&own), &size);
  }
  const std::string first = count_devices(full);
  std::string later = first;
  while (later == first) later = count_devices(full);
  ask(full);
  fmt::print("{} {} {} ", first, later, count_devices(full));

  // Closing frees the port at once, and the next socket there gets none of the old replies.
  const sockaddr_nl port{.nl_family = AF_NETLINK,
                         .nl_pid = 0x40000000U + static_cast<unsigned>(getpid())};
  for (int round = 0; round < 20; ++round) {
    const int socket = open_rdma();
    msghdr nothing{};
    if (bind(socket, reinterpret_cast<const sockaddr*>(&port), sizeof(port)) != 0 ||
        recvmsg(socket, &nothing, MSG_DONTWAIT) >= 0 || ask(socket) < 0)
      fmt::print("stale {}\n", round);
    close(socket);
  }
  fmt::print("closed\n");
}

void limit() {
  const int socket = open_rdma();
  ask(socket);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  fmt::print("{} {}\n", socket < 0 ? "no socket" : count_devices(socket), files.rlim_cur);
}

// Each socket gets the lowest free number, and works through any copy of it.
void numbers() {
  int skipped = 0;
  int last = -1;
  for (int made = 0; made < 100; ++made) {
    const int lowest = dup(STDIN_FILENO);
    close(lowest);
    last = open_rdma();
    skipped += last != lowest ? 1 : 0;
  }
  const int copy = dup(last);
  close(last);
  ask(copy);
  fd_set readable{};
  FD_SET(copy, &readable);
  const int ready = select(copy + 1, &readable, nullptr, nullptr, nullptr);
  fmt::print("{} {} {}", skipped, ready, count_devices(copy));
  for (const int option : {SO_DOMAIN, SO_PROTOCOL}) {
    int value = 0;
    socklen_t size = sizeof(value);
    getsockopt(copy, SOL_SOCKET, option, &value, &size);
    fmt::print(" {}", value);
  }
  fmt::print("\n");
}

// Reads and writes at every descriptor number, under a timer whose handler lacks SA_RESTART. None
// of the calls can block, so Linux interrupts none.
void interrupted() {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  std::array<int, 2> pair{};
  socketpair(AF_UNIX, SOCK_DGRAM, 0, pair.data());
  sigaction(SIGALRM, &action, nullptr);
  const itimerval timer{{0, 100}, {0, 100}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  int failures = 0;
  for (int round = 0; round < 10; ++round) {
    for (int number = pair[1] + 1; number < 4095; ++number) {
      std::array<char, 512> bytes{};
      sockaddr_storage sender{};
      socklen_t size = sizeof(sender);
      const int sink = dup2(pair[0], number);
      const int source = dup2(pair[1], number + 1);
      const bool worked = write(sink, "a", 1) == 1 && read(source, bytes.data(), 1) == 1 &&
                          send(sink, "b", 1, 0) == 1 &&
                          recvfrom(source, bytes.data(), bytes.size(), 0,
                                   reinterpret_cast<sockaddr*>(&sender), &size) == 1;
      failures += worked ? 0 : 1;
    }
  }
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
  fmt::print("{} failures\n", failures);
}

// A thread goes on after the main thread has exited.
void orphaned() {
  std::thread([] {
    for (std::array<char, 256> stat{}; std::strstr(stat.data(), ") Z ") == nullptr;) {
      const int file = open(fmt::format("/proc/{}/stat", getpid()).c_str(), O_RDONLY);
      if (read(file, stat.data(), stat.size() - 1) < 0) break;
      close(file);
    }
    const int socket = open_rdma();
    ask(socket);
    std::string text = count_devices(socket);
    for (const auto* link = if_nameindex(); link != nullptr && link->if_index != 0; ++link) {
      if (std::string_view(link->if_name) == "ib0") text += " ib0";
    }
    fmt::print("{}\n", text);
  }).detach();
  pthread_exit(nullptr);
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string_view, void (*)()> ways = {
      {"calls", calls},      {"waits", waits},     {"unread", unread},
      {"limit", limit},      {"numbers", numbers}, {"interrupted", interrupted},
      {"orphaned", orphaned}};
  const auto way = ways.find(count == 2 ? words[1] : "");
  if (way == ways.end()) return 2;
  way->second();
  return 0;
}
