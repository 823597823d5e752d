#include <algorithm>

#include "tests/support/clients.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

constexpr const char* kOldLine =
    R"({"time":0.0,"pid":7,"op":"read","path":"/sys/class/infiniband/mlx5_0/fw_ver","device":"mlx5_0","errno":null,"bytes":9})";

class TraceSummaryTest : public testing::Test {
 protected:
  [[nodiscard]] std::string run_prefix() const {
    return "hcafs run --clock manual --preset gpu-node --trace " + temp_ / "trace" + " --";
  }

  // Also checks that the summary fits a screen.
  [[nodiscard]] std::string summary() const {
    std::string text = output_of("hcafs trace " + temp_ / "trace");
    EXPECT_LE(std::ranges::count(text, '\n'), 24) << text;
    return text;
  }

  [[nodiscard]] std::string summary_of_script(const std::string& script) const {
    output_of(run_prefix() + " bash -c " + shell_quoted(script));
    return summary();
  }

  [[nodiscard]] Outcome summarize(const std::string& bytes) const {
    return shell("hcafs trace - < " + temp_.write("trace", bytes));
  }

  TempDir temp_;
};

TEST_F(TraceSummaryTest, IbstatFitsAScreen) {
  REQUIRE_PROGRAM("ibstat");
  EXPECT_THAT(summary_of_script("ibstat"),
              AllOf(HasSubstr("\nibstat: "), HasSubstr("DEVICE/ports/N/pkeys/N\n")));
}

TEST_F(TraceSummaryTest, AScrapeFitsAScreen) {
  REQUIRE_PROGRAM("prometheus-node-exporter");
  EXPECT_THAT(scrape(run_prefix(), ""), HasSubstr("node_infiniband"));
  EXPECT_THAT(summary(),
              AllOf(HasSubstr("\nprometheus-node: "), HasSubstr("DEVICE/ports/N/counters/{")));
}

TEST_F(TraceSummaryTest, ProcessesOfOneProgramAreGroupedAndFailuresNameTheirDevice) {
  EXPECT_THAT(summary_of_script(R"(cd /sys/class/infiniband
for i in {1..500}; do cat mlx5_$((i % 2))/ports/1/state; done
hcafs ctl fault mlx5_1/ports/1/rate errno=EINVAL; ! head mlx5_1/ports/1/rate)"),
              AllOf(ContainsRegex("\ncat: [0-9]+ accesses, 0 failed, 500 processes\n"),
                    HasSubstr(" 500  read     DEVICE/ports/N/state\n"),
                    HasSubstr("EINVAL: mlx5_1/ports/1/rate\n")));
}

TEST_F(TraceSummaryTest, SaysWhatDidNotFit) {
  std::string lines;
  for (int at = 0; at < 900; ++at) {
    lines += fmt::format(
        R"({{"pid":1,"program":"p{}","op":"lookup","path":"/{}x/y","errno":"EIO"}})", at % 30, at);
    lines += '\n';
  }
  temp_.write("trace", lines);
  EXPECT_THAT(summary(), AllOf(HasSubstr("Other programs: "),
                               HasSubstr("Left out: 886 accesses, of which 886 failed.")));
  EXPECT_EQ(output_of("hcafs trace --all " + temp_ / "trace" + " | grep -c EIO"), "900\n");
}

TEST_F(TraceSummaryTest, ToleratesOldEditedAndUnfinishedFiles) {
  EXPECT_EQ(summarize(fmt::format("\xef\xbb\xbf{0}\r\n\r\n\n{0}\n{{\"time\":1", kOldLine)).out,
            "2 accesses by 1 program, 0 failed\n(unnamed): 2 accesses, 0 failed, 1 process\n"
            "      2  read     mlx5_0/fw_ver\nThe last line is incomplete, and was skipped.\n");
  EXPECT_THAT(summarize(kOldLine).out, StartsWith("1 access by"));
  EXPECT_THAT(summarize("{garbage").err, HasSubstr("not valid JSON"));
  EXPECT_EQ(summarize("").out, "The trace has no accesses.\n");
}

TEST_F(TraceSummaryTest, ABadLineIsNamedWithItsCause) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{oops", "the line is not valid JSON"},
           {"[]", "a line of a trace must be a JSON object"},
           {R"({"pid":1,"path":""})", "the key \"op\" is missing"},
           {R"({"pid":1,"op":2,"path":""})", "\"op\" must be a string"},
           {R"({"pid":-1,"op":"","path":""})", "\"pid\" must be a whole number"},
           {std::string(2 << 20, ' '), "the line is longer than 1 MiB"}}) {
    const Outcome outcome = summarize(fmt::format("{}\n{}\n", kOldLine, line));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("standard input:2: " + cause));
  }
}

TEST_F(TraceSummaryTest, NamesStayText) {
  const Outcome outcome =
      summarize(R"({"pid":1,"program":"a\u001b[2J\nb","op":"write","path":"/c\rd"})");
  EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 3) << outcome;
  EXPECT_EQ(outcome.out.find_first_of("\x1b\r"), std::string::npos);
}

}  // namespace
}  // namespace hcafs::test
