#include "tests/support/clients.h"

namespace hcafs::test {
namespace {

// Faults and the trace, as the stock clients of verbs, netlink and MADs meet them.
class GateTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    for (const char* program : {"perfquery", "ibv_devinfo", "rdma", "jq"}) REQUIRE_PROGRAM(program);
  }

  // `try SURFACE DEVICE` asks one device through one surface, and prints 0 if that worked.
  static std::string with_clients(const std::string& script, const std::string& options = "") {
    return run_script(R"(verbs() { timeout ${limit:-20} ibv_devinfo -d $1; }
netlink() { timeout ${limit:-20} rdma link show $1/1; }
mad() { timeout ${limit:-20} perfquery -C $1 -P 1; }
try() { "$@" &> /dev/null; s=$?; printf '%s ' $((s == 124 ? s : s != 0)); }
)" + script,
                      "--preset gpu-node " + options);
  }

  TempDir temp_;
};

TEST_F(GateTest, AnErrnoHitsOneSurfaceOfOneDeviceAsOftenAsItSays) {
  EXPECT_EQ(with_clients(R"(for on in verbs netlink mad; do
  ctl fault mlx5_0 errno=EIO on=$on
  for surface in verbs netlink mad; do try $surface mlx5_0; done; try $on mlx5_1
  ctl fault mlx5_0 errno=EIO on=$on times=$([ $on = verbs ] && echo 6 || echo 1); try $on mlx5_0; try $on mlx5_0
  ctl fault mlx5_0 errno=EIO on=$on after=1000; try $on mlx5_0
  ctl fault ca00:01:00.0 clear; echo
done)",
                         "--log-level error"),
            "1 0 0 0 1 0 0 \n0 1 0 0 1 0 0 \n0 0 1 0 1 0 0 \n");
}

TEST_F(GateTest, AHangHoldsOnlyItsCallerUntilItIsClearedOrTheCallerIsKilled) {
  EXPECT_EQ(with_clients(R"(for on in verbs netlink mad; do
  ctl fault mlx5_0 hang on=$on; limit=0.3 try $on mlx5_0
  ctl fault mlx5_0 hang on=$on; try $on mlx5_0 & hits 1
  try $on mlx5_1; printf 'clear '; ctl fault mlx5_0 clear; wait
  ctl fault mlx5_0 delay=20ms on=$on; try $on mlx5_0
  ctl fault mlx5_0 delay=20ms errno=EIO on=$on; try $on mlx5_0; ctl fault mlx5_0 clear; echo
done)"),
            "124 0 clear 0 0 1 \n124 0 clear 0 0 1 \n124 0 clear 0 0 1 \n");
}

TEST_F(GateTest, AMadMeetsTheFaultOfTheDeviceThatItIsSentTo) {
  EXPECT_EQ(with_clients("ctl fault mlx5_1 errno=EIO on=mad; for lid in 3 4; do try perfquery -t "
                         "20 -C mlx5_0 $lid 1; done"),
            "1 0 ");
}

TEST_F(GateTest, AFailingHardwareQueryFailsNetlinkStatisticsToo) {
  EXPECT_EQ(with_clients("ctl fault mlx5_0/ports/1/hw_counters on=query errno=EIO; for n in 0 1; "
                         "do try rdma statistic show link mlx5_$n/1; done"),
            "1 0 ");
}

TEST_F(GateTest, AFaultOnOpeningAVerbsNodeWorksUnderTheSupervisor) {
  EXPECT_EQ(with_clients(R"(node=/dev/infiniband/uverbs0
ctl fault $node errno=EPERM on=open; ibv_devinfo -d mlx5_0; try verbs mlx5_1; head -c 1 $node
ctl fault $node errno=EPERM on=open after=1 times=2; for n in 1 2 3 4; do try verbs mlx5_0; done
ctl fault $node hang on=open; limit=0.3 try verbs mlx5_0; ctl fault $node clear; stat -c %F $node)"),
            "Failed to open device\n0 head: cannot open '/dev/infiniband/uverbs0' for reading: "
            "Operation not permitted\n0 1 1 0 124 character special file\n");
  const std::string scenario =
      temp_.write("s.scn", "fault /dev/infiniband/uverbs0 errno=EPERM on=open");
  EXPECT_EQ(with_clients("try verbs mlx5_0; ctl fault /dev clear; try verbs mlx5_0",
                         "--scenario " + scenario),
            "1 0 ");
}

