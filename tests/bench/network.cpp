#include "tests/bench/network.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <vector>

#include "tests/bench/contest.h"

namespace hcafs::test {

void time_getaddrinfo() {
  constexpr int kCalls = 300;
  fmt::print("{}\n", 1000.0 / kCalls * milliseconds_for([] {
                       for (int call = 0; call < kCalls; ++call) {
                         // With this flag glibc asks route netlink for the addresses. The name
                         // needs no server.
                         const addrinfo hints{.ai_flags = AI_ADDRCONFIG | AI_NUMERICHOST};
                         addrinfo* found = nullptr;
                         if (getaddrinfo("127.0.0.1", nullptr, &hints, &found) == 0)
                           freeaddrinfo(found);
                       }
                     }));
}

namespace {

constexpr int kConnections = 2000;
constexpr int kRounds = 30;

[[noreturn]] void be_clients(const sockaddr_in& server) {
  std::vector<int> connections;
  for (int count = 0; count < kConnections; ++count) {
    connections.push_back(socket(AF_INET, SOCK_STREAM, 0));
    if (connect(connections.back(), reinterpret_cast<const sockaddr*>(&server), sizeof(server)) !=
        0)
      _exit(1);
  }
  char byte = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (const int number : connections) send(number, &byte, 1, 0);
    for (const int number : connections) recv(number, &byte, 1, 0);
  }
  _exit(0);
}

}  // namespace

void time_datagrams(std::size_t buffer_bytes) {
  constexpr int kDatagrams = 20'000;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int udp = socket(AF_INET, SOCK_DGRAM, 0);
  if (bind(udp, generic, size) != 0 || getsockname(udp, generic, &size) != 0)
    throw std::runtime_error("cannot bind");
  std::vector<char> buffer(buffer_bytes);
  fmt::print("{}\n", 1000.0 / kDatagrams * milliseconds_for([&] {
                       for (int count = 0; count < kDatagrams; ++count) {
                         sendto(udp, buffer.data(), 64, 0, generic, size);
                         recvfrom(udp, buffer.data(), buffer.size(), 0, generic, &size);
                       }
                     }));
}

void time_connections() {
  constexpr int kCount = 2000;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, generic, size) != 0 || listen(listener, 1) != 0 ||
      getsockname(listener, generic, &size) != 0)
    throw std::runtime_error("cannot listen");
  fmt::print("{}\n", 1000.0 / kCount * milliseconds_for([&] {
                       for (int count = 0; count < kCount; ++count) {
                         const Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
                         if (connect(client.get(), generic, size) != 0)
                           throw std::runtime_error("cannot connect");
                         close(accept(listener, nullptr, nullptr));
                       }
                     }));
}

void time_echo_server() {
  const rlimit files{16384, 16384};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (setrlimit(RLIMIT_NOFILE, &files) != 0 || bind(listener, generic, size) != 0 ||
      listen(listener, kConnections) != 0 || getsockname(listener, generic, &size) != 0)
    throw std::runtime_error("cannot listen");
  if (fork() == 0) be_clients(address);
  const int ready = epoll_create1(0);
  for (int count = 0; count < kConnections; ++count) {
    epoll_event wanted{EPOLLIN, {.fd = accept(listener, nullptr, nullptr)}};
    epoll_ctl(ready, EPOLL_CTL_ADD, wanted.data.fd, &wanted);
  }
  fmt::print("{}\n", 1000.0 / (kConnections * kRounds) * milliseconds_for([&] {
                       std::array<epoll_event, 64> events{};
                       for (int left = kConnections * kRounds; left > 0;) {
                         const int count = epoll_wait(ready, events.data(), events.size(), -1);
                         for (int at = 0; at < count; ++at, --left) {
                           const int connection = events.at(static_cast<std::size_t>(at)).data.fd;
                           if (char byte = 0; recv(connection, &byte, 1, 0) == 1)
                             send(connection, &byte, 1, 0);
                         }
                       }
                     }));
}

}  // namespace hcafs::test
