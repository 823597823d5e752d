#include "hw/util/numbers.h"
#include "hw/util/text.h"
#include "tests/support/clients.h"
#include "tests/support/fabrics.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

class FabricTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    for (const char* program : {"ibnetdiscover", "saquery", "ibv_asyncwatch"})
      REQUIRE_PROGRAM(program);
  }

  // Each run of dots or blanks becomes one space.
  [[nodiscard]] static std::string on_host(const std::string& script,
                                           const std::string& options = "") {
    return run_script(
        "{ " + script + "\n} 2>&1 | sed -E 's/\\.{3,}|[[:blank:]]+/ /g; s/^ //; s/ $//'", options);
  }
  [[nodiscard]] std::string host(const std::string& yaml) const {
    return "--topology " + temp_.write("host.yaml", yaml);
  }
  // Our ports have LIDs 2 and 3, on port 1 of each leaf. The spines have 1 and 4, and the leaves 5
  // and 6, whose ports 63 and 64 lead up. node001 has 7 on the first leaf, and node002 has 8 on the
  // second.
  [[nodiscard]] std::string tree() const {
    return host(
        "{devices: [{model: connectx-7, count: 2}], fabric: {leaves: 2, spines: 2, hosts_per_leaf: "
        "2}}");
  }
  [[nodiscard]] std::string file(const std::string& text) const {
    return "--fabric " + temp_.write("cluster.topo", text);
  }
  [[nodiscard]] static std::vector<std::string> walked(const std::string& options) {
    return sorted_records(output_of("hcafs run " + options + " -- ibnetdiscover", 120));
  }

  TempDir temp_;
};

TEST_F(FabricTest, TheWalkOfEachSamplePrintsItAgain) {
  const std::string samples = HCAFS_SOURCE_DIR "/../shared/fabrics/";
  if (access(samples.c_str(), R_OK) != 0) GTEST_SKIP() << "no sample fabrics at " << samples;
  for (const char* name : {"small.topo", "ndr-622.topo", "selene-5007.topo.xz"}) {
    const std::string text = output_of("xzcat -f " + samples + name);
    const std::vector<std::string> records = sorted_records(text);
    EXPECT_GT(records.size(), 30U);
    EXPECT_TRUE(walked(file(text)) == records) << name;
  }
}

// Each hop that ibtracert prints must be a live cable, from the node before it.
void expect_live_route(const RandomFabric& fabric, std::size_t target, const std::string& trace) {
  std::size_t at = fabric.nodes.size() - 1;
  for (const std::string& line : split(trace, '\n')) {
    if (!line.starts_with('[')) continue;
    const unsigned long exit = std::stoul(line.substr(1));
    const unsigned long guid = std::stoul(line.substr(line.find('{') + 1), nullptr, 16);
    const std::size_t from = std::exchange(at, fabric.nodes.size());
    for (const RandomFabric::Cable& cable : fabric.cables) {
      for (const int end : {0, 1}) {
        if (!cable.is_cut && cable.nodes[end] == from && cable.ports[end] == exit &&
            fabric.nodes[cable.nodes[1 - end]].guid == guid)
          at = cable.nodes[1 - end];
      }
    }
  }
  EXPECT_EQ(at, target) << trace;
}

TEST_F(FabricTest, GeneratedFabricsWithCutsAreWalkedAndTracedAsTheyAre) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    SCOPED_TRACE(seed);
    RandomFabric fabric(seed, 2 + seed % 6, 3 + seed);
    std::string options = file(fabric.text());
    EXPECT_EQ(walked(options), sorted_records(fabric.text()));
    for (std::uint64_t cut = 0; cut < 3; ++cut) {
      RandomFabric::Cable& cable = fabric.cables[mix(seed, cut) % fabric.cables.size()];
      if (cable.nodes[0] == fabric.nodes.size() - 1) continue;
      cable.is_cut = true;
      options += fmt::format(" -e 'link lid:{}/{} {}'", fabric.nodes[cable.nodes[cut % 2]].lid,
                             cable.ports[cut % 2], cut == 2 ? "disabled" : "down");
    }
    EXPECT_EQ(walked(options), sorted_records(fabric.text()));
    std::string script;
    for (const RandomFabric::Node& node : fabric.nodes)
      script += fmt::format("ibtracert -t 5 {} {}; echo \"status $?%\"; ", fabric.nodes.back().lid,
                            node.lid);
    const std::vector<std::string> traces = split(run_script(script, options), '%');
    for (std::size_t target = 0; target < fabric.nodes.size(); ++target) {
      const bool is_there = fabric.reachable().contains(target);
      EXPECT_EQ(traces.at(target).ends_with("status 0"), is_there) << traces.at(target);
      if (is_there) expect_live_route(fabric, target, traces.at(target));
    }
  }
}

