#include "tests/clients/private_machine.h"

namespace hcafs::test {
namespace {

// Each expected value is what Linux 6.12 or OpenSM gives, by its source.
using AnswerTest = HostSurfaceTest;
using AddressTest = PrivateMachineTest;

TEST_F(AddressTest, ASimulatedInterfaceKeepsAddressesAsARealLinkDoes) {
  const std::string script = R"sh(ip -4 addr flush dev $L
show() { ip -o addr show dev $L scope ${1:-global} | cut -d' ' -f2- | sed -E "s/$L/L/g; s/ tentative//; s/[0-9]{2}sec/sec/g; s/ +/ /g"; echo; }
add() { ip addr add "$@" dev $L 2> /dev/null || echo "refused $*"; }
del() { ip addr del "$@" dev $L 2> /dev/null || echo "refused $*"; }
add 10.1.0.1/24; add 10.1.0.2/24 brd + label $L:b; add 10.1.0.1/16 metric 7 noprefixroute
add 10.2.0.1 peer 10.2.0.2/32; add 10.3.0.1/24 scope link; add 10.3.0.2/24; add 10.1.0.1/24
add 10.4.0.1/24 valid_lft 999 preferred_lft 0; add 2001:db8::1/64 nodad; add 2001:db8::1/48
add 2001:db8::2/64 nodad; add fec0::2/64 nodad; add ff02::5/64; add 10.6.0.1/24 preferred_lft 50; show; show site; show link | grep -w inet
del 10.1.0.1/25; del 2001:db8::1/48; del 10.1.0.1/24; ip addr replace 10.4.0.1/24 dev $L metric 9; show
busybox ifconfig $L:x 10.5.0.1 netmask 255.255.0.0; busybox ifconfig $L:x | grep -o 'inet addr.*'
busybox ifconfig $L:x down; ip -o -4 addr show dev $L | wc -l; ip addr flush dev $L scope global; show)sh";
  const std::string real = on_machine("export L=real0; bash -c " + shell_quoted(script));
  EXPECT_THAT(real, AllOf(HasSubstr("secondary L:b"), HasSubstr("deprecated dynamic")));
  for (const std::string& network : network_options())
    EXPECT_EQ(on_machine("export L=ens0np0; " + run(script, network)), real) << network;
}

TEST_F(AddressTest, AnAddressAndItsGidGoWhenItsLifetimeEnds) {
  EXPECT_EQ(
      on_machine(run(R"sh(ip addr add 10.1.0.1/24 dev ens0np0 valid_lft 60 preferred_lft 30 metric 5
ip route | grep -c '10.1.0.0/24.*metric 5'
for step in 1 2; do ctl clock advance 40s; ip -o -4 addr show to 10.1.0.1 | grep -o 'valid.*'
  grep -s 0a01:0001 /sys/class/infiniband/mlx5_1/ports/1/gids/* | wc -l; done; ip route | grep -c 10.1.0)sh",
                     "--network own")),
      "1\nvalid_lft 20sec preferred_lft 0sec\n2\n0\n0\n");
}

TEST_F(AddressTest, OnlyAnAdministratorSeesTheKeysOfLacp) {
  EXPECT_EQ(
      on_machine(run(
          R"sh(look() { cat /sys/class/net/bond0/bonding/ad_{num_ports,{actor,partner,user_port}_key,partner_mac,actor_sys{tem,_prio}} | xargs
  grep -c 'Partner Mac\|System MAC' /proc/net/bonding/bond0
  ip -d -j link show bond0 | jq -c '.[0].linkinfo.info_data | [.xmit_hash_policy, .ad_lacp_rate, .min_links, .ad_info.num_ports, .ad_info.partner_mac, .ad_actor_sys_prio]'; }
look; ctl link ens0np0 down; export -f look; setpriv --bounding-set -net_admin bash -c look
ip -d -j link show bond0 | jq .[0].max_mtu; cat /sys/class/net/bond0/addr_assign_type; ethtool bond0 | grep -o 'Auto-neg.*')sh",
          "--topology " + temp_.write("host.yaml",
                                      "devices: [{model: connectx-6dx, functions: "
                                      "2, bond: bond0}]"))),
      R"(2 29 1 0 00:00:5e:00:53:01 00:00:00:00:00:00 65535
2
["layer3+4","fast",0,2,"00:00:5e:00:53:01",65535]
1
0
["layer3+4","fast",0,1,"00:00:5e:00:53:01",null]
65535
2
Auto-negotiation: off
)");
}

TEST_F(AnswerTest, XdrHasItsCodeInPortInfoAndItsBitsInVerbs) {
  // The 57th byte of PortInfo has the three fields of LinkSpeedExt2.
  EXPECT_EQ(on_host(R"sh(smpdump -D 0 0x15 1 | sed -n 4p | cut -d' ' -f5 | cut -c1-2
ibv_devinfo -v | grep -o 'port_cap_flags2.*' | xargs)sh",
                    topology("devices: [connectx-8]")),
            "29\nport_cap_flags2: 0x1c20\n");
}

TEST_F(AnswerTest, AClientThatKnowsXdrShowsIt) {
  const bool knows_xdr =
      shell("grep -qa 212.5 $(ldd $(command -v smpquery) | grep -o '/.*libibmad[^ ]*')").status ==
      0;
  EXPECT_EQ(
      on_host(
          R"sh(ibnetdiscover | grep -om1 '4x[^ ]*'; ibv_devinfo -v | grep -o 'active_speed:.*' | xargs)sh",
          topology("devices: [connectx-8]")),
      knows_xdr ? "4xXDR\nactive_speed: 200.0 Gbps (256)\n"
                : "4xNDR\nactive_speed: 100.0 Gbps (128)\n");
}

TEST_F(AnswerTest, TheMonitorTellsOfRenamesAndOfANetdevThatGoesAndComes) {
  EXPECT_EQ(on_host("client renames"), "[4, 5, 3, 2]\n");
}

TEST_F(AnswerTest, DriversReportTheirOwnVerbsLimits) {
  EXPECT_EQ(
      on_host(
          R"sh(ibv_devinfo -v -d bnxt_re0 | grep -E 'page_size_cap|max_msg_sz|max_vl_num' | xargs
)sh" HCAFS_VERBS_CLIENT " efa",
          topology("devices: [efa, bnxt]")),
      "page_size_cap: 0x7ffff000 max_msg_sz: 0x40000000 max_vl_num: 8 (4)\n"
      "send 512x2, receive 32768x2, RDMA read\n");
}

TEST_F(AnswerTest, TheSubnetAdministratorHonoursMasksAndSelectors) {
  EXPECT_EQ(
      on_host(
          R"sh(for asked in '--mgid ff12:401b:ffff::ffff:ffff' '--mgid ff12::5' '--mlid 0xc000' '--mlid 0xc001' '--mtu 0x85'; do
  saquery MCMR $asked | grep -c MGID; done | xargs
for asked in '' '--mtu 0x83' '--mtu 0x44' '--mtu 0x05' '--rate 0x87' '--rate 0x50' '--rate 0x97'; do
  echo $(saquery PR --slid 2 --dlid 1 $asked | grep -E '^\s(\s)(mtu|rate)' | grep -o '0x.*'); done)sh"),
      "1 0 1 0 0\n0x85 0x95\n0x83 0x95\n0x83 0x95\n\n0x85 0x87\n0x85 0x89\n\n");
}

TEST_F(AnswerTest, ASwitchHasAnAggregationNodeAndAnIdlePortMayShowAnySpeed) {
  EXPECT_EQ(on_host(R"sh(ibswitches | grep -o 'ports [0-9]*'; ibhosts | grep -c 'Aggregation Node'
ctl rate lid:1/9 QDR; smpquery portinfo 1 9 | grep -E '^Link(State|SpeedActive)' | tr -d . | xargs)sh"),
            "ports 65\n1\nLinkState:Down LinkSpeedActive:100 Gbps\n");
}

TEST_F(AnswerTest, AFatalPciErrorCountsOnlyOnTheRootPort) {
  const std::string text =
      on_host(R"sh(ctl aer mlx5_0 BadTLP count=12; ctl aer mlx5_0 DLP; cd mlx5_0/device
tail -1 aer_dev_fatal; cat $(realpath .)/../aer_rootport_total_err_fatal; dmesg | grep -c 'BadTLP *$'; dmesg; hcafs status)sh");
  EXPECT_THAT(text, StartsWith("TOTAL_ERR_FATAL 0\n1\n12\n"));
  EXPECT_THAT(text, AllOf(HasSubstr("(Fatal), type=Inaccessible, (Unregistered Agent ID)"),
                          HasSubstr("mlx5_pci_err_detected"), HasSubstr("fatal PCIe errors: 1"),
                          HasSubstr("AER: device recovery successful")));
  EXPECT_THAT(text, AllOf(Not(HasSubstr("] DLP")), Not(HasSubstr("FW Update Reset"))));
}

TEST_F(AnswerTest, VirtualFunctionsLookAsTheyDoUnderMlx5) {
  EXPECT_EQ(
      on_host(R"sh(ctl vfs mlx5_1 3; ls -d mlx5_1/device/virtfn*/net/* | xargs -n1 basename | xargs
ctl vf mlx5_1 1 mac=02:00:00:00:00:09 > /dev/null; ip -j link show ens0np0 | jq -r '[.[0].vfinfo_list[:2][].address] | join(" ")'
cat mlx5_2/device/{max,current}_link_speed mlx5_2/device/reset_method; od -An -tx8 -j16 -N8 mlx5_2/device/config
watch udev 'KERNEL -' udevadm monitor -kp; ctl unbind mlx5_2; ctl vfs mlx5_1 0; heard udev 'remove .*(pci)' > /dev/null
awk -v RS= '/ACTION=unbind/ { n++; if (/MODALIAS/) m++ } END { print (n > 0), m + 0 }' $logs/udev
dmesg | grep -oE '(Unload vfs|Disable): .*' | cut -d, -f1,2)sh"),
      R"(ens0v0 ens0v1 ens0v2
00:00:00:00:00:00 02:00:00:00:00:09
16.0 GT/s PCIe
Unknown
flr
 0000000000000000
1 0
Unload vfs: mode(LEGACY), nvfs(3)
Disable: mode(LEGACY), nvfs(3)
)");
}

TEST_F(AnswerTest, ANetdevCountsOnlyIpTrafficUnlessItsRdmaIsSoftware) {
  EXPECT_EQ(
      on_host(R"sh(for op in write ip; do ctl traffic '*' tx=4000B/s op=$op; ctl clock advance 1s
  cat /sys/class/net/{ib0,roce,soft}/statistics/tx_bytes mlx5_{0,1}/ports/1/counters/port_xmit_data | xargs
  ethtool -S roce | grep -E ' tx_(bytes|bytes_phy|vport_rdma_unicast_bytes):' | xargs; done)sh",
              topology("devices: [connectx-7, {model: connectx-6dx, ports: [{netdev: roce}]},"
                       " {model: rxe, ports: [{netdev: soft}]}]")),
      R"(0 0 4000 1000 1000
tx_bytes: 0 tx_vport_rdma_unicast_bytes: 4000 tx_bytes_phy: 4000
4000 4000 8000 2000 1000
tx_bytes: 4000 tx_vport_rdma_unicast_bytes: 4000 tx_bytes_phy: 8000
)");
}

TEST_F(AnswerTest, ALifespanThatTheUserSetsHidesAnErrorUntilItEnds) {
  EXPECT_EQ(
      on_host(
          R"sh(cd mlx5_0/ports/1/hw_counters; look() { cat out_of_buffer rx_write_requests | xargs; }
ctl error mlx5_0 rnr_sent; look
echo 10000 > lifespan; ctl traffic mlx5_0 rx=4096B/s; ctl error mlx5_0 rnr_sent; ctl clock advance 9s; look
ctl clock advance 2s; look
echo 10 > lifespan; ctl error mlx5_0 rnr_sent; look)sh"),
      "1 0\n1 0\n2 11\n3 11\n");
}

TEST_F(AnswerTest, SensorsAndEthtoolHaveEachDriversFiles) {
  EXPECT_EQ(
      on_host(
          R"sh(ctl module mlx5_0 hot; ctl module mlx5_0 in; cd mlx5_0/device/hwmon/*; cat temp2_highest
echo 1 > temp2_reset_history; cat temp2_highest; ctl temperature bnxt_re0 100
cat /sys/class/infiniband/bnxt_re0/device/hwmon/*/temp1_{max,crit,emergency}_alarm | xargs
ethtool -i $(ls /sys/class/infiniband/irdma0/device/net) | grep firmware | wc -w)sh",
          topology("devices: [connectx-7, bnxt, e810]")),
      "85000\n42000\n1 0 0\n4\n");
}

TEST_F(AnswerTest, OnlySysfsAndTheIoctlLogABadMtu) {
  EXPECT_EQ(on_host(R"sh({ ip link set ib0 mtu 9000; dmesg | grep -c 'mtu greater'
echo 9000 | tee /sys/class/net/ib0/mtu > /dev/null; busybox ifconfig ib0 mtu 9000; dmesg | grep -c 'mtu greater'; } 2> /dev/null)sh"),
            "0\n2\n");
}

TEST_F(AnswerTest, ANodeNamesItselfInItsDescriptionsAndOwnsNoRealInterrupt) {
  EXPECT_EQ(
      on_host(
          R"sh(ctl rename mlx5_0 first; cat */node_desc; for irq in $(ls first/device/msi_irqs); do ls -d /proc/irq/$irq; done 2> /dev/null; true)sh",
          "--node gpu03.example.org " +
              topology("devices: [connectx-7, {model: connectx-7, node_desc: mine}]")),
      "gpu03 first\nmine\n");
}

}  // namespace
}  // namespace hcafs::test
