#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/clients.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

class AuditTest : public testing::Test {
 protected:
  static constexpr const char* kExporter =
      "/usr/bin/python3 -IS " HCAFS_SOURCE_DIR "/tests/tools/audit/exporter.py";

  void SetUp() override {
    REQUIRE_FUSE();
    REQUIRE_PROGRAM("jq");
  }

  // Each as "INCIDENT VERDICT". The whole report is kept.
  [[nodiscard]] std::string findings(const std::string& arguments) const {
    const Outcome outcome =
        shell(fmt::format("hcafs audit --json {} > {}", arguments, temp_ / "report"), 240);
    std::string found = in_report(R"(.findings[] | .incident + " " + .verdict)");
    EXPECT_EQ(outcome.status, found.empty() ? 0 : 1) << outcome;
    return found;
  }
  [[nodiscard]] std::string in_report(const std::string& filter) const {
    return output_of(fmt::format("jq -r {} {}", shell_quoted(filter), temp_ / "report"));
  }
  [[nodiscard]] Outcome reproduce(const std::string& incident) const {
    return shell(
        in_report(fmt::format(R"(.findings[] | select(.incident == "{}").reproduce)", incident)));
  }
  [[nodiscard]] std::string daemon(const char* bug) const {
    return fmt::format("--probe 'cat {0}' -- {1} {2} {0}", temp_ / "out", kExporter, bug);
  }

  TempDir temp_;
};

TEST_F(AuditTest, FindsEachBugOfAOneShotProgramAndReproducesIt) {
  const auto with_bug = [&](const char* bug) {
    return findings(
        fmt::format("--timeout 2s --only no-pma,counter-hangs,rate-zero -- {} {}", kExporter, bug));
  };
  EXPECT_EQ(with_bug("collateral"), "counter-hangs collateral\nno-pma collateral\n");
  EXPECT_EQ(reproduce("no-pma").out, "error\n");
  EXPECT_EQ(in_report(".findings[1].devices[], .not_applicable[].incident"),
            "mlx5_0\nmlx5_1\nrate-zero\n");
  EXPECT_EQ(with_bug("died"), "counter-hangs died\nno-pma died\n");
  EXPECT_EQ(reproduce("no-pma").status, 128 + SIGABRT);
  EXPECT_EQ(with_bug("hang"), "counter-hangs hang\n");
}

TEST_F(AuditTest, FindsWhatOnlyADaemonGetsWrong) {
  EXPECT_EQ(findings("-e 'unplug mlx5_1' --only no-pma " + daemon("stuck")), "no-pma stuck\n");
  EXPECT_EQ(findings("-e 'unplug mlx5_1' --only device-restarts,counters-cleared " +
                     daemon("impossible")),
            "counters-cleared impossible\ndevice-restarts impossible\n");
  EXPECT_EQ(findings("-e 'unplug mlx5_1' --only no-pma " + daemon("died")), "no-pma died\n");
}

TEST_F(AuditTest, FindsNothingInACarefulProgramThatPrintsTimesAndPids) {
  EXPECT_EQ(findings(fmt::format("-- {} none", kExporter)), "");
  EXPECT_GT(std::stoi(in_report(".cases")), 30);
  EXPECT_EQ(findings("-e 'unplug mlx5_1' --only no-pma,device-restarts " + daemon("none")), "");
}

TEST_F(AuditTest, DevicesThatRightlyLeaveTheOutputAreNoFinding) {
  EXPECT_EQ(findings("--preset bonded-roce -e 'rename mlx5_bond_0 roce0' --only "
                     "driver-unbound,device-resets -- ls /sys/class/infiniband"),
            "");
  const auto script = [&](const char* text) {
    return findings("--preset gpu-node --only link-down,link-narrows -- sh " +
                    temp_.write("script", std::string("cd /sys/class/infiniband; ") + text));
  };
  EXPECT_EQ(script("echo $(grep -l DOWN */ports/1/state || ls)"), "");
  EXPECT_EQ(script("grep . */ports/1/counters/port_xmit_data | sort -t: -k2nr | head -7"), "");
  EXPECT_EQ(
      script(
          "for name in *; do echo $name $(($(grep -o '^[0-9]*' $name/ports/1/rate) - 100)); done"),
      "");
}

TEST_F(AuditTest, AHealthCheckGetsWhatItNeverLooksAtAndTheSameVerdictsEachTime) {
  const std::string check =
      "--health-check --only link-down,pcie-narrow,driver-unbound -- sh -c '! grep -v ACTIVE "
      "/sys/class/infiniband/*/ports/1/state'";
  for (int round = 0; round < 10; ++round)
    ASSERT_EQ(findings(check), "driver-unbound missed\npcie-narrow missed\n");
  EXPECT_EQ(reproduce("pcie-narrow").status, 0);
}

TEST_F(AuditTest, WarnsWhenACleanReportSaysLittle) {
  const auto warnings = [](const std::string& arguments) {
    return output_of("hcafs audit " + arguments + " 2>&1 > /dev/null");
  };
  EXPECT_THAT(warnings("--health-check --only bond-leg-down -- true"),
              HasSubstr("nothing was tried"));
  const std::string program = " ACTIVE /sys/class/infiniband/mlx5_0/ports/1/state";
  EXPECT_THAT(warnings("--only link-down -- grep -q" + program), HasSubstr("add --health-check"));
  EXPECT_EQ(warnings("--only link-down -- grep -H" + program), "");
}