TEST_F(FabricTest, ATerminalsLogGivesTheSameFabric) {
  const std::string clean = temp_.write("clean", RandomFabric(3, 3, 5).text());
  for (const char* damage :
       {"sed 's/$/\\r/; 1s/^/\\xef\\xbb\\xbf/'", "expand", "tr -d '\\t'", "sed G",
        "iconv -t utf-16", "sed 's/^Switch/SWITCH/; s/lid/LID/g; s/4xHDR/4Xhdr/'",
        "sed -E 's/^(\\[[0-9]+\\])\\t/\\1[ext 7]\\t/; s/DR$/DR s=7 w=2 v=4/; 3i Chassis 1 (guid "
        "0x8f1)'",
        "sed '1i Last login: Mon\\n[1] 4711\\n\\x1b]0;t\\x07\\x1b[1m[root@a ~]#\\x1b[0m "
        "ibnetdiscover\n"
        "9i ibwarn: [77] mad_rpc: _do_madrpc failed; dport (DR path slid 0)'"}) {
    EXPECT_EQ(walked(file(output_of(fmt::format("{} < {}", damage, clean)))),
              sorted_records(*read_file(clean)))
        << damage;
  }
}

TEST_F(FabricTest, ADamagedFileGetsItsLineAndCause) {
  const std::string clean = temp_.path() + "/clean";
  output_of("hcafs run --preset gpu-node -- ibnetdiscover > " + clean);
  for (const auto& [damage, message] : std::vector<std::pair<std::string, std::string>>{
           {"head -n 18", ":11: node 0xa088c20300916f00 at the other end has no record"},
           {"tail -n +12", ":1: a port before any node"},
           {"sed 12d", "the node on line 10 lists no cable at its port 2"},
           {"sed 12p", ":13: port 2 is already listed on line 12"},
           {"sed '11s/^.1/[66/'", ":11: there is no port 66: the node's last port is 65"},
           {"sed '11s/^.1/[9/'", ":11: line 82 has the port at the other end cabled elsewhere"},
           {"sed '11s/lid 2/lid 20/'", ":11: the other end has LID 20 here, and 2 on line 82"},
           {"sed 's/lid 3 /lid 2 /'", ":82: the port on line 75 has LID 2 too"},
           {"sed '11s/4xNDR/3xNDR/'", ":11: a width of 1x, 2x, 4x, 8x or 12x is missing"},
           {"sed '11s/NDR//'", ":11: the line ends where a speed such as HDR should be"},
           {"sed '10s/lid 1/lid 50000/'", ":10: 50000 is a multicast LID"},
           {"sed '10s/65/300/'", ":10: the number of ports is 1 to 254, and not 300"},
           {"sed p | uniq | tee /dev/stdout",
            "node 0xfc6a1c0300391100 is already listed on line 10"},
           {"echo hello", ":1: no line such as Switch"},
           {"head -c 200M /dev/zero", "134217728"}}) {
    const Outcome outcome = shell(
        fmt::format("({}) < {} | cat | hcafs export --fabric - {}", damage, clean, temp_ / "out"));
    EXPECT_EQ(outcome.status, 2) << damage;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << damage;
  }
}

