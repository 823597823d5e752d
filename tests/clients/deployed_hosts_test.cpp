#include <gtest/gtest.h>

#include "tests/clients/host_surfaces.h"

namespace hcafs::test {
namespace {

using DeployedHostTest = HostSurfaceTest;

TEST_F(DeployedHostTest, OneLegHalvesABondAndBothTakeItDown) {
  EXPECT_EQ(
      on_host(R"sh(look() { cat mlx5_bond_0/ports/1/state /sys/class/net/bond0/speed | xargs; }
hcafs ctl traffic bond0 tx=120Gb/s op=ip
sent() { hcafs ctl clock advance 1s > /dev/null; cat /sys/class/net/{bond0,ens0np0,ens1np0}/statistics/tx_bytes | xargs; }
cd /sys/class/infiniband; look; sent
ls mlx5_bond_0/device/net; ls /sys/bus/pci/devices/ca00:01:00.1 | grep -c infiniband
ip -br link show master bond0 | cut -d' ' -f1 | xargs
cat mlx5_bond_0/ports/1/gid_attrs/ndevs/3
hcafs ctl module ens1np0 out; look; sent
cat /sys/class/net/ens1np0/bonding_slave/{mii_status,link_failure_count} | xargs
grep 'MII Status' /proc/net/bonding/bond0 | xargs
ip -d link show ens1np0 | grep -o 'bond_slave state [A-Z]* mii_status [A-Z]*'
ethtool bond0 | grep -o 'Speed.*'
dmesg | grep -o 'bond0: .*' | tail -1
ibv_devinfo -d mlx5_bond_0 | grep -o 'PORT_[A-Z]*'; cat mlx5_3/ports/1/state
ip link set ens0np0 down; look
ibv_devinfo -d mlx5_bond_0 | grep -o 'PORT_[A-Z]*'; cat mlx5_3/ports/1/state
dmesg | grep -o 'bond0: .*' | tail -1
ip link set bond0 mtu 9000; cat /sys/class/net/ens1np0/mtu
ip link set ens1np0 mtu 1400; cat /sys/class/net/ens1np0/mtu
hcafs ctl plug rxe > /dev/null; cat /sys/class/net/veth-rxe0/type)sh",
              "--preset bonded-roce"),
      R"(4: ACTIVE 200000
15000000000 7500000000 7500000000
ens0np0
0
ens0np0 ens1np0
bond0
4: ACTIVE 100000
27500000000 20000000000 7500000000
down 1
MII Status: up MII Status: up MII Status: down
bond_slave state BACKUP mii_status DOWN
Speed: 100000Mb/s
bond0: (slave ens1np0): link status definitely down, disabling slave
PORT_ACTIVE
4: ACTIVE
1: DOWN -1
PORT_DOWN
1: DOWN
bond0: now running without any active interface!
9000
1400
1
)");
}

TEST_F(DeployedHostTest, AMemberThatLeavesABondSplitsItsRdmaDevice) {
  EXPECT_EQ(on_host(R"sh(net=/sys/class/net; ls $net | grep v0 | xargs
devices() { ls /sys/bus/pci/devices/ca00:01:00.[01]/infiniband 2> /dev/null | grep ^mlx5 | xargs; }
watch old mlx5_bond_0 ibv_asyncwatch -d mlx5_bond_0
ip link set ens1np0 nomaster; devices; heard old FATAL | grep -o 'IBV_EVENT_[A-Z_]*'
cat $net/bond0/{bonding/slaves,speed} mlx5_{4,5,3}/ports/1/state | xargs
ls $net/ens1np0 | grep -c 'master\|bonding_slave'; sort -u $net/ens[01]np0/address | wc -l
cat mlx5_4/ports/1/{gids/3,gid_attrs/ndevs/3} | xargs; rdma link show mlx5_4/1 | grep -o 'netdev [^ ]*'
hcafs status | grep -o 'it has left.*'
ip link set ens1np0 up; cat mlx5_5/ports/1/{state,gid_attrs/ndevs/0} mlx5_3/ports/1/state | xargs
ip link set ens1np0 master bond0; ip link set ens0v0 down master bond0
ip link set ens1np0 down master bond0; devices; cat $net/bond0/{bonding/slaves,speed} | xargs
dmesg | grep -o 'bond0: .*\(Releasing\|Enslaving\).*'
hcafs ctl bond bond0 leave; cat $net/bond0/carrier; hcafs ctl bond bond0 join; devices
hcafs ctl bond mlx5_0 leave)sh",
                    "--preset bonded-roce"),
            R"(ens0v0 ens1v0
mlx5_4 mlx5_5
IBV_EVENT_DEVICE_FATAL
ens0np0 100000 4: ACTIVE 1: DOWN 1: DOWN
0
2
0000:0000:0000:0000:0000:ffff:c000:020a bond0
netdev ens0np0
it has left its bond
4: ACTIVE ens1np0 4: ACTIVE
RTNETLINK answers: Operation not permitted
RTNETLINK answers: Operation not supported
mlx5_bond_0
ens0np0 ens1np0 200000
bond0: (slave ens1np0): Releasing active interface
bond0: (slave ens1np0): Enslaving as a backup interface with a down link
0
mlx5_bond_0
hcafs: "mlx5_0" is neither a bond nor a function of a bonded card
)");
}

