// Runs the probes that recorded a live kernel on hcafs, and compares what they print.
#include <unistd.h>

#include <string>

#include "tests/support/files.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

std::string kernel_test_file(const std::string& name) {
  return shell_quoted(HCAFS_SOURCE_DIR "/tests/kernel/" + name);
}

Outcome compared(const std::string& rules, const std::string& recording, const std::string& ours) {
  return shell("python3 " + kernel_test_file("compare.py") + ' ' + shell_quoted(rules) + ' ' +
               shell_quoted(recording) + ' ' + shell_quoted(ours));
}

class LiveKernel : public testing::TestWithParam<std::string> {};

TEST_P(LiveKernel, DiffersOnlyAsListed) {
  REQUIRE_FUSE();
  REQUIRE_ROOT();
  for (const char* program : {"python3", "rdma", "ibstat", "ibv_devinfo"}) REQUIRE_PROGRAM(program);
  const TempDir temp;
  const std::string ours =
      output_of("hcafs run --clock manual --topology " + kernel_test_file("probes/rxe.yaml") +
                    " -- bash " + kernel_test_file("probes/probe.sh") + ' ' + GetParam(),
                240);
  const Outcome outcome =
      compared(data_path("kernel/differences.txt"), data_path("kernel/" + GetParam() + ".txt"),
               temp.write("ours", ours));
  EXPECT_EQ(outcome.status, 0) << "- is the kernel's, + is ours\n" << outcome;
}

INSTANTIATE_TEST_SUITE_P(Rxe, LiveKernel,
                         testing::Values("tree", "netdev", "rdma", "tools", "changes"),
                         [](const auto& probe) { return probe.param; });

TEST(LiveKernelNamespace, TheContainerViewIsWhatAnotherNetworkNamespaceSees) {
  REQUIRE_FUSE();
  REQUIRE_ROOT();
  for (const char* program : {"rdma", "ibstat", "ibv_devinfo"}) REQUIRE_PROGRAM(program);
  const TempDir temp;
  // The machine's own interfaces stay in view, and nodes open in either mode. The guest had no
  // udev, and an address that an earlier probe left.
  const std::string comparable =
      "grep -vE '^( net:|#|environment:)| opens$' | sed 's/ by-ibdev//; s/ GID. 2.*//'";
  const auto recorded = [&](const char* mode) {
    return output_of(fmt::format("sed -n '/^# {0}: own/,/^# {0}: inh/p' {1} | {2}", mode,
                                 data_path("kernel/netns.txt"), comparable));
  };
  const std::string ours = output_of(fmt::format(
      R"(export HCAFS_MOUNT={}; hcafs mount --topology {} $HCAFS_MOUNT; trap 'hcafs unmount $HCAFS_MOUNT' EXIT
source <(sed '/^export -f/q' {}); seen() {{ hcafs exec --view container -- bash -c look 2>&1 | {}; }}
seen; hcafs exec -- rdma system set netns exclusive; seen; hcafs exec -- rdma system set netns shared; seen)",
      temp.path(), kernel_test_file("probes/rxe.yaml"), kernel_test_file("probes/netns.sh"),
      comparable));
  EXPECT_EQ(ours, recorded("shared") + recorded("exclusive") + recorded("shared"));
}

TEST(KernelComparison, AcceptsWhatIsListedAndNothingElse) {
  REQUIRE_PROGRAM("python3");
  const TempDir temp;
  const std::string real = temp.write("real.txt", "# up\na 1\npid 7\n# down\na 1\n");
  const auto verdict = [&](const std::string& rules, const std::string& ours) {
    const Outcome outcome =
        compared(temp.write("rules", "in real.txt\n" + rules), real, temp.write("ours", ours));
    return std::to_string(outcome.status) + ' ' + outcome.out + outcome.err;
  };
  const std::string rules = "# Why.\n~ (?<=pid )\\d+\n- up | a 1\n+ up | * 2\n";
  EXPECT_EQ(verdict(rules, "# up\na 2\npid 8\n# down\na 1\n"), "0 ");
  EXPECT_EQ(verdict(rules, "# up\na 2\npid 8\n# down\na 2\n"), "1 - down | a 1\n+ down | a 2\n");
  EXPECT_THAT(verdict(rules, "# up\na 1\npid 8\n# down\na 1\n"),
              StartsWith("1 rules:4: accepts nothing"));
  EXPECT_THAT(verdict("", ""), StartsWith("1 - up | # up\n"));
  EXPECT_THAT(verdict("- up | a 1\n", ""),
              HasSubstr("rules:2: a rule needs an in line, and a reason"));
}

}  // namespace
}  // namespace hcafs::test
