#include <fmt/format.h>
#include <unistd.h>

#include "hw/util/text.h"
#include "tests/support/clients.h"
#include "tests/support/shell.h"
#include "tests/tools/packaging/dist.h"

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

  // Runs the command in a private mount namespace, where /dev/fuse cannot be opened.
  [[nodiscard]] std::string without_fuse(const std::string& command) const {
    return in_folder("unshare -rm bash -ec " +
                     shell_quoted("mount --bind /dev/fuse /dev/fuse; mount -o remount,bind,nodev "
                                  "/dev/fuse; " +
                                  command));
  }

  TempDir temp_;
};

constexpr const char* kPytest =
    " env PYTHONPATH=" HCAFS_SOURCE_DIR
    "/tools/testing/python /usr/bin/python3 -B -m pytest -p pytest_hcafs --basetemp=base ";

TEST_F(KitTest, ThePytestExamplePasses) {
  REQUIRE(shell("/usr/bin/python3 -c 'import pytest'").status == 0, "python3-pytest");
  EXPECT_THAT(
      in_folder(
          "PYTHONPATH=" HCAFS_SOURCE_DIR
          "/tools/testing/python /usr/bin/python3 -B -m pytest -p pytest_hcafs --basetemp=base"),
      HasSubstr("4 passed, 1 skipped"));
}

