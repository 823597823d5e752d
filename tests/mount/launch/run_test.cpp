#include <csignal>
#include <deque>

#include "hw/util/text.h"
#include "tests/support/clients.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

class RunTest : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_FUSE(); }

  TempDir temp_;
};

TEST_F(RunTest, PassesOnInputAndTheExitStatusAsEnvDoes) {
  EXPECT_EQ(
      output_of(
          "echo in | A=b hcafs run -- sh -c 'cat; echo $A $1; cat <&5' sh --preset 5<<< five"),
      "in\nb --preset\nfive\n");
  for (const auto& [words, status] : {std::pair("-- sh -c 'exit 7'", 7),
                                      {"-- sh -c 'kill -USR1 $$'", 128 + SIGUSR1},
                                      {"-- ./no-such-program", 127},
                                      {"-- /", 126},
                                      {"--preset none -- true", 125},
                                      {"", 125}})
    EXPECT_EQ(shell(fmt::format("exec hcafs run {}", words)).status, status) << words;
}

TEST_F(RunTest, PassesOnSignalsAndTheTerminal) {
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    Child run(
        "exec hcafs run -- bash -c 'trap \"cat /sys/class/infiniband/mlx5_0/hca_type; exit 9\" "
        "TERM INT HUP; echo up; while :; do sleep 0.05; done'");
    ASSERT_TRUE(eventually([&] { return run.out() == "up\n"; }));
    run.signal(number);
    EXPECT_EQ(run.wait().status, 9);
    EXPECT_EQ(run.out(), "up\nMT4129\n");
  }
  EXPECT_THAT(
      output_of(
          "script -qec \"tty; hcafs run -- sh -c 'tty; script -qec tty /dev/null'\" /dev/null"),
      ContainsRegex("^(/dev/pts/[0-9]+\\s+){2}.*/dev/(.hcafs/.host/)?pts/[0-9]+"));
}

// Each FUSE mount of another test makes a bdi come and go.
TEST_F(RunTest, KeepsEveryOtherEntryOfSysAndDev) {
  const std::string listing =
      "sh -c 'ls -d /sys/* /sys/{class,bus,devices}/* /sys/class/*/* /sys/bus/pci/*/* "
      "/sys/devices/virtual/*/* /dev/* /dev/pts/ptmx; cat /sys/class/net/lo/address "
      "/sys/devices/system/cpu/online' | grep -v -e infiniband -e bdi | sort";
  EXPECT_EQ(output_of(fmt::format("comm -23 <(ba{0}) <(hcafs run -- ba{0})", listing)), "");
  EXPECT_EQ(output_of("hcafs run -- head -c 3 /dev/zero"), std::string(3, '\0'));
}

TEST_F(RunTest, DevicesPluggedLaterAppear) {
  EXPECT_EQ(
      output_of("hcafs run --topology " + temp_.write("none.yaml", "devices: []") +
                R"( -- sh -c 'echo "plug e810
plug rxe" > $HCAFS_MOUNT/control; cd /sys; realpath class/infiniband/* class/net/veth-rxe0 bus/auxiliary/devices/ice.roce.1 /dev/infiniband/umad1')"),
      "/sys/devices/pcica00:00/ca00:00:01.0/ca00:01:00.0/infiniband/irdma0\n/sys/devices/virtual/"
      "infiniband/rxe0\n/sys/devices/virtual/net/veth-rxe0\n"
      "/sys/devices/pcica00:00/ca00:00:01.0/ca00:01:00.0/ice.roce.1\n/dev/infiniband/umad1\n");
}

