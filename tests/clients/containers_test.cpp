#include "tests/support/mounted.h"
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

  // `start` runs a container whose root is $image, with the machine's programs in it.
  [[nodiscard]] std::string with_podman(const std::string& script) const {
    const std::string prelude = fmt::format(R"(set -e
mount -t tmpfs tmpfs /run; mkdir -p /run/cdi /run/image/usr; cd {0}; export HCAFS_MOUNT={1}
for folder in bin sbin lib lib64; do ln -s usr/$folder /run/image/$folder; done
image="--rootfs /run/image"
podman() {{ command podman --root /run/store --runroot /run/state --tmpdir /run/podman --runtime runc --storage-driver vfs --cgroup-manager cgroupfs --events-backend none "$@"; }}
start() {{ podman run --rm --timeout 50 --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 -v /usr:/usr:ro "$@"; }}
)",
                                            temp_.path(), root());
    return output_of("unshare -m bash -c " + shell_quoted(prelude + script));
  }
};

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
  EXPECT_EQ(
      with_podman(R"(id=$(start -d $image sleep 50); trap 'podman rm -f -t 0 $id > /dev/null' EXIT
pid=$(podman inspect -f '{{.State.Pid}}' $id)
hcafs attach $pid; hcafs attach $pid 2> /dev/null || echo only once
podman exec $id busybox ls /sys/class/infiniband
hcafs ctl unplug mlx5_0; hcafs ctl plug efa > /dev/null
podman exec $id busybox cat /sys/class/infiniband_verbs/uverbs0/ibdev /sys/bus/pci/devices/ca00:01:00.0/vendor)"),
      "only once\nmlx5_0\nmlx5_1\nefa_0\n0x1d0f\n");
  EXPECT_THAT(shell(inside() + "hcafs attach $$").err, HasSubstr("is in no container"));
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
    for (const char* program :
         {"runc", "busybox", "jq", "ibstat", "perfquery", "ibv_devinfo", "rdma"})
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
