#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using DeviceCommandTest = MountTest;

TEST_F(DeviceCommandTest, AScenarioMakesVirtualFunctionsAndReloadsADriver) {
  mount("--scenario " +
        temp_.write("s.scn", "vfs mlx5_1 2\nat 1s unbind mlx5_1\nat 2s bind mlx5_1"));
  EXPECT_THAT(list(""), ElementsAre("mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"));
  ctl("clock advance 1s");
  EXPECT_THAT(list("/sys/class/net"), ElementsAre("ib0"));
  ctl("clock advance 1s");
  EXPECT_EQ(read("mlx5_1/device/sriov_numvfs"), "0\n");
  ctl("unbind mlx5_core.rdma.1");
  EXPECT_EQ(read("mlx5_1/fw_ver") + read("/sys/class/net/ens0np0/carrier"), "<ENOENT>1\n");
}

TEST_F(DeviceCommandTest, ARenamedNetdevKeepsItsOpenFilesAndItsGids) {
  mount();
  const Descriptor mtu = open("/sys/class/net/ens0np0/mtu");
  ctl("netdev ens0np0 rename lan0");
  ctl("netdev lan* mtu 9000");
  EXPECT_EQ(read_once(mtu) + read("mlx5_1/ports/1/gid_attrs/ndevs/0") +
                read("/sys/class/net/ens0np0/mtu"),
            "9000\nlan0\n<ENOENT>");
  EXPECT_THAT(list("mlx5_1/device/net"), ElementsAre("lan0"));
}

TEST_F(DeviceCommandTest, WriteReachesEveryOtherWritableFile) {
  mount();
  for (const char* line :
       {"write mlx5_0/node_desc 'node7 HCA-1' raw", "write mlx5_0/ports/1/hw_counters/lifespan 500",
        "write mlx5_1/device/remove 1"})
    ctl(line);
  EXPECT_EQ(read("mlx5_0/node_desc") + read("mlx5_0/ports/1/hw_counters/lifespan") +
                read("mlx5_1/fw_ver"),
            "node7 HCA-1\n500\n<ENOENT>");
  ctl("write /sys/bus/pci/rescan 1");
  EXPECT_THAT(list(""), ElementsAre("mlx5_0", "mlx5_1"));
}

TEST_F(DeviceCommandTest, IpoibLosesItsCarrierWithItsPartition) {
  mount();
  ctl("pkey mlx5_0 del 0xffff");
  EXPECT_EQ(read("mlx5_0/ports/1/pkeys/0") + read("/sys/class/net/ib0/carrier"), "0x0000\n0\n");
  ctl("pkey mlx5_0 add 0x8012");
  EXPECT_EQ(read("/sys/class/net/ib0/pkey") + read("/sys/class/net/ib0/carrier"), "0x8012\n1\n");
}

}  // namespace
}  // namespace hcafs::test
