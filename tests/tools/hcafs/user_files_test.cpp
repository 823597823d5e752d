#include <unistd.h>

#include "tests/support/files.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

class UserFilesTest : public testing::Test {
 protected:
  [[nodiscard]] Outcome in_folder(const std::string& script) const {
    return shell(fmt::format("cd {}; {}", temp_.path(), script));
  }

  TempDir temp_;
};

TEST_F(UserFilesTest, AnOutputThatIsAnotherFileOfTheCommandIsRefusedBeforeAnythingChanges) {
  temp_.write("host.yaml", "devices: [connectx-7]\n");
  temp_.write("config/scenario.scn", "link mlx5_0/1 down\n");
  temp_.write("pulled.yaml", "strike: link $PORT down\n");
  temp_.write("known", "link-down missed\n");
  ASSERT_EQ(in_folder("ln host.yaml hard; ln -s host.yaml soft; ln -s new dangling; ln -s . here; "
                      "mkdir empty; echo true > check.sh; chmod +x check.sh")
                .status,
            0);
  const Snapshot before = snapshot_of(temp_.path());
  for (const auto& [arguments, clash] : std::vector<std::pair<std::string, std::string>>{
           {"run --topology host.yaml --trace host.yaml -- true",
            "--trace host.yaml and --topology host.yaml"},
           {"run --topology hard --trace soft -- true", "--trace soft and --topology hard"},
           {"run --topology - --trace hard -- true < host.yaml", "--trace hard and --topology -"},
           {"run --trace check.sh -- ./check.sh", "--trace check.sh and the command ./check.sh"},
           {"mount --fabric soft --log-file here/hard empty",
            "--log-file here/hard and --fabric soft"},
           {"export --trace dangling --log-file here/new out",
            "--trace dangling and --log-file here/new"},
           {"node --config config --trace config/./scenario.scn out",
            "--trace config/./scenario.scn and --scenario config/scenario.scn"},
           {"node --install bin/ --log-file here/bin/hcafs out",
            "--install bin//hcafs and --log-file here/bin/hcafs"},
           {"audit --topology soft --junit hard -- true", "--junit hard and --topology soft"},
           {"audit --accept known --junit known -- true", "--junit known and --accept known"},
           {"audit --accept new --update --junit dangling -- true",
            "--junit dangling and --accept new"},
           {"audit --incident pulled.yaml --junit pulled.yaml -- true",
            "--junit pulled.yaml and --incident pulled.yaml"},
           {"audit --json --accept known -- true >> known",
            "the report on /dev/stdout and --accept known"}}) {
    const Outcome outcome = in_folder("timeout 20 hcafs " + arguments);
    EXPECT_EQ(outcome.status, arguments.starts_with("run") ? 125 : 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(clash + " are the same file"));
    ASSERT_EQ(differences(before, snapshot_of(temp_.path())), "") << arguments;
  }
}

TEST_F(UserFilesTest, OutputsMayShareADeviceAndInputsMayShareAFile) {
  temp_.write("a.scn", "clock\n");
  const Outcome outcome = in_folder(
      "hcafs export --scenario a.scn --scenario a.scn --trace /dev/null --log-file /dev/null out");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(UserFilesTest, UpdateKeepsALinkAndTheModeAndTouchesNoOtherFile) {
  REQUIRE_FUSE();
  temp_.write("lists/known", "");
  temp_.write("known.new", "mine\n");
  EXPECT_EQ(in_folder(R"(chmod 640 lists/known; ln -s lists/known known; ln -s lists/later later
for list in known later; do
  hcafs audit --health-check --only link-down --accept $list --update -- true > /dev/null
done
readlink known later; stat -c %a lists/known; cat lists/known lists/later known.new; ls -A lists)")
                .out,
            "lists/known\nlists/later\n640\nlink-down missed mlx5_0\nlink-down missed mlx5_1\n"
            "link-down missed mlx5_0\nlink-down missed mlx5_1\nmine\nknown\nlater\n");
}

TEST_F(UserFilesTest, InstallWorksFromAnotherFileSystemAndWritesThroughNoLink) {
  REQUIRE_FUSE();
  REQUIRE_ROOT();
  temp_.write("victim", "mine\n");
  const Outcome outcome = in_folder("timeout 50 unshare -m bash -c " + shell_quoted(R"sh(
mkdir image layer bin; mount -t tmpfs tmpfs layer; mkdir layer/{a,b}; cp "$(command -v hcafs)" layer/a
mount -t overlay overlay -o lowerdir=layer/a:layer/b image
ln -s ../victim bin/hcafs.new; ln -s ../victim bin/hcafs; umask 077
image/hcafs node --install bin host &
while [ ! -e host/control ] && kill -0 $!; do sleep 0.02; done
kill $!; wait
cmp image/hcafs bin/hcafs; stat -c '%a %F' bin/hcafs; head -c 20 victim; ls -A bin)sh"));
  EXPECT_EQ(outcome.out, "755 regular file\nmine\nhcafs\nhcafs-runtime\nhcafs.new\n") << outcome;
}

}  // namespace
}  // namespace hcafs::test
