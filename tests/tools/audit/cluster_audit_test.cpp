#include <fmt/format.h>

#include "hw/util/text.h"
#include "tests/support/clients.h"
#include "tests/support/shell.h"
#include "tools/audit/samples.h"

namespace hcafs::test {
namespace {

// The two GPU entries are one kind of host. The subnet of mgmt lacks the disk. It has eight
// adapters and the aggregation nodes of three switches.
constexpr const char* kThreeKindsOfHost = R"(version: 1
hosts:
  - {name: gpu-a%d, count: 2, devices: [{model: connectx-7, count: 2}]}
  - {name: gpu-b1, devices: [{model: connectx-7, count: 2}]}
  - {name: login, devices: [connectx-6]}
  - {name: disk, devices: [{model: connectx-6, ports: [{subnet: storage}]}]}
  - {name: mgmt, devices: [connectx-7]}
)";

class ClusterAuditTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    REQUIRE_PROGRAM("jq");
    REQUIRE_PROGRAM("iblinkinfo");
  }

  // Returns the exit status, and keeps the report.
  [[nodiscard]] int audit(const std::string& arguments, const char* node = "mgmt") const {
    const Outcome outcome = shell(fmt::format("hcafs audit --json --topology {} --node {} {} > {}",
                                              temp_.write("cluster.yaml", kThreeKindsOfHost), node,
                                              arguments, temp_ / "report"),
                                  240);
    EXPECT_LT(outcome.status, 2) << outcome;
    return outcome.status;
  }
  [[nodiscard]] std::string in_report(const std::string& filter) const {
    return output_of(fmt::format("jq -r {} {}", shell_quoted(filter), temp_ / "report"));
  }
  [[nodiscard]] std::string findings() const {
    return in_report(R"(.findings[] | [.incident, .verdict] + .devices | join(" "))");
  }
  [[nodiscard]] std::string script(const char* text) const {
    return " -- sh " + temp_.write("script", text);
  }

  TempDir temp_;
};

TEST_F(ClusterAuditTest, ACarefulFabricCheckPassesOnEachKindOfHostThatItReaches) {
  EXPECT_EQ(audit("--health-check --strict --only 'remote-*'" + script(R"sh(
[ $(iblinkinfo -t 100 --cas-only --line | grep -c '==( 4X .* Active/') = 11 ] || exit 1
ibqueryerrors -t 100 --ca | grep -q ' 0 ports have errors')sh")),
            0)
      << findings();
  EXPECT_EQ(in_report(".cases, (.passed | length), (.gaps | length)"), "10\n5\n0\n");
}

TEST_F(ClusterAuditTest, ABlindSpotIsFoundReproducedAndAccepted) {
  const std::string check =
      "--health-check --only 'remote-link-down,remote-link-narrows'" +
      script(
          "[ $(iblinkinfo --cas-only --line | grep -c Active/) = 11 ] &&"
          " iblinkinfo --cas-only --line | grep -c '( 1X' | sed 's/$/ narrow/'");
  EXPECT_EQ(audit(check), 1);
  EXPECT_EQ(findings(), "remote-link-narrows missed gpu-a1:mlx5_0 login:mlx5_0\n");
  const Outcome again = shell(in_report(".findings[0].reproduce"));
  EXPECT_EQ(again.status, 0);
  EXPECT_EQ(again.out, "1 narrow\n");
  const std::string accept =
      "--accept " + temp_.write("known", "remote-link-narrows missed login:mlx5_0\n") + ' ';
  EXPECT_EQ(audit(accept + check), 1);
  EXPECT_EQ(in_report(".findings[] | select(.accepted | not).devices[]"), "gpu-a1:mlx5_0\n");
}

TEST_F(ClusterAuditTest, AMonitorThatGivesUpAtOneSilentAdapterLosesHealthyHosts) {
  EXPECT_EQ(audit("--only remote-adapter-silent" + script(R"sh(
links=$(iblinkinfo -t 100 --line 2>&1)
case $links in *'timed out'*) echo 'the scan failed';; *) echo "$links";; esac)sh")),
            1);
  EXPECT_EQ(findings(), "remote-adapter-silent collateral gpu-a1:mlx5_0 login:mlx5_0\n");
}