TEST_F(FabricTest, EachNodeSeesTheSameFabric) {
  const std::string text = output_of("hcafs run " + tree() + " -- ibnetdiscover");
  const std::string cluster = file(text);
  for (const char* node : {"node002", "NODE002.example.org", "lid:8", "'node002 mlx5_0'"}) {
    EXPECT_EQ(on_host("cat */node_desc */ports/1/{lid,sm_lid}", cluster + " --node " + node),
              "node002 mlx5_0\n0x8\n0x1\n");
  }
  EXPECT_THAT(output_of("hcafs check " + temp_ / "cluster.topo"),
              EndsWith("a valid fabric; nodes: 12\n"));
  EXPECT_THAT(output_of("echo link lid:8 down | hcafs check - " + cluster),
              HasSubstr("a valid scenario"));
  EXPECT_EQ(walked(cluster + " --node node001"), sorted_records(text));
  EXPECT_THAT(shell("hcafs run --node node02 " + cluster + " -- true").err,
              HasSubstr("unknown node \"node02\""));
  EXPECT_THAT(shell("hcafs run --node lid:5 " + cluster + " -- true").err,
              HasSubstr("is not an adapter of any host"));
  EXPECT_THAT(on_host("cat mlx5_{0,1}/ports/1/state mlx5_0/{ports/1/lid,hca_type}; ibhosts | wc -l",
                      cluster + " --node node001 " + host("devices: [connectx-5, connectx-5]")),
              EndsWith("4: ACTIVE\n1: DOWN\n0x7\nMT4119\n8\n"));
}

TEST_F(FabricTest, TwoPortsOfOursCabledTogetherAgree) {
  EXPECT_EQ(on_host(R"(show() { cat */ports/1/{state,rate} | paste -s; }
ctl link mlx5_0 down; show; ctl link mlx5_0 up; ctl rate mlx5_1 1X; show
ctl traffic mlx5_0 tx=32b/s; ctl clock advance 5s; cat mlx5_1/ports/1/counters/port_rcv_data; ibhosts | wc -l)",
                    file(R"(Ca 1 "H-a" # "box HCA-1"
[1](a) "H-b"[1](b) # lid 1 lmc 0 "box HCA-2" lid 2 4xEDR
Ca 1 "H-b" # "box HCA-2"
[1](b) "H-a"[1](a) # lid 2 lmc 0 "box HCA-1" lid 1 4xEDR
# Initiated from node a)")),
            "1: DOWN 1: DOWN 10 Gb/sec (4X SDR) 10 Gb/sec (4X SDR)\n4: ACTIVE 4: ACTIVE 25 Gb/sec "
            "(1X EDR) 25 Gb/sec (1X EDR)\n5\n2\n");
}

TEST_F(FabricTest, AnyHostGetsSwitchesAndKeepsItsLids) {
  EXPECT_EQ(
      on_host(
          R"sh(hosts() { ibhosts -C mlx5_0 -P 1 | grep -vc Aggregation; }
cat mlx5_{0,1,2,3,199}/ports/1/lid | paste -s; ibswitches -C mlx5_0 -P 1 | wc -l; hosts; sminfo -C mlx5_0 -P 1 | cut -d' ' -f2-4
ctl plug connectx-5 > /dev/null; cat mlx5_200/ports/1/lid; hosts; ctl unplug mlx5_150; ctl unbind mlx5_151; hosts
ctl restore; hosts)sh",
          host("devices: [&twin {model: connectx-7, ports: [{lid: 7}]}, *twin, {model: connectx-6, "
               "count: 198}]")),
      R"(0x7 0x7 0x2 0x3 0xc8
4
200
sm lid 1
0xc9
201
199
200
)");
}

TEST_F(FabricTest, WithNoFabricOnlyOurOwnPortsAnswer) {
  EXPECT_EQ(
      on_host(
          R"sh(perfquery 3 1 | head -1; ibnetdiscover -t 5 2> /dev/null | grep -c ^Switch; sminfo -t 5 2>&1 | tail -1)sh",
          host("{devices: [connectx-7, connectx-7], fabric: false}")),
      R"(# Port counters: Lid 3 port 1 (CapMask: 0x5A00)
0
sminfo: iberror: failed: query
)");
}

