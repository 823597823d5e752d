#include "tests/support/clients.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

class QueryTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    for (const char* program : {"ibstat", "perfquery", "ibv_devinfo", "rdma"})
      REQUIRE_PROGRAM(program);
  }

  // What a script prints, errors too, with each run of blanks and dots as one space.
  static std::string under_run(const std::string& script, const std::string& options = "") {
    return output_of("hcafs run --clock manual " + options + " -- bash -c " + shell_quoted(script) +
                     " 2>&1 | sed -E 's/(\\s|\\.\\.+)+/ /g'");
  }

  std::string with_devices(const std::string& devices) {
    return "--topology " + temp_.write("devices.yaml", "devices: [" + devices + "]");
  }

  TempDir temp_;
};

// The management tools get -C, because the newer ones never choose a port that is down by
// themselves.
TEST_F(QueryTest, FiveClientsAgreeThenFollowTheLinkAndTheUnplugging) {
  const std::string topology =
      temp_.write("host.yaml",
                  "devices: [{model: connectx-6, node_guid: '0002:c903:00a1:b2c3', ports: [{lid: "
                  "77}]}]\nsetup: [traffic mlx5_0/1 rx=32Gb/s size=4000]");
  const std::vector<std::string> stages = split(under_run(R"(ask() {
  cat /sys/class/infiniband/mlx5_0/{node_guid,ports/1/{state,lid,rate,counters/{port_rcv_data,link_downed},hw_counters/rx_write_requests}}
  ibstat mlx5_0; perfquery -C mlx5_0 -x; perfquery -C mlx5_0; ibportstate -C mlx5_0 -D 0 1 query; ibv_devinfo -v; rdma dev; rdma link; rdma statistic show; echo @
}
hcafs ctl clock advance 2s; ask; hcafs ctl link mlx5_0/1 down; ask; hcafs ctl unplug mlx5_0; ask)",
                                                          "--topology " + topology),
                                                '@');
  ASSERT_GE(stages.size(), 3U);
  for (const char* part :
       {"0002:c903:00a1:b2c3\n4: ACTIVE\n0x4d\n200 Gb/sec (4X HDR)\n2000000000\n0\n2000000\n",
        "Node GUID: 0x0002c90300a1b2c3",
        "State: Active\n Physical state: LinkUp\n Rate: 200\n Base lid: 77", "Lid 77 port 1",
        "PortRcvData: 2000000000\n", "LinkState: Active", "LinkWidthActive: 4X",
        "node_guid: 0002:c903:00a1:b2c3", "state: PORT_ACTIVE (4)", "port_lid: 77",
        "active_width: 4X (2)\n active_speed: 50.0 Gbps (64)", "node_guid 0002:c903:00a1:b2c3",
        "lid 77 sm_lid 1 lmc 0 state ACTIVE physical_state LINK_UP",
        "rx_write_requests 2000000 "}) {
    EXPECT_THAT(stages[0], HasSubstr(part));
  }
  for (const char* part :
       {"1: DOWN\n0x4d\n10 Gb/sec (4X SDR)\n2000000000\n1\n",
        "State: Down\n Physical state: Polling\n Rate: 10", "LinkDownedCounter: 1\n",
        "LinkState: Down", "state: PORT_DOWN (1)", "state DOWN physical_state POLLING"}) {
    EXPECT_THAT(stages[1], HasSubstr(part));
  }
  EXPECT_THAT(stages[2],
              AllOf(HasSubstr("No such file"), HasSubstr("'mlx5_0' IB device can't be found"),
                    HasSubstr("perfquery: iberror"), HasSubstr("No IB devices found"),
                    Not(HasSubstr("link mlx5_0"))));
}

