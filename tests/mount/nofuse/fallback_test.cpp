#include <algorithm>

#include "tests/support/clients.h"

namespace hcafs::test {
namespace {

constexpr const char* kReadValue = " -- cat /sys/class/infiniband/mlx5_0/hca_type";

// Runs hcafs in a mount namespace whose /dev holds only the null device.
Outcome without_device(const std::string& words) {
  return shell(
      "unshare -m sh -ec " +
      shell_quoted("mount -t tmpfs tmpfs /dev; mknod -m 666 /dev/null c 1 3; exec hcafs " + words));
}

TEST(NoFuseFallback, RunFallsBackWithOneLineOfWarning) {
  REQUIRE_ROOT();
  const Outcome outcome = without_device(std::string("run") + kReadValue);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "MT4129\n");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("running without FUSE"), HasSubstr("/dev/fuse is missing")));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome;
}

TEST(NoFuseFallback, AuditFallsBackWithOneLineOfWarning) {
  REQUIRE_ROOT();
  const Outcome outcome =
      without_device("audit --only link-down -- sh -c 'cat /sys/class/infiniband/*/ports/1/state'");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("link-down"));
  const std::size_t first = outcome.err.find("running without FUSE");
  EXPECT_NE(first, std::string::npos) << outcome;
  EXPECT_EQ(outcome.err.rfind("running without FUSE"), first) << outcome;
}

TEST(NoFuseFallback, TheOptionGivesNoWarning) {
  const Outcome outcome = shell(std::string("hcafs run --no-fuse") + kReadValue);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "MT4129\n");
}

TEST(NoFuseFallback, WhatNeedsFuseIsRefusedWithTheReason) {
  REQUIRE_ROOT();
  for (const char* words : {"run --network own", "run --preset gpu-cluster", "run --no-supervisor",
                            "audit --network own"}) {
    const Outcome forced = shell(fmt::format("hcafs {} --no-fuse{}", words, kReadValue));
    EXPECT_NE(forced.status, 0) << words;
    EXPECT_THAT(forced.err, HasSubstr("does not work with --no-fuse")) << words;
    const Outcome fallen = without_device(std::string(words) + kReadValue);
    EXPECT_NE(fallen.status, 0) << words;
    EXPECT_THAT(fallen.err, AllOf(HasSubstr("needs FUSE"), HasSubstr("/dev/fuse is missing")))
        << words;
    EXPECT_EQ(forced.out + fallen.out, "") << words;
  }
}

TEST(NoFuseFallback, AClusterWorksInTheSharedNetwork) {
  EXPECT_EQ(output_of("hcafs run --no-fuse --preset gpu-cluster --network shared --node gpu02 -- "
                      "grep -o gpu02 /sys/class/infiniband/mlx5_0/node_desc"),
            "gpu02\n");
}

TEST(NoFuseFallback, NoOtherHostCanBeStartedOrEnteredFromInside) {
  const TempDir temp;
  for (const std::string& words : std::vector<std::string>{
           "run -- true", "exec -- true", "attach $$", "audit -- true", "mount " + temp.path()}) {
    const Outcome outcome = shell("hcafs run --no-fuse -- sh -c " + shell_quoted("hcafs " + words));
    EXPECT_NE(outcome.status, 0) << words;
    EXPECT_THAT(outcome.err, HasSubstr("under an hcafs run that has no FUSE")) << words;
  }
}

TEST(NoFuseFallback, MovingDataFailsWithTheReason) {
  for (const char* program : {"ibv_rc_pingpong", "rping"}) REQUIRE_PROGRAM(program);
  for (const char* command : {"ibv_rc_pingpong -d mlx5_0", "rping -s"}) {
    const Outcome outcome = shell(fmt::format("hcafs run --no-fuse -- {}", command));
    EXPECT_NE(outcome.status, 0) << command;
    EXPECT_THAT(outcome.err, HasSubstr("FUSE")) << command;
  }
}

}  // namespace
}  // namespace hcafs::test
