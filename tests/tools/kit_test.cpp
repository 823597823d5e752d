#include <fmt/format.h>
#include <unistd.h>

#include "hw/util/text.h"
#include "tests/support/clients.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

class KitTest : public testing::Test {
 protected:
  // Each example of the manual goes to the file that its first line names.
  void SetUp() override {
    REQUIRE_FUSE();
    const std::string page = *read_file(HCAFS_SOURCE_DIR "/docs/testing.md");
    for (std::size_t at = page.find("\n```"); at != std::string::npos;) {
      const std::size_t start = page.find('\n', at + 1) + 1;
      const std::size_t end = page.find("\n```", start);
      const std::string block = page.substr(start, end + 1 - start);
      if (!block.starts_with('$'))
        temp_.write(split(block.substr(0, block.find('\n')), ' ').back(), block);
      at = page.find("\n```", end + 1);
    }
  }

  [[nodiscard]] std::string in_folder(const std::string& command) const {
    return output_of(fmt::format("cd {}; {}", temp_.path(), command), 180);
  }

  TempDir temp_;
};

TEST_F(KitTest, ThePytestExamplePasses) {
  REQUIRE(shell("/usr/bin/python3 -c 'import pytest'").status == 0, "python3-pytest");
  EXPECT_THAT(
      in_folder(
          "PYTHONPATH=" HCAFS_SOURCE_DIR
          "/tools/testing/python /usr/bin/python3 -B -m pytest -p pytest_hcafs --basetemp=base"),
      HasSubstr("3 passed"));
}

TEST_F(KitTest, ThePytestPluginSaysThatTheProgramIsMissing) {
  REQUIRE(shell("/usr/bin/python3 -c 'import pytest'").status == 0, "python3-pytest");
  EXPECT_THAT(
      in_folder(
          "! PATH=$PWD PYTHONPATH=" HCAFS_SOURCE_DIR
          "/tools/testing/python /usr/bin/python3 -B -m pytest -p pytest_hcafs --basetemp=base"),
      AllOf(HasSubstr("hcafs is not on the PATH"), HasSubstr("3 errors"),
            Not(HasSubstr("FileNotFoundError")), Not(HasSubstr("subprocess.py"))));
}

TEST_F(KitTest, TheGoExamplePassesWithAndWithoutExec) {
  REQUIRE_PROGRAM("go");
  const std::string go = "export GOMODCACHE=$PWD/modules GOFLAGS= GOPROXY=off CGO_ENABLED=0; go ";
  temp_.write("go.mod", "module check\ngo 1.19\n");
  EXPECT_THAT(
      in_folder(go + "mod edit -require hcafs.dev/hcafstest@v0.0.0 -replace "
                     "hcafs.dev/hcafstest=" HCAFS_SOURCE_DIR "/tools/testing/go; go test -v"),
      AllOf(HasSubstr("PASS: TestScript"), HasSubstr("SKIP: TestOwnCode")));
  EXPECT_THAT(in_folder(go + "test -v -run OwnCode -exec 'hcafs run --clock manual --'"),
              HasSubstr("PASS: TestOwnCode"));
  EXPECT_THAT(in_folder(go + "test -run Script -exec 'env PATH=/nonexistent' || true"),
              HasSubstr("hcafs is not on the PATH"));
}

TEST_F(KitTest, TheBatsAndCTestExamplesPass) {
  REQUIRE_PROGRAM("bats");
  EXPECT_THAT(in_folder("hcafs run --clock manual -- bats --tap check.bats"), HasSubstr("\nok 2 "));
  EXPECT_THAT(in_folder("cmake -G Ninja -B out && ctest --test-dir out"),
              HasSubstr("0 tests failed out of 2"));
}

