#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "hw/util/bytes.h"
#include "hw/util/numbers.h"
#include "tests/verbs/endpoint.h"

namespace hcafs::test {
namespace {

class SafetyTest : public VerbsTest {
 protected:
  // Runs `then` in a child process, once that has connected an endpoint on mlx5_1 to `own`.
  void fork_peer(const Endpoint& own, const std::function<void(const Endpoint&)>& then) {
    const auto [here, there] = connected_pair().take();
    const QpAddress address = own.address();
    child_ = fork();
    if (child_ == 0) {
      const Endpoint peer("mlx5_1");
      peer.connect(address);
      static_cast<void>(there.write_all(to_bytes(peer.address())));
      then(peer);
      _exit(0);
    }
    ASSERT_EQ(read(here.get(), &target_, sizeof(target_)), sizeof(target_));
    ASSERT_EQ(own.connect(target_), 0);
  }

  void end_child() const {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

  // The daemon is this program's parent.
  static std::size_t daemons_descriptors() {
    return names_in(fmt::format("/proc/{}/fd", getppid())).size();
  }

  static void expect_others_unharmed() {
    const Endpoint client("mlx5_0");
    const Endpoint server("mlx5_1");
    connect(client, server);
    client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 8)}, server.address());
    EXPECT_EQ(client.completion().status, IBV_WC_SUCCESS);
  }

  pid_t child_ = 0;
  QpAddress target_;
};