TEST_F(DeployedHostTest, EveryMemberOfASplitBondHasTheBondsAddresses) {
  EXPECT_EQ(on_host(R"sh(stdbuf -oL ip -o monitor address > $logs/addresses &
until grep -qs 10.1.1.1 $logs/addresses; do ip addr add 10.1.1.1/8 dev bond0; ip addr del 10.1.1.1/8 dev bond0; done
hcafs ctl fault mlx5_bond_0 errno=EMSGSIZE on=vfinfo 2>&1 | grep -o 'can never act'
hcafs ctl bond ens3np0 leave; watch second mlx5_1 ibv_asyncwatch -d mlx5_1
hcafs ctl address 'mlx5_[12]/1' add 10.2.2.2/8; heard second GID | grep -o 'IBV_EVENT_[A-Z_]*'
heard addresses 10.2.2.2 | cut -d' ' -f2; grep -c fe80 $logs/addresses
grep -ls ffff:0a02:0202 */ports/1/gids/* | cut -d/ -f1 | uniq | xargs
hcafs ctl unplug mlx5_3; hcafs ctl bond bond0 join)sh",
                    topology(R"(version: 1
devices:
  - model: connectx-6dx
    functions: 4
    bond: {name: bond0, mode: active-backup}
)")),
            R"(can never act
IBV_EVENT_GID_CHANGE
bond0
0
mlx5_0 mlx5_1 mlx5_2
hcafs: the members that left bond0 have no network interfaces now
)");
}

TEST_F(DeployedHostTest, AVirtualFunctionKeepsAllOfANameThatHasNoPortSuffix) {
  EXPECT_EQ(on_host(R"sh(ip link set ens0np0 down name enp5; hcafs ctl vfs mlx5_1 1
ls /sys/class/net | grep v0)sh"),
            "enp5v0\n");
}

TEST_F(DeployedHostTest, AMemberMayLeaveItsBondDuringAReset) {
  EXPECT_EQ(
      on_host(
          R"sh(hcafs ctl reset mlx5_bond_0 corer takes=2s; hcafs ctl clock advance 1s > /dev/null
hcafs ctl bond ens1np0 leave; ls | wc -l; hcafs ctl clock advance 2s > /dev/null
ls | wc -l; hcafs status --json | jq -r '.troubles[].trouble')sh",
          "--preset bonded-roce"),
      "0\n6\nit has left its bond\nbond0 is split, so it has no RDMA device\n");
}

TEST_F(DeployedHostTest, TheLinkLocalAddressIsAnnouncedAsItComesAndGoes) {
  EXPECT_EQ(on_host(R"sh(stdbuf -oL ip -o monitor address > $logs/addresses &
until grep -qs 10.1.1.1 $logs/addresses; do ip addr add 10.1.1.1/8 dev ib0; ip addr del 10.1.1.1/8 dev ib0; done
for link in ens0np0 ib0; do
  own=$(ip -o -6 addr show $link scope link | grep -o 'fe80[^ ]*')
  ip link set $link down; ip link set $link up; ip addr del $own dev $link; ip addr add $own dev $link
done
ip addr add 10.2.2.2/8 dev ib0; heard addresses 10.2.2.2 > /dev/null
grep fe80 $logs/addresses | sed 's/[0-9]*: \([^ ]*\).*/\1/' | xargs
grep -c 'address add fe80' $HCAFS_MOUNT/events)sh"),
            "Deleted ens0np0 ens0np0 Deleted ens0np0 ens0np0 Deleted ib0 ib0 Deleted ib0 ib0\n2\n");
}

