#include "tests/support/in_process.h"
#include "tests/support/port_queries.h"

namespace hcafs::test {
namespace {

constexpr const char* kFourHosts = R"(
fabric: {spines: 1}
hosts:
  - name: n%d
    count: 4
    devices: [{model: connectx-7, count: 2}]
    setup: [traffic mlx5_1/1 tx=8Gb/s]
)";

class HostsTest : public TreeTest {
 protected:
  [[nodiscard]] std::string on(const std::string& host, const std::string& file) const {
    return read(fmt::format("/hosts/{}/sys/class/infiniband/{}", host, file));
  }

  [[nodiscard]] static std::string why_refused(const std::string& yaml) {
    const auto made = simulate(yaml);
    return made ? "" : made.error().reason;
  }

  // The bytes that each switch port has sent, for the ports that have sent any.
  [[nodiscard]] std::map<std::string, std::uint64_t> switch_traffic() const {
    std::map<std::string, std::uint64_t> sent;
    hw::Fabric& fabric = simulation_->fabric();
    for (std::uint32_t node = 0; node < fabric.wiring().nodes.size(); ++node) {
      const hw::FabricNode& each = fabric.wiring().nodes[node];
      for (hw::PortNumber port = 1; each.is_switch() && port <= each.last_port(); ++port) {
        const std::uint64_t words = words_sent_by(
            fabric, {tree().host.inventory().device("mlx5_0"), 1}, each.ports[0].lid, port);
        if (words > 0) sent[fmt::format("{}/{}", each.ports[0].lid, port)] = 4 * words;
      }
    }
    return sent;
  }
};

TEST_F(HostsTest, AHostIsBuiltOnFirstUseAsIfItHadBeenThereAllAlong) {
  load(kFourHosts);
  ctl("clock advance 2s");
  EXPECT_THAT(simulation_->hosts().trees(), testing::SizeIs(1));
  EXPECT_EQ(on("n3", "mlx5_1/ports/1/counters/port_xmit_data"), "500000000\n");
  EXPECT_EQ(on("n3", "mlx5_1/ports/1/counters/link_downed"), "0\n");
  EXPECT_THAT(simulation_->hosts().trees(), testing::SizeIs(2));
}

TEST_F(HostsTest, TheOrderOfEntryChangesNoFile) {
  load(kFourHosts);
  static_cast<void>(snapshot("/hosts/n2/sys"));
  const Snapshot early = snapshot("/hosts/n4/sys");
  load(kFourHosts);
  EXPECT_EQ(snapshot("/hosts/n4/sys"), early);
}

TEST_F(HostsTest, AHostThatNobodyHasEnteredFollowsEveryCommand) {
  const std::pair<const char*, std::vector<const char*>> cases[] = {
      {"plug connectx-7", {}},
      {"vfs mlx5_0 2", {}},
      {"fault mlx5_0/ports/1/state errno=EIO", {"fault / clear"}},
      {"clock", {"sm lid 2", "sm down"}}};
  for (const auto& [setup, lines] : cases) {
    std::vector<Snapshot> seen;
    for (const bool enters_all : {false, true}) {
      load(fmt::format("hosts: [{{name: n%d, count: 3, devices: [connectx-7], setup: [{}]}}]",
                       setup));
      for (std::size_t host = 0; enters_all && host < 3; ++host)
        simulation_->hosts().enter(host).take();
      for (const char* line : lines) ctl(line);
      seen.push_back(snapshot("/hosts/n3/sys"));
    }
    EXPECT_TRUE(seen[0] == seen[1]) << setup;
  }
}

TEST_F(HostsTest, AStreamThatGetsLessThanItsRateHasANote) {
  load(kFourHosts);
  ctl("traffic n3:mlx5_0/1 rx=75%");
  EXPECT_THAT(ctl("traffic mlx5_0/1 tx=200Gb/s to=n3:mlx5_0/1"), HasSubstr("room for only 100"));
}

TEST_F(HostsTest, APortHasOneNameFromEveryHost) {
  load(kFourHosts);
  host_index_ = 3;
  ctl("link n[12]:mlx5_0/1 down");
  ctl("link n3 down");
  for (const char* port : {"n1 0", "n2 0", "n3 0", "n3 1"})
    EXPECT_EQ(on({port, 2}, fmt::format("mlx5_{}/ports/1/state", port[3])), "1: DOWN\n") << port;
  EXPECT_EQ(on("n1", "mlx5_1/ports/1/state"), "4: ACTIVE\n");
  EXPECT_EQ(read("mlx5_0/ports/1/state"), "4: ACTIVE\n");
  EXPECT_THAT(refusal("link n9:mlx5_0/1 down"), HasSubstr(R"(unknown host "n9")"));
  EXPECT_THAT(refusal("link n2:mlx5_7/1 down"), AllOf(HasSubstr("n2"), HasSubstr("mlx5_7")));
}

TEST_F(HostsTest, TheScheduleAndRestoreBelongToTheWholeCluster) {
  load(kFourHosts);
  const Snapshot fresh = snapshot("/hosts/n2/sys");
  ctl("at 1s link n2:mlx5_0/1 down");
  ctl("unplug n2:mlx5_1");
  host_index_ = 2;
  ctl("clock advance 1s");
  EXPECT_EQ(on("n2", "mlx5_0/ports/1/state"), "1: DOWN\n");
  ctl("restore");
  EXPECT_EQ(snapshot("/hosts/n2/sys"), fresh);
}

TEST_F(HostsTest, TrafficWithADestinationCountsOnEachSwitchPortOfItsRoute) {
  load(
      "fabric: {spines: 1}\nhosts: [{name: n%d, count: 3, devices: [{model: connectx-7, count: "
      "2}]}]");
  ctl("traffic n2:mlx5_0/1 tx=8Gb/s to=n3:mlx5_1/1");
  ctl("clock advance 1s");
  const auto sent = switch_traffic();
  // Up from the first rail's leaf, across the spine, and down from the second rail's leaf.
  EXPECT_THAT(sent,
              AllOf(testing::SizeIs(3), testing::Each(testing::Pair(testing::_, 1'000'000'000))));
  EXPECT_EQ(on("n3", "mlx5_1/ports/1/counters/port_rcv_data"), "250000000\n");

  ctl("link spine1/2 down");
  ctl("clock advance 1s");
  EXPECT_EQ(on("n3", "mlx5_1/ports/1/counters/port_rcv_data"), "250000000\n");
  ctl("link spine1/2 up");
  ctl("clock advance 1s");
  EXPECT_EQ(on("n3", "mlx5_1/ports/1/counters/port_rcv_data"), "500000000\n");
}

TEST_F(HostsTest, StatedIdentitiesStepFromHostToHost) {
  load(R"(
hosts:
  - name: n%d
    count: 2
    devices: [{model: connectx-7, node_guid: "0002:c903:0000:0010", ports: [{lid: 40}]}]
)");
  EXPECT_EQ(on("n1", "mlx5_0/node_guid") + on("n2", "mlx5_0/node_guid"),
            "0002:c903:0000:0010\n0002:c903:0000:0011\n");
  EXPECT_EQ(on("n1", "mlx5_0/ports/1/lid") + on("n2", "mlx5_0/ports/1/lid"), "0x28\n0x29\n");
}

TEST_F(HostsTest, BadClustersAreRefusedWithTheirLineAndCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"  - {name: a, devices: []}\n  - {name: A, devices: []}", "duplicate host name \"A\""},
      {"  - {name: a1, devices: []}\n  - {name: a%d, count: 2, devices: []}",
       "duplicate host name"},
      {"  - {name: a, devices: []}\n  - {name: b, count: 2, devices: []}", "%d"},
      {"  - {name: a, devices: []}\n  - {name: 'b c', devices: []}", "host name"},
      {"  - {name: a, devices: []}\n  - {devices: []}", "name"},
      {"  - {name: a, devices: []}\n  - {name: b}", "needs devices or a base"},
      {"  - {name: a, devices: []}\n  - {name: b%d, count: 9000, devices: []}", "8192"},
      {"  - {name: a, devices: []}\n  - {name: b%d, count: 6200, base: eight-rail}", "LIDs"},
      {"  - {name: a, devices: []}\n  - {name: b, base: gpu-cluster}", "hosts of its own"},
      {"  - {name: a, devices: []}\n  - {name: b, devices: [connectx-7], setup: [address ib0 add "
       "198.19.0.1]}",
       "management network"},
      {"  - {name: a, devices: []}\n"
       "  - {name: b%d, count: 9, devices: [connectx-7], setup: [address ib0 add 10.0.0.1/29]}",
       "has no address left for b7"}};
  for (const auto& [entries, cause] : cases)
    EXPECT_THAT(why_refused(std::string("hosts:\n") + entries),
                AllOf(StartsWith("host.yaml:3"), HasSubstr(cause)));
}

}  // namespace
}  // namespace hcafs::test
