#include <sys/stat.h>

#include "tests/support/clients.h"
#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

class ExecTest : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    REQUIRE_ROOT();
    for (const char* program : {"ibv_devinfo", "rdma", "perfquery"}) REQUIRE_PROGRAM(program);
  }

  [[nodiscard]] std::string executed(const std::string& script,
                                     const std::string& options = "") const {
    return shell(inside() + "cd /; hcafs exec " + options + " -- bash -c " + shell_quoted(script) +
                 " 2>&1")
        .out;
  }

  // A namespace like a container's, whose first process is $pid.
  static constexpr const char* kContainer =
      R"(cd /; unshare -mn sh -c 'mount -t sysfs sysfs /sys; exec sleep 50' > /dev/null & pid=$!
trap 'kill $pid' EXIT; until [ $(cat /proc/$pid/comm) = sleep ]; do :; done
within() { nsenter -t $pid -m -n "$@"; }
)";
};

constexpr const char* kStates =
    "ibv_devinfo | grep -o 'PORT_[A-Z]*' | xargs; rdma link | grep -o ' state [A-Z]*' | xargs; ";

TEST_F(ExecTest, ACommandHasEverySurfaceAndDevicesPluggedLater) {
  mount();
  EXPECT_EQ(executed(fmt::format("{0}hcafs ctl link mlx5_0 down; hcafs ctl plug efa; {0}perfquery "
                                 "| grep -c Downed; test -c /dev/infiniband/uverbs2; echo $?",
                                 kStates)),
            "PORT_ACTIVE PORT_ACTIVE\nstate ACTIVE state ACTIVE\nefa_0 ca00:03:00.0\nPORT_DOWN "
            "PORT_ACTIVE PORT_ACTIVE\nstate DOWN state ACTIVE state ACTIVE\n1\n0\n");
  EXPECT_EQ(executed("hcafs exec -- ibv_devinfo -d mlx5_1 | grep -c PORT_ACTIVE"), "1\n");
  EXPECT_EQ(executed("hcafs ctl fault /dev/infiniband/uverbs1 errno=EPERM on=open times=1; for n "
                     "in 1 2; do ibv_devinfo -d mlx5_1 | head -1; done"),
            "Failed to open device\nhca_id:\tmlx5_1\n");
}

TEST_F(ExecTest, TwoHostsAreNeverMixed) {
  mount();
  const TempDir other;
  const std::string said = sh(fmt::format(R"(cd /; other={}; hcafs mount --preset gpu-node $other
hcafs exec -m $other --no-supervisor -- hcafs exec -m $HCAFS_MOUNT -- ls /sys/class/net | grep -c '^ib[0-9]'
hcafs exec -m $other -- hcafs exec -m $HCAFS_MOUNT -- true 2>&1
hcafs exec -- sleep 50 > /dev/null & pid=$!; until [ $(cat /proc/$pid/comm) = sleep ]; do :; done
hcafs attach -m $other $pid 2>&1; hcafs detach $pid 2>&1; kill $pid; hcafs unmount $other)",
                                          other.path()));
  EXPECT_THAT(said, StartsWith("1\n"));
  EXPECT_EQ(occurrences(said, "it is under hcafs run or exec"), 3U) << said;
}

TEST_F(ExecTest, AnotherHostTakesEverySysfsOfAnAttachedContainer) {
  mount();
  const TempDir other;
  const TempDir sysfs;
  sh("hcafs mount --preset gpu-node " + other.path());
  EXPECT_EQ(sh(kContainer + fmt::format(R"(other={}; sysfs={}
within mount -t sysfs sysfs $sysfs; hcafs attach $pid; within mount -t tmpfs mask /sys/devices/system/cpu
look="for top in /sys $sysfs; do ls \$top/class/infiniband | wc -l; done; ls /sys/devices/system/cpu"
within hcafs exec -m $other -- sh -c "$look"; within hcafs run --preset gpu-node -- sh -c "$look"
within sh -c "$look"; hcafs unmount $other)",
                                        other.path(), sysfs.path())),
            "10\n10\n10\n10\n2\n2\n");
}