TEST_F(DeployedHostTest, AFaultOnVfinfoSparesOtherLinkRequests) {
  EXPECT_EQ(on_host(R"sh(hcafs ctl fault mlx5_0 errno=EMSGSIZE on=vfinfo; ip link show ib0
ip -br link | grep -c '^ib0 '; rdma link show mlx5_0/1 | grep -c ACTIVE; ip link set ib0 mtu 1500
hcafs ctl fault mlx5_0 clear; ip link show ib0 | grep -o 'mtu [0-9]*')sh"),
            "RTNETLINK answers: Message too long\nCannot send link get request: Message too "
            "long\n1\n1\nmtu 1500\n");
}

TEST_F(DeployedHostTest, AVirtualFunctionHasTheRateOfItsOwnLeg) {
  EXPECT_EQ(
      on_host(
          R"sh(look() { cut -d' ' -f1 /sys/bus/pci/devices/ca00:01:00.[01]/virtfn0/infiniband/*/ports/1/rate | xargs; }
hcafs ctl link ens0np0 down; look
hcafs ctl vfs ca00:01:00.1 0; hcafs ctl vfs ca00:01:00.1 1; look
hcafs ctl link ens0np0 up; hcafs ctl rate ens1np0 1X; look)sh",
          "--preset bonded-roce"),
      "100 100\n100 100\n100 25\n");
}

TEST_F(DeployedHostTest, StatusNamesWhatItsPortsDoNotShow) {
  EXPECT_EQ(
      on_host(
          R"sh(look() { hcafs status --json | jq -r '.troubles[] | .subject + ": " + .trouble'; hcafs ctl restore; }
look; hcafs ctl link ens1np0 down; hcafs status | tail -2; look
hcafs ctl pcie mlx5_bond_0 width=1 generation=1; look
hcafs ctl unbind ca00:01:00.1; look
hcafs ctl crash mlx5_bond_0; look | grep 01:00.0)sh",
          "--preset bonded-roce"),
      R"(SUBJECT      TROUBLE
mlx5_bond_0  its leg ens1np0 is down
mlx5_bond_0: its leg ens1np0 is down
ca00:01:00.0: it is limited by a 2.5 GT/s PCIe x1 link
ca00:01:00.1: it is limited by a 2.5 GT/s PCIe x1 link
ca00:01:00.1: no driver is bound to it
ca00:01:00.0: its firmware has crashed
)");
}

TEST_F(DeployedHostTest, AnActiveBackupBondFailsOverAndOutlivesARescan) {
  EXPECT_EQ(
      on_host(
          R"sh(look() { echo $(cat /sys/class/net/bond0/{bonding/active_slave,speed}) $(rdma link | grep -o 'netdev.*'); }
look; hcafs ctl link ens0np0 down; look; hcafs ctl link ens0np0 up; look
hcafs ctl unbind ca00:01:00.1; look; hcafs ctl bind ca00:01:00.1
echo 1 > /sys/bus/pci/devices/ca00:01:00.0/remove; ls /sys/class/infiniband | wc -l
echo 1 > /sys/bus/pci/rescan; cat /sys/class/net/bond0/bonding/slaves
hcafs ctl crash mlx5_bond_0; hcafs ctl reset mlx5_bond_0; ibstat -l
hcafs ctl unplug mlx5_bond_0; ls /sys/bus/pci/devices | grep ca00 | wc -l)sh",
          topology("devices: [{model: connectx-6dx, functions: 2, bond: {mode: active-backup}}]")),
      R"(ens0np0 100000 netdev ens0np0
ens1np0 100000 netdev ens1np0
ens1np0 100000 netdev ens1np0
ens0np0 100000 netdev ens0np0
0
ens0np0 ens1np0
mlx5_bond_0
0
)");
}

TEST_F(DeployedHostTest, ALegsTwoLinksToItsBondAreTwoFiles) {
  EXPECT_EQ(on_host(R"sh(cd /sys/class/net/ens0np0; stat -c %i master upper_bond0 | uniq | wc -l
ip link set bond0 down; ip link set bond0 name team; readlink master upper_team | xargs -n1 basename)sh",
                    "--preset bonded-roce"),
            R"(2
team
team
)");
}

