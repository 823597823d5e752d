#include <rapidcheck.h>

#include <chrono>
#include <map>

#include "tests/support/in_process.h"
#include "tools/capture/capture.h"
#include "tools/capture/stored_tree.h"

namespace hcafs::test {
namespace {

using RoundTripTest = TreeTest;

std::string any_of(const std::vector<std::string>& choices) { return *rc::gen::elementOf(choices); }

std::string any_path() {
  const std::string port = any_of({"ports/1/", "ports/1/", "ports/3/"});
  const std::string odd = any_of({"a b", "x,32", "{1..2}", "\\", "null", "<<", "#: -", "1",
                                  "caf\xc3\xa9", "a\nb", "tx_bytes", "lifespan", "*"});
  return any_of({any_of({"fw_ver", "node_guid", "node_desc", "node_type", "hca_type", "uevent"}),
                 "own/" + odd, "hw_counters/" + odd,
                 port + any_of({"state", "phys_state", "rate", "lid", "link_layer", "cap_mask"}),
                 port + any_of({"gids/", "pkeys/", "gid_attrs/types/", "gid_attrs/ndevs/"}) +
                     any_of({"0", "1", "5"}),
                 port + any_of({"counters/", "hw_counters/", "more_counters/"}) +
                     any_of({odd, "link_downed", "port_xmit_data", "out_of_buffer"})});
}

std::string any_text() {
  return any_of({"",
                 "0",
                 "007",
                 "300",
                 "18446744073709551615",
                 "18446744073709551616",
                 "0xffff",
                 "1: DOWN",
                 "2: INIT",
                 "4: RNIC",
                 "2: switch",
                 "3: Disabled",
                 "Ethernet",
                 "InfiniBand",
                 "RoCE v2",
                 "100 Gb/sec (2X HDR)",
                 "0 GB/sec",
                 "0002:c903:0000:0001",
                 "fe80:0000:0000:0000:0202:c9ff:fe00:0001",
                 "0000:0000:0000:0000:0000:ffff:0a00:0001",
                 "eth0",
                 "~",
                 "false",
                 " a: \"b\" ",
                 std::string(70, 'x'),
                 "x" + *rc::gen::arbitrary<std::string>()}) +
         any_of({"\n", "\n", "\n", "", "\r\n"});
}

TEST_F(RoundTripTest, AnyTreeReadsBackAsItWas) {
  EXPECT_TRUE(rc::check([&] {
    capture::StoredTree tree;
    std::map<std::string, Snapshot> expected;
    for (const std::string& device :
         {any_of({"mlx5_0", "mlx4_1", "new driver"}), any_of({"irdma0", "efa_0", "a,b"})}) {
      Snapshot& files = expected[device];
      for (int count = *rc::gen::inRange(1, 80); count > 0; --count) {
        const std::string path = any_path();
        const bool fails = any_of({"fails", "", "", "", "", ""}) == "fails";
        const hw::FileSpec file{.text = fails ? "" : any_text(), .read_error = fails ? EBUSY : 0};
        RC_ASSERT(tree.add(fmt::format("sys/class/infiniband/{}/{}", device, path), file).code() ==
                  0);
        files[path] = fails ? "<EBUSY>" : file.text;
        for (std::string above = capture::above(path); !above.empty();
             above = capture::above(above))
          files[above] = "/";
      }
    }
    const std::string topology = *capture::topology_of(*capture::survey(tree));
    RC_LOG() << topology;
    load(topology);
    for (const auto& [device, files] : expected)
      RC_ASSERT(differences(files, snapshot(device)) == "");
  }));
}

TEST_F(RoundTripTest, AResetOrALossBetweenTwoSurveysGivesAWarning) {
  load(preset("default"), "clock advance 1m");
  const capture::Survey earlier = *capture::survey(*capture::simulated_source(simulation_->vfs()));
  for (const char* line : {"reset mlx5_0", "unplug mlx5_1", "clock advance 1s"}) ctl(line);
  std::vector<std::string> warnings;
  const std::string topology = *capture::topology_of(
      *capture::survey(*capture::simulated_source(simulation_->vfs())), earlier,
      {.warn = [&](const std::string& warning) { warnings.push_back(warning); }});
  EXPECT_THAT(warnings, ElementsAre(StartsWith("mlx5_1: it had disappeared"),
                                    StartsWith("mlx5_0: its counters ran backwards")));
  EXPECT_THAT(topology, Not(HasSubstr("setup")));
}

TEST_F(RoundTripTest, GrowthBetweenTwoSurveysGoesOn) {
  load(preset("default"),
       "counter mlx5_0/ports/1/counters/symbol_error rate 3/s\ntraffic mlx5_0/1 tx=8Gb/s rx=16Gb/s "
       "size=1000 op=read");
  const capture::SourceTreePtr source = capture::simulated_source(simulation_->vfs());
  const capture::Survey earlier = *capture::survey(*source);
  ctl("clock advance 5s");
  capture::Survey later = *capture::survey(*source);
  for (std::size_t at = 0; at < later.size(); ++at)
    later[at].surveyed_at = earlier[at].surveyed_at + std::chrono::seconds(5);
  ctl("clock advance 1m");
  const Snapshot expected = snapshot("mlx5_0");
  const std::string topology = *capture::topology_of(later, earlier);
  const auto original = std::move(simulation_);
  load(topology, "clock advance 1m");
  EXPECT_EQ(differences(expected, snapshot("mlx5_0")), "");
}

}  // namespace
}  // namespace hcafs::test
