#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/clients/host_surfaces.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

class SickHostTest : public HostSurfaceTest {
 protected:
  [[nodiscard]] std::string captured(const std::string& name) const {
    return topology(output_of("hcafs capture --from " + data_path("cases/" + name)));
  }
};

TEST_F(SickHostTest, ADeadLegStaysDead) {
  EXPECT_EQ(
      on_host(
          R"sh(cd /sys/class/net; cat lan{0,1}/operstate bond0/{operstate,bonding/slaves} | xargs; ls /sys/class/infiniband)sh",
          captured("bond-one-leg-down.tar.gz")),
      R"(up down up lan0 lan1
mlx5_bond_0
)");
}

TEST_F(SickHostTest, TheSlowPortTheErrorsTheHeatAndTheDriverlessCardStay) {
  EXPECT_EQ(
      on_host(
          R"sh(cd /sys/bus/pci/devices; cat 0000:20:01.0/max_link_speed 0000:21:00.0/{{current,max}_link_speed,hwmon/*/temp1_input}
grep RxErr 0000:21:00.0/aer_dev_correctable; cat 0000:22:00.0/device; ls 0000:22:00.0 | grep -x driver | wc -l)sh",
          captured("sick-host.tar.gz")),
      R"(8.0 GT/s PCIe
8.0 GT/s PCIe
16.0 GT/s PCIe
104000
RxErr 12
0x101d
0
)");
}

TEST_F(SickHostTest, ConfigfsIsNoDevice) {
  EXPECT_EQ(on_host(R"sh(ls /sys/class/infiniband)sh", captured("configfs-beside-device.tar.gz")),
            R"(mlx5_0
)");
}

TEST_F(SickHostTest, AllThatIsWrongComesBackDirectlyAndThroughTheCollector) {
  const std::string sicken =
      R"(for line in 'link ens0np0 down' 'netdev ib0 down' 'pcie 0000:31:00.0 width=4' 'aer 0000:31:00.0 BadTLP count=3' \
  'temperature mlx5_bond_0 99' 'child ib1 add 5' 'child ib1 add 6 name=red' 'netdev red down' 'sf 0000:32:00.0 add 7' 'crash 0000:33:00.0' \
  'link ib1 down' 'link ib1 up'; do hcafs ctl $line &> /dev/null || echo failed: $line; done
)";
  const std::string look = R"(cd /sys/class; rdma link | sort
for file in $(ls -d net/{ib*,ens*,red,bond0}/{operstate,flags} net/ib1/carrier_down_count infiniband/mlx5_bond_0/device/hwmon/*/temp1_input); do echo $file $(< $file); done | sed 's/hwmon[0-9][0-9]*//'
cd /sys/bus/pci/devices; grep -H . 0000:3[1-6]:00.0/current_link_width 0000:32:00.0/*/sfnum | sed 's/sf\.[0-9]*//'; grep BadTLP 0000:31:00.0/aer_dev_correctable
grep DRIVER 0000:3[1-6]:00.0/uevent)";
  const std::string source = topology(R"(devices:
  - {model: connectx-6dx, functions: 2, bond: bond0, ports: [{addresses: [192.0.2.1]}]}
  - {model: connectx-7, pci: {address: "31:00.0", bridges: ["30:01.0"]}}
  - {model: connectx-7, pci: {address: "32:00.0", bridges: ["30:02.0"]}}
  - {model: connectx-7, pci: {address: "32:00.0"}, name: smi0, verbs_abi: null, infiniband: {netdev: false}}
  - {model: connectx-7, pci: {address: "33:00.0", bridges: ["30:03.0"]}}
  - {model: connectx-7, pci: {address: "34:00.0", bridges: ["30:04.0"], bound: false}}
  - {model: connectx-7, pci: {address: "35:00.0", bridges: ["30:05.0"], driver_override: vfio-pci}}
  - {model: connectx-6dx, pci: {address: "36:00.0", bridges: ["30:06.0"]}, rdma: false})");
  const std::string sick =
      on_host(sicken +
                  fmt::format("hcafs capture 2>&1 > {0}/direct.yaml\nsh {1}/tools/hcafs-collect | "
                              "hcafs capture --from - 2>&1 > {0}/collected.yaml\n",
                              temp_.path(), HCAFS_SOURCE_DIR) +
                  look,
              source);
  ASSERT_THAT(sick, testing::HasSubstr("BadTLP 3"));
  // Only the number in the subfunction's name differs, and each of the two captures says so.
  const std::string warning =
      "hcafs: warning: mlx5_3/device: the replay differs here: it leads to mlx5_core.sf.3, and not "
      "to mlx5_core.sf.6\n";
  for (const char* way : {"direct", "collected"}) {
    const std::string replayed =
        on_host(look, fmt::format("--topology {}/{}.yaml", temp_.path(), way));
    EXPECT_EQ(fmt::format("{0}{0}{1}", warning, replayed), sick) << way;
  }
}

TEST_F(SickHostTest, ARenamedBondKeepsItsMasterDownItsSlowLegAndItsHotModule) {
  const std::string look =
      "rdma link; cat /sys/class/net/{bond0/{flags,carrier_down_count},ens1np0/speed} "
      "*/device/hwmon/*/temp2_input";
  const std::string source =
      topology("devices: [{model: connectx-6dx, functions: 2, bond: bond0}]");
  for (const std::string fault : {"netdev bond0 down", "module ens0np0 hot"}) {
    const std::string sick =
        on_host(fmt::format("hcafs capture 2>&1 > {}\n{}", temp_ / "again.yaml", look),
                fmt::format("{} -e 'rename mlx5_bond_0 roce0' -e 'rate ens1np0 1X' -e '{}'", source,
                            fault));
    EXPECT_EQ(on_host(look, "--topology " + temp_ / "again.yaml"), sick) << fault;
  }
}

TEST_F(SickHostTest, AnAuxiliaryDeviceWithNoDriverIsNamedAndIsNoCrash) {
  EXPECT_EQ(
      on_host(
          R"sh(hcafs ctl unbind mlx5_core.rdma.0; hcafs capture 2>&1 | grep -o 'mlx5_core.rdma.0: .*\|crash\|rdma: false')sh"),
      R"(mlx5_core.rdma.0: an auxiliary device with no driver is left out
rdma: false
)");
}

TEST_F(SickHostTest, WhatIsDroppedIsNamed) {
  const std::string function = "sys/devices/pci0000:20/0000:21:00.0/";
  temp_.write(function + "infiniband/mlx5_0/ports/1/state", "4: ACTIVE\n");
  temp_.write(function + "net/lan0/upper_lan0.5/mtu", "1500\n");
  temp_.write(function + "net/rep0/mtu", "1500\n");
  EXPECT_THAT(
      shell("hcafs capture --from " + temp_.path()).err,
      testing::AllOf(
          testing::HasSubstr("lan0: lan0.5 on top of it is left out"),
          testing::HasSubstr("rep0: a netdev that does not belong to an RDMA port is left out")));
}

}  // namespace
}  // namespace hcafs::test