TEST_F(AuditTest, NodeExporterLosesHealthyDevicesAndHangs) {
  REQUIRE_PROGRAM("prometheus-node-exporter");
  EXPECT_EQ(
      findings(fmt::format(
          R"(--preset gpu-node --only 'rate-*,counter-*' --probe 'curl -s --noproxy \* 127.0.0.1:{0}/metrics' -- prometheus-node-exporter --web.listen-address=127.0.0.1:{0} --collector.disable-defaults --collector.infiniband)",
          free_port())),
      "counter-hangs hang\nrate-unreadable collateral\n");
  EXPECT_THAT(in_report(".findings[1].evidence"),
              HasSubstr("225 lines about 9 healthy devices vanished"));
  const std::string scraped = reproduce("rate-unreadable").out;
  EXPECT_THAT(scraped.substr(scraped.find("node_scrape_collector_success{")),
              StartsWith("node_scrape_collector_success{collector=\"infiniband\"} 0"));
}

TEST_F(AuditTest, AtopDiesOfAnUnreadableRate) {
  const std::string atop =
      has_program("atop") ? "atop" : HCAFS_SOURCE_DIR "/build/programs/usr/bin/atop";
  REQUIRE(has_program(atop), "atop");
  // The empty variable keeps it from switching process accounting on.
  EXPECT_THAT(findings("--only rate-unreadable -- env ATOPACCT= " + atop + " 1 1"),
              HasSubstr("rate-unreadable died"));
  EXPECT_THAT(in_report(".findings[0].evidence"), HasSubstr("SIGFPE"));
}

TEST_F(AuditTest, AcceptedFindingsDoNotFailAndReportsKeepTextAsText) {
  temp_.write("pulled.yaml",
              "\xef\xbb\xbf# A <cable> & more\r\nSTRIKE: module $PORT out\r\nend: module $PORT "
              "in\r\nbroken: true\r\n");
  const auto audit = [&](const std::string& options) {
    return shell(fmt::format(
        R"(cd {}; hcafs audit --health-check --incident pulled.yaml --only pulled,link-down {} -- sh -c 'grep -q DOWN /sys/class/infiniband/*/ports/1/state && printf "]]><a>\033[2J\377" >&2 && kill -SEGV $$; exit 0')",
        temp_.path(), options));
  };
  const Outcome first = audit("--junit junit.xml");
  EXPECT_EQ(first.status, 1);
  EXPECT_THAT(first.out, AllOf(HasSubstr("A <cable> & more"), Not(HasSubstr("\033"))));
  EXPECT_THAT(output_of("python3 -c 'import sys, xml.etree.ElementTree as E; "
                        "print(E.parse(sys.argv[1]).find(\".//failure\").text)' " +
                        temp_ / "junit.xml"),
              HasSubstr("]]><a>"));

  temp_.write("known", "# Ours\r\n\r\nPULLED\tDied  # later\r\nno-pma hang\r\n");
  EXPECT_EQ(audit("--accept known").status, 1);
  EXPECT_EQ(audit("--accept known --update").status, 0);
  EXPECT_EQ(*read_file(temp_ / "known"),
            "# Ours\nPULLED\tDied  # later\nno-pma hang\nlink-down died\n");
  EXPECT_EQ(audit("--accept known").status, 0);
}

TEST_F(AuditTest, UpdateDropsOnlyWhatItTriedAndNoLongerFinds) {
  const std::string known = temp_.write("known", "bond-leg-down missed\nlink-down hang\n");
  EXPECT_EQ(shell("hcafs audit --health-check --only bond-leg-down,link-down --update --accept " +
                  known + " -- sh -c '! grep -q DOWN /sys/class/infiniband/*/ports/1/state'")
                .status,
            0);
  EXPECT_EQ(*read_file(known), "bond-leg-down missed\n");
}

TEST_F(AuditTest, BadUsageAndAProgramThatFailsAnywayGiveTwo) {
  for (const auto& [arguments, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"-- false", "fails on the healthy host: it exited with 1"},
           {"-- no-such-program", "No such file"},
           {"-- yes", "the output did not end"},
           {"--probe true -- true", "the daemon exited with 0"},
           {"--seed many -- true", "--seed"},
           {"--only nothing -- true", "unknown incident"},
           {"--accept " + temp_.write("known", "\nlink-down wrong\n") + " -- true",
            "known:2: unknown verdict"},
           {"--incident " + temp_.write("own.yaml", "\nstrike: link $PROT down\n") + " -- true",
            "own.yaml:2: unknown placeholder"},
           {"--incident " +
                temp_.write("typo.yaml", "strike: link $PORT down\nend: link $PORT upp") +
                " -- true",
            "typo.yaml:2: "}}) {
    const Outcome outcome = shell("hcafs audit " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(complaint));
  }
  // Status 1 would say that there are findings.
  EXPECT_EQ(shell("TMPDIR=/nonexistent hcafs audit -- true").status, 2);
}

TEST_F(AuditTest, AnInterruptLeavesNothing) {
  const std::string pids = temp_ / "pids";
  Child audit(
      fmt::format("mkdir {0}; TMPDIR={0} exec hcafs audit -- sh -c 'setsid sleep 500 & echo $! $$ "
                  "> {1}; exec sleep 500'",
                  temp_ / "tmp", pids));
  ASSERT_TRUE(eventually([&] {
    const auto text = read_file(pids);
    return text && text->ends_with('\n');
  }));
  audit.signal(SIGINT);
  EXPECT_EQ(audit.wait().status, 128 + SIGINT);
  EXPECT_EQ(output_of(fmt::format(
                "ls {}; for pid in $(cat {}); do [ ! -e /proc/$pid ] || echo $pid; done",
                temp_ / "tmp", pids)),
            "");
}

}  // namespace
}  // namespace hcafs::test