TEST_F(FabricTest, DisablingOurSwitchPortShowsEverywhere) {
  EXPECT_EQ(on_host(R"sh(exec 3< <(timeout 20 stdbuf -oL ibv_asyncwatch -d mlx5_1); read -u 3
ibportstate 6 1 disable > /dev/null; read -u 3; echo $REPLY; kill $!
cat mlx5_1/ports/1/{state,phys_state} ../net/ib1/carrier; dmesg -t | tail -1; tail -2 $HCAFS_MOUNT/events; smpquery pi 6 1 | grep ^Phys
ctl link mlx5_1 up; ibportstate 6 1 enable > /dev/null; cat mlx5_1/ports/1/state
ibportstate 6 1 reset > /dev/null; cat mlx5_1/ports/1/counters/link_downed; perfquery 6 1 | grep Downed
ibportstate 6 1 width 1 2>&1 | tail -1; ibportstate 5 63 query | grep -c 'Peer PortInfo' )sh",
                    tree()),
            R"(event_type IBV_EVENT_PORT_ERR (10), port 1
1: DOWN
2: Polling
0
mlx5_core ca00:02:00.0 mlx5_1: Port: 1 Link DOWN
0.000000 lid:6/1 port disabled
0.000000 mlx5_1/1 link down
PhysLinkState: Disabled
note: mlx5_1/1 cannot reach that state while the port at the other end is down
4: ACTIVE
2
LinkDownedCounter: 2
ibportstate: iberror: failed: smp set portinfo failed
1
)");
}

TEST_F(FabricTest, BothEndsOfACableAgree) {
  EXPECT_EQ(on_host(R"sh(data() { perfquery -x $1 $2 | grep -E '^Port(Xmit|Rcv)Data' | paste -s; }
ctl traffic mlx5_0 tx=320b/s; ctl traffic lid:5/1 tx=64b/s; ctl traffic 'node002 mlx5_0' rx=32b/s; ctl clock advance 1s
data 2 1; data 5 1; data 8 1; data 6 2
ctl rate lid:5/1 1X; ctl rate MF0\;spine1:MQM9700/U1/2 2X HDR; cat mlx5_0/ports/1/rate; iblinkinfo -l | grep -c 'Could be 4X'
ctl link lid:8 down; ctl clock advance 1s; ctl link lid:6/2 up takes=3s; ctl clock advance 1s; smpquery pi 6 2 | grep ^LinkState
ctl clock advance 2s; data 6 2; ctl unplug mlx5_0; data 5 1)sh",
                    tree()),
            R"(PortXmitData: 10 PortRcvData: 2
PortXmitData: 2 PortRcvData: 10
PortXmitData: 0 PortRcvData: 1
PortXmitData: 1 PortRcvData: 0
100 Gb/sec (1X NDR)
4
LinkState: Initialize
PortXmitData: 1 PortRcvData: 0
PortXmitData: 10 PortRcvData: 50
)");
}

TEST_F(FabricTest, TheSwitchCountsEachTimeThatItsLinkDrops) {
  EXPECT_EQ(
      on_host(
          R"sh(drops() { for line; do ctl "$line" > /dev/null; done; perfquery -C mlx5_1 1 1 | grep Downed; }
drops 'reset mlx5_0'; drops 'link lid:1/1 disabled'; drops 'unplug mlx5_0' 'plug connectx-7'
drops 'link lid:1/1 up takes=3s' 'clock advance 1s'; cat mlx5_0/ports/1/state; drops 'clock advance 2s' 'unbind mlx5_0' )sh",
          host("devices: [connectx-7, connectx-7]")),
      R"(LinkDownedCounter: 1
LinkDownedCounter: 2
LinkDownedCounter: 2
LinkDownedCounter: 2
2: INIT
LinkDownedCounter: 3
)");
}