TEST_F(ExecTest, RelativePathsLeadWhereAbsoluteOnesDo) {
  mount();
  EXPECT_EQ(sh("for place in /sys/class /dev; do cd $place; hcafs exec -- ls -d infiniband; hcafs "
               "run -- ls -d infiniband; done | uniq -c | xargs"),
            "4 infiniband\n");
}

TEST_F(ExecTest, FailsAsEnvDoes) {
  mount();
  EXPECT_EQ(shell(inside() + "hcafs exec -- sh -c 'exit 7'").status, 7);
  EXPECT_EQ(shell(inside() + "hcafs exec -- no-such-program").status, 127);
  const Outcome unmounted = shell("hcafs exec -m " + temp_.path() + " -- true");
  EXPECT_EQ(unmounted.status, 125);
  EXPECT_THAT(unmounted.err, HasSubstr("is not an hcafs mount"));
}

TEST_F(ExecTest, HundredsLeaveNothingInTheDaemon) {
  mount();
  const auto held = [&] {
    return std::stoi(
        output_of(fmt::format("ls /proc/{0}/fd /proc/{0}/task | wc -l", daemon_->pid())));
  };
  const auto execute = [&](int count) {
    sh(fmt::format("seq {} | xargs -P 4 -I @ hcafs exec -- ibv_devinfo -d mlx5_0 > /dev/null",
                   count));
  };
  // The daemon keeps the latest view, with two descriptors, for the next command. Its first
  // supervisor leaves one more, through which the data path wakes it.
  sh("hcafs exec --no-supervisor -- true");
  const int before = held() + 1;
  execute(40);
  const std::uint64_t memory = process_figure(daemon_->pid(), "RssAnon");
  execute(200);
  EXPECT_TRUE(eventually([&] { return held() == before; })) << held() << ' ' << before;
  if (!is_sanitized()) {
    EXPECT_LT(process_figure(daemon_->pid(), "RssAnon"), memory + 1024);
  }
}

// Each command is in a network namespace of its own, so it needs views of its own.
TEST_F(ExecTest, ViewsAreFreedOnceTheirCommandsHaveEndedAndNoSooner) {
  mount();
  const auto execute = [&](int count) {
    sh(fmt::format(R"(cd /; for n in {{1..{}}}; do
unshare -mn sh -c 'mount -t sysfs sysfs /sys; ip link add link$0 type bridge; hcafs exec -- true' $n; done)",
                   count));
  };
  const auto descriptors = [&] {
    return names_in(fmt::format("/proc/{}/fd", daemon_->pid())).size();
  };
  const std::string go = temp_ / "go";
  Child lasting(inside() + fmt::format(R"(mkfifo {0}; cd /
hcafs exec -- sh -c 'echo up; read line < {0}; cat /sys/class/net/lo/type /sys/devices/system/cpu/online | wc -l')",
                                       go));
  ASSERT_TRUE(eventually([&] { return lasting.out() == "up\n"; }));
  execute(15);
  const std::size_t held = descriptors();
  const std::uint64_t memory = process_figure(daemon_->pid(), "RssAnon");
  execute(40);
  EXPECT_LE(descriptors(), held + 4);
  if (!is_sanitized()) {
    EXPECT_LT(process_figure(daemon_->pid(), "RssAnon"), memory + 2048);
  }
  output_of("echo > " + go);
  EXPECT_EQ(lasting.wait().out, "up\n2\n");
}

TEST_F(ExecTest, APlainUserQueriesRootsHostButCannotChangeIt) {
  chmod(temp_.path().c_str(), 0755);
  mount();
  EXPECT_THAT(
      output_of(as_nobody(
          temp_, fmt::format("hcafs exec -m {} -- bash -c {} 2>&1; true", root(),
                             shell_quoted(std::string(kStates) +
                                          "rdma dev set mlx5_0 name a; hcafs ctl unplug mlx5_0")))),
      AllOf(StartsWith("PORT_ACTIVE PORT_ACTIVE\nstate ACTIVE state ACTIVE\n"),
            HasSubstr("Operation not permitted"), HasSubstr("control: Permission denied")));
  EXPECT_THAT(executed("setpriv --bounding-set -net_admin rdma dev set mlx5_0 name a"),
              HasSubstr("Operation not permitted"));
  EXPECT_THAT(list(""), ElementsAre("mlx5_0", "mlx5_1"));
}