TEST_F(DeployedHostTest, TheMonitorNamesTheLegThatRdmaLinkDoes) {
  EXPECT_EQ(
      on_host(
          R"sh(rdma link show mlx5_bond_0/1 | grep -o 'netdev [a-z0-9]*'; client bond_monitor)sh",
          "--preset bonded-roce"),
      R"(netdev ens0np0
ens0np0
)");
}

TEST_F(DeployedHostTest, ASubfunctionStandsOnItsParent) {
  EXPECT_EQ(
      on_host(R"sh(hcafs ctl sf mlx5_1 add 88; hcafs ctl sf mlx5_1 add 88 2>&1 | grep -o 'has the.*'
cd /sys/class/infiniband; readlink mlx5_2/device; cat mlx5_2/device/sfnum; ls mlx5_2/device/net
hcafs ctl link mlx5_1/1 down; rdma link show mlx5_2/1 | xargs; ibv_devinfo -d mlx5_2 | grep -o 'PORT_[A-Z]*'
hcafs ctl reset mlx5_1; ibstat -l | xargs
hcafs ctl unbind mlx5_core.sf.2; ibstat -l | xargs; hcafs ctl bind mlx5_core.sf.2
hcafs ctl sf mlx5_1 del 88; ibstat -l | xargs; ls /sys/bus/auxiliary/devices | grep sf | wc -l)sh"),
      R"(mlx5_2
has the subfunction 88 already
../../../mlx5_core.sf.2
88
enp2s0f0s88
link mlx5_2/1 state DOWN physical_state DISABLED netdev enp2s0f0s88
PORT_DOWN
mlx5_0 mlx5_1 mlx5_2
mlx5_0 mlx5_1
mlx5_0 mlx5_1
0
)");
}

TEST_F(DeployedHostTest, TwoDevicesShareAFunction) {
  EXPECT_EQ(
      on_host(
          R"sh(ls /sys/bus/pci/devices/0000:21:00.0/infiniband | xargs; ls /dev/infiniband | grep issm | xargs
hcafs ctl link mlx5_0/1 down; cat /sys/class/infiniband/smi0/ports/4/{state,lid} | xargs
hcafs ctl unbind mlx5_0; ls /sys/class/infiniband | wc -l
hcafs ctl bind 0000:21:00.0; ls /sys/class/infiniband | xargs)sh",
          topology(R"(devices:
  - {model: connectx-8, pci: "0000:21:00.0", infiniband: {issm: false}}
  - {model: connectx-8, pci: "0000:21:00.0", name: smi0, ports: 4, verbs_abi: null, infiniband: {netdev: false}})")),
      R"(mlx5_0 smi0
issm1 issm2 issm3 issm4
1: DOWN 0x2
0
mlx5_0 smi0
)");
}

TEST_F(DeployedHostTest, AnIpoibChildNeedsItsPartition) {
  EXPECT_EQ(
      on_host(
          R"sh(cd /sys/class/net; echo 0x8001 > ib0/create_child; echo 0x8001 | tee ib0/create_child 2>&1 | grep -o 'Name not.*'
cat ib0.8001/{pkey,parent,operstate} | xargs; cut -d: -f9,10 ib0.8001/broadcast; readlink ib0.8001
ip link set ib0.8001 up; cat ib0.8001/carrier; dmesg | grep -o 'ib0.8001: P_Key.*'
hcafs ctl pkey mlx5_0/1 add 0x0001; cat ib0.8001/carrier
hcafs ctl link mlx5_0/1 down; cat ib0.8001/carrier; hcafs ctl link mlx5_0/1 up
ip link set ib0 down; cat ib0.8001/flags; ip link set ib0 up; cat ib0.8001/carrier
ip link add link ib0 name blue type ipoib pkey 0x8002; ip -d link show blue | grep -o 'blue@ib0\|pkey *[0-9a-fx]*' | xargs
ip link del blue; echo 0x8001 > ib0/delete_child; echo ib0* blue*
hcafs ctl child ib0 add 1; hcafs ctl reset mlx5_0; echo ib0*)sh"),
      R"(Name not unique on network
0x8001 ib0 down
80:01
../../devices/virtual/net/ib0.8001
0
ib0.8001: P_Key 0x8001 is not found
1
0
0x1002
1
blue@ib0 pkey 0x8002
ib0 blue*
ib0.8001
ib0
)");
}

