#include "hw/util/numbers.h"
#include "hw/util/text.h"
#include "tests/support/rounds.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

struct Bug {
  const char* name;
  // The incident or check that finds it, and the verdict.
  const char* finder;
  const char* verdict;
  bool is_daemon = false;
};

// NOLINTNEXTLINE(readability-identifier-naming)
void PrintTo(const Bug& bug, std::ostream* out) { *out << bug.name; }

class UsualBugTest : public testing::TestWithParam<Bug> {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    REQUIRE_PROGRAM("jq");
    REQUIRE_PROGRAM("busybox");
  }

  // The long form of the test uses three formats, and the short form uses the first of them.
  static std::vector<std::string> formats_for(const Bug& bug) {
    const std::vector<std::string> all = {"prometheus", "json",     "nagios", "influx",
                                          "shell",      "sections", "table"};
    std::vector<std::string> chosen(rounds(1) > 1 ? 3 : 1);
    for (std::size_t at = 0; at < chosen.size(); ++at)
      chosen[at] = all[(mix(0, std::string_view(bug.name)) % all.size() + 2 * at) % all.size()];
    return chosen;
  }
};

TEST_P(UsualBugTest, GetsItsVerdictAndNoOther) {
  const Bug& bug = GetParam();
  // These three need a second port, a second function, or a name with two digits.
  const bool needs_assorted_host = is_one_of(
      std::array<std::string_view, 3>{"first-port", "first-function", "prefix"}, bug.name);
  for (const std::string& format : formats_for(bug)) {
    const std::string audit = fmt::format(
        "hcafs audit --json --only {} {} {} -- /usr/bin/python3 -IS {}/tests/tools/audit/faulty.py "
        "{} {} {}",
        bug.finder, needs_assorted_host ? "" : "--preset default",
        bug.is_daemon ? "--probe 'exec busybox nc 127.0.0.1 9000'" : "", HCAFS_SOURCE_DIR, bug.name,
        format, bug.is_daemon ? "9000" : "");
    EXPECT_EQ(
        shell(
            audit + R"( | jq -j '[.findings[].verdict, .unjudged[].reason] | unique | join(" ")')",
            240)
            .out,
        bug.verdict)
        << audit;
  }
}

constexpr Bug kBugs[] = {{"none", "values", ""},
                         {"none-as-daemon", "values,fresh-start", "", true},
                         {"unit", "values", "wrong"},
                         {"direction", "values", "wrong"},
                         {"rounding", "values", "wrong"},
                         {"constant", "values", "wrong"},
                         {"zero", "values", "wrong"},
                         {"prefix", "values", "wrong"},
                         {"first-port", "values", "unseen"},
                         {"first-function", "values", "unseen"},
                         {"traceback", "no-pma", "died"},
                         {"width", "values", "wrong", true},
                         {"spike", "values", "wrong", true},
                         {"ghost", "fresh-start", "stale", true},
                         {"no-new", "fresh-start", "stale", true},
                         {"old-state", "fresh-start", "stale", true},
                         {"gives-up", "counter-unreadable", "stuck", true},
                         {"leak", "fresh-start", "leak", true}};
INSTANTIATE_TEST_SUITE_P(Audit, UsualBugTest, testing::ValuesIn(kBugs));

}  // namespace
}  // namespace hcafs::test
