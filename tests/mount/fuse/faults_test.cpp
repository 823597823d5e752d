#include <fcntl.h>

#include <chrono>
#include <csignal>
#include <deque>

#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

class FaultTest : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (!IsSkipped() && !HasFailure()) mount();
  }
};

TEST_F(FaultTest, EachKindShowsAtItsOwnSystemCall) {
  sh(R"(hcafs ctl fault mlx5_0/fw_ver errno=EINVAL; hcafs ctl fault mlx5_0/hca_type errno=EMFILE on=open
hcafs ctl fault mlx5_0/ports errno=EIO; hcafs ctl fault mlx5_0/node_desc errno=EBUSY on=write
hcafs ctl fault mlx5_0/hw_rev 'text=N/A (no PMA)'; echo 'fault mlx5_0/board_id text="a\0b" raw' > $HCAFS_MOUNT/control)");
  EXPECT_EQ(read_once(open("mlx5_0/fw_ver")), "<EINVAL>");
  EXPECT_EQ(Descriptor::open(path("mlx5_0/hca_type"), O_RDONLY).code(), EMFILE);
  EXPECT_THAT(list("mlx5_0/ports"), ElementsAre("<EIO>"));
  EXPECT_EQ(write("mlx5_0/node_desc", "a"), "<EBUSY>");
  EXPECT_EQ(read("mlx5_0/hw_rev"), "N/A (no PMA)\n");
  EXPECT_EQ(read("mlx5_0/board_id"), std::string("a\0b", 3));
}

TEST_F(FaultTest, AbsenceGetsPastTheKernelsCaches) {
  for (const char* hidden :
       {"mlx5_0/ports/1/lid", "mlx5_0/ports", "mlx5_0", "/sys/class/infiniband"}) {
    EXPECT_EQ(read("mlx5_0/ports/1/lid"), "0x2\n");
    ctl(fmt::format("fault {} missing", hidden));
    EXPECT_EQ(read("mlx5_0/ports/1/lid"), "<ENOENT>") << hidden;
    EXPECT_THAT(list("mlx5_0/ports/1"), Not(Contains("lid")));
    ctl(fmt::format("fault {} clear", hidden));
  }
}

TEST_F(FaultTest, HungReadersHoldUpNothingAndEachCanBeInterrupted) {
  ctl("fault mlx5_0/ports/1/state hang");
  std::deque<Child> readers;
  for (int count = 0; count < 64; ++count)
    readers.emplace_back("exec cat " + path("mlx5_0/ports/1/state"));
  wait_for_hits(64);
  EXPECT_EQ(read("mlx5_0/ports/1/lid"), "0x2\n");
  for (; readers.size() > 1; readers.pop_front()) {
    readers.front().signal(SIGINT);
    EXPECT_EQ(readers.front().wait().status, 128 + SIGINT);
  }
  ctl("fault mlx5_0 clear");
  EXPECT_EQ(readers.front().wait().out, "4: ACTIVE\n");
}

TEST_F(FaultTest, ReadersOfOneDirectoryQueueBehindItsQuery) {
  ctl("fault mlx5_0/ports/1/hw_counters on=query hang");
  Child first("exec cat " + path("mlx5_0/ports/1/hw_counters/out_of_buffer"));
  wait_for_hits(1);
  Child second("exec cat " + path("mlx5_0/ports/1/hw_counters/lifespan"));
  EXPECT_TRUE(eventually([&] {
    return shell(fmt::format("ls -l /proc/{}/fd | grep lifespan", second.pid())).status == 0;
  }));
  EXPECT_EQ(read("mlx5_0/ib_stats/lifespan") + read("mlx5_1/ports/1/hw_counters/out_of_buffer"),
            "10\n0\n");
  EXPECT_TRUE(second.is_running());
  ctl("fault mlx5_0 clear");
  EXPECT_EQ(first.wait().out + second.wait().out, "0\n10\n");
}

TEST_F(FaultTest, ADelayIsRealTimeEvenOnAPausedClock) {
  ctl("fault mlx5_0/hw_rev delay=50ms");
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(read("mlx5_0/hw_rev"), "0\n");
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(50));
}

}  // namespace
}  // namespace hcafs::test