TEST_F(QueryTest, ManagementToolsQueryAndResetLocalPorts) {
  EXPECT_THAT(under_run("hcafs ctl clock advance 1s; perfquery; perfquery -R; cat "
                        "/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data"),
              AllOf(HasSubstr("PortXmitData: 3125000000\n"), EndsWith("\n0\n")));
  EXPECT_THAT(under_run("printf 'node7 HCA-1' > /sys/class/infiniband/mlx5_0/node_desc; smpquery "
                        "nodedesc 2; smpquery -D nodeinfo 0; smpquery portinfo 2 1; ibaddr"),
              AllOf(HasSubstr("Node Description: node7 HCA-1"), HasSubstr("DevId: 0x1021"),
                    HasSubstr("SMLid: 1\n"), HasSubstr("LID start 0x2 end 0x2")));
  EXPECT_THAT(
      under_run("perfquery -t 20 99 1; smpquery -t 20 -D nodeinfo 0,1,9; ibportstate -D 0 1 "
                "lid 9; echo done"),
      AllOf(HasSubstr("_do_madrpc failed; dport (Lid 99)"), HasSubstr("smpquery: iberror"),
            HasSubstr("smp set portinfo failed"), EndsWith("done\n")));
}

TEST_F(QueryTest, VerbsOpenEveryModel) {
  const std::string all = under_run("ibv_devinfo -v", "--preset mixed");
  EXPECT_EQ(occurrences(all, "hca_id:"), 12U) << all;
  EXPECT_THAT(all,
              AllOf(HasSubstr("fw_ver: 22.39.1002"), HasSubstr("board_id: MT_0000000838"),
                    HasSubstr("GID[ 3]: ::ffff:192.0.2.10, RoCE v2"), Not(HasSubstr("Failed"))));
}

TEST_F(QueryTest, RdmaShowsResourcesAndRenames) {
  EXPECT_THAT(
      under_run("hcafs ctl error mlx5_0/1 retry_exceeded qp=0x48; rdma resource show qp link "
                "mlx5_0/1; rdma resource show cq dev mlx5_1"),
      AllOf(ContainsRegex("lqpn 72 [^\n]*type RC state ERR"),
            HasSubstr("lqpn 75 type UD state RTS"), HasSubstr("dev mlx5_1 cqn 1031 cqe 255")));
  EXPECT_EQ(under_run("rdma -j -r resource show qp link mlx5_0/1 lqpn 72 | jq -r '.[0].data[]' | "
                      "cmp - <(hcafs dump --raw mlx5_0 PRM_QUERY_QP index1=72 num_of_obj1=1 | od "
                      "-An -v -tu1 -w1 | tr -d ' ') && echo same"),
            "same\n");
  EXPECT_EQ(under_run("rdma dev set mlx5_0 name ibp1s0; ls /sys/class/infiniband"),
            "ibp1s0\nmlx5_1\n");
  EXPECT_EQ(under_run("hcafs ctl qp create mlx5_0/1 count=20000 > /dev/null; rdma resource show qp "
                      "link mlx5_0/1 | wc -l"),
            "20006\n");
}

TEST_F(QueryTest, GidQueriesGiveTheEntriesThatSysfsShows) {
  EXPECT_EQ(under_run("cat /sys/class/net/eth9/ifindex; " HCAFS_GID_CLIENT,
                      with_devices("{model: connectx-6dx, ports: [{netdev: eth9, mac: "
                                   "'52:54:00:12:34:56', addresses: [192.0.2.13]}]}")),
            "100000001\n1/0 fe80::5054:ff:fe12:3456 type=1 ifindex=100000001\n"
            "1/1 fe80::5054:ff:fe12:3456 type=2 ifindex=100000001\n"
            "1/2 ::ffff:192.0.2.13 type=1 ifindex=100000001\n"
            "1/3 ::ffff:192.0.2.13 type=2 ifindex=100000001\n"
            "slot 7 ENODATA, slot 9999 EINVAL, port 9 EINVAL, room for one EINVAL\n");
  EXPECT_THAT(
      under_run(HCAFS_GID_CLIENT, with_devices("{model: connectx-7, ports: [{files: {gids/1: "
                                               "'fe80:0000:0000:0000:0000:0000:0000:0042'}}]}")),
      AllOf(HasSubstr("1/1 fe80::42 type=0 ifindex=0\n"), Not(HasSubstr("differs"))));
}