TEST_F(GateTest, TheTraceHasEverySurfaceFailedLookupsAndCommands) {
  const std::string trace = temp_ / "trace";
  with_clients(
      "ibv_devinfo -d mlx5_1; rdma statistic show link mlx5_2/1; mad mlx5_3; cat mlx5_4/no "
      "mlx5_4/no; ctl link mlx5_9 down; ctl lnik",
      "--trace " + trace);
  const auto lines = [&](const char* filter) {
    return output_of(fmt::format(
        R"(jq -r 'select({}) | [.op, .device, .text // .path[-3:], .errno] | join(" ")' {})",
        filter, trace));
  };
  EXPECT_THAT(lines(".op == \"verbs\""),
              AllOf(StartsWith("verbs mlx5_1 GET_CONTEXT \n"),
                    HasSubstr("verbs mlx5_1 QUERY_PORT \n"), Not(HasSubstr("mlx5_0"))));
  EXPECT_EQ(lines(".text == \"STAT_GET\""), "netlink mlx5_2 STAT_GET \n");
  EXPECT_EQ(lines(".op == \"mad\""),
            "mad mlx5_3 Get ClassPortInfo \nmad mlx5_3 Get PortCounters \n");
  EXPECT_EQ(lines(".op == \"lookup\" and .path[-3:] == \"/no\""),
            "lookup mlx5_4 /no ENOENT\nlookup mlx5_4 /no ENOENT\n");
  EXPECT_EQ(lines(".op == \"control\""), "control  link mlx5_9 down \ncontrol  lnik EINVAL\n");
}

TEST_F(GateTest, AFaultThatCanNeverActGetsANote) {
  for (const auto& [fault, options, reason] :
       {std::tuple("mlx5_0 hang on=verbs", "--no-supervisor", "no supervisor"),
        {"switch0 hang on=verbs", "--preset mixed", "the device has no uverbs node"},
        {"efa_0 hang on=mad", "--preset mixed", "the device has no umad node"},
        {"mlx5_0/fw_ver hang on=write", "", "the file is read-only"},
        {"mlx5_0/device/reset hang", "", "the file is write-only"},
        {"mlx5_0/fw_ver hang chance=0", "", "its chance is 0"},
        {"/dev/infiniband/uverbs0 hang", "", "verbs are ioctls"}})
    EXPECT_THAT(run_script(fmt::format("ctl fault {}", fault), options),
                HasSubstr(fmt::format("can never act: {}", reason)));
  EXPECT_EQ(run_script("ctl fault mlx5_0 hang on=verbs"), "");
}

TEST_F(GateTest, IsSmFollowsTheLidOfEitherSide) {
  EXPECT_EQ(run_script(R"(is_sm() { echo $(($(cat mlx5_0/ports/1/cap_mask) >> 1 & 1)); }
ctl sm lid 2; is_sm; ctl lid mlx5_0/1 9; is_sm; ctl lid mlx5_0/1 2; is_sm)"),
            "1\n0\n1\n");
}

TEST_F(GateTest, NewLidsAndKeysShowOnEverySurface) {
  EXPECT_THAT(
      run_script(
          R"(ctl lid mlx5_0/1 9; ctl sm lid 7; ctl pkey mlx5_0/1 add 0x8012; cat mlx5_0/ports/1/pkeys/1
ibstat mlx5_0; rdma link; perfquery; smpquery pkeys 9; ibv_devinfo -d mlx5_0 | tr -d '\t')"),
      AllOf(StartsWith("0x8012\n"), HasSubstr("Base lid: 9"), HasSubstr("SM lid: 7"),
            HasSubstr("lid 9 sm_lid 7"), HasSubstr("Lid 9 port 1"), HasSubstr("0xffff 0x8012"),
            HasSubstr("sm_lid:7\nport_lid:9")));
}

}  // namespace
}  // namespace hcafs::test