TEST_F(FabricTest, OddHardwareIsInTheFabricToo) {
  for (const int ports : {9, 300}) {
    // The adapter's last port and the switch have the two LIDs after the number of ports.
    const std::string shown = on_host(
        fmt::format(
            R"sh(ibnetdiscover -C mlx5_0 -P 1 | grep '^Ca' | grep -vc Aggregation; perfquery -C mlx5_0 -P 1 {0} 2>&1 | grep -c '^# Port'
ctl counter lid:{1}/ports/1/counters/symbol_error add 3; perfquery -C mlx5_0 -P 1 {1} 1 | grep Symbol
ctl sm lid 2; cat mlx5_0/ports/1/cap_mask; ctl pkey 'mlx5_0/[12]' add 0x8012
for lid in 3 4; do saquery -C mlx5_0 -P 1 PR --slid 2 --dlid $lid --pkey 0x8012 | grep -c 0x8012; done)sh",
            ports + 1, ports + 2),
        host(fmt::format("devices: [{{model: connectx-7, ports: {}}}, switch]", ports)));
    // A libibmad that has this function opens no device with 10 ports or more, on real hosts too.
    if (ports >= 10 && shown.find("get_smi_gsi_pair") != std::string::npos) {
      EXPECT_THAT(shown, HasSubstr("Can't open UMAD port (No such device) (mlx5_0:1)"));
    } else {
      EXPECT_EQ(shown, "1\n1\nSymbolErrorCounter: 3\n0xa751e84a\n1\n0\n") << ports;
    }
  }
}

TEST_F(FabricTest, ErrorsOfOtherNodesAreFoundAndCleared) {
  EXPECT_EQ(
      on_host(
          R"sh(ctl counter lid:4/ports/2/counters/symbol_error add 70000; ctl counter 'lid:4/ports/*/counters/port_rcv_errors' rate 1/s; ctl clock advance 1s
perfquery 4 2 | grep Symbol; perfquery -x 4 2 | grep Symbol; perfquery -a 4 | grep PortRcvErrors; perfquery -E 4 2 | grep Physical
perfquery -G $(ibswitches | awk '/spine2/ {print $3}') 2 | grep -c Symbol; perfquery -l -a 4 | grep -c '^# Port'
ibqueryerrors | grep Summary; ibqueryerrors -k > /dev/null; ibqueryerrors > /dev/null; echo $?)sh",
          tree()),
      R"(SymbolErrorCounter: 65535
SymbolErrorCounter: 70000
PortRcvErrors: 65
PortLocalPhysicalErrors: 1
1
66
## Summary: 12 nodes checked, 1 bad nodes found
0
)");
}

TEST_F(FabricTest, TheAdministratorHasEveryRecord) {
  EXPECT_EQ(
      on_host(
          R"sh(for kind in NR PIR LR SWIR SMIR -p; do saquery $kind | grep -c 'Record dump'; done | paste -s
saquery -s | grep EndPortLid; saquery -O 7; ctl rate lid:5/63 1X; ctl rate lid:5/64 1X; saquery -p --src-to-dst 2:8 | grep rate
ctl link lid:8 down; saquery NR | grep -c dump; ibping -c 1 -L 7 | grep -o 'Pong from [^ ]*'; smpquery -c nd 5 0,64)sh",
          tree()),
      R"(12 272 24 4 1 144
EndPortLid 1
node001 mlx5_0
rate 0x90
11
Pong from node001.(none)
Node Description: MF0;spine2:MQM9700/U1
)");
}

TEST_F(FabricTest, ATableOfMegabytesComesWhole) {
  EXPECT_EQ(
      on_host(
          R"sh(saquery PIR | grep -c 'Record dump')sh",
          host("{devices: [connectx-7], fabric: {leaves: 100, spines: 4, hosts_per_leaf: 80}}")),
      R"(17112
)");
}

// FUSE splits the read of such a table into several requests. The first read fails with ENOSPC, so
// the fault would hit the second request of the second read.
TEST_F(FabricTest, AFaultOnReadsCannotCutATableOfMegabytes) {
  EXPECT_EQ(
      on_host(
          R"sh(ctl fault /dev/infiniband/umad0 errno=EIO after=2; saquery PIR | grep -c 'Record dump'
saquery PIR 2>&1 | tail -1)sh",
          host("{devices: [connectx-7], fabric: {leaves: 100, spines: 4, hosts_per_leaf: 80}}")),
      "17112\nQuery SA failed: Input/output error\n");
}

