#include "hw/data/built_in.h"
#include "hw/drivers/driver_abi.h"
#include "hw/drivers/kernel_module.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

TEST(DriverFiles, EachOneLoads) {
  const auto modules = hw::built_in_names("drivers/modules");
  ASSERT_THAT(modules, testing::Contains("mlx5_core"));
  for (const std::string& name : modules) EXPECT_NO_THROW(hw::kernel_module(name)) << name;
  const auto drivers = hw::built_in_names("drivers/rdma");
  ASSERT_THAT(drivers, Not(IsEmpty()));
  for (const std::string& name : drivers) EXPECT_NO_THROW(hw::driver_abi(name)) << name;
}

}  // namespace
}  // namespace hcafs::test
