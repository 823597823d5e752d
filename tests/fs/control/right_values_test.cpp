#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

using RightValueTest = TreeTest;

TEST_F(RightValueTest, StatingARateAgainKeepsTheFraction) {
  load("devices: [connectx-7]",
       "every 5s counter mlx5_0/ports/1/counters/symbol_error rate 1/10s\n"
       "every 5s error mlx5_0 rnr_sent rate=1/10s\nevery 1s traffic mlx5_0 tx=1000B/s\nclock "
       "advance 1005s");
  EXPECT_EQ(number("mlx5_0/ports/1/counters/symbol_error"), 100U);
  EXPECT_EQ(number("mlx5_0/ib_stats/rq_num_rnr"), 100U);
  EXPECT_EQ(number("mlx5_0/ports/1/counters/port_xmit_packets"), 1'004'000U / 4096);
}

TEST_F(RightValueTest, StatusKeepsItsOrderAndFollowsARename) {
  load();
  for (const char* line : {"reset mlx5_0", "fault mlx5_0/fw_ver errno=EIO", "fault mlx5_0 missing",
                           "rename mlx5_0 rail0"})
    ctl(line);
  const std::string status = read("/debug/status.json");
  EXPECT_LT(status.find("\"rail0\""), status.find("\"mlx5_1\""));
  EXPECT_THAT(status, AllOf(HasSubstr("/rail0/fw_ver"), HasSubstr("/sys/class/infiniband/rail0"),
                            Not(HasSubstr("mlx5_0"))));
  EXPECT_THAT(list(""), ElementsAre("mlx5_1"));
}

TEST_F(RightValueTest, AResetWhoseNameWasTakenFails) {
  load("devices: [{model: connectx-7, name: a}, connectx-7]",
       "reset a takes=1s\nrename mlx5_0 a\nclock advance 1s");
  EXPECT_THAT(read("/events"), EndsWith("ca00:01:00.0 reset failed\n"));
  ctl("rename a b");
  ctl("bind mlx5_core.rdma.0");
  EXPECT_EQ(read("/debug/ca00:01:00.0/reset"), "idle\n");
}

TEST_F(RightValueTest, SupersededStepsLeaveTheAgenda) {
  load();
  for (int round = 0; round < 300; ++round) {
    for (const char* line : {"link mlx5_0 down", "link mlx5_0 up takes=1d", "reset mlx5_1 takes=1d",
                             "unbind ca00:02:00.0", "bind ca00:02:00.0"})
      ctl(line);
  }
  EXPECT_LT(simulation_->host().world().agenda.size(), 100U);
}

TEST_F(RightValueTest, TheTextOfAFaultIsKeptOnceForAWholeGlob) {
  load();
  ctl("fault mlx5_1/ports/1/gids/* text=" + std::string(60'000, 'a'));
  const auto faults = simulation_->vfs().gate().faults().all();
  ASSERT_EQ(faults.size(), 255U);
  EXPECT_EQ(faults.front()->fault.text.get(), faults.back()->fault.text.get());
}

TEST_F(RightValueTest, AnExceptionInAScheduledStepEndsOnlyThatStep) {
  load();
  simulation_->host().world().agenda.add(
      {.due = std::chrono::seconds(1), .run = [] { throw std::runtime_error("a bug"); }});
  ctl("at 2s link mlx5_0 down");
  ctl("clock advance 3s");
  EXPECT_EQ(read("mlx5_0/ports/1/state"), "1: DOWN\n");
}

}  // namespace
}  // namespace hcafs::test
