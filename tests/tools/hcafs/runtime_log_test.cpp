#include <fmt/format.h>

#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

TEST(RuntimeLog, APathMayHaveThePrefixOfCrun) {
  const TempDir folder;
  EXPECT_THAT(
      output_of(fmt::format("cd {}; hcafs-runtime --log file:log --wrap nosuch list; ls; cat log",
                            folder.path())),
      AllOf(StartsWith("log\ntime="), HasSubstr("there is no runtime nosuch")));
}

// The test has a /dev of its own, so the message reaches only the test's socket.
TEST(RuntimeLog, TheOtherPrefixesNameTheSystemLog) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("python3");
  const TempDir folder;
  const std::string listener = folder.write("listen.py", R"(import socket, subprocess, sys
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind("/dev/log")
subprocess.run(["hcafs-runtime", "--log", sys.argv[1], "--wrap", "nosuch", "list"])
print(log.recv(4096, socket.MSG_DONTWAIT).decode())
)");
  for (const char* option : {"syslog:box", "journald:box"}) {
    EXPECT_THAT(output_of(fmt::format(
                    "cd {}; unshare -m sh -ec 'mount -t tmpfs tmpfs /dev; python3 {} {}; ls'",
                    folder.path(), listener, option)),
                AllOf(StartsWith("<11>"), HasSubstr(" box: hcafs-runtime: --wrap: there is no"),
                      EndsWith("nosuch\nlisten.py\n")));
  }
}

}  // namespace
}  // namespace hcafs::test
