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

  [[nodiscard]] std::string in_transfer(const char* options, const char* bug) const {
    return findings(fmt::format("--preset default --jobs 1 {} -- {}/tests/transfer_client {}",
                                options, HCAFS_BINARY_DIR, bug));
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
  EXPECT_EQ(findings(fmt::format("--skip values -- {} none", kExporter)), "");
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

TEST_F(AuditTest, FindsAProgramThatTripsOverABondALinkQueryOrAnIdleSwitchPort) {
  const auto script = [&](const std::string& options, const char* text) {
    return findings(options + " -- sh " + temp_.write("script", text));
  };
  EXPECT_EQ(script("--preset bonded-roce -e 'plug connectx-7' --only bond-splits",
                   "cd /sys/class/infiniband; test -d mlx5_bond_0 && ls"),
            "bond-splits collateral\n");
  EXPECT_EQ(script("--preset bonded-roce --only bond-splits", "ibstat"), "");
  EXPECT_EQ(script("--only link-query-too-long", "ip link show ib0 > /dev/null && ibstat -l"),
            "link-query-too-long collateral\n");
  EXPECT_EQ(script("--only link-query-too-long", "ip link > /dev/null && ibstat -l"), "");
  EXPECT_EQ(script("--health-check --only idle-switch-port",
                   "! ibnetdiscover -p | grep -v -e ' - ' -e '4x SDR'"),
            "idle-switch-port false-alarm\n");
}

TEST_F(AuditTest, AHealthCheckGetsWhatItNeverLooksAtAndTheSameVerdictsEachTime) {
  const std::string check =
      "--preset default --health-check --only link-down,pcie-narrow,driver-unbound -- sh -c '! "
      "grep -v ACTIVE "
      "/sys/class/infiniband/*/ports/1/state'";
  for (int round = 0; round < 10; ++round)
    ASSERT_EQ(findings(check), "driver-unbound missed\npcie-narrow missed\n");
  EXPECT_EQ(reproduce("pcie-narrow").status, 0);
}

TEST_F(AuditTest, AHealthCheckIsJudgedOnWhatItCovers) {
  const std::string check =
      "--health-check --skip 'values,*join*' -- sh " + temp_.write("check", R"sh(
for port in /sys/class/infiniband/*/ports/*; do
  grep -q InfiniBand $port/link_layer && ! grep -q ACTIVE $port/state && exit 1
done; exit 0)sh");
  // It leaves RoCE out on purpose, and never looks at PCIe. It does alarm on an idle virtual
  // function.
  EXPECT_EQ(findings(check), "unconfigured-vf false-alarm\n");
  EXPECT_EQ(
      in_report(
          R"(.gaps[] | select(.incident == "link-down" or .incident == "pcie-slow").devices | join(" "))"),
      "mlx5_1\nmlx5_0 mlx5_1\n");
  EXPECT_EQ(findings("--strict --only link-down " + check), "link-down missed\n");
  EXPECT_EQ(findings("--health-check --only link-down -- sh -c '! grep -v ACTIVE "
                     "/sys/class/infiniband/*/ports/1/state'"),
            "link-down unseen\n");
  EXPECT_EQ(in_report(".findings[].devices[]"), "mlx4_0\n");
}

TEST_F(AuditTest, ACheckForAnyActivePortLeavesNoPortOut) {
  EXPECT_EQ(findings("--health-check --only link-down -- sh -c 'for port in "
                     "/sys/class/infiniband/*/ports/1; do "
                     "grep -q ACTIVE $port/state && grep -q ^400 $port/rate && exit; done'"),
            "");
}

TEST_F(AuditTest, ACheckMayNameOnlyTheFirstPortWithErrors) {
  const std::string check = temp_.write("check", R"(cd /sys/class/infiniband
for file in */ports/*/counters/symbol_error; do
  count=$(cat $file); [ $count = 0 ] || { echo ${file%/counters/*} symbol_error=$count; exit 1; }
done)");
  EXPECT_EQ(findings("--health-check --preset assorted --only values -- sh " + check), "");
}

TEST_F(AuditTest, ATracebackThatAProgramOnlyLogsIsNoDeath) {
  const std::string check = temp_.write("check.py", R"(import glob, logging, sys
for path in glob.glob("/sys/class/infiniband/*/ports/*/rate"):
    try:
        open(path).read()
    except OSError:
        if sys.argv[1] == "raises":
            raise
        logging.exception("cannot read the rate")
        sys.exit(1)
)");
  const auto with = [&](const char* manner) {
    return findings(fmt::format(
        "--health-check --only rate-unreadable -- sh -c '/usr/bin/python3 -IS {} {} || exit 2'",
        check, manner));
  };
  EXPECT_EQ(with("logs"), "");
  EXPECT_EQ(with("raises"), "rate-unreadable died\n");
}

// The program's watchdog needs longer than the first try waits. It then loses the other device.
TEST_F(AuditTest, AProgramWithAWatchdogIsJudgedOnWhatItThenPrints) {
  const std::string program = temp_.write("program", R"(cd /sys/class/infiniband
timeout 5.5 cat mlx5_0/ports/1/counters/port_xmit_data > /dev/null && ls | sed 's/$/ is fine/'; true)");
  EXPECT_EQ(findings("--only counter-hangs -- sh " + program), "counter-hangs collateral\n");
}

TEST_F(AuditTest, AProbeCanResolveLoopbackWhileTheRdmaInterfacesAreAway) {
  REQUIRE_PROGRAM("getent");
  EXPECT_EQ(findings("--only driver-unbound -- sh -c 'getent ahostsv4 127.0.0.1 > /dev/null && "
                     "ls /sys/class/infiniband; cat /sys/class/infiniband/*/fw_ver'"),
            "");
  EXPECT_EQ(in_report(".passed[]"), "driver-unbound\n");
}

// When reads fail, the first metric gains lines that look like those of the second.
TEST_F(AuditTest, ALineThatAppearsDoesNotShiftTheNumbersBelowIt) {
  const std::string program = temp_.write("program", R"(cd /sys/class/infiniband
sent=$(cat mlx5_0/ports/1/counters/port_xmit_data) || { echo metric; echo "$1mlx5_0 value 0"; }
echo metric$2; echo "$1mlx5_0 value ${sent:-7}")");
  for (const char* layout : {" '  ' s", " '' ''"})
    EXPECT_EQ(findings("--preset default --only values -- sh " + program + layout), "") << layout;
}

TEST_F(AuditTest, FindsASecondPortThatIsLeftOutBehindANarrowCounter) {
  const std::string program = temp_.write("program", R"(cd /sys/class/infiniband
for device in *; do grep -H . $device/ports/1/counters/* | sed 's|/ports/1/counters/| |; s/:/ /'; done)");
  EXPECT_EQ(findings("--only values -- sh " + program), "values unseen\n");
  EXPECT_EQ(in_report(".findings[].devices[]"), "mlx4_0\n");
}

TEST_F(AuditTest, ACarefulTransferSurvivesAFlapAndFailsCleanlyOtherwise) {
  EXPECT_EQ(in_transfer("--only 'transfer-*'", "none"), "");
  EXPECT_EQ(in_report(".passed[]"), "transfer-dead-rail\ntransfer-flap\ntransfer-reset\n");
  EXPECT_EQ(in_transfer("--only 'transfer-*'", "idle"), "");
  EXPECT_EQ(in_report(".cases, (.not_applicable | length)"), "0\n3\n");
}

TEST_F(AuditTest, FindsEachBugOfATransfer) {
  EXPECT_EQ(in_transfer("--only transfer-reset,transfer-flap", "impatient"),
            "transfer-flap died\n");
  EXPECT_THAT(in_report(".findings[0].reproduce"), StartsWith("hcafs audit --only transfer-flap "));
  EXPECT_EQ(in_transfer("--only transfer-reset", "aborts"), "transfer-reset died\n");
}

TEST_F(AuditTest, FindsAWaitForACompletionThatAResetHasLost) {
  // The built-in incident would add its five seconds to each try.
  const std::string options =
      "--timeout 2s --only reset --incident " +
      temp_.write("reset.yaml", "during: transfer\nstrike: reset $PCI takes=5s\nbroken: true\n");
  EXPECT_EQ(in_transfer(options.c_str(), "deaf"), "reset hang\n");
  EXPECT_THAT(in_report(".findings[0].reproduce"), HasSubstr("--incident " + temp_ / "reset.yaml"));
}

TEST_F(AuditTest, AHealthCheckMayReportAFlapButMustReportABrokenTransfer) {
  EXPECT_EQ(in_transfer("--health-check --only 'transfer-*'", "impatient"), "");
  EXPECT_EQ(in_transfer("--health-check --only 'transfer-*'", "optimistic"),
            "transfer-dead-rail missed\ntransfer-reset missed\n");
}

TEST_F(AuditTest, TheHostHasBeenUpForADayAndItsLogIsRecent) {
  const bool had_syslog = access("/var/log/syslog", F_OK) == 0;
  EXPECT_EQ(findings("--preset default -e 'unplug mlx5_0' --health-check --only link-flaps -- sh " +
                     temp_.write("check", R"sh(
[ $(cut -d. -f1 /proc/uptime) -ge 86400 ] || exit 1
[ "$(find /var/log -type f)" = /var/log/syslog ] || exit 1
line=$(grep 'Link down' /var/log/syslog | tail -n 1 | cut -c 1-15)
[ -z "$line" ] || [ $(($(date +%s) - $(date -d "$line" +%s))) -gt 60 ])sh")),
            "");
  EXPECT_EQ(in_report(".passed[]"), "link-flaps\n");
  EXPECT_EQ(access("/var/log/syslog", F_OK) == 0, had_syslog);
}

TEST_F(AuditTest, AHealthCheckMayFailByRaising) {
  EXPECT_EQ(findings("--preset default --health-check --only link-down -- python3 -IS " +
                     temp_.write("check.py", R"(import glob
for path in glob.glob("/sys/class/infiniband/*/ports/*/state"):
    assert "ACTIVE" in open(path).read()
)")),
            "");
}

TEST_F(AuditTest, AnAcceptedWrongNumberHidesNoOther) {
  const auto audit = [&](const char* bug, const char* options) {
    return shell(fmt::format("hcafs audit --preset default --only values --accept {} {} -- python3 "
                             "-IS {}/tests/tools/audit/faulty.py {} json",
                             temp_ / "known", options, HCAFS_SOURCE_DIR, bug))
        .status;
  };
  EXPECT_EQ(audit("unit", "--update"), 0);
  EXPECT_THAT(*read_file(temp_ / "known"), StartsWith("values wrong mlx5_0 port_xmit_data\n"));
  EXPECT_EQ(audit("rounding", ""), 1);
}

TEST_F(AuditTest, WhatCouldNotBeJudgedHasNotPassed) {
  EXPECT_EQ(
      findings("--only link-down,values -- sh -c 'cat /sys/class/infiniband/*/ports/1/state'"), "");
  EXPECT_EQ(in_report("(.passed | length), .unjudged[].incident"), "0\nvalues\nlink-down\n");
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
        R"(cd {}; hcafs audit --preset default --health-check --incident pulled.yaml --only pulled,link-down {} -- sh -c 'grep -q DOWN /sys/class/infiniband/*/ports/1/state && printf "]]><a>\033[2J\377" >&2 && kill -SEGV $$; exit 0')",
        temp_.path(), options));
  };
  const Outcome first = audit("--junit junit.xml --report report.md");
  EXPECT_EQ(first.status, 1);
  EXPECT_THAT(first.out, AllOf(HasSubstr("A <cable> & more"), Not(HasSubstr("\033"))));
  EXPECT_THAT(output_of("python3 -c 'import sys, xml.etree.ElementTree as E; "
                        "print(E.parse(sys.argv[1]).find(\".//failure\").text)' " +
                        temp_ / "junit.xml"),
              HasSubstr("]]><a>"));
  EXPECT_THAT(*read_file(temp_ / "junit.xml"), ContainsRegex("<testsuite [^>]*errors=\"0\""));
  EXPECT_THAT(*read_file(temp_ / "report.md"),
              AllOf(HasSubstr("```text\n]]><a>\\x1b[2J\\xff\n```"),
                    HasSubstr("used:\n\n```text\nDEVICE/ports/N/state\n```"),
                    HasSubstr("DEVICE/ports/N/rate\n")));

  temp_.write("known", "# Ours\r\n\r\nPULLED\tDied  # later\r\nno-pma hang\r\n");
  EXPECT_EQ(audit("--accept known").status, 1);
  EXPECT_EQ(audit("--accept known --update").status, 0);
  EXPECT_EQ(*read_file(temp_ / "known"),
            "# Ours\npulled died mlx5_0  # later\npulled died mlx5_1  # later\nno-pma "
            "hang\nlink-down died mlx5_0\nlink-down died mlx5_1\n");
  EXPECT_EQ(audit("--accept known").status, 0);
  temp_.write("known", "pulled died\nlink-down died MLX5_0\n");
  EXPECT_THAT(audit("--accept known").out, ContainsRegex("FOUND  link-down[^\n]*mlx5_1"));
}

