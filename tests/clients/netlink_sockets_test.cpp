#include <linux/netlink.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <future>
#include <memory>
#include <stdexcept>

#include "mount/supervisor/filter.h"
#include "mount/supervisor/waiting_calls.h"
#include "tests/support/clients.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

class NetlinkSocketTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    REQUIRE_PROGRAM("rdma");
    rlimit files{};
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_max >= 4096, "4096 open files");
  }

  TempDir temp_;
};

TEST_F(NetlinkSocketTest, RdmaListsEveryPortOfLargeHostsUnderTheUsualLimit) {
  const std::string script = "ulimit -Sn 1024; rdma link | grep -c ACTIVE";
  EXPECT_EQ(run_script(script, "--preset many-devices"), "144\n");
  EXPECT_EQ(run_script(script, "--preset many-ports"), "302\n");
}

TEST_F(NetlinkSocketTest, RdmaListsEveryPortWithoutRoot) {
  REQUIRE_ROOT();
  EXPECT_EQ(output_of(as_nobody(temp_,
                                "ulimit -Sn 1024; ulimit -Hn 4096; "
                                "hcafs run --preset many-ports -- rdma link | grep -c ACTIVE")),
            "302\n");
  EXPECT_THAT(
      shell(as_nobody(temp_, "ulimit -n 1024; hcafs run --preset many-ports -- rdma link")).err,
      HasSubstr("raise its ulimit -Hn"));
}

TEST_F(NetlinkSocketTest, AProcessWithManyFilesOpensADeviceAndKeepsItsLimit) {
  REQUIRE_PROGRAM("ibv_devinfo");
  EXPECT_EQ(run_script(R"(ulimit -Sn 1200; for n in {1..1100}; do exec {file}</dev/null; done
ibv_devinfo -d mlx5_1 | grep -c PORT_ACTIVE
)" HCAFS_NETLINK_CLIENT " limit; ulimit -Sn 1150; " HCAFS_NETLINK_CLIENT " limit"),
            "1\n2 1200\n2 1150\n");
}

TEST_F(NetlinkSocketTest, GoListsAndRenamesDevices) {
  REQUIRE(access(HCAFS_GO_CLIENT, X_OK) == 0, "Go and golang-github-vishvananda-netlink-dev");
  EXPECT_EQ(run_script(HCAFS_GO_CLIENT " mlx5_1 other | cut -d' ' -f1; cat other/node_type"),
            "mlx5_0\nother\n1: CA\n");
}

TEST_F(NetlinkSocketTest, EveryWayToSendAndReceiveWorks) {
  EXPECT_EQ(run_script(HCAFS_NETLINK_CLIENT " calls"),
            "write ok 2\nconnect ok 2\nwritev ok 2\npeek 16 true true 0\n");
}

TEST_F(NetlinkSocketTest, AReceiveWaitsUntilItsTimeoutASignalOrAReply) {
  EXPECT_EQ(run_script(HCAFS_NETLINK_CLIENT " waits"), "EAGAIN EAGAIN EINTR 2\n");
}

TEST_F(NetlinkSocketTest, ClientsThatNeverReadOrThatCloseCostLittleAndStopNobody) {
  EXPECT_EQ(
      run_script("held() { ls /proc/$PPID/fd | wc -l; }; before=$(held)\n" HCAFS_NETLINK_CLIENT
                 " unread; echo $(($(held) - before))",
                 "--preset many-devices"),
      "ENOBUFS 144 ENOBUFS 144 closed\n0\n");
}

TEST_F(NetlinkSocketTest, OtherFilesAtTrappedNumbersWork) {
  EXPECT_EQ(run_script(HCAFS_NETLINK_CLIENT " others"), "16 ECONNREFUSED\n");
}

TEST_F(NetlinkSocketTest, TheyStillWorkInAProcessThatOutlivesTheCommand) {
  // tee writes to a descriptor for each file, so the last ones lie in the first window.
  const std::string script = fmt::format(R"(cd {}; mkfifo go
(read <go; echo kept | tee file{{1..1000}}; rdma link; echo ended) >out 2>&1 &)",
                                         temp_.path());
  EXPECT_EQ(run_script(script), "");
  output_of("echo >" + temp_ / "go");
  ASSERT_TRUE(
      eventually([&] { return text_or_errno(read_file(temp_ / "out")).ends_with("ended\n"); }));
  EXPECT_EQ(text_or_errno(read_file(temp_ / "out")),
            "kept\nFailed to open NETLINK_RDMA socket\nended\n");
  EXPECT_EQ(text_or_errno(read_file(temp_ / "file1000")), "kept\n");
}

// A filter binds only the thread that installs it, so here the test is the supervisor.
std::string outcome_of_trapped(
    const std::function<void(std::shared_ptr<mount::TrappedCall>)>& use) {
  std::promise<Result<Descriptor>> trapped;
  auto client = std::async(std::launch::async, [&] {
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    Result<Descriptor> listener = mount::trap_calls({});
    std::string refusal = listener ? "" : listener.error().reason;
    trapped.set_value(std::move(listener));
    return refusal.empty() ? outcome_of(socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA)) : refusal;
  });
  const Result<Descriptor> listener = trapped.get_future().get();
  auto call = std::make_shared<mount::TrappedCall>();
  if (listener && call->receive(*listener)) use(std::move(call));
  return client.get();
}

TEST_F(NetlinkSocketTest, AnExceptionOrTheSupervisorsEndFailsTheCall) {
  Parking parking;
  EventLoop loop(parking);
  const auto fail = []() -> bool { throw std::runtime_error("planted"); };
  EXPECT_EQ(outcome_of_trapped([&](const auto& call) {
              mount::WaitingCalls waiting(loop, parking);
              waiting.park(call, fail, -1);
              parking.retry();
              EXPECT_EQ(waiting.count(), 0U);
            }),
            "<EIO>");
  EXPECT_EQ(outcome_of_trapped([&](const auto& call) {
              mount::WaitingCalls waiting(loop, parking);
              waiting.park(
                  call, [] { return false; }, -1);
              parking.retry();
              EXPECT_EQ(waiting.count(), 1U);
            }),
            "<EIO>");
}

}  // namespace
}  // namespace hcafs::test
