#include <poll.h>

#include "tests/support/clients.h"
#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using LifeCycleTest = MountTest;

TEST_F(LifeCycleTest, MountReturnsOnceReadableAndCountersGrowInRealTime) {
  ASSERT_EQ(shell("hcafs mount " + root()).status, 0);
  const std::uint64_t first = number("mlx5_0/ports/1/counters/port_xmit_data");
  EXPECT_GT(number("mlx5_0/ports/1/counters/port_xmit_data"), first);
  EXPECT_THAT(shell("hcafs mount " + root()).err, HasSubstr("is mounted already"));
  EXPECT_EQ(shell("hcafs unmount " + root()).status, 0);
  EXPECT_THAT(list("/"), IsEmpty());
}

TEST_F(LifeCycleTest, SigtermUnmountsAndFreesHungReaders) {
  mount("--log-file " + temp_ / "log");
  ctl("fault mlx5_0/fw_ver hang");
  Child reader("cat " + path("mlx5_0/fw_ver"));
  wait_for_hits(1);
  EXPECT_EQ(stop_daemon().status, 0);
  EXPECT_EQ(reader.wait().status, 1);
  EXPECT_THAT(list("/"), IsEmpty());
  EXPECT_THAT(*read_file(temp_ / "log"),
              AllOf(HasSubstr("info: mounted on"), HasSubstr("info: unmounted")));
}

TEST_F(LifeCycleTest, ABadMountPointSaysWhatToDo) {
  temp_.write("full/file", "");
  for (const auto& [folder, advice] : {std::pair("none", "mkdir -p"),
                                       {"full", "name an empty folder"},
                                       {"full/file", "is not a folder"}}) {
    const Outcome outcome = shell("hcafs mount " + temp_ / folder);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(advice));
  }
}

TEST_F(LifeCycleTest, BadInputExitsWith2AndMountsNothing) {
  const std::string bad = temp_.write("bad.yaml", "devices:\n  - modle: efa\n");
  for (const auto& [options, reason] : std::vector<std::pair<std::string, std::string>>{
           {"--topology " + bad, bad + ":2: unknown key"},
           {"--preset gpu", "unknown preset"},
           {"--topology /dev/zero", "limit of 16777216 bytes"},
           {"--clock fast", "unknown clock"},
           {"--scenario flaping-link", "did you mean"},
           {"--bogus", "--bogus"}}) {
    const Outcome outcome = shell("hcafs mount " + options + ' ' + root());
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
    EXPECT_THAT(list("/"), IsEmpty());
  }
}

TEST_F(LifeCycleTest, AMissingDeviceGetsTheSameAdviceEverywhere) {
  REQUIRE_ROOT();
  for (const std::string& command :
       {"mount " + root(), std::string("run -- true"), std::string("doctor")}) {
    const Outcome outcome = shell(
        "unshare -m sh -c 'mount -t tmpfs tmpfs /dev && mknod /dev/null c 1 3 && mknod /dev/zero c "
        "1 5 && hcafs " +
        command + "'");
    EXPECT_EQ(outcome.status != 0, command.starts_with("mount")) << outcome;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("/dev/fuse is missing: run modprobe fuse"));
  }
  EXPECT_EQ(occurrences(output_of("hcafs doctor"), " ok\n"), 5U);
}

TEST_F(LifeCycleTest, APlainUserMountsAndCannotControlAnothersMount) {
  REQUIRE_ROOT();
  EXPECT_EQ(
      output_of(as_nobody(temp_,
                          "mkdir m && hcafs mount m && cat m/sys/class/infiniband/mlx5_0/hca_type "
                          "&& hcafs unmount m && ls m")),
      "MT4129\n");
  mount();
  const Outcome outcome = shell(as_nobody(
      temp_, inside() + "cat mlx5_0/hca_type; hcafs ctl link mlx5_0/1 down; echo 1 > "
                        "mlx5_0/device/remove; echo MENU > $HCAFS_MOUNT/dev/rsc_dump/mlx5_0"));
  EXPECT_EQ(outcome.out, "MT4129\n");
  EXPECT_EQ(occurrences(outcome.err, "Permission denied"), 3U) << outcome;
  EXPECT_EQ(read("mlx5_0/ports/1/state"), "4: ACTIVE\n");
}

