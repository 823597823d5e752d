#include "hw/data/built_in.h"
#include "hw/util/text.h"
#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using ShowTest = MountTest;

TEST_F(ShowTest, EachPresetShowsAllItsDevicesAndNetdevs) {
  for (const std::string& preset : hw::built_in_names("presets")) {
    mount("--preset " + preset);
    const std::string tree = sh("hcafs show");
    for (const std::string& name : list("/sys/class/infiniband"))
      EXPECT_THAT(tree, HasSubstr("device " + name + '\n')) << preset;
    for (const std::string& name : list("/sys/class/net")) {
      if (name == "bonding_masters") continue;
      EXPECT_THAT(tree, HasSubstr("netdev " + name + ' ')) << preset;
    }
    stop_daemon();
  }
}

TEST_F(ShowTest, BondsAndVirtualDevicesStandBelowTheirFunction) {
  mount("--preset bonded-roce");
  EXPECT_THAT(sh("hcafs show"), AllOf(HasSubstr("─ bond bond0\n"), HasSubstr("leg of bond0"),
                                      HasSubstr("─ virtual function "), Not(HasSubstr("TROUBLE"))));
  stop_daemon();
  mount();
  ctl("sf mlx5_1 add 7");
  ctl("child ib0 add 0x8001");
  ctl("plug rxe");
  EXPECT_THAT(sh("hcafs show"), AllOf(HasSubstr("─ subfunction mlx5_core.sf."),
                                      HasSubstr("child of ib0"), HasSubstr("─ software rxe\n")));
}

TEST_F(ShowTest, TroublesAreMarkedInWords) {
  mount();
  EXPECT_THAT(sh("hcafs show"), Not(HasSubstr("TROUBLE")));
  for (const char* line :
       {"rate mlx5_0/1 1X", "link mlx5_1/1 down", "temperature mlx5_0 110", "sm down"})
    ctl(line);
  EXPECT_THAT(sh("hcafs show"),
              AllOf(HasSubstr("TROUBLE: its link runs at 1X"),
                    HasSubstr("TROUBLE: its link is down"), HasSubstr("TROUBLE: it is at 110 C"),
                    HasSubstr("TROUBLE: sm: the subnet"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(sh("hcafs show --dot"),
              AllOf(HasSubstr("mlx5_1/1: its link is down"), HasSubstr("mlx5_0: it is at 110 C"),
                    HasSubstr("sm: the subnet")));
  ctl("unbind mlx5_0");
  EXPECT_THAT(sh("hcafs show"), HasSubstr("TROUBLE: no driver is bound to it"));
}

TEST_F(ShowTest, OnlyATerminalGetsColour) {
  REQUIRE_PROGRAM("script");
  mount();
  ctl("link mlx5_0/1 down");
  const auto on_terminal = [&](const std::string& variables) {
    return sh(variables + " script -qec 'hcafs show' /dev/null </dev/null");
  };
  EXPECT_THAT(on_terminal("TERM=xterm NO_COLOR="), HasSubstr("\x1b[1;31mTROUBLE"));
  for (const char* variables : {"TERM=xterm NO_COLOR=1", "TERM=dumb NO_COLOR="})
    EXPECT_THAT(on_terminal(variables), AllOf(HasSubstr("TROUBLE"), Not(HasSubstr("\x1b"))));
}

TEST_F(ShowTest, DeadNarrowAndLooseCablesAreMarked) {
  mount("--preset gpu-cluster");
  EXPECT_THAT(sh("hcafs show --dot"), Not(HasSubstr("penwidth")));
  ctl("link gpu02:mlx5_0/1 down");
  ctl("rate gpu03:mlx5_3/1 1X");
  ctl("unplug gpu04:mlx5_0");
  EXPECT_THAT(sh("hcafs show --dot"),
              AllOf(ContainsRegex("gpu02 mlx5_0/1[^\n]*is down[^\n]*dashed"),
                    ContainsRegex("gpu03 mlx5_3/1[^\n]*runs at 1X"),
                    ContainsRegex("gpu04 [^\n]*has no adapter")));
  EXPECT_THAT(sh("hcafs show --node gpu02"),
              AllOf(StartsWith("host gpu02\n"), HasSubstr("TROUBLE: its link is down")));
}

TEST_F(ShowTest, AThousandHostsShareAFewBoxesAndStayUnbuilt) {
  mount_topology("version: 1\nhosts: [{name: gpu%04d, count: 1000, base: eight-rail}]\n");
  ctl("link gpu0500:mlx5_0/1 down");
  // Only the ports of a host that has been built have the names of their devices.
  const std::string count_built =
      R"(jq '[.cables[].ports[] | select(. == "mlx5_0/1")] | length' $HCAFS_MOUNT/debug/fabric.json)";
  EXPECT_THAT(sh("hcafs show --dot"),
              AllOf(HasSubstr("label=\"gpu0500\""), HasSubstr(" hosts\\ngpu0001 ... ")));
  EXPECT_LT(std::stoi(sh("hcafs show --dot | wc -l")), 50);
  EXPECT_EQ(sh(count_built), "2\n");
}

TEST_F(ShowTest, HostileNamesStayText) {
  REQUIRE_PROGRAM("dot");
  const std::string file = temp_.write("fabric.txt", R"(
Switch 8 "S-0000000000000010" # "a"];x[label=<b>&lt;\N\" base port 0 lid 1 lmc 0
[1] "H-0000000000000020"[1](20) # "one mlx5_0" lid 2 4xEDR

Ca 1 "H-0000000000000020" # "one mlx5_0"
[1](20) "S-0000000000000010"[1] # lid 2 lmc 0 "leaf" lid 1 4xEDR
)");
  mount("--fabric " + file);
  ctl("link mlx5_0/1 down");
  // U+009B starts an escape sequence on a terminal.
  const std::string control = "\xc2\x9b";
  ctl("rename mlx5_0 " + in_quotes(control + R"(31m"<i>\)"));
  EXPECT_THAT(sh("hcafs show"), AllOf(HasSubstr("31m\"<i>\\"), Not(HasSubstr(control))));
  EXPECT_THAT(sh("set -o pipefail; hcafs show --dot | dot -Tsvg 2>&1"),
              AllOf(StartsWith("<?xml"), HasSubstr(R"(>a&quot;];x[label=&lt;b&gt;&amp;lt;\N\<)"),
                    HasSubstr("31m&quot;&lt;i&gt;\\/1"), Not(HasSubstr(control))));
}

TEST(ShowWithoutFuseTest, BothFormsWork) {
  EXPECT_THAT(output_of("hcafs run --no-fuse -- sh -c 'hcafs show && hcafs show --dot'"),
              AllOf(HasSubstr("device mlx5_0\n"), HasSubstr("graph fabric {")));
}

}  // namespace
}  // namespace hcafs::test