TEST_F(SafetyTest, ThreadsThatMakeObjectsAtOnceAreAllAnswered) {
  std::atomic<int> made = 0;
  {
    std::vector<std::jthread> threads;
    while (threads.size() < 4) {
      threads.emplace_back([&made] {
        for (int count = 0; count < 25; ++count) made += Endpoint("mlx5_0").qp != nullptr ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(made, 100);
}

TEST_F(SafetyTest, MemoryIsRegisteredAfterTheMainThreadHasExited) {
  const pid_t child = fork();
  if (child == 0) {
    std::thread([] {
      const std::string maps = fmt::format("/proc/{}/maps", getpid());
      while (!read_file(maps)->empty()) std::this_thread::yield();
      _exit(Endpoint("mlx5_0").mr != nullptr ? 0 : 1);
    }).detach();
    syscall(SYS_exit, 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(SafetyTest, AStoppedPeerStillTakesWritesAndAKilledOneLeavesNothingBehind) {
  REQUIRE_PROGRAM("rdma");
  const Endpoint own("mlx5_0");
  const std::size_t descriptors = daemons_descriptors();
  const std::string resources = output_of("rdma resource");
  fork_peer(own, [](const Endpoint&) { static_cast<void>(raise(SIGSTOP)); });
  waitpid(child_, nullptr, WUNTRACED);
  own.post(IBV_WR_RDMA_WRITE, {own.piece(0, Endpoint::kBytes)}, target_);
  EXPECT_EQ(own.completion().status, IBV_WC_SUCCESS);

  ctl("rate mlx5_1 1X SDR");
  for (int count = 0; count < 250; ++count)
    own.post(IBV_WR_RDMA_WRITE, {own.piece(0, Endpoint::kBytes)}, target_);
  ibv_wc_status status = own.completion().status;
  end_child();
  while (status == IBV_WC_SUCCESS) status = own.completion().status;
  EXPECT_EQ(status, IBV_WC_RETRY_EXC_ERR);
  EXPECT_TRUE(eventually([&] { return output_of("rdma resource") == resources; }));
  EXPECT_TRUE(eventually([&] { return daemons_descriptors() <= descriptors; }));
  expect_others_unharmed();
}

TEST_F(SafetyTest, NothingIsWrittenIntoAProcessThatHasCalledExec) {
  const Endpoint own("mlx5_0");
  fork_peer(own, [](const Endpoint& peer) {
    // The context stays open in the new program.
    fcntl(peer.context->cmd_fd, F_SETFD, 0);
    execlp("sleep", "sleep", "60", nullptr);
  });
  ASSERT_TRUE(
      eventually([&] { return *read_file(fmt::format("/proc/{}/comm", child_)) == "sleep\n"; }));
  own.post(IBV_WR_RDMA_WRITE, {own.piece(0, 1 << 20)}, target_);
  EXPECT_EQ(own.completion().status, IBV_WC_RETRY_EXC_ERR);
  EXPECT_THAT(ctl("qp list mlx5_1"), HasSubstr(fmt::format("{:#x} 1 rc rts", target_.qpn)));
  end_child();
}

TEST_F(SafetyTest, AProgramThatScribblesOnItsRingsHarmsOnlyItsOwnQueuePair) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Endpoint client("mlx5_0");
    const Endpoint server("mlx5_1");
    connect(client, server);
    mlx5dv_qp rings{};
    mlx5dv_obj asked{.qp = {client.qp, &rings}};
    ASSERT_EQ(mlx5dv_init_obj(&asked, MLX5DV_OBJ_QP), 0);
    const std::span ring(static_cast<char*>(rings.sq.buf),
                         std::size_t{rings.sq.wqe_cnt} * rings.sq.stride);
    for (std::size_t at = 0; at < ring.size(); ++at) ring[at] = static_cast<char>(mix(seed, at));
    rings.dbrec[MLX5_SND_DBR] = htobe32(seed % 2 == 0 ? 9 : 60'000);
    *static_cast<volatile std::uint64_t*>(rings.bf.reg) = 1;
    EXPECT_TRUE(eventually([&] { return client.state() == IBV_QPS_ERR; }));
    EXPECT_EQ(server.state(), IBV_QPS_RTS);
  }
  EXPECT_EQ(counter("mlx5_0/ib_stats/num_baddb"), 10);
  expect_others_unharmed();
}

TEST_F(SafetyTest, AnotherUserHasALimitAndGetsItBack) {
  REQUIRE_ROOT();
  const rlimit many{4096, 4096};
  setrlimit(RLIMIT_NOFILE, &many);
  const auto use_up_the_limit = [] {
    if (setresuid(65534, 65534, 65534) != 0) _exit(1);
    const Endpoint end("mlx5_0");
    std::vector<ibv_comp_channel*> channels;
    while (ibv_comp_channel* channel = ibv_create_comp_channel(end.context))
      channels.push_back(channel);
    if (errno != ENOMEM || channels.size() < 1000 || channels.size() > 1024) _exit(2);
    for (ibv_comp_channel* channel : channels) ibv_destroy_comp_channel(channel);
    _exit(ibv_create_comp_channel(end.context) != nullptr ? 0 : 3);
  };
  EXPECT_EXIT(use_up_the_limit(), testing::ExitedWithCode(0), "");
  expect_others_unharmed();
}

TEST_F(SafetyTest, IdleContextsWakeNoThreadAndStillHearTheirDoorbell) {
  const Endpoint client("mlx5_0");
  const Endpoint server("mlx5_1");
  connect(client, server);
  const QpAddress target = server.address();
  const auto wakeups = [] {
    std::string all;
    const std::string folder = fmt::format("/proc/{}/task/", getppid());
    for (const std::string& thread : names_in(folder)) {
      // A sanitizer has a thread of its own, which has the program's name.
      const TextResult name = read_file(folder + thread + "/comm");
      if (name && (!is_sanitized() || *name == "hcafs-verbs\n"))
        all += *read_file(folder + thread + "/schedstat");
    }
    return all;
  };
  for (int round = 0; round < 3; ++round) {
    client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 8)}, target);
    EXPECT_EQ(client.completion().status, IBV_WC_SUCCESS);
    EXPECT_TRUE(eventually([&] {
      const std::string before = wakeups();
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
      return wakeups() == before;
    }));
  }
}

}  // namespace
}  // namespace hcafs::test
