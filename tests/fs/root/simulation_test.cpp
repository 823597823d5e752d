#include <thread>

#include "hw/fabric/mad.h"
#include "hw/topology/fabric_file.h"
#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

class SimulationTest : public TreeTest {
 protected:
  void load_two_hosts(const std::string& fabric_file = "") {
    hw::Topology topology = hw::parse_topology({"two",
                                                "hosts: [{name: first, devices: [connectx-7]}, "
                                                "{name: second, devices: [connectx-7]}]"})
                                .take();
    std::optional<hw::FabricFile> file;
    if (!fabric_file.empty()) file = hw::parse_fabric({"fabric", fabric_file}).take();
    ASSERT_TRUE(plan_cluster(topology, file, std::nullopt));
    simulation_ = fs::Simulation::create(topology).take();
  }

  // Makes the next calls act on that host.
  SimulationTest& on(std::size_t host) {
    host_index_ = host;
    return *this;
  }

 public:
  using TreeTest::ctl;
  using TreeTest::list;
  using TreeTest::number;
  using TreeTest::read;
  using TreeTest::tree;
};

TEST_F(SimulationTest, TwoHostsShareTheClockAndTheSubnetButNothingElse) {
  load_two_hosts();
  EXPECT_NE(on(0).number("mlx5_0/ports/1/lid"), on(1).number("mlx5_0/ports/1/lid"));
  on(1).ctl("traffic mlx5_0 tx=8Gb/s");
  on(0).ctl("clock advance 1s");
  EXPECT_EQ(on(0).number("mlx5_0/ports/1/counters/port_xmit_data"), 0U);
  EXPECT_EQ(on(1).number("mlx5_0/ports/1/counters/port_xmit_data"), 250'000'000U);

  on(0).ctl("fault mlx5_0/fw_ver errno=EIO");
  EXPECT_EQ(on(0).read("mlx5_0/fw_ver"), "<EIO>");
  EXPECT_NE(on(1).read("mlx5_0/fw_ver"), "<EIO>");
  on(1).ctl("unplug mlx5_0");
  EXPECT_THAT(on(1).list(""), IsEmpty());
  EXPECT_THAT(on(0).list(""), ElementsAre("mlx5_0"));
  on(0).ctl("restore");
  EXPECT_EQ(on(1).read("mlx5_0/ports/1/state"), "4: ACTIVE\n");
}

TEST_F(SimulationTest, ACablePulledOnOneHostShowsInTheOthersViewOfTheFabric) {
  load_two_hosts();
  const auto is_reachable = [&] {
    const hw::DevicePort from{on(1).tree().host.inventory().device("mlx5_0"), 1};
    std::string request = {1, 1, 1, 1};
    request.resize(hw::kMadBytes);
    return hw::route_mad(simulation_->fabric(), from,
                         static_cast<hw::Lid>(on(0).number("mlx5_0/ports/1/lid")), request)
        .has_value();
  };
  EXPECT_TRUE(is_reachable());
  on(0).ctl("link mlx5_0 down");
  EXPECT_FALSE(is_reachable());
  EXPECT_EQ(on(1).read("mlx5_0/ports/1/state"), "4: ACTIVE\n");
  // The second host mends the cable from the switch's end.
  on(1).ctl("link lid:1/1 up");
  EXPECT_EQ(on(0).read("mlx5_0/ports/1/state"), "4: ACTIVE\n");
  EXPECT_TRUE(is_reachable());
}

TEST_F(SimulationTest, TwoHostsBackToBackShareOneCable) {
  load_two_hosts(R"(Ca 1 "H-0000000000000011" # "first mlx5_0"
[1](11) "H-0000000000000022"[1](22) # lid 1 lmc 0 "second mlx5_0" lid 2 4xNDR
Ca 1 "H-0000000000000022" # "second mlx5_0"
[1](22) "H-0000000000000011"[1](11) # lid 2 lmc 0 "first mlx5_0" lid 1 4xNDR
)");
  on(0).ctl("rate mlx5_0 1X SDR");
  EXPECT_EQ(on(1).read("mlx5_0/ports/1/rate"), "2.5 Gb/sec (1X SDR)\n");
  on(0).ctl("link mlx5_0 down");
  EXPECT_EQ(on(1).read("mlx5_0/ports/1/state"), "1: DOWN\n");
  EXPECT_EQ(on(1).read("/sys/class/net/ib0/carrier"), "0\n");
  EXPECT_EQ(on(1).number("mlx5_0/ports/1/counters/link_downed"), 1U);
  on(1).ctl("link mlx5_0 up");
  EXPECT_EQ(on(0).read("mlx5_0/ports/1/state"), "4: ACTIVE\n");

  // The cable keeps its rate while either card is removed and found again.
  for (const std::size_t host : {0U, 1U}) {
    on(host).ctl("write mlx5_0/device/remove 1");
    on(host).ctl("write /sys/bus/pci/rescan 1");
  }
  EXPECT_THAT(read("/events"), Not(HasSubstr("rate 4X")));
}

TEST_F(SimulationTest, AnEventNamesTheDeviceThatItsCommandNamed) {
  load();
  ctl("sf mlx5_1 add 3");
  ctl("firmware mlx5_2 1.2.3");
  EXPECT_THAT(read("/events"), EndsWith("mlx5_2 firmware 1.2.3\n"));
}

TEST_F(SimulationTest, AnotherThreadThatUsesTheModelEndsTheProcess) {
  load();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(std::jthread([&] { ctl("link mlx5_0 down"); }), "thread");
}

TEST_F(SimulationTest, ABondStillFollowsItsLegsAfterAnExceptionWhileItSettles) {
  load(preset("bonded-roce"));
  const std::vector<std::string> legs =
      split(trimmed(read("/sys/class/net/bond0/bonding/slaves")), ' ');
  {
    const auto thrower = simulation_->host().subscribe([](const hw::Event& event) {
      const auto* change = event.as<hw::event::PortChanged>();
      if (change != nullptr && change->port.adapter().kind() == hw::AdapterKind::kBond)
        throw std::runtime_error("a bug");
    });
    EXPECT_THAT(refusal("link " + legs.at(0) + " down"), StartsWith("<EIO>"));
  }
  ctl("link " + legs.at(1) + " down");
  EXPECT_EQ(read("mlx5_bond_0/ports/1/state"), "1: DOWN\n");
  ctl("link " + legs.at(0) + " up");
  EXPECT_EQ(read("mlx5_bond_0/ports/1/state"), "4: ACTIVE\n");
}

}  // namespace
}  // namespace hcafs::test