TEST_F(QueryTest, TheResourceSummaryCountsWhatTheListsShow) {
  const std::vector<std::string> parts =
      split(under_run(R"(hcafs ctl qp create mlx5_0/1 count=3 > /dev/null
rdma resource show mlx5_0; echo -n '@0: mlx5_0: '
for kind in pd cq qp cm_id mr ctx srq; do echo -n "$kind $(rdma resource show $kind | grep -c mlx5_0) "; done
echo; echo @; rdma resource show qp; rdma resource show srq; rdma resource show pd dev mlx5_0 pdn 1)"),
            '@');
  ASSERT_EQ(parts.size(), 3U);
  EXPECT_EQ(parts[0], parts[1]);
  EXPECT_THAT(
      parts[2],
      AllOf(HasSubstr("link mlx5_0/1 lqpn 0 type SMI state RTS sq-psn 0 comm [ib_core]"),
            HasSubstr("link mlx5_0/1 lqpn 1 type GSI state RTS sq-psn 0 comm [ib_core]"),
            HasSubstr("dev mlx5_0 srqn 256 type BASIC"), ContainsRegex("pdn 1 [^\n]*users 8 ")));
  EXPECT_THAT(under_run("rdma resource", with_devices("x722")),
              HasSubstr("pd 0 cq 0 qp 0 cm_id 0"));
}

TEST_F(QueryTest, RdmaSettingsAreKeptAndJournalled) {
  EXPECT_THAT(
      under_run(
          R"(rdma -d dev show mlx5_0; rdma dev set mlx5_0 adaptive-moderation off; rdma -d dev show mlx5_0
rdma system set netns exclusive; rdma system
rdma statistic qp set link mlx5_0/1 auto type on; rdma statistic qp mode; cat $HCAFS_MOUNT/events)"),
      AllOf(ContainsRegex(
                "adaptive-moderation on.*adaptive-moderation off.*mlx5_0 adaptive-moderation off"),
            HasSubstr("netns exclusive"), HasSubstr("system netns=exclusive"),
            ContainsRegex("mlx5_0/1 mode qp auto type on.*mlx5_1/1 mode qp auto off"),
            HasSubstr("mlx5_0/1 auto-counters mask=0x1")));
}

TEST_F(QueryTest, OptionalCountersCountOnlyWhileEnabled) {
  EXPECT_EQ(under_run(R"(add() { hcafs ctl counter mlx5_0/ports/1/hw_counters/np_cnp_sent add $1; }
show() { rdma statistic show | grep -o 'cc_[a-z_]* [0-9]*' || echo none; }
rdma statistic mode supported | grep -o 'cc_[a-z_]*'
add 5; show; rdma statistic set link mlx5_0/1 optional-counters cc_tx_cnp_pkts; add 3; show
rdma statistic unset link mlx5_0/1 optional-counters; show)",
                      with_devices("connectx-6dx")),
            "cc_rx_ce_pkts\ncc_rx_cnp_pkts\ncc_tx_cnp_pkts\nnone\ncc_tx_cnp_pkts 3\nnone\n");
}

TEST_F(QueryTest, AStatedLifespanHoldsAndRdmaStatisticOverwritesWithoutRenewing) {
  EXPECT_EQ(
      under_run(
          R"(cd /sys/class/infiniband/rxe0/ports/1/hw_counters
step() { hcafs ctl clock advance $1; cat rcvd_pkts; }
hcafs ctl counter rxe0/ports/1/hw_counters/rcvd_pkts rate 1000/s; cat lifespan rcvd_pkts
step 300ms; rdma statistic > /dev/null; step 100ms; step 200ms
echo 10 > lifespan; cat lifespan; step 20ms)",
          with_devices(
              R"({model: rxe, ports: [{files: {hw_counters/lifespan: {text: "500\n", in_place_of: "10\n"}}}]})")),
      "500\n0\n0\n300\n600\n10\n620\n");
}