TEST_F(LifeCycleTest, LargeHostsWork) {
  mount_topology("devices: [{model: connectx-7, count: 4095}, {model: connectx-7, ports: 1024}]");
  EXPECT_EQ(read("mlx5_4095/ports/1024/state"), "4: ACTIVE\n");
  if (!is_sanitized()) {
    EXPECT_LT(process_figure(daemon_->pid(), "VmHWM"), 64U << 10);
  }
  EXPECT_EQ(list("").size(), 4096U);
  EXPECT_EQ(list("mlx5_4095/ports").size(), 1024U);
}

TEST_F(LifeCycleTest, StatusShowsPortsThroughputAndFaults) {
  mount();
  ctl("fault mlx5_1/fw_ver errno=EIO");
  EXPECT_THAT(sh("hcafs status"),
              AllOf(ContainsRegex("mlx5_0/1 +connectx-7 +InfiniBand +ACTIVE .* 100 Gb/s +96 Gb/s"),
                    ContainsRegex("errno=EIO on=read +0 +/sys/.*mlx5_1/fw_ver")));
  const Child watch(inside() + "exec hcafs status --watch");
  ctl("traffic mlx5_0/1 tx=7Gb/s");
  EXPECT_TRUE(eventually([&] {
    return watch.out().find(" 7 Gb/s") != std::string::npos && occurrences(watch.out(), "PORT") > 1;
  }));
}

TEST_F(LifeCycleTest, StatusGivesBothPortCounts) {
  for (const auto& [netlink, counts] :
       {std::pair("true", "[[255,300],[2,2]]\n"), {"false", "[[255,255],[2,2]]\n"}}) {
    mount_topology(fmt::format("netlink: {}\n{}", netlink, output_of("hcafs list many-ports")));
    EXPECT_EQ(
        sh("hcafs status --json | jq -c '[.devices[] | [.phys_port_cnt, .phys_port_cnt_ex]]'"),
        counts);
    EXPECT_EQ(sh("ls mlx5_0/ports | sort -n | sed -n '1p;$p;$='"), "1\n300\n300\n");
    stop_daemon();
  }
}

TEST_F(LifeCycleTest, AnIdleDaemonDoesNotWake) {
  mount("--preset gpu-node --clock real");
  const auto wake_ups = [&] {
    return process_figure(daemon_->pid(), "voluntary_ctxt_switches") +
           process_figure(daemon_->pid(), "nonvoluntary_ctxt_switches");
  };
  // Idleness can only be watched in real time.
  EXPECT_TRUE(eventually([&] {
    const std::uint64_t before = wake_ups();
    poll(nullptr, 0, 1100);
    return wake_ups() == before;
  }));
}

TEST_F(LifeCycleTest, AWarmReadTakesFourRequests) {
  mount("-o debug --log-level debug --log-file " + temp_ / "log");
  const auto requests = [&] {
    return output_of("grep -o 'opcode: [A-Z]*' " + temp_ / "log" + " | cut -c9- | tr '\\n' ' '");
  };
  for (const std::size_t releases : {1U, 2U, 3U}) {
    EXPECT_EQ(read("mlx5_0/ports/1/counters/port_xmit_data"), "0\n");
    ASSERT_TRUE(eventually([&] { return occurrences(requests(), "READ RELEASE") == releases; }));
  }
  // Older kernels would cut a link short if they kept it, so they ask for it each time.
  EXPECT_THAT(requests(), ContainsRegex("RELEASE (READLINK )?OPEN READ READ RELEASE $"));
}

}  // namespace
}  // namespace hcafs::test