TEST_F(ClusterAuditTest, DevicesOfOtherHostsAreNotTakenForThoseOfTheOwnHost) {
  EXPECT_EQ(audit("--only 'values,link-down,remote-link-down,remote-adapter-crashes'" + script(R"sh(
iblinkinfo -C mlx5_0 --cas-only --line | grep -o '[a-z0-9-]* mlx5_[0-9]"' | grep -v gpu-a2 |
  sed 's/"/ port_xmit_data 7/'
cd /sys/class/infiniband; echo mlx5_0 port_rcv_data $(cat mlx5_0/ports/1/counters/port_rcv_data))sh"),
                  "gpu-a2"),
            0)
      << findings();
  EXPECT_EQ(in_report(".passed | length"), "4\n");
}

TEST_F(ClusterAuditTest, ACheckOfItsOwnHostHearsNothingOfOtherHosts) {
  EXPECT_EQ(
      audit("--health-check --strict --only 'link-down,remote-*'" +
            script("ibstat | grep -q Active && perfquery && sminfo -t 100 && saquery -t 100 -c")),
      0);
  EXPECT_EQ(in_report(".cases, (.gaps | length), (.not_applicable | length)"), "1\n0\n5\n");
}

TEST_F(ClusterAuditTest, TheVictimIsAnAdapterThatTheProgramAsks) {
  const std::string lid = output_of(fmt::format(
      "hcafs run --topology {} --node gpu-a2 -- cat /sys/class/infiniband/mlx5_1/ports/1/lid",
      temp_.write("cluster.yaml", kThreeKindsOfHost)));
  EXPECT_EQ(audit(fmt::format("--health-check --only remote-link-errors -- perfquery {} 1",
                              trimmed(lid))),
            1);
  EXPECT_EQ(findings(), "remote-link-errors missed gpu-a2:mlx5_1\n");
}

TEST_F(ClusterAuditTest, ALabelThatNamesAnotherHostHidesNoFaultOfTheOwnHost) {
  const std::string monitor = script(R"sh(smpquery -t 50 -D nodedesc 0,1 >/dev/null 2>&1
for d in /sys/class/infiniband/*; do
  grep -q ACTIVE $d/ports/1/state || break; echo "ib_up{device=\"${d##*/}\",$1=\"login\"} 1"
done; true)sh");
  EXPECT_EQ(audit("--only link-down" + monitor + " sm", "gpu-a2"), 1);
  EXPECT_EQ(findings(), "link-down collateral mlx5_0\n");
  // The audit cannot know what this label means.
  EXPECT_EQ(audit("--only link-down" + monitor + " rack", "gpu-a2"), 0);
  EXPECT_EQ(in_report(".passed | length"), "0\n");
  EXPECT_THAT(in_report(".unjudged"), testing::HasSubstr("also names another host"));
}