// The trace has a line when a query arrives, and another when its write returns with the answer.
TEST_F(FabricTest, OthersAreAnsweredDuringALargeQuery) {
  const std::string large =
      host("{devices: [connectx-7], fabric: {leaves: 250, spines: 200, hosts_per_leaf: 8}}");
  for (const auto& [query, outcome] : std::vector<std::pair<std::string, std::string>>{
           {"-p", "SA(SA_ERR_NO_RESOURCES)\nstatus 5\n"}, {"-s", "status 0\n"}}) {
    SCOPED_TRACE(query);
    const std::string script = fmt::format(
        R"sh(exec 3< <(cat mlx5_0/hw_rev; while read -r < mlx5_0/fw_ver; do :; done); read -u 3
saquery {} 2>&1 > /dev/null; echo status $?; kill $!)sh",
        query);
    EXPECT_THAT(on_host(script, large + " --trace " + temp_ / "trace"), EndsWith(outcome));
    const std::string trace = *read_file(temp_ / "trace");
    const std::size_t asked = trace.find("GetTable");
    ASSERT_NE(asked, std::string::npos);
    const std::size_t answered = trace.find(R"("op":"write")", asked);
    EXPECT_GT(occurrences(trace.substr(asked, answered - asked), "fw_ver"), 0U);
  }
}

// Two cables join each switch to the next. Switch N has LID N + 1, and the host is on the first.
std::string chain_of_switches(unsigned count) {
  std::string text = R"(# Initiated from node 1
Ca 1 "H-1" # "box HCA-1"
[1](1) "S-2"[5] # lid 1 lmc 0 "s" lid 2 4xEDR
)";
  for (unsigned lid = 2; lid <= count + 1; ++lid) {
    text += fmt::format("Switch 5 \"S-{0:x}\" # \"s\" base port 0 lid {0} lmc 0\n", lid);
    const auto cable = [&](unsigned port, unsigned peer, unsigned peer_port) {
      text += fmt::format("[{0}] \"S-{1:x}\"[{2}] # \"s\" lid {1} 4xEDR\n", port, peer, peer_port);
    };
    for (const unsigned port : {1U, 2U}) {
      if (lid > 2) cable(port, lid - 1, port + 2);
      if (lid <= count) cable(port + 2, lid + 1, port);
    }
    if (lid == 2) text += "[5] \"H-1\"[1](1) # \"box HCA-1\" lid 1 4xEDR\n";
  }
  return text;
}

// With a search of the fabric at each hop, these queries would take many minutes.
TEST_F(FabricTest, QueriesCrossALongChainOfSwitches) {
  EXPECT_EQ(
      on_host(
          R"sh(for lid in {19981..20000}; do smpquery ni $lid; done | grep -cE '^LocalPort:\.+[12]$'
saquery -p --src-to-dst 1:20001 | grep -c dump; ibroute -n 10000 20001 20001 | grep -c '^0x4e21 00[34]')sh",
          file(chain_of_switches(20000))),
      "20\n1\n1\n");
}

TEST_F(FabricTest, ADatagramArrivesByThePortThatTheForwardingTablesGive) {
  const std::string options = file(chain_of_switches(20));
  const std::string by_tables = on_host(
      R"sh(for lid in {3..21}; do ibtracert 1 $lid | grep '^\[' | tail -1 | grep -oP '}\[\K\d'; done)sh",
      options);
  EXPECT_THAT(by_tables, AllOf(HasSubstr("1\n"), HasSubstr("2\n")));
  EXPECT_EQ(
      on_host(R"sh(for lid in {3..21}; do smpquery ni $lid | grep -oP 'LocalPort:\.+\K\d'; done)sh",
              options),
      by_tables);
}

