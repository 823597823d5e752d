#include <fmt/format.h>

#include <string>

#include "hw/util/text.h"
#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

// CSI as a C1 control, and RIGHT-TO-LEFT OVERRIDE.
const std::string kControl = {'\xc2', '\x9b'};
const std::string kOverride = {'\xe2', '\x80', '\xae'};

class TerminalTest : public MountTest {};

TEST_F(TerminalTest, NoCommandPassesOnWhatSteersATerminal) {
  const std::string name = "a" + kControl + kOverride;
  mount_topology("devices: [{model: efa, name: " + in_yaml_quotes(name) + "}]");
  ctl("fault " + in_quotes(name + "/fw_ver") + " errno=EIO");
  for (const std::string& words :
       {std::string("status"), std::string("status --json"), "capture --from " + root(),
        std::string("ctl help ") + name, "check " + name, "list --" + name, name, "run -- " + name,
        "unmount " + name}) {
    const Outcome outcome = shell(inside() + "hcafs " + words);
    EXPECT_THAT(outcome.out + outcome.err,
                AllOf(Not(HasSubstr(kControl)), Not(HasSubstr(kOverride)),
                      ContainsRegex(R"(a\\(xc2\\x9b\\xe2\\x80\\xae|u009b\\u202e))")))
        << printable(words);
  }
  EXPECT_EQ(sh("hcafs status --json | jq -j '.devices[0].name'"), name);
  const std::string topology = sh("hcafs capture --from " + root());
  stop_daemon();
  mount_topology(topology);
  EXPECT_THAT(list(""), ElementsAre(name));
}

TEST_F(TerminalTest, CompletionInsertsANameAsOneWord) {
  for (const std::string name : {"ib;echo RAN", "ib$(echo RAN)", "ib`id`'\"&*"}) {
    mount_topology("devices: [{model: efa, name: " + in_yaml_quotes(name) + "}]");
    EXPECT_EQ(sh(fmt::format(R"(source {}/tools/packaging/hcafs.bash
complete_line() {{ COMP_LINE=$1; COMP_POINT=${{#1}}; _hcafs; }}
complete_line 'hcafs dump i'; complete_line "hcafs dump ${{COMPREPLY[0]}}"
eval "printf '<%s>' ${{COMPREPLY[0]}}")",
                             HCAFS_SOURCE_DIR)),
              '<' + name + '>');
    stop_daemon();
  }
}

}  // namespace
}  // namespace hcafs::test