TEST_F(AuditTest, TheJUnitReportHoldsNoCharacterThatXmlForbids) {
  // U+FFFE, U+FFFF, a control character, a surrogate, and a byte that is not UTF-8.
  const std::string name = "a\xef\xbf\xbe\xef\xbf\xbf\x01\xed\xa0\x80\xff";
  const std::string incident =
      temp_.write(name + ".yaml", "strike: link $PORT down\nbroken: true\n");
  EXPECT_EQ(
      shell(fmt::format("hcafs audit --health-check --incident {} --only {} --junit {} -- true {}",
                        shell_quoted(incident), shell_quoted(name), temp_ / "junit.xml",
                        shell_quoted(name)))
          .status,
      1);
  EXPECT_EQ(output_of("python3 -c 'import sys, xml.etree.ElementTree as E; "
                      "print(E.parse(sys.argv[1]).find(\".//testcase\").get(\"name\"))' " +
                      temp_ / "junit.xml"),
            R"(a\xef\xbf\xbe\xef\xbf\xbf\x01\xed\xa0\x80\xff)"
            "\n");
}

TEST_F(AuditTest, UpdateDropsOnlyWhatItTriedAndNoLongerFinds) {
  const std::string known = temp_.write("known", "bond-leg-down missed\nlink-down hang\n");
  EXPECT_EQ(shell("hcafs audit --preset default --health-check --only bond-leg-down,link-down "
                  "--update --accept " +
                  known + " -- sh -c '! grep -q DOWN /sys/class/infiniband/*/ports/1/state'")
                .status,
            0);
  EXPECT_EQ(*read_file(known), "bond-leg-down missed\n");
}