TEST_F(FabricTest, TheSubnetManagerActsOnTheWholeFabric) {
  EXPECT_EQ(on_host(R"sh(state() { smpquery -D pi $1 $2 | grep ^LinkState; }
ctl sm down; sminfo; ctl link lid:7 down; ctl link lid:7 up; state 0,1 2; ctl sm up; state 0,1 2
ctl sm lid 7; sminfo | cut -d' ' -f2-4; smpquery pi 8 | grep SMLid; saquery -s | grep EndPortLid
ctl link 'lid:6/6[34]' down; ctl link mlx5_1 down; ctl link mlx5_1 up; ctl link lid:6/64 up; cat mlx5_1/ports/1/state)sh",
                    tree()),
            R"(sminfo: iberror: failed: query
note: lid:7/1 cannot reach that state while the subnet manager is down
LinkState: Initialize
LinkState: Active
sm lid 7
SMLid: 7
EndPortLid 7
note: mlx5_1/1 cannot reach that state while no link leads to the subnet manager
4: ACTIVE
)");
}

TEST_F(FabricTest, ASilentNodeTimesOutAndStillForwards) {
  EXPECT_EQ(
      on_host(
          R"sh(ctl fault lid:5 hang on=mad; perfquery -t 5 5 1 2>&1 | tail -1; smpquery nd 7; hcafs status --json | jq -r '.faults[].path'
ctl fault lid:5 clear; perfquery 5 1 | head -1)sh",
          tree()),
      R"(perfquery: iberror: failed: classportinfo query
Node Description: node001 mlx5_0
lid:5
# Port counters: Lid 5 port 1 (CapMask: 0x1300)
)");
}

TEST_F(FabricTest, CommandsSayWhatIsWrongWithAName) {
  EXPECT_EQ(
      on_host(
          R"sh(for line in 'link lid:99 down' 'traffic lid:5/9 tx=1Gb/s' 'link lid:5/70 down' 'unplug lid:5' 'counter lid:5/symbol_error add 1' \
  'counter lid:5/ports/1/counters/symbol_eror add 1' 'fault lid:5 missing' 'link node00* down'; do ctl "$line"; done
ctl link lid:3 down; cat mlx5_1/ports/1/state)sh",
          tree()),
      R"(hcafs: no port has LID 99
hcafs: port 9 of "MF0;leaf1:MQM9700/U1" has no cable
hcafs: no port matches "70": "MF0;leaf1:MQM9700/U1" has 1 to 65
hcafs: lid:5 is a remote node, which accepts only these commands: link, rate, traffic, counter, and fault with on=mad
hcafs: another node's counters are like lid:17/ports/3/counters/symbol_error
hcafs: unknown counter "symbol_eror"; did you mean "symbol_error"?
hcafs: another node takes a fault as a whole, with on=mad
hcafs: unknown device "node00*"; choose from mlx5_0, mlx5_1
1: DOWN
)");
}

TEST_F(FabricTest, WhereTheReaderCannotBeTracedALongTableIsRefused) {
  REQUIRE_ROOT();
  // The daemon, in a PID namespace of its own, cannot see its clients.
  const Outcome outcome = shell(fmt::format(R"sh(unshare -m bash -c 'cd {0}; mkdir m
unshare -pf --kill-child hcafs mount -f {1} m & until [ -e m/control ]; do sleep 0.05; done
on() {{ hcafs exec --no-supervisor -m m -- "$@"; }}
for query in NR -p "NR 7"; do on saquery $query > out && echo whole || echo failed; grep -c dump out; done
on ibqueryerrors | grep Summary; umount -l m; wait')sh",
                                            temp_.path(), tree()));
  EXPECT_EQ(outcome.out,
            "failed\n0\nfailed\n0\nwhole\n1\n## Summary: 12 nodes checked, 0 bad nodes found\n");
  EXPECT_EQ(occurrences(outcome.err, "SA_ERR_NO_RESOURCES"), 2U) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("can reach only a reader that hcafs may trace"));
}

TEST_F(FabricTest, TheAuditTriesTheFabricOnAProgramThatAsksIt) {
  EXPECT_EQ(output_of("hcafs audit --json --only 'switch-*,trunk-*,manager-*' " + tree() +
                      " -- sh -c 'iblinkinfo -t 20; true' | jq -c '[.cases, .findings]'"),
            "[7,[]]\n");
}

}  // namespace
}  // namespace hcafs::test
