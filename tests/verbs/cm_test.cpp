#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <csignal>
#include <future>

#include "tests/verbs/endpoint.h"

namespace hcafs::test {
namespace {

struct CmNews {
  rdma_cm_event_type type;
  int status = 0;
  rdma_cm_id* id = nullptr;
  std::string text;
};

// An id with a channel of its own.
class CmEnd {
 public:
  CmEnd() : channel(rdma_create_event_channel()) {
    if (channel == nullptr || rdma_create_id(channel, &id, nullptr, RDMA_PS_TCP) != 0)
      throw std::runtime_error("no rdma_cm id");
  }
  ~CmEnd() {
    rdma_destroy_id(id);
    rdma_destroy_event_channel(channel);
  }
  CmEnd(const CmEnd&) = delete;
  CmEnd& operator=(const CmEnd&) = delete;

  [[nodiscard]] int listen(const char* ip) const {
    sockaddr_in own = address_of(ip);
    return rdma_bind_addr(id, reinterpret_cast<sockaddr*>(&own)) == 0 && rdma_listen(id, 4) == 0
               ? 0
               : errno;
  }

  // Returns the last event.
  [[nodiscard]] CmNews resolve(const char* from, const char* to, int timeout = 20'000) const {
    sockaddr_in source = address_of(from);
    sockaddr_in destination = address_of(to);
    source.sin_port = 0;
    EXPECT_EQ(rdma_resolve_addr(id, reinterpret_cast<sockaddr*>(&source),
                                reinterpret_cast<sockaddr*>(&destination), timeout),
              0);
    CmNews news = next();
    return news.type == RDMA_CM_EVENT_ADDR_RESOLVED && rdma_resolve_route(id, timeout) == 0 ? next()
                                                                                            : news;
  }

  void connect(const char* from, const char* to) const {
    ASSERT_EQ(resolve(from, to).type, RDMA_CM_EVENT_ROUTE_RESOLVED);
    rdma_conn_param hello{.private_data = "hello", .private_data_len = 6, .qp_num = 7};
    ASSERT_EQ(rdma_connect(id, &hello), 0);
  }

  [[nodiscard]] CmNews next() const {
    rdma_cm_event* event = nullptr;
    if (rdma_get_cm_event(channel, &event) != 0)
      throw std::system_error(errno, std::generic_category(), "rdma_get_cm_event");
    const void* data = event->param.conn.private_data;
    CmNews news{event->event, event->status, event->id,
                data != nullptr ? static_cast<const char*>(data) : ""};
    rdma_ack_cm_event(event);
    return news;
  }

  rdma_event_channel* channel;
  rdma_cm_id* id = nullptr;

