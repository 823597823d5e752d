#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

class LinkCauseTest : public MountTest {
 protected:
  [[nodiscard]] std::string state(const std::string& device) const {
    return std::string(trimmed(read(device + "/ports/1/state")));
  }
  [[nodiscard]] std::string netdev(const std::string& name, const std::string& files) const {
    std::vector<std::string> values;
    for (const std::string& file : split(files, ' '))
      values.emplace_back(trimmed(read(fmt::format("/sys/class/net/{}/{}", name, file))));
    return join(values, " ");
  }
};

TEST_F(LinkCauseTest, BouncingANetdevDoesNotMendTheCable) {
  mount();
  ctl("link mlx5_1/1 down");
  EXPECT_EQ(write("/sys/class/net/ens0np0/flags", "0x1002"), "");
  EXPECT_EQ(write("/sys/class/net/ens0np0/flags", "0x1003"), "");
  EXPECT_EQ(state("mlx5_1") + ' ' + netdev("ens0np0", "flags carrier"), "1: DOWN 0x1003 0");
  ctl("link mlx5_1/1 disabled");
  ctl("netdev ens0np0 up");
  EXPECT_EQ(state("mlx5_1"), "1: DOWN");
  ctl("link mlx5_1/1 up");
  EXPECT_EQ(state("mlx5_1") + ' ' + netdev("ens0np0", "carrier_changes"), "4: ACTIVE 4");
}

TEST_F(LinkCauseTest, MendingTheCableDoesNotRaiseANetdev) {
  mount();
  ctl("netdev ens0np0 down");
  EXPECT_EQ(ctl("link mlx5_1/1 up"),
            "note: mlx5_1/1 cannot reach that state while its netdev is down\n");
  EXPECT_EQ(state("mlx5_1"), "1: DOWN");
  ctl("netdev ens0np0 up");
  EXPECT_EQ(state("mlx5_1"), "4: ACTIVE");
}

TEST_F(LinkCauseTest, AGlobalResetAndALinkCommandLeaveEachOtherAlone) {
  mount();
  for (const char* line :
       {"reset mlx5_1 globr takes=2s", "link ca00:02:00.0 down", "clock advance 2s"})
    ctl(line);
  EXPECT_EQ(state("mlx5_1"), "1: DOWN");
  for (const char* line : {"reset mlx5_1 globr takes=2s", "link ca00:02:00.0 up"}) ctl(line);
  EXPECT_EQ(netdev("ens0np0", "carrier"), "0");
  ctl("clock advance 2s");
  EXPECT_EQ(state("mlx5_1"), "4: ACTIVE");
  for (const char* line : {"reset mlx5_1 globr fails", "unbind ca00:02:00.0", "bind mlx5_1"})
    ctl(line);
  EXPECT_EQ(state("mlx5_1"), "4: ACTIVE");
}

TEST_F(LinkCauseTest, VirtualFunctionsFollowTheLinkAndRateOfTheirParent) {
  mount_topology(
      "devices: [connectx-6dx]\nsetup: [rate mlx5_0 2X, link mlx5_0 down, vfs mlx5_0 2]");
  EXPECT_EQ(state("mlx5_1") + state("mlx5_2"), "1: DOWN1: DOWN");
  ctl("link mlx5_2 down");
  ctl("link mlx5_0 up");
  EXPECT_EQ(state("mlx5_1") + state("mlx5_2"), "4: ACTIVE1: DOWN");
  EXPECT_EQ(read("mlx5_1/ports/1/rate"), "50 Gb/sec (2X EDR)\n");
  ctl("rate mlx5_0 1X");
  EXPECT_EQ(netdev("ens0v0", "speed"), "25000");
  ctl("netdev ens0np0 down");
  EXPECT_EQ(netdev("ens0v0", "flags carrier"), "0x1003 0");
}

TEST_F(LinkCauseTest, AnIpoibNetdevCanBeDownOverAnActivePort) {
  mount();
  EXPECT_EQ(write("/sys/class/net/ib0/flags", "0x1002\n"), "");
  EXPECT_EQ(netdev("ib0", "operstate carrier carrier_down_count") + ' ' + state("mlx5_0"),
            "down <EINVAL> 2 4: ACTIVE");
  ctl("netdev ib0 up");
  EXPECT_EQ(netdev("ib0", "operstate"), "up");
  EXPECT_THAT(read("/events"), EndsWith("ib0 netdev down\n0.000000 ib0 netdev up\n"));
}

TEST_F(LinkCauseTest, WithNoSubnetManagerPortsStayUpUntilTheyBounce) {
  mount();
  ctl("sm down");
  EXPECT_EQ(state("mlx5_0"), "4: ACTIVE");
  ctl("link */1 down");
  EXPECT_THAT(ctl("link */1 up"),
              HasSubstr("mlx5_0/1 cannot reach that state while the subnet manager is down"));
  ctl("plug connectx-5");
  EXPECT_EQ(state("mlx5_0") + state("mlx5_1") + state("mlx5_2"), "2: INIT4: ACTIVE2: INIT");
  ctl("sm lid 7");
  EXPECT_EQ(read("mlx5_0/ports/1/sm_lid") + read("mlx5_2/ports/1/lid"), "0x1\n0xffff\n");
  ctl("sm up");
  EXPECT_EQ(state("mlx5_0") + read("mlx5_0/ports/1/sm_lid") + read("mlx5_2/ports/1/lid"),
            "4: ACTIVE0x7\n0x3\n");
}

}  // namespace
}  // namespace hcafs::test