TEST_F(KitTest, ThePackageRegistersThePytestPluginAndRemovesItWhole) {
  REQUIRE_ROOT();
  REQUIRE_DIST();
  REQUIRE(shell("/usr/bin/python3 -c 'import pytest'").status == 0, "python3-pytest");
  const std::string version = split(output_of("hcafs --version | cut -d' ' -f2"), '\n').front();
  EXPECT_THAT(in_folder(with_package(R"(python3 -m pytest --basetemp=base; dpkg -r hcafs
test ! -e /usr/lib/python3/dist-packages/pytest_hcafs)")),
              AllOf(HasSubstr("hcafs-" + version), HasSubstr("4 passed, 1 skipped")));
}

TEST_F(KitTest, TheGoExamplePassesWithThePackageAndTheManualsCommand) {
  REQUIRE_ROOT();
  REQUIRE_DIST();
  REQUIRE_PROGRAM("/usr/bin/go");
  temp_.write("go.mod", "module check\ngo 1.19\n");
  const std::string command =
      output_of("grep '^    go mod edit' " HCAFS_SOURCE_DIR "/docs/testing.md");
  EXPECT_THAT(in_folder(with_package("export GOMODCACHE=$PWD/modules GOPROXY=off CGO_ENABLED=0\n" +
                                     command + "go test -v")),
              AllOf(HasSubstr("PASS: TestScript"), HasSubstr("PASS: TestOnlyTheHost")));
}

TEST_F(KitTest, ThePytestPluginSaysThatTheProgramIsMissing) {
  REQUIRE(shell("/usr/bin/python3 -c 'import pytest'").status == 0, "python3-pytest");
  EXPECT_THAT(
      in_folder(
          "! PATH=$PWD PYTHONPATH=" HCAFS_SOURCE_DIR
          "/tools/testing/python /usr/bin/python3 -B -m pytest -p pytest_hcafs --basetemp=base"),
      AllOf(HasSubstr("hcafs is not on the PATH"), HasSubstr("4 errors"),
            Not(HasSubstr("FileNotFoundError")), Not(HasSubstr("subprocess.py"))));
}

TEST_F(KitTest, TheGoExamplePassesWithAndWithoutExec) {
  REQUIRE_PROGRAM("go");
  const std::string go = "export GOMODCACHE=$PWD/modules GOFLAGS= GOPROXY=off CGO_ENABLED=0; go ";
  temp_.write("go.mod", "module check\ngo 1.19\n");
  EXPECT_THAT(
      in_folder(go + "mod edit -require hcafs.dev/hcafstest@v0.0.0 -replace "
                     "hcafs.dev/hcafstest=" HCAFS_SOURCE_DIR "/tools/testing/go; go test -v"),
      AllOf(HasSubstr("PASS: TestScript"), HasSubstr("SKIP: TestOwnCode"),
            HasSubstr("PASS: TestOnlyTheHost")));
  EXPECT_THAT(in_folder(go + "test -v -run OwnCode -exec 'hcafs run --clock manual --'"),
              HasSubstr("PASS: TestOwnCode"));
  EXPECT_THAT(in_folder(go + "test -run Script -exec 'env PATH=/nonexistent' || true"),
              HasSubstr("hcafs is not on the PATH"));
}

TEST_F(KitTest, ThePytestPluginAddressesANode) {
  REQUIRE(shell("/usr/bin/python3 -c 'import pytest'").status == 0, "python3-pytest");
  temp_.write("test_nodes.py", R"(import pytest
from pytest_hcafs import HcafsError

@pytest.mark.hcafs("--preset", "gpu-cluster", "--node", "mgmt")
def test_a_cluster(hcafs):
    assert hcafs.nodes() == ["gpu01", "gpu02", "gpu03", "gpu04", "mgmt"]
    assert hcafs.status()["node"] == "mgmt"
    node = hcafs.node("gpu01").node("GPU02.example.org")
    assert node.path == hcafs.path / "hosts/gpu02"
    assert node.status()["node"] == "gpu02"
    assert node.run("hostname").stdout == "gpu02\n"
    node.run("cat", "/sys/class/infiniband/mlx5_0/fw_ver")
    assert node.trace(op="read", device="mlx5_0") == hcafs.trace(op="read", device="mlx5_0") != []
    assert hcafs.node("gpu01").trace(op="read", device="mlx5_0") == []
    node.run("sh", "-c", "rdma dev; ip link")
    assert node.trace(op="netlink") == hcafs.trace(op="netlink") != []
    with pytest.raises(HcafsError, match='unknown node "gpu09"'):
        hcafs.node("gpu09")

def test_a_single_host(hcafs):
    assert hcafs.nodes() == []
    assert "node" not in hcafs.status()
    with pytest.raises(HcafsError, match="is a single host"):
        hcafs.node("gpu01")
)");
  EXPECT_THAT(in_folder("PYTHONPATH=" HCAFS_SOURCE_DIR "/tools/testing/python /usr/bin/python3 -B "
                        "-m pytest -p pytest_hcafs --basetemp=base test_nodes.py"),
              HasSubstr("2 passed"));
}

TEST_F(KitTest, TheGoPackageAddressesANode) {
  REQUIRE_PROGRAM("go");
  temp_.write("go.mod",
              "module check\ngo 1.19\nrequire hcafs.dev/hcafstest v0.0.0\n"
              "replace hcafs.dev/hcafstest => " HCAFS_SOURCE_DIR "/tools/testing/go\n");
  temp_.write("nodes_test.go", R"go(package check

import (
	"testing"

	"hcafs.dev/hcafstest"
)

func hasRead(host *hcafstest.Host) bool {
	for _, access := range host.Trace() {
		if access.Op == "read" && access.Device == "mlx5_0" {
			return true
		}
	}
	return false
}

func TestNodeTrace(t *testing.T) {
	cluster := hcafstest.New(t, "--preset", "gpu-cluster")
	node := cluster.Node("mgmt").Node("GPU02.example.org")
	node.Command("cat", "/sys/class/infiniband/mlx5_0/fw_ver").Run()
	if !hasRead(node) || !hasRead(cluster) || hasRead(cluster.Node("gpu01")) {
		t.Errorf("the read is on the wrong host: %v", cluster.Trace())
	}
	if len(node.Nodes()) != 5 || len(hcafstest.New(t).Nodes()) != 0 {
		t.Errorf("the hosts are %v", node.Nodes())
	}
}

func TestNodeFromInside(t *testing.T) {
	name, err := hcafstest.Current(t).Node("gpu03").Command("hostname").CombinedOutput()
	if string(name) != "gpu03\n" {
		t.Errorf("the name is %q: %v", name, err)
	}
}

func TestNodeUnknown(t *testing.T) { hcafstest.Current(t).Node("gpu09") }
)go");
  const std::string output = in_folder(
      "export GOMODCACHE=$PWD/modules GOFLAGS= GOPROXY=off CGO_ENABLED=0; go test -c -o nodes && "
      "./nodes -test.v -test.run NodeTrace && "
      "! hcafs run --preset gpu-cluster -- ./nodes -test.v -test.run 'NodeFromInside|NodeUnknown'");
  EXPECT_THAT(output, HasSubstr("PASS: TestNodeTrace"));
  EXPECT_THAT(output, HasSubstr("PASS: TestNodeFromInside"));
  EXPECT_THAT(output,
              AllOf(HasSubstr("FAIL: TestNodeUnknown"), HasSubstr("unknown node \"gpu09\"")));
}

TEST_F(KitTest, ThePytestPluginWorksWithoutFuse) {
  REQUIRE(shell("/usr/bin/python3 -c 'import pytest'").status == 0, "python3-pytest");
  REQUIRE(shell("unshare -rm true").status == 0, "user namespaces");
  temp_.write("test_relay.py", R"py(import os, signal, subprocess
import pytest
from pytest_hcafs import HcafsError, Host

def test_path(hcafs):
    with pytest.raises(HcafsError, match="cannot mount"):
        hcafs.path
    assert hcafs.nodes() == []

def test_what_a_program_inherits(hcafs, tmp_path):
    reader, writer = os.pipe()
    script = f'cat; pwd; umask; echo "$A|$1|$2"; echo extra >&{writer}; echo error >&2; exit 7'
    done = subprocess.run(hcafs.command("bash", "-c", script, "-", "", "--x"), input=b"in\n",
                          cwd=tmp_path, env={**os.environ, "A": "a b"}, pass_fds=[writer],
                          umask=0o27, capture_output=True)
    assert done.stdout.decode() == f"in\n{tmp_path}\n0027\na b||--x\n"
    assert (done.returncode, done.stderr, os.read(reader, 9)) == (7, b"error\n", b"extra\n")
    assert hcafs.run("no-such-program").returncode == 127

def start(host, script):
    child = subprocess.Popen(host.command("sh", "-c", script), stdout=subprocess.PIPE)
    child.stdout.readline()
    return child

@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_program(hcafs, number):
    child = start(hcafs, "echo; exec sleep 60")
    child.send_signal(number)
    child.communicate(timeout=20)
    assert child.returncode == -number

def test_a_program_can_handle_a_signal(hcafs):
    child = start(hcafs, "trap 'exit 3' HUP; echo; while :; do sleep 0.05; done")
    child.send_signal(signal.SIGHUP)
    assert child.wait(20) == 3

def test_the_end_of_the_host(tmp_path):
    host = Host(tmp_path)
    child = start(host, "sleep 60 & echo; wait")
    host.close()
    child.communicate(timeout=20)
    assert "host has ended" in host.run("true").stderr

def test_a_bad_option(tmp_path):
    with pytest.raises(HcafsError, match="nonsense"):
        Host(tmp_path, "--preset", "nonsense")

@pytest.mark.hcafs("--preset", "gpu-cluster", "--network", "shared")
def test_a_cluster(hcafs):
    assert len(hcafs.node("gpu02").nodes()) == 5
    hcafs.node("gpu02").ctl("link mlx5_0/1 down")
    assert "DOWN" in hcafs.node("gpu02").status()["devices"][0]["ports"][0]["state"]
    assert hcafs.node("gpu01").run("sh", "check.sh").returncode == 0
    with pytest.raises(HcafsError, match="only on gpu01"):
        hcafs.node("gpu02").run("true")
)py");
  EXPECT_THAT(without_fuse(fmt::format("{} test_check.py test_relay.py", kPytest)),
              HasSubstr("11 passed"));
}

TEST_F(KitTest, ThePytestPluginUsesTheSurroundingHost) {
  REQUIRE(shell("/usr/bin/python3 -c 'import pytest'").status == 0, "python3-pytest");
  EXPECT_THAT(in_folder(fmt::format("hcafs run -- {} own_code_test.py", kPytest)),
              HasSubstr("1 passed"));
  EXPECT_THAT(
      in_folder(fmt::format(
          "! hcafs run --no-fuse --clock manual -- {} own_code_test.py test_check.py", kPytest)),
      AllOf(HasSubstr("3 passed, 1 error"), HasSubstr("Give --preset gpu-node to hcafs run")));
  EXPECT_THAT(in_folder(fmt::format("! hcafs run --no-fuse -- {} -k typing", kPytest)),
              HasSubstr("Give --clock manual to hcafs run"));
}

TEST_F(KitTest, TheGoPackageWorksWithoutFuse) {
  REQUIRE_PROGRAM("go");
  REQUIRE(shell("unshare -rm true").status == 0, "user namespaces");
  temp_.write("go.mod",
              "module check\ngo 1.19\nrequire hcafs.dev/hcafstest v0.0.0\n"
              "replace hcafs.dev/hcafstest => " HCAFS_SOURCE_DIR "/tools/testing/go\n");
  temp_.write("relay_test.go", R"go(package check

import (
	"os"
	"testing"

	"hcafs.dev/hcafstest"
)

func TestRelay(t *testing.T) {
	cluster := hcafstest.New(t, "--preset", "gpu-cluster", "--network", "shared")
	if _, err := os.ReadDir(cluster.Path + "/sys"); err == nil || os.IsNotExist(err) {
		t.Errorf("the path gave %v", err)
	}
	cluster.Node("mgmt").Node("gpu02").Ctl("link mlx5_0/1 down")
	if len(cluster.Nodes()) != 5 || cluster.Node("gpu01").Command("sh", "check.sh").Run() != nil {
		t.Error("the cluster is wrong")
	}
}

func TestSurrounding(t *testing.T) {
	host := hcafstest.New(t)
	host.Ctl("link mlx5_1/1 down")
	if output, _ := host.Command("sh", "check.sh").Output(); len(output) == 0 {
		t.Error("the check passed")
	}
}

func TestTwoHosts(t *testing.T) { hcafstest.New(t); hcafstest.New(t) }
)go");
  EXPECT_THAT(
      in_folder("export GOMODCACHE=$PWD/modules GOFLAGS= GOPROXY=off CGO_ENABLED=0; go test -c -o "
                "kit && ! hcafs run --no-fuse --clock manual -- ./kit -test.v"),
      AllOf(HasSubstr("PASS: TestOwnCode"), HasSubstr("PASS: TestSurrounding"),
            HasSubstr("to hcafs run instead"), HasSubstr("still uses that host")));
  EXPECT_THAT(without_fuse("! ./kit -test.v"),
              AllOf(HasSubstr("PASS: TestScript"), HasSubstr("PASS: TestRelay"),
                    HasSubstr("PASS: TestTwoHosts"), HasSubstr("FAIL: TestOnlyTheHost"),
                    HasSubstr("--network shared")));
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
              HasSubstr("restore cannot be a start-up command"));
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