TEST_F(KitTest, RestoreBringsBackEverySurface) {
  EXPECT_EQ(
      run_script(
          R"sh(look() { cd /; hcafs ctl clock advance 2s; cat $HCAFS_MOUNT/{events,syslog,debug/status.json}; hcafs ctl schedule; dmesg; rdma dev; rdma system; ibv_devinfo
  ip -o address | grep ^100; ls /sys/bus/pci/{devices,drivers} /sys/module /dev/infiniband; grep -r . /sys/class/infiniband/*/ports/1/{counters,hw_counters}; }
before=$(look); exec 3< mlx5_0/fw_ver
for line in 'link * down' 'plug e810' 'sf mlx5_bond_0 add 1' 'fault mlx5_0/fw_ver hang' 'fault /sys/class/net missing' 'sm down' 'every 1s log hello' \
  'rename mlx5_1 x' 'firmware x 1' 'reset mlx5_bond_0 takes=1h' 'clock resume'; do hcafs ctl "$line" > /dev/null; done
echo 1 > /sys/bus/pci/devices/ca00:01:00.1/remove
hcafs ctl restore; diff <(echo "$before") <(look); cat <&3)sh",
          "--preset bonded-roce -e 'at 1s traffic mlx5_0 tx=1Gb/s' -e 'at 1h unplug mlx5_bond_0'"),
      "cat: -: No such device\n");
  EXPECT_THAT(shell("hcafs run -e restore -- true").err,
              HasSubstr("restore cannot be part of the start"));
}

TEST_F(KitTest, RestoreFinishesEachLineOfTheStartBeforeTheNext) {
  EXPECT_EQ(
      run_script("for _ in 1 2; do cat /sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error; "
                 "hcafs ctl restore; done",
                 "-e 'reset mlx5_0' -e 'reset mlx5_0' -e 'counter "
                 "mlx5_0/ports/1/counters/symbol_error set 5'"),
      "5\n5\n");
}

TEST_F(KitTest, WaitRepliesAfterTheReadsAndHoldsUpNoOtherWriter) {
  EXPECT_EQ(run_script(R"sh(exec 3<> $HCAFS_MOUNT/control; echo 'wait mlx5_0/ports reads=2' >&3
cat mlx5_0/ports/1/lid mlx5_1/fw_ver; hcafs ctl link mlx5_0 down; timeout 0.2 cat <&3 || echo waiting
cat mlx5_0/ports/1/state - <&3
echo 'wait /sys/class/infiniband reads=1' >&3; cat mlx5_1/fw_ver - <&3
hcafs ctl --json wait mlx5_0/fw_ver reads=1 timeout=10ms; echo $?
hcafs ctl $'wait mlx5_0 reads=1\nlink mlx5_0 up' 2>&1 | grep -o 'must be the last line')sh"),
            R"(0x2
22.39.1002
waiting
1: DOWN
ok
22.39.1002
ok
{"ok":false,"errno":"ETIMEDOUT","reason":"\"mlx5_0/fw_ver\" had only 0 of 1 reads in time"}
1
must be the last line
)");
}

TEST_F(KitTest, CtlAnswersInJson) {
  EXPECT_EQ(
      run_script("hcafs ctl --json plug e810; hcafs ctl --json rate mlx5_0 1X SDR; hcafs ctl "
                 "--json at 1s restore; true"),
      R"({"ok":true,"output":"irdma0 ca00:03:00.0\n","notes":[],"data":{"device":"irdma0","pci_address":"ca00:03:00.0"}}
{"ok":true,"output":"","notes":["traffic on mlx5_0/1 is capped at the link's 2.5 Gb/s"]}
{"ok":false,"errno":"EINVAL","reason":"restore cannot be scheduled"}
)");
}

TEST_F(KitTest, BuiltInScenariosFindADeviceThatSuits) {
  EXPECT_EQ(run_script("cat hfi1_0/ports/1/state",
                       "--scenario no-subnet-manager --topology " +
                           temp_.write("host.yaml", "devices: [e810, opa100]")),
            "2: INIT\n");
}

}  // namespace
}  // namespace hcafs::test