TEST_F(ClusterAuditTest, TheOwnHostsValuesAreJudgedBesideOtherHosts) {
  EXPECT_EQ(audit("--only values" + script(R"sh(smpquery -t 50 -D nodedesc 0,1 >/dev/null 2>&1
cd /sys/class/infiniband/mlx5_0/ports/1/counters
echo 'ib_port_rcv_bytes_total{device="mlx5_0",port="1",host="mgmt",peer="login"}' $(cat port_rcv_data)
printf 'login:\n  reachable 1\nmgmt:\n  mlx5_0:\n    xmit_bytes %s\n' $(cat port_xmit_data))sh")),
            1);
  EXPECT_THAT(in_report(".findings"),
              testing::AllOf(testing::HasSubstr("port_rcv_data of mlx5_0/1 is shown as"),
                             testing::HasSubstr("port_xmit_data of mlx5_0/1 is shown as")));
}

TEST_F(ClusterAuditTest, OtherHostsMustReturnOnceTheyCanBeReachedAgain) {
  const std::string scan = "iblinkinfo -t 100 --cas-only --line | grep -o 'gpu-[a-z0-9]*'";
  EXPECT_EQ(audit("--only link-down" + script((scan + "; true").c_str())), 0) << findings();
  const std::string lasting = temp_.write(
      "lasting.yaml", "# The link stays down\nstrike: link $PORT down\nend: link $PORT disabled\n");
  EXPECT_EQ(audit("--only lasting --incident " + lasting + script((scan + "; true").c_str())), 0)
      << findings();
  EXPECT_EQ(in_report(".passed | length"), "1\n");
  // This monitor gives up for good when it has seen its link down. Each trial has its own parent.
  const std::string giving_up = fmt::format(
      "mark={}.$PPID; grep -q ACTIVE /sys/class/infiniband/mlx5_0/ports/1/state || touch $mark\n"
      "[ -e $mark ] || {}; true",
      temp_ / "mark", scan);
  EXPECT_EQ(audit("--only link-down" + script(giving_up.c_str())), 1);
  EXPECT_EQ(findings(), "link-down stuck mlx5_0\n");
}

TEST_F(ClusterAuditTest, ASingleHostSaysToLeaveTheNodeOut) {
  EXPECT_THAT(shell("hcafs run --node foo -- hcafs status --node foo 2>&1").out,
              testing::HasSubstr("not a cluster: leave out --node"));
}

TEST(ClusterNamesTest, ADeviceBelongsToTheHostThatItsLineOrHeadingNames) {
  const audit::DeviceNames names(audit::with_other_hosts(
      R"({"node": "mgmt", "devices": [{"name": "mlx5_0", "ports": []}]})", {"gpu01.example.org"}));
  const auto owner = [&](const char* output) {
    const audit::Sample sample = audit::samples_in(output, names).at(0);
    return sample.is_of_other_host ? "other" : sample.device;
  };
  EXPECT_EQ(owner("mlx5_0 errors 3"), "mlx5_0");
  EXPECT_EQ(owner("mgmt mlx5_0 errors 3"), "mlx5_0");
  EXPECT_EQ(owner("gpu01 mlx5_0 errors 3"), "other");
  EXPECT_EQ(owner(R"(errors{device="mlx5_0",host="gpu01",seen_by="mgmt"} 3)"), "other");
  EXPECT_EQ(owner("gpu01.example.org:\n  mlx5_0:\n    errors 3"), "other");
  EXPECT_EQ(owner(R"({"host": "gpu01", "devices": {"mlx5_0": {"errors": 3}}})"), "other");
  EXPECT_EQ(owner(R"(errors{device="mlx5_0",sm="gpu01"} 3)"), "mlx5_0");
  EXPECT_EQ(owner(R"(errors{device="mlx5_0",instance="mgmt:9100",to="gpu01"} 3)"), "mlx5_0");
  EXPECT_EQ(owner(R"({"device": "mlx5_0", "peer": "gpu01", "errors": 3})"), "mlx5_0");
  EXPECT_EQ(owner(R"(errors{device="mlx5_0",instance="mgmt",node="gpu01"} 3)"), "other");
  EXPECT_EQ(owner(R"(errors{host="mgmt",peer="gpu01 mlx5_0"} 3)"), "other");
  EXPECT_EQ(owner(R"(errors{peer="gpu01",peer_device="mlx5_0"} 3)"), "other");
  EXPECT_EQ(owner("gpu01:\nmgmt:\n  mlx5_0:\n    errors 3"), "mlx5_0");
  EXPECT_EQ(owner("gpu01:\nsm: mgmt\n  mlx5_0:\n    errors 3"), "other");
}

}  // namespace
}  // namespace hcafs::test
