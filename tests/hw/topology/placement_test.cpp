#include <set>

#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

using PlacementTest = TreeTest;

TEST_F(PlacementTest, LidRangesAreAlignedAndFillGaps) {
  load(R"(devices:
- {model: connectx-5, count: 2, infiniband: {lid_mask_count: 2}}
- {model: connectx-5, count: 3}
- {model: connectx-5, ports: [{lid: 12, lid_mask_count: 1}]})");
  std::string lids;
  for (const std::string& device : list("")) lids += read(device + "/ports/1/lid");
  EXPECT_EQ(lids, "0x4\n0x8\n0x2\n0x3\n0xe\n0xc\n");
  EXPECT_THAT(ctl("lid mlx5_2 9"), HasSubstr("mlx5_1/1 has LID 9 too"));
  ctl("lid mlx5_1 16");
  ctl("plug connectx-5");
  ctl("plug connectx-5");
  EXPECT_EQ(read("mlx5_7/ports/1/lid"), "0x14\n");
  ctl("unplug mlx5_0");
  ctl("plug connectx-5");
  EXPECT_EQ(read("mlx5_0/ports/1/lid"), "0x4\n");
}

TEST_F(PlacementTest, NoMixOfLidRangesOverlaps) {
  std::string yaml = "devices:\n";
  for (std::uint64_t at = 0; at < 60; ++at)
    yaml +=
        fmt::format("- {{model: connectx-5, ports: [{{lid_mask_count: {}}}]}}\n", mix(1, at) % 8);
  load(yaml);
  std::set<std::uint64_t> used = {0, 1};
  for (const std::string& device : list("")) {
    const std::uint64_t base = std::stoull(read(device + "/ports/1/lid"), nullptr, 16);
    const std::uint64_t count = 1ULL << number(device + "/ports/1/lid_mask_count");
    EXPECT_EQ(base % count, 0U) << device;
    for (std::uint64_t lid = base; lid < base + count; ++lid)
      EXPECT_TRUE(used.insert(lid).second) << device;
  }
}

TEST_F(PlacementTest, LidsEndWhereMulticastBegins) {
  load("devices: [{model: connectx-5, ports: 384, infiniband: {lid_mask_count: 7}}]");
  EXPECT_EQ(read("mlx5_0/ports/383/lid") + read("mlx5_0/ports/384/lid"), "0xbf80\n0x0\n");
}

TEST_F(PlacementTest, VirtualFunctionsCanHaveUdevsNamesAndTheirOwnCapMask) {
  load(R"(devices:
- {model: connectx-6dx, count: 2, variants: {vf: {ethernet: {named_after_pf: true}}}}
- {model: connectx-5, variants: {vf: {infiniband: {cap_mask: 0xa651ec48}}}})");
  for (const char* line : {"vfs mlx5_2 1", "vfs mlx5_1 2", "vfs mlx5_0 2"}) ctl(line);
  EXPECT_THAT(list("/sys/class/net"), ElementsAre("ens0np0", "ens0v0", "ens0v1", "ens1np0",
                                                  "ens1v0", "ens1v1", "ib0", "ib1"));
  EXPECT_THAT(list("mlx5_1/device/virtfn1/net"), ElementsAre("ens1v1"));
  EXPECT_EQ(read("mlx5_2/ports/1/cap_mask") + read("mlx5_3/ports/1/cap_mask"),
            "0xa651e848\n0xa651ec48\n");
  for (const char* line : {"vfs mlx5_0 0", "netdev ens0np0 rename fifteen-letters", "vfs mlx5_0 1"})
    ctl(line);
  EXPECT_THAT(list("mlx5_0/device/virtfn0/net"), ElementsAre("ens0v0"));
}

TEST_F(PlacementTest, IpoibsModeDecidesItsMtu) {
  load(
      "devices: [connectx-5, {model: connectx-3, ports: 1}, {model: connectx-5, ports: [{mtu: "
      "65520}]}]");
  const auto state = [&](const std::string& name) {
    return read("/sys/class/net/" + name + "/mode") + read("/sys/class/net/" + name + "/mtu");
  };
  EXPECT_EQ(write("/sys/class/net/ib0/mtu", "4092\n"), "");
  EXPECT_EQ(write("/sys/class/net/ib0/mtu", "4093\n"), "<EINVAL>");
  EXPECT_THAT(refusal("netdev ib1 mtu 4093"), HasSubstr("72 to 4092 in datagram mode"));
  EXPECT_THAT(refusal("write /sys/class/net/ib0/mode connected"),
              AllOf(StartsWith("<EINVAL>"), HasSubstr("only datagram mode")));
  EXPECT_EQ(state("ib0"), "datagram\n4092\n");
  EXPECT_EQ(state("ib2"), "connected\n65520\n");
  for (const std::string name : {"ib1", "ib2"}) {
    EXPECT_EQ(write("/sys/class/net/" + name + "/mode", "connected\n"), "");
    EXPECT_EQ(state(name), "connected\n65520\n");
    EXPECT_EQ(write("/sys/class/net/" + name + "/mode", "datagram\n"), "");
    EXPECT_EQ(state(name), "datagram\n4092\n");
  }
  EXPECT_THAT(read("/events"), HasSubstr("ib1 mode connected"));
}

TEST_F(PlacementTest, ABridgeGoesWithAllBehindItUntilARescan) {
  load(R"(devices:
- {model: connectx-5, pci: {address: '03:00.0', bridges: ['00:01.0', '01:00.0']}}
- {model: connectx-5, pci: {address: '04:00.0', bridges: ['00:01.0', '01:01.0']}})");
  const std::string bus = "/sys/bus/pci/devices";
  const auto before = list(bus);
  for (int round = 0; round < 2; ++round) {
    ctl("vfs mlx5_0 2");
    EXPECT_EQ(write(bus + "/0000:01:00.0/remove", "1\n"), "");
    EXPECT_THAT(list(bus), ElementsAre("0000:00:01.0", "0000:01:01.0", "0000:04:00.0"));
    EXPECT_EQ(write(bus + "/0000:00:01.0/remove", "1\n"), "");
    EXPECT_THAT(list(bus), IsEmpty());
    EXPECT_EQ(write("/sys/bus/pci/rescan", "1\n"), "");
    EXPECT_EQ(list(bus), before);
    EXPECT_EQ(read(bus + "/0000:01:01.0/class"), "0x060400\n");
  }
  ctl("unplug mlx5_0");
  ctl("unplug mlx5_1");
  EXPECT_THAT(list(bus), IsEmpty());
}

}  // namespace
}  // namespace hcafs::test