TEST_F(AuditTest, BadUsageAndAProgramThatFailsAnywayGiveTwo) {
  for (const auto& [arguments, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"-- false", "fails on the healthy host: it exited with 1"},
           {"-- no-such-program", "No such file"},
           {"-- sh -c 'echo usage; exit 3'", "Its standard output was:\nusage"},
           {"-- echo '* Exception in plugin ib'", "it prints an exception"},
           {"--jobs 0 -- true", "--jobs"},
           {"-- yes", "the output did not end"},
           {"--probe true -- true", "the daemon exited with 0"},
           {"--seed many -- true", "--seed"},
           {"--only nothing -- true", "unknown incident"},
           {"--accept " + temp_.write("known", "\nlink-down wrongly\n") + " -- true",
            "known:2: unknown verdict"},
           {"--incident " + temp_.write("own.yaml", "\nstrike: link $PROT down\n") + " -- true",
            "own.yaml:2: unknown placeholder"},
           {"--incident " + temp_.write("brief.yaml", "strike: link $PORT down\nlasts: 1s\n") +
                " -- true",
            "lasts needs during: transfer"},
           {"--incident " +
                temp_.write("endless.yaml", "strike: link $PORT down\nduring: transfer\n") +
                " -- true",
            "during: transfer needs lasts"},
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

TEST_F(AuditTest, AnInterruptedAuditPrintsWhatItHas) {
  Child audit(
      fmt::format("exec hcafs audit --jobs 1 --preset default --only device-renamed,link-down -- "
                  "sh -c 'cd /sys/class/infiniband; ls; "
                  "if grep -q DOWN */ports/1/state; then touch {}; sleep 500; fi'",
                  temp_ / "down"));
  ASSERT_TRUE(eventually([&] { return access((temp_ / "down").c_str(), F_OK) == 0; }));
  audit.signal(SIGINT);
  const Outcome outcome = audit.wait();
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("ok     device-renamed\n"),
                                 HasSubstr("unjudged link-down: the audit was interrupted")));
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
