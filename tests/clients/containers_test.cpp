#include "tests/support/mounted.h"
#include "tests/support/podman.h"
#include "tests/tools/packaging/dist.h"

namespace hcafs::test {
namespace {

class ContainerTest : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    REQUIRE_ROOT();
    for (const char* program : {"podman", "runc", "busybox", "ibstat"}) REQUIRE_PROGRAM(program);
  }

  // $image is a root with the machine's programs in it.
  [[nodiscard]] std::string command(const std::string& script) const {
    const std::string prelude = fmt::format(R"(cd {}; export HCAFS_MOUNT={}
mkdir -p /run/cdi /run/image/usr
for folder in bin sbin lib lib64; do ln -s usr/$folder /run/image/$folder; done
image="-v /usr:/usr:ro --rootfs /run/image"
)",
                                            temp_.path(), root());
    return podman_command(prelude + script);
  }

  [[nodiscard]] std::string with_podman(const std::string& script) const {
    return output_of(command(script));
  }
};

TEST_F(ContainerTest, TheEngineLeavesNothingOnTheMachine) {
  const std::string running = command(R"(echo $cgroup > cgroup; id=$(start -d $image sleep 50)
podman inspect -f '{{.State.CgroupPath}}' $id | grep -q ^$cgroup/)");
  const std::string script =
      fmt::format(R"sh(shared=$(find /dev/shm /etc -maxdepth 1 -name shm -o -name cni)
for folder in $shared; do mount -t tmpfs tmpfs $folder; done
{}
find $shared -mindepth 1; find /sys/fs/cgroup -maxdepth 2 -path "*$(cat {})")sh",
                  running, temp_ / "cgroup");
  EXPECT_EQ(output_of("unshare -m bash -ec " + shell_quoted(script)), "");
}

TEST_F(ContainerTest, InsideOneItNeedsOnlyTheFuseDevice) {
  EXPECT_EQ(with_podman("start --device /dev/fuse -v $(command -v hcafs):/hcafs:ro $image /hcafs "
                        "run -- ibstat -l"),
            "mlx5_0\nmlx5_1\n");
}

TEST_F(ContainerTest, CdiGivesAPlainUserTheTreeButNotControl) {
  mount();
  EXPECT_EQ(with_podman(R"(hcafs cdi > /run/cdi/hcafs.json
start --device hcafs.dev/rdma=all --user 1000 --cap-drop all $image sh -c '
  ibstat -l; ls /sys/class/net; cat /sys/class/net/lo/type; test -e /dev/fuse || echo no fuse
  echo unplug mlx5_0 > $HCAFS_MOUNT/control || echo refused')"),
            "mlx5_0\nmlx5_1\nens0np0\nib0\nlo\n772\nno fuse\nrefused\n");
}

TEST_F(ContainerTest, AttachGivesARunningOneTheLiveTree) {
  mount();
  EXPECT_EQ(with_podman(R"(id=$(start -d $image sleep 50)
pid=$(podman inspect -f '{{.State.Pid}}' $id)
hcafs attach $pid; hcafs attach $pid 2> /dev/null || echo only once
podman exec $id busybox ls /sys/class/infiniband
hcafs ctl unplug mlx5_0; hcafs ctl plug efa > /dev/null
podman exec $id busybox cat /sys/class/infiniband_verbs/uverbs0/ibdev /sys/bus/pci/devices/ca00:01:00.0/vendor)"),
            "only once\nmlx5_0\nmlx5_1\nefa_0\n0x1d0f\n");
  EXPECT_THAT(shell(inside() + "hcafs attach $$").err, HasSubstr("is in no container"));
}

TEST_F(ContainerTest, CdiChoosesANode) {
  mount("--preset gpu-cluster -e 'link gpu03:mlx5_0/1 down'");
  EXPECT_EQ(with_podman(R"(for node in gpu02 gpu03; do
  hcafs cdi --node $node --name $node > /run/cdi/$node.json
  start --device hcafs.dev/rdma=$node $image busybox cat /sys/class/infiniband/mlx5_0/{node_desc,ports/1/state}
done)"),
            "gpu02 mlx5_0\n4: ACTIVE\ngpu03 mlx5_0\n1: DOWN\n");
  EXPECT_THAT(shell(inside() + "hcafs cdi --node gpu09").err, HasSubstr("unknown node \"gpu09\""));
}

TEST_F(ContainerTest, AttachChoosesANodeAndAnotherAfterDetach) {
  mount("--preset gpu-cluster");
  EXPECT_EQ(
      with_podman(R"(id=$(start -d $image sleep 50)
pid=$(podman inspect -f '{{.State.Pid}}' $id)
look() { podman exec $id busybox cat /sys/class/infiniband/mlx5_0/{node_desc,ports/1/state}; }
hcafs attach --node gpu09 $pid 2>&1 | grep -o 'unknown node'
hcafs attach --node gpu03 $pid; hcafs ctl link gpu03:mlx5_0/1 down; look
hcafs attach --node mgmt $pid 2>&1 | grep -o 'has this mount already'
hcafs detach $pid; hcafs attach --node mgmt $pid; look)"),
      "unknown node\ngpu03 mlx5_0\n1: DOWN\nhas this mount already\nmgmt mlx5_0\n4: ACTIVE\n");
}

TEST_F(ContainerTest, ABindOfTheMountOrOfAnExportServesToolsWithARootFlag) {
  mount();
  EXPECT_EQ(with_podman(R"(hcafs export copy
for tree in $HCAFS_MOUNT $PWD/copy; do start -v $tree:/host:ro $image busybox cat /host/sys/class/infiniband/mlx5_0/device/vendor; done)"),
            "0x15b3\n0x15b3\n");
}

// The checks are in containers/, and share one start of their engine.
class RuntimeTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    REQUIRE_FUSE();
    REQUIRE_DIST();
    for (const char* program : {"runc", "busybox", "jq", "ibstat", "perfquery", "ibv_devinfo",
                                "rdma", "ibv_rc_pingpong", "rping", "ucx_perftest"})
      REQUIRE_PROGRAM(program);
  }

  static void check_with(const std::string& engine) {
    const Outcome outcome =
        shell(fmt::format("exec {} {} {} {} {}",
                          shell_quoted(HCAFS_SOURCE_DIR "/tests/clients/containers/run.sh"), engine,
                          shell_quoted(HCAFS_PROGRAM), shell_quoted(HCAFS_BINARY_DIR "/engines"),
                          shell_quoted(dist("hcafs"))),
              290);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, AllOf(StartsWith("ok "), EndsWith("\n0 failures\n")));
  }
};

TEST_F(RuntimeTest, EditsBundlesAndRefusesBadOnes) { check_with("runc"); }

TEST_F(RuntimeTest, GivesDockerContainersEverySurface) {
  REQUIRE_PROGRAM("apt-get");
  check_with("docker");
}

TEST_F(RuntimeTest, GivesPodmanContainersEverySurface) {
  REQUIRE_PROGRAM("podman");
  check_with("podman");
}

TEST_F(RuntimeTest, GivesRootlessPodmanContainersEverySurface) {
  REQUIRE_PROGRAM("podman");
  check_with("rootless");
}

}  // namespace
}  // namespace hcafs::test