TEST_F(ExecTest, APlainUserRunsCommandsOnItsOwnMount) {
  EXPECT_EQ(
      output_of(as_nobody(
          temp_,
          fmt::format("mkdir m; hcafs mount m; hcafs exec -m m -- bash -c {} 2>&1; hcafs unmount m",
                      shell_quoted(kStates)))),
      "PORT_ACTIVE PORT_ACTIVE\nstate ACTIVE state ACTIVE\n");
}

// Its request lies in a page that only a hung read of the mount could fill.
TEST_F(ExecTest, AClientWhoseMemoryNeverComesStallsOnlyItself) {
  REQUIRE_PROGRAM("python3");
  mount();
  ctl("fault mlx5_1/fw_ver hang");
  const Child stuck(inside() + R"(exec hcafs exec -- python3 -c '
import ctypes, mmap, socket
page = open("/sys/class/infiniband/mlx5_1/fw_ver", "rb")
request = ctypes.c_char.from_buffer(mmap.mmap(page.fileno(), 64, mmap.MAP_PRIVATE))
ctypes.CDLL(None).bind((netlink := socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 20)).fileno(), ctypes.byref(request), 12)')");
  wait_for_hits(1);
  EXPECT_EQ(executed("rdma link | wc -l"), "2\n");
  ctl("fault mlx5_1 clear");
}

TEST_F(ExecTest, TheContainerViewHasNoCountersAndNoNetdevs) {
  const std::string script =
      "cd /sys/class/infiniband; ls -d mlx5_1/*/ | xargs; ls mlx5_1/ports/1 | xargs; ls "
      "mlx5_1/device/net /sys/class/net | grep -c 'ib0\\|ens0np0'; "
      "cat mlx5_1/ports/1/gid_attrs/ndevs/0; rdma link show mlx5_1/1 | xargs; rdma statistic | "
      "grep -c out_of_buffer; ibstat -l; stat -c %h mlx5_1/ports/1";
  const std::string expected =
      "mlx5_1/device/ mlx5_1/ports/ mlx5_1/power/ mlx5_1/subsystem/\n"
      "cap_mask gid_attrs gids lid lid_mask_count link_layer phys_state pkeys rate sm_lid sm_sl "
      "state\n0\nens0np0\n"
      "link mlx5_1/1 state ACTIVE physical_state LINK_UP\n2\nmlx5_0\nmlx5_1\n5\n";
  EXPECT_EQ(run_script(script, "--view container"), expected);
  mount();
  EXPECT_EQ(executed(script, "--view container"), expected);
  EXPECT_EQ(executed("cat /sys/class/infiniband/mlx5_1/ports/1/counters/link_downed"), "0\n");
  EXPECT_THAT(executed("true", "--view pod"), HasSubstr("unknown view \"pod\""));
}

TEST_F(ExecTest, ItWorksInAnAttachedContainerWithNoCapability) {
  mount();
  EXPECT_EQ(sh(kContainer + fmt::format("hcafs attach $pid; within setpriv --bounding-set -all "
                                        "hcafs exec -m /dev/.hcafs -- bash -c {}",
                                        shell_quoted(kStates))),
            "PORT_ACTIVE PORT_ACTIVE\nstate ACTIVE state ACTIVE\n");
}

TEST_F(ExecTest, AttachRecoversFromARestartAndDetachUndoesIt) {
  EXPECT_EQ(output_of(fmt::format(R"({}export HCAFS_MOUNT={}; mounts=$(cat /proc/$pid/mountinfo)
hcafs mount $HCAFS_MOUNT; hcafs attach $pid; hcafs unmount $HCAFS_MOUNT
hcafs mount --preset many-ports $HCAFS_MOUNT; hcafs attach $pid
within cat /sys/class/net/lo/type /sys/class/infiniband/mlx5_0/ports/300/state
hcafs detach $pid; hcafs detach $pid 2>&1 | sed 's/[0-9]*:/:/g'; hcafs unmount $HCAFS_MOUNT
within ls /sys/class/net; [ $(wc -l <<< "$mounts") = $(wc -l < /proc/$pid/mountinfo) ] && echo same)",
                                  kContainer, root())),
            "772\n4: ACTIVE\nhcafs: process : it is not attached\nlo\nsame\n");
}

}  // namespace
}  // namespace hcafs::test