TEST_F(QueryTest, VerbsReportEachDriversOwnValues) {
  EXPECT_THAT(under_run("ibv_devinfo -v", with_devices("{model: rxe, ports: [{mtu: 1104}]}")),
              AllOf(HasSubstr("vendor_id: 0xffffff"), HasSubstr("max_qp: 1048560"),
                    HasSubstr("active_mtu: 1024"), HasSubstr("port_cap_flags: 0x00010000"),
                    HasSubstr("max_vl_num: 1 (1)")));
  EXPECT_THAT(
      under_run("ibv_devinfo -v", with_devices("{model: connectx-6dx, ports: [{mtu: 1104}]}, efa, "
                                               "{model: e810, ports: [{mtu: 2048}]}")),
      AllOf(HasSubstr("device_cap_flags: 0x25321c36"), HasSubstr("active_mtu: 512"),
            HasSubstr("hw_ver: 0xEFA1"), HasSubstr("active_mtu: 2048")));
}

TEST_F(QueryTest, StockProvidersOpenOtherDrivers) {
  const std::string all = under_run(
      "ibv_devinfo",
      with_devices(
          "{model: bnxt, name: a, driver: mana, pci: {vendor: 0x1414, device: 0xba}},"
          "{model: bnxt, name: b, driver: qedr, verbs_abi: 8, pci: {vendor: 0x1077}},"
          "{model: bnxt, name: c, driver: erdma, pci: {vendor: 0x1ded}},"
          "{model: bnxt, name: d, driver: hns, pci: {vendor: 0x19e5, device: 0xa222}},"
          "{model: bnxt, name: e, driver: cxgb4, verbs_abi: 3, pci: {vendor: 0x1425, device: "
          "0x6407}}"));
  EXPECT_EQ(occurrences(all, "PORT_ACTIVE"), 5U) << all;
}

TEST_F(QueryTest, MoreThan255PortsShowOnlyThroughNetlink) {
  EXPECT_EQ(under_run(HCAFS_VERBS_CLIENT " ports", "--preset many-ports"),
            "mlx5_0 255 300\nmlx5_1 2 2\n");
  EXPECT_EQ(
      under_run(HCAFS_VERBS_CLIENT " ports",
                "--topology " + temp_.write("old.yaml", "netlink: false\n" +
                                                            output_of("hcafs list many-ports"))),
      "mlx5_0 255 255\nmlx5_1 2 2\n");
}

TEST_F(QueryTest, TheSupervisorOutlastsClientsThatMisbehave) {
  EXPECT_EQ(under_run(HCAFS_VERBS_CLIENT " misbehave; ibv_devinfo -l | head -1"),
            "EFAULT EFAULT EMSGSIZE\n1600 queries\n2 HCAs found:\n");
}

TEST_F(QueryTest, APluggedDeviceAnswersVerbs) {
  EXPECT_THAT(
      under_run("hcafs ctl unplug mlx5_0; hcafs ctl plug connectx-5; ibv_devinfo -d mlx5_0"),
      HasSubstr("vendor_part_id: 4119"));
}

TEST_F(QueryTest, WithNoSupervisorSysfsWorksAndVerbsFailCleanly) {
  EXPECT_THAT(
      under_run("ibstat -l; ibv_devices; ibv_devinfo; rdma link", "--no-supervisor"),
      AllOf(StartsWith("mlx5_0\nmlx5_1\n"), HasSubstr(" mlx5_1 b8599f"),
            HasSubstr("Failed to open device"), HasSubstr("Failed to open NETLINK_RDMA socket")));
}

}  // namespace
}  // namespace hcafs::test
