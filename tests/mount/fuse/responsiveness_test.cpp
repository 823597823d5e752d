#include <sys/stat.h>

#include <csignal>

#include "tests/support/clients.h"
#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using ResponsivenessTest = MountTest;

constexpr const char* kHeavyLine = "every 1ms counter */ports/1/hw_counters/* add 1";

TEST_F(ResponsivenessTest, LinesThatComeTooFastHoldTheClockBackAndSaySoOnce) {
  mount("--preset gpu-node --clock real --log-file " + temp_ / "log");
  ctl(kHeavyLine);
  ctl("clock speed 86400");
  const auto warnings = [&] { return occurrences(*read_file(temp_ / "log"), "held back"); };
  EXPECT_TRUE(eventually([&] { return read("mlx5_0/ports/1/lid") == "0x2\n" && warnings() > 0; }));
  ctl("clock pause");
  // No run was skipped to keep up.
  const std::string next = ctl("schedule");
  EXPECT_NEAR(std::stod(next), std::stod(ctl("clock")), 0.0011);
  ctl("clock resume");
  EXPECT_EQ(stop_daemon().status, 0);
  EXPECT_EQ(warnings(), 1U);
}

TEST_F(ResponsivenessTest, ALongAdvanceHoldsUpNobodyAndEndsWithItsCaller) {
  mount("--preset many-devices");
  ctl(kHeavyLine);
  const auto now = [&] { return std::stod(ctl("clock")); };
  Child first(inside() + "exec hcafs ctl clock advance 190s");
  ASSERT_TRUE(eventually([&] { return now() > 0; }));
  Child second(inside() + "echo clock advance 1s > $HCAFS_MOUNT/control");
  EXPECT_EQ(sh("echo link mlx5_0 down > $HCAFS_MOUNT/control; cat mlx5_0/ports/1/state"),
            "1: DOWN\n");
  for (Child* caller : {&second, &first}) {
    caller->signal(SIGTERM);
    EXPECT_EQ(caller->wait().status, 128 + SIGTERM);
  }
  const double stopped = now();
  EXPECT_LT(stopped, 190);
  EXPECT_EQ(now(), stopped);
  const Child third(inside() + "exec hcafs ctl clock advance 100s");
  ASSERT_TRUE(eventually([&] { return now() > stopped; }));
  EXPECT_EQ(stop_daemon().status, 0);
}

TEST_F(ResponsivenessTest, AHarmlessSignalNeitherCutsAnAdvanceShortNorRepeatsIt) {
  mount();
  ctl("every 10ms counter mlx5_0/ports/1/counters/symbol_error add 1");
  EXPECT_EQ(
      sh(R"(trap : USR1; (while kill -USR1 $$; do sleep 0.005; done) & exec 3> $HCAFS_MOUNT/control
echo clock advance 20s >&3; kill $!; cat mlx5_0/ports/1/counters/symbol_error)"),
      "2000\n");
}

TEST_F(ResponsivenessTest, LinesRunAtTheirOwnTimeOnAFastClock) {
  mount("--clock real --scenario " +
        temp_.write("s.scn", "clock speed 100000\nat 10s link mlx5_1 down\nat 13s link mlx5_1 up"));
  EXPECT_TRUE(eventually([&] { return occurrences(read("/events"), "link up") == 1; }));
  EXPECT_THAT(read("/events"),
              EndsWith("10.000000 mlx5_1/1 link down\n13.000000 mlx5_1/1 link up\n"));
}

TEST_F(ResponsivenessTest, ALineThatKeepsFailingWarnsOnceAndNotesStayOutOfTheWay) {
  const std::string scenario = temp_.write("s.scn", "traffic mlx5_1 tx=900Gb/s");
  const std::string output =
      run_script("ctl unplug mlx5_0; ctl clock advance 1d; grep -c failed $HCAFS_MOUNT/events",
                 "--scenario flapping-link --scenario " + scenario);
  EXPECT_EQ(occurrences(output, "unknown device"), 2U) << output;
  EXPECT_THAT(output, AllOf(HasSubstr("5760\n"), Not(HasSubstr("capped"))));
  EXPECT_THAT(output_of("hcafs check " + scenario),
              ContainsRegex("note: .*s.scn:1: traffic on mlx5_1/1 is capped"));
}

TEST_F(ResponsivenessTest, ARehearsalSkipsRepeatsThatDecideNothing) {
  const std::string lines = "every 1s counter */ports/1/counters/port_xmit_wait add 1000\n";
  EXPECT_THAT(output_of("hcafs check --preset many-devices " +
                        temp_.write("a.scn", lines + "at 6h link mlx5_0/1 down")),
              HasSubstr("a valid scenario"));
  EXPECT_THAT(
      shell("hcafs check " + temp_.write("b.scn", lines + "at 10m unplug *\nat 2h clock")).err,
      HasSubstr("b.scn:1: at 601s: nothing matches"));
}

TEST_F(ResponsivenessTest, AnOddModelCanBePluggedOnSchedule) {
  mount_topology("models: {sw: {base: switch, pci: {driver: ice}}}\ndevices: []");
  ctl("at 10ms plug sw");
  ctl("clock advance 1s");
  EXPECT_THAT(list(""), ElementsAre("switch0"));
}

TEST_F(ResponsivenessTest, HotPlugNeedsNoNewThread) {
  mount();
  const auto threads = [&] { return output_of(fmt::format("ls /proc/{}/task", daemon_->pid())); };
  const std::string before = threads();
  EXPECT_EQ(read("mlx5_0/hw_rev"), "0\n");
  ctl("unplug mlx5_0");
  EXPECT_EQ(threads(), before);
}

TEST_F(ResponsivenessTest, AnotherUserCannotMakeTheDaemonHoldMuch) {
  REQUIRE_ROOT();
  chmod(temp_.path().c_str(), 0755);
  mount_topology("devices: [{model: connectx-7, count: 300}]");
  const Child greedy(inside() + R"(exec setpriv --reuid 65534 --regid 65534 --clear-groups bash -c '
for n in {1..300}; do exec {fd}< $HCAFS_MOUNT/dev/rsc_dump/mlx5_0 || break; done; echo $n
for n in {1..300}; do exec {fd}< $HCAFS_MOUNT/debug/status.json && read -n 1 -u $fd || break; done
((n < 200)) && echo refused; exec sleep 100' 2>&1)");
  ASSERT_TRUE(eventually(
      [&] { return occurrences(greedy.out(), "refused") == 1 || !greedy.is_running(); }));
  EXPECT_THAT(greedy.out(), AllOf(HasSubstr("busy\n257\n"), HasSubstr("Cannot allocate memory")));
  EXPECT_THAT(read("/dev/rsc_dump/mlx5_0"), EndsWith("\xff\xfb"));
  EXPECT_THAT(read("/debug/status.json"), HasSubstr("mlx5_299"));
}

TEST_F(ResponsivenessTest, InodeNumbersFit32BitPrograms) {
  mount();
  EXPECT_EQ(sh("find $HCAFS_MOUNT -printf '%i\\n' | awk '$1 > 4294967295 || $1 == 0 || seen[$1]++' "
               "| wc -l"),
            "0\n");
}

}  // namespace
}  // namespace hcafs::test