TEST_F(RunTest, HotPlugStillShowsAfterAGraftedDirectoryWasHidden) {
  EXPECT_EQ(
      output_of(
          R"(hcafs run -- sh -c 'hcafs ctl fault /sys/class missing; hcafs ctl fault /sys/class clear
cd /sys/class; test -e infiniband/efa_0; hcafs ctl plug efa; cat infiniband/efa_0/node_type net/lo/type')"),
      "efa_0 ca00:03:00.0\n7: unspecified\n772\n");
}

// An outer run stands in for a host that has adapters.
TEST_F(RunTest, HidesTheHostsOwnDevices) {
  REQUIRE_PROGRAM("rdma");
  const std::string inner =
      temp_.write("inner.yaml", "devices: [{model: efa, pci: 'cb00:01:00.0'}]");
  EXPECT_EQ(
      output_of("hcafs run -- hcafs run --topology " + inner +
                " -- sh -c 'ls /sys/class/infiniband; echo /dev/infiniband/u* "
                "/sys/bus/pci/devices/*/infiniband/* ; rdma dev || echo none'"),
      "efa_0\n/dev/infiniband/uverbs0 /sys/bus/pci/devices/cb00:01:00.0/infiniband/efa_0\nnone\n");
}

TEST_F(RunTest, APlainUserStaysThatUserWithNoCapability) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("ibv_devinfo");
  EXPECT_THAT(output_of(as_nobody(temp_,
                                  "hcafs run -- sh -c 'id -u; grep CapEff /proc/self/status; hcafs "
                                  "ctl link mlx5_0/1 down; ibv_devinfo -d mlx5_0'")),
              AllOf(StartsWith("65534\nCapEff:\t0000000000000000\n"), HasSubstr("PORT_DOWN")));
}

TEST_F(RunTest, AProcessThatOutlivesTheCommandKeepsTheHostUntilItEnds) {
  REQUIRE_PROGRAM("rdma");
  const std::string script = fmt::format(R"(cd {}; mkfifo go; echo $PPID
(read < go; cat /sys/class/net/lo/type /sys/class/infiniband/mlx5_0/hca_type; rdma link | wc -l; echo ended) > out 2>&1 &
exit 7)",
                                         temp_.path());
  // The command substitution returns only if nothing keeps the command's output open.
  const std::vector<std::string> said = split(
      output_of("echo $(hcafs run -- bash -c " + shell_quoted(script) + " 2>&1; echo $?)"), ' ');
  ASSERT_THAT(said, ElementsAre(testing::_, "7\n"));
  output_of("echo > " + temp_ / "go");
  ASSERT_TRUE(
      eventually([&] { return text_or_errno(read_file(temp_ / "out")).ends_with("ended\n"); }));
  EXPECT_EQ(text_or_errno(read_file(temp_ / "out")), "772\nMT4129\n2\nended\n");
  EXPECT_TRUE(eventually([&] { return names_in("/proc/" + said.front() + "/fd").empty(); }));
}

TEST_F(RunTest, KillingHcafsKillsTheCommand) {
  Child run("exec hcafs run -- sh -c 'echo $$ $PPID; exec sleep 60'");
  ASSERT_TRUE(eventually([&] { return run.out().ends_with('\n'); }));
  run.signal(SIGKILL);
  for (const std::string& process : split(trimmed(run.out()), ' '))
    EXPECT_TRUE(eventually([&] { return names_in("/proc/" + process + "/fd").empty(); }));
}

TEST_F(RunTest, TwentyAtOnceDoNotDisturbEachOtherAndLeaveNothing) {
  const std::string mounts = *read_file("/proc/self/mountinfo");
  std::deque<Child> runs;
  for (int number = 0; number < 20; ++number)
    runs.emplace_back(fmt::format(
        "TMPDIR={} hcafs run -- sh -c 'hcafs ctl rename mlx5_0 a{} && ls /sys/class/infiniband'",
        temp_.path(), number));
  for (std::size_t number = 0; number < runs.size(); ++number)
    EXPECT_EQ(runs[number].wait().out, fmt::format("a{}\nmlx5_1\n", number));
  EXPECT_EQ(*read_file("/proc/self/mountinfo"), mounts);
  EXPECT_THAT(snapshot_of(temp_.path()), IsEmpty());
}

}  // namespace
}  // namespace hcafs::test
