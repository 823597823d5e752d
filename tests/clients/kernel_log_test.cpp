#include "tests/clients/host_surfaces.h"

namespace hcafs::test {
namespace {

using KernelLogTest = HostSurfaceTest;

TEST_F(KernelLogTest, KmsgHasRecordsSeeksPollAndABound) {
  EXPECT_EQ(on_host(R"sh(client kmsg)sh"),
            R"(6,0,0,-;pci ca00:01:00.0: [15b3:1021] type 00 class 0x020700 PCIe Endpoint
 SUBSYSTEM=pci
 DEVICE=+pci:ca00:01:00.0
False EAGAIN
True 4,7,1500000,-;a\x0ab\x5c
10,8,1500000,-;mine
 EINVAL EAGAIN
6,0,0,-
after
EPIPE 501 True True
)");
}

TEST_F(KernelLogTest, ReadersWaitForLinesAndFaultsReachThem) {
  EXPECT_EQ(
      on_host(
          R"sh(watch follower 'Link up' dmesg -w; ctl log news level=crit; heard follower news; dmesg -l crit; dmesg -S | tail -1
busybox dmesg -c > /dev/null; busybox dmesg | wc -l
ctl fault mlx5_0/ports/1/hw_counters on=query errno=ETIMEDOUT; ctl clock advance 1s; cat mlx5_0/ports/1/hw_counters/out_of_buffer 2> /dev/null
dmesg | grep -o 'QUERY.*timeout'; ctl fault /dev/kmsg errno=EIO; busybox dmesg)sh"),
      R"([    0.000000] news
[    0.000000] news
[    0.000000] news
0
QUERY_Q_COUNTER(0x773) timeout
dmesg: klogctl: Input/output error
)");
}

TEST_F(KernelLogTest, UnderTheRealClockOnlyFreshLinesLookFresh) {
  EXPECT_EQ(
      on_host(
          R"sh(since=$(date -d '-2 seconds' '+%F %T'); for flap in 1 2 3 4 5 6; do ctl link mlx5_1 down; ctl link mlx5_1 up; done
dmesg --since "$since" | grep -c 'Link up'
grep 'ens0np0: Lost carrier' $logs/messages | while read -r month day time _; do
  (($(date -d "$month $day $time" +%s) >= $(date -d "$since" +%s))) && echo; done | wc -l)sh",
          "--clock real --syslog " + temp_ / "messages"),
      R"(6
6
)");
}

TEST_F(KernelLogTest, TheMachinesOwnIsNeverWrittenAndCanBeKept) {
  REQUIRE_ROOT();
  const std::string mark = "mark-" + std::to_string(getpid());
  EXPECT_EQ(on_host(fmt::format("ctl log {0}; echo {0} > /dev/kmsg; dmesg | grep -c {0}", mark)),
            "2\n");
  EXPECT_THAT(shell("dmesg").out, Not(HasSubstr(mark)));
  EXPECT_EQ(on_host("dmesg 2>&1 | head -1; busybox dmesg 2>&1 | grep -c ca00:", "--without log"),
            shell("dmesg 2>&1 | head -1").out + "0\n");
  EXPECT_THAT(on_host("true", "--without logs"), HasSubstr("--without: unknown surface \"logs\""));
}

TEST_F(KernelLogTest, SyslogShowsInAFolderThatCannotBeWritten) {
  REQUIRE_ROOT();
  EXPECT_EQ(
      output_of(as_nobody(
          temp_,
          "hcafs run --syslog /var/log/hcafs-test -- bash -c 'grep -c Gained /var/log/hcafs-test; "
          "ls /var/log | grep -vc hcafs-test'; ls /var/log | grep -c hcafs-test || true")),
      "2\n" + output_of("ls /var/log | wc -l") + "0\n");
}

}  // namespace
}  // namespace hcafs::test