 private:
  static sockaddr_in address_of(const char* ip) { return {AF_INET, htons(7000), {inet_addr(ip)}}; }
};

using CmTest = VerbsTest;

TEST_F(CmTest, AConnectionIsMadeByAddressOnTheDeviceThatHasIt) {
  REQUIRE_PROGRAM("rdma");
  for (const auto& [from, to, device] :
       {std::tuple("192.0.2.2", "192.0.2.3", "mlx5_3"), {"10.0.0.1", "10.0.0.2", "mlx5_1"}}) {
    const CmEnd server;
    const CmEnd client;
    ASSERT_EQ(server.listen(to), 0);
    client.connect(from, to);
    const CmNews request = server.next();
    ASSERT_EQ(request.type, RDMA_CM_EVENT_CONNECT_REQUEST);
    EXPECT_EQ(request.text, "hello");
    EXPECT_STREQ(ibv_get_device_name(request.id->verbs->device), device);
    rdma_conn_param answer{.private_data = "welcome", .private_data_len = 8, .qp_num = 8};
    ASSERT_EQ(rdma_accept(request.id, &answer), 0);
    EXPECT_EQ(client.next().text, "welcome");
    ASSERT_EQ(rdma_establish(client.id), 0);
    EXPECT_EQ(server.next().type, RDMA_CM_EVENT_ESTABLISHED);
    EXPECT_THAT(
        output_of("rdma resource show cm_id"),
        ContainsRegex(fmt::format("state CONNECT .*pid {} .*dst-addr {}:7000", getpid(), to)));
    rdma_destroy_id(request.id);
    EXPECT_EQ(client.next().type, RDMA_CM_EVENT_DISCONNECTED);
  }
}

TEST_F(CmTest, ARequestIsRejectedWithItsReason) {
  const CmEnd early;
  early.connect("192.0.2.2", "192.0.2.3");
  const CmNews unheard = early.next();
  EXPECT_EQ(std::pair(unheard.type, unheard.status), std::pair(RDMA_CM_EVENT_REJECTED, 8));
  const CmEnd server;
  const CmEnd client;
  EXPECT_EQ(server.listen("198.51.100.1"), ENODEV);
  ASSERT_EQ(server.listen("192.0.2.3"), 0);
  EXPECT_EQ(CmEnd().listen("192.0.2.3"), EADDRINUSE);
  client.connect("192.0.2.2", "192.0.2.3");
  const CmNews request = server.next();
  ASSERT_EQ(rdma_reject(request.id, "busy", 5), 0);
  const CmNews refusal = client.next();
  EXPECT_EQ(std::tuple(refusal.type, refusal.status, refusal.text),
            std::tuple(RDMA_CM_EVENT_REJECTED, 28, "busy"));
  rdma_destroy_id(request.id);
}

TEST_F(CmTest, ResolutionFailsWhereTheModelSaysSo) {
  const auto outcome = [](const char* from, const char* to) {
    const CmNews news = CmEnd().resolve(from, to, 20);
    return std::pair(news.type, news.status);
  };
  EXPECT_EQ(outcome("192.0.2.2", "192.0.2.99"), std::pair(RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT));
  EXPECT_EQ(outcome("0.0.0.0", "198.51.100.1"), std::pair(RDMA_CM_EVENT_ADDR_ERROR, -ENODEV));
  ctl("sm down");
  EXPECT_EQ(outcome("10.0.0.1", "10.0.0.2"), std::pair(RDMA_CM_EVENT_ROUTE_ERROR, -ETIMEDOUT));
}

TEST_F(CmTest, ARequestWaitsForTheCableAndAResetRemovesTheDevice) {
  const CmEnd server;
  const CmEnd client;
  ASSERT_EQ(server.listen("192.0.2.3"), 0);
  ASSERT_EQ(client.resolve("192.0.2.2", "192.0.2.3").type, RDMA_CM_EVENT_ROUTE_RESOLVED);
  ctl("link mlx5_3/1 down");
  rdma_conn_param nothing{};
  ASSERT_EQ(rdma_connect(client.id, &nothing), 0);
  fcntl(server.channel->fd, F_SETFL, O_NONBLOCK);
  rdma_cm_event* event = nullptr;
  EXPECT_EQ(rdma_get_cm_event(server.channel, &event) == 0 ? 0 : errno, EAGAIN);
  ctl("link mlx5_3/1 up");
  pollfd ready{server.channel->fd, POLLIN, 0};
  ASSERT_EQ(poll(&ready, 1, 20'000), 1);
  const CmNews request = server.next();
  ctl("reset mlx5_2");
  EXPECT_EQ(client.next().type, RDMA_CM_EVENT_DEVICE_REMOVAL);
  rdma_destroy_id(request.id);
}

TEST_F(CmTest, AThreadThatWaitsForAnEventRunsItsSignalHandlersAndHoldsUpNoOtherThread) {
  static std::atomic<int> signals;
  struct sigaction action {};
  action.sa_handler = [](int) { ++signals; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
  const CmEnd end;
  std::atomic<pid_t> waiter = 0;
  auto news = std::async(std::launch::async, [&] {
    waiter = gettid();
    return end.next();
  });
  EXPECT_TRUE(eventually(
      [&] { return waiter != 0 && tgkill(getpid(), waiter, SIGUSR1) == 0 && signals > 5; }));
  sockaddr_in own{AF_INET, 0, {inet_addr("192.0.2.2")}};
  ASSERT_EQ(rdma_resolve_addr(end.id, nullptr, reinterpret_cast<sockaddr*>(&own), 1000), 0);
  EXPECT_EQ(news.get().type, RDMA_CM_EVENT_ADDR_RESOLVED);
}

TEST_F(CmTest, AThreadThatPollHasWokenGetsItsEventWhileAnotherDestroysTheId) {
  const CmEnd end;
  rdma_cm_id* doomed = nullptr;
  ASSERT_EQ(rdma_create_id(end.channel, &doomed, nullptr, RDMA_PS_TCP), 0);
  sockaddr_in own{AF_INET, 0, {inet_addr("192.0.2.2")}};
  ASSERT_EQ(rdma_resolve_addr(doomed, nullptr, reinterpret_cast<sockaddr*>(&own), 1000), 0);
  ASSERT_EQ(fcntl(end.channel->fd, F_SETFL, O_NONBLOCK), 0);
  pollfd ready{end.channel->fd, POLLIN, 0};
  ASSERT_EQ(poll(&ready, 1, 20'000), 1);

  std::atomic<pid_t> destroyer = 0;
  auto destroyed = std::async(std::launch::async, [&] {
    destroyer = gettid();
    return rdma_destroy_id(doomed);
  });
  // Waits until that thread is in its write, or has ended.
  for (bool has_begun = false; !has_begun;) {
    const TextResult call = read_file(fmt::format("/proc/self/task/{}/syscall", destroyer.load()));
    has_begun = destroyed.wait_for(std::chrono::seconds(0)) == std::future_status::ready ||
                (call && call->starts_with(fmt::format("{} ", SYS_write)));
  }
  EXPECT_EQ(end.next().id, doomed);
  EXPECT_EQ(destroyed.get(), 0);
}

TEST_F(CmTest, ManyThreadsOpenChannelsAtOnceBesideTheProgramsOwnDescriptors) {
  const Descriptor full = Descriptor::open("/dev/full", O_RDWR).take();
  std::vector<std::future<void>> threads(8);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [] {
      for (int round = 0; round < 10; ++round) const CmEnd end;
    });
  }
  for (auto& thread : threads) EXPECT_NO_THROW(thread.get());
  EXPECT_EQ(full.write_all("x").code(), ENOSPC);
  // These are the calls by which the supervisor knows librdmacm.
  const Descriptor node = Descriptor::open("/dev/infiniband/rdma_cm", O_RDWR).take();
  const Descriptor watcher(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  EXPECT_GE(inotify_add_watch(watcher.get(), "/", IN_CREATE), 0);
  const Descriptor timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  EXPECT_EQ(fcntl(timer.get(), F_GETFD), FD_CLOEXEC);
}

TEST_F(CmTest, AFaultOnTheNodeFailsTheOpenOfAChannel) {
  const CmEnd before;
  ctl("fault /dev/infiniband/rdma_cm errno=EPERM on=open");
  EXPECT_EQ(rdma_create_event_channel(), nullptr);
}

}  // namespace
}  // namespace hcafs::test
