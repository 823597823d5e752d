#include <tuple>

#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using ProgressTest = MountTest;

TEST_F(ProgressTest, LongWorkShowsProgressOnATerminalOnly) {
  mount();
  for (const auto& [slow, command, shown] :
       {std::tuple("/dev/rsc_dump/mlx5_0", "hcafs dump mlx5_0", "\r0 MiB"),
        {"mlx5_0/fw_ver", "hcafs capture --from $HCAFS_MOUNT", "\rReading: "}}) {
    ctl(fmt::format("fault {} delay=300ms", slow));
    EXPECT_THAT(sh(fmt::format("script -qec '{} > /dev/null' /dev/null", command)),
                HasSubstr(shown));
    EXPECT_EQ(sh(fmt::format("{} 2>&1 > /dev/null", command)), "");
  }
}

}  // namespace
}  // namespace hcafs::test
