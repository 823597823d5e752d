#include <unistd.h>

#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using ExportTest = MountTest;

TEST_F(ExportTest, WritesWhatAMountShowsAndNeverOverwrites) {
  mount();
  const std::string copy = temp_ / "copy";
  output_of("hcafs export " + copy);
  Snapshot mounted = snapshot_of(path("/sys"));
  Snapshot exported = snapshot_of(copy + "/sys");
  for (const auto& [name, text] : Snapshot(mounted)) {
    // A mount's interfaces keep clear of the machine's indexes.
    if (!text.starts_with("<E") && text.find("10000000") == std::string::npos) continue;
    mounted.erase(name);
    exported.erase(name);
  }
  // So do its interrupts.
  for (Snapshot* each : {&mounted, &exported})
    std::erase_if(
        *each, [](const auto& file) { return file.first.find("/msi_irqs/") != std::string::npos; });
  EXPECT_EQ(differences(mounted, exported), "");
  EXPECT_EQ(output_of("cat " + copy + "/sys/class/net/ib0/ifindex"), "1001\n");
  const Outcome again = shell("hcafs export --preset mixed " + copy);
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.err, HasSubstr("is not empty"));
  EXPECT_NE(access((copy + "/sys/class/infiniband/efa_0").c_str(), F_OK), 0);
}

TEST_F(ExportTest, AFullDiskGivesAnErrorAndNoHalfWrittenResult) {
  REQUIRE_ROOT();
  const auto on_full_disk = [&](const std::string& script) {
    return shell("unshare -m bash -c " +
                 shell_quoted(fmt::format("mount -t tmpfs -o size=4k tmpfs {0}; cd {0}; {1}",
                                          root(), script)));
  };
  const Outcome exported = on_full_disk("hcafs export copy; echo $?; ls");
  EXPECT_EQ(exported.out, "1\n");
  EXPECT_THAT(exported.err, HasSubstr("No space left"));
  const Outcome traced = on_full_disk(
      "hcafs run --trace trace -- sh -c 'cat /sys/class/infiniband/*/ports/1/pkeys/* > /dev/null'; "
      "echo $?; jq -s 'length > 0' trace");
  EXPECT_EQ(traced.out, "125\ntrue\n");
  EXPECT_THAT(traced.err, HasSubstr("No space left"));
  const Outcome logged = on_full_disk(
      "hcafs run --log-file log --log-level debug -- sh -c 'yes clock | head -500 > "
      "$HCAFS_MOUNT/control; echo alive'; tail -c 3 log");
  EXPECT_EQ(logged.out, "alive\nok\n");
  EXPECT_EQ(occurrences(logged.err, "No space left"), 1U) << logged;
  EXPECT_THAT(shell("hcafs list > /dev/full").err, HasSubstr("No space left"));
}

}  // namespace
}  // namespace hcafs::test