TEST_F(DeployedHostTest, FirmwareChangesOnEverySurfaceOfTheCard) {
  EXPECT_EQ(on_host(R"sh(hcafs ctl vfs mlx5_1 1; hcafs ctl firmware mlx5_1 22.41.1000
cat /sys/class/infiniband/mlx5_{0,1,2}/fw_ver | xargs
{ ibv_devinfo -d mlx5_1; rdma dev show mlx5_1; ethtool -i ens0np0; hcafs status --json; } | grep -c 22.41.1000)sh"),
            R"(28.41.1000 22.41.1000 22.41.1000
5
)");
}

TEST_F(DeployedHostTest, UnconfiguredVirtualFunctionsWaitForTheOperator) {
  EXPECT_EQ(on_host(R"sh(cd /sys/class/infiniband; hcafs ctl vfs mlx5_0 1; hcafs ctl vfs mlx5_1 1
cat mlx5_2/{node_guid,ports/1/{state,phys_state}} | xargs
ip link set ib0 vf 0 node_guid 00:11:22:33:44:55:66:77 port_guid 00:11:22:33:44:55:66:78 state auto
cat mlx5_2/ports/1/state; hcafs ctl unbind mlx5_2; hcafs ctl bind mlx5_2
cat mlx5_2/{node_guid,ports/1/{state,gids/0}} | xargs
cat mlx5_3/{node_guid,ports/1/state} | xargs; ip link show ens0np0 | grep -o 'vf 0.*ether [0-9:]*' | xargs
ip link set ens0np0 vf 0 mac 02:00:00:00:00:07 vlan 5 trust on; ip link show ens0np0 | grep -o 'vlan 5\|trust on' | xargs
hcafs ctl unbind mlx5_3; hcafs ctl bind mlx5_3; ip link set ens0v0 up
cat /sys/class/net/ens0v0/address mlx5_3/ports/1/state | xargs
hcafs ctl vf mlx5_1 0 state=disable; cat mlx5_3/ports/1/state)sh",
                    topology(R"(devices:
  - {model: connectx-7, pci: {configured_vfs: false}}
  - {model: connectx-6dx, pci: {configured_vfs: false}})")),
            R"(0000:0000:0000:0000 1: DOWN 5: LinkUp
1: DOWN
0011:2233:4455:6677 4: ACTIVE fe80:0000:0000:0000:0011:2233:4455:6678
0000:0000:0000:0000 1: DOWN
vf 0 link/ether 00:00:00:00:00:00
vlan 5 trust on
02:00:00:00:00:07 4: ACTIVE
1: DOWN
)");
}

TEST_F(DeployedHostTest, DriverOverrideAndAutoprobeDecideWhatBinds) {
  EXPECT_EQ(on_host(R"sh(cd /sys/bus/pci; pf=ca00:01:00.0; vf=ca00:01:00.1
driver() { lspci -k -s $1 2> /dev/null | grep -o 'in use.*' || echo none; }
driver ca00:02:00.0
echo 0 > devices/$pf/sriov_drivers_autoprobe; echo 1 > devices/$pf/sriov_numvfs; driver $vf
echo $vf | tee drivers/mlx5_core/bind 2>&1 | grep -o 'No such.*'
echo vfio-pci > devices/$vf/driver_override; echo $vf > drivers_probe; driver $vf; ibstat -l
echo $vf > drivers/vfio-pci/unbind; echo mlx5_core > devices/$vf/driver_override
echo $vf > drivers/mlx5_core/bind; driver $vf; ibstat -l | xargs)sh",
                    topology("devices: [connectx-7, {model: connectx-7, pci: {bound: false}}]")),
            R"(none
none
No such device
in use: vfio-pci
mlx5_0
in use: mlx5_core
mlx5_0 mlx5_1
)");
}

TEST_F(DeployedHostTest, ATopologyBuildsOnAPreset) {
  EXPECT_EQ(
      on_host(R"sh(ls /sys/class/infiniband | wc -l; readlink -f /sys/class/infiniband/mlx5_6/device
lspci -vvv -s 0000:05:00.0 2> /dev/null | grep -o 'Width x[0-9]*\( (downgraded)\)\?' | xargs)sh",
              topology(R"(base: eight-rail
devices: [{model: connectx-7, pci: {address: "05:00.0", bridges: ["04:01.0"], width: 8, files: {max_link_width: "16\n"}}}])")),
      R"(13
/sys/devices/pci0000:97/0000:97:01.0/0000:98:00.0/0000:99:00.0/0000:9a:00.0
Width x16 Width x8 (downgraded)
)");
}

}  // namespace
}  // namespace hcafs::test
