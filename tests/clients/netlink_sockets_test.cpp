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
  EXPECT_EQ(
      output_of(as_nobody(
          temp_, "ulimit -n 1024; hcafs run --preset many-ports -- rdma link | grep -c ACTIVE")),
      "302\n");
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
                 " unread; for try in {1..1000}; do (($(held) == before)) && break; done; "
                 "echo $(($(held) - before))",
                 "--preset many-devices"),
      "144 ENOBUFS 144 closed\n0\n");
}

TEST_F(NetlinkSocketTest, SocketsGetTheLowestNumbersAndCanBeDuplicated) {
  EXPECT_EQ(run_script(HCAFS_NETLINK_CLIENT " numbers"), "0 1 2 16 20\n");
}

TEST_F(NetlinkSocketTest, ALowLimitOfOpenFilesKeepsTheSimulatedLinks) {
  EXPECT_EQ(run_script("(ulimit -n 8; exec ip -br link) | grep -c ib0"), "1\n");
}

TEST_F(NetlinkSocketTest, SignalsInterruptNoReadOrWriteOfAProgramsOwn) {
  EXPECT_EQ(run_script("ulimit -n 4096; " HCAFS_NETLINK_CLIENT " interrupted"), "0 failures\n");
}

TEST_F(NetlinkSocketTest, TheyWorkAfterTheMainThreadHasExited) {
  EXPECT_EQ(run_script(HCAFS_NETLINK_CLIENT " orphaned"), "2 ib0\n");
}

// musl expects each reply to be there as soon as its request has been sent.
TEST_F(NetlinkSocketTest, MuslListsTheInterfacesEveryTime) {
  REQUIRE_PROGRAM("musl-gcc");
  const std::string source = temp_.write("list.c", R"(#include <ifaddrs.h>
#include <stdio.h>
int main(void) {
  for (int round = 0; round < 200; ++round) {
    struct ifaddrs* each;
    if (getifaddrs(&each) != 0) return 1;
    for (; each; each = each->ifa_next) puts(each->ifa_name);
  }
})");
  output_of(fmt::format("musl-gcc -static -o {} {}", temp_ / "list", source));
  // ib0 is listed as a link and with its one address.
  EXPECT_EQ(run_script(temp_ / "list" + " | grep -cx ib0"), "400\n");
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
              waiting.park(call, fail);
              parking.retry();
              EXPECT_EQ(waiting.count(), 0U);
            }),
            "<EIO>");
  EXPECT_EQ(outcome_of_trapped([&](const auto& call) {
              mount::WaitingCalls waiting(loop, parking);
              waiting.park(call, [] { return false; });
              parking.retry();
              EXPECT_EQ(waiting.count(), 1U);
            }),
            "<EIO>");
}

}  // namespace
}  // namespace hcafs::test
