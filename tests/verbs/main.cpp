#include <gmock/gmock.h>

#include <csignal>

#include "hw/os/process.h"
#include "tests/support/shell.h"

// These tests are verbs programs themselves, so the test program runs itself under hcafs. The two
// InfiniBand devices are on different leaves, and the two RoCE devices share a subnet.
int main(int count, char** words) {
  std::vector<std::string> command = {hcafs::test::program(),
                                      "run",
                                      "--network",
                                      "own",
                                      "--clock",
                                      "manual",
                                      "--topology",
                                      std::string(HCAFS_SOURCE_DIR) + "/tests/verbs/host.yaml",
                                      "--"};
  command.insert(command.end(), words, words + count);
  testing::InitGoogleMock(&count, words);
  if (!GTEST_FLAG_GET(list_tests) && secure_getenv("HCAFS_MOUNT") == nullptr &&
      access("/dev/fuse", R_OK | W_OK) == 0)
    return execv(command.front().c_str(), hcafs::argv_of(command).data());
  return RUN_ALL_TESTS();
}
