#include "tests/clients/host_surfaces.h"

namespace hcafs::test {
namespace {

using OneCauseTest = HostSurfaceTest;

TEST_F(OneCauseTest, APulledModuleShowsOnEverySurface) {
  EXPECT_EQ(
      on_host(
          R"sh(watch verbs 'async event' ibv_asyncwatch -d mlx5_1; watch udev KERNEL udevadm monitor -k
ctl clock advance 1s; ctl module mlx5_1/1 out; ctl clock advance 1s
cat mlx5_1/ports/1/state; dmesg | tail -2; busybox dmesg | tail -1; tail -1 $HCAFS_MOUNT/syslog
ip -br link show ens0np0 | xargs; busybox ip link show ens0np0 | grep -o '<.*>'
ethtool ens0np0 | grep -E 'Speed|Port:|detected' | xargs; ethtool -m ens0np0
ethtool -S ens0np0 | grep -E 'module_unplug|link_down|tx_vport_rdma_unicast_bytes' | xargs
sensors -u | grep -A9 mlx5-pci-ca000200 | grep temp2_input | xargs; heard verbs event_type | xargs
psutil 'psutil.net_if_stats()["ens0np0"].isup, psutil.net_io_counters(True)["ens0np0"].bytes_sent'
)sh" HCAFS_GO_INTERFACES R"sh( | cut -d' ' -f1-3
metrics 'network_(carrier|transmit_bytes_total)\{device="ens0np0|ethtool_module_unplug.*ens0np0|hwmon_temp_cel.*ca00:02.*temp2'
lspci -vvv -s ca00:02:00.0 2> /dev/null | grep LnkSta: | xargs
ctl module mlx5_1/1 in; heard verbs ACTIVE | xargs; ethtool -m ens0np0 | grep -m1 'Module temperature' | xargs
ctl rename mlx5_1 done; heard udev done | cut -d' ' -f2; grep -c /ca00: $logs/udev)sh"),
      R"(1: DOWN
[    1.000000] mlx5_core ca00:02:00.0: Port module event: module 0, Cable unplugged
[    1.000000] mlx5_core ca00:02:00.0 ens0np0: Link down
[    1.000000] mlx5_core ca00:02:00.0 ens0np0: Link down
Jan  1 00:00:01 localhost systemd-networkd[812]: ens0np0: Lost carrier
ens0np0 DOWN b8:59:9f:91:6f:01 <NO-CARRIER,BROADCAST,MULTICAST,UP>
<NO-CARRIER,BROADCAST,MULTICAST,UP>
Speed: Unknown! Port: Other Link detected: no
netlink error: Input/output error
tx_vport_rdma_unicast_bytes: 3125000000 link_down_events_phy: 1 module_unplug: 1
temp2_input: 0.000
event_type IBV_EVENT_PORT_ERR (10), port 1
False 0
ib0 infiniband up
ens0np0 ether down
node_ethtool_module_unplug{device="ens0np0"} 1
node_hwmon_temp_celsius{chip="ca00:00:02_0_ca00:02:00_0",sensor="temp2"} 0
node_network_carrier{device="ens0np0"} 0
node_network_transmit_bytes_total{device="ens0np0"} 0
LnkSta: Speed 16GT/s, Width x16
event_type IBV_EVENT_PORT_ACTIVE (9), port 1
Module temperature : 42.00 degrees C / 107.60 degrees F
move
1
)");
}

TEST_F(OneCauseTest, ADegradedPcieLinkShowsOnEverySurface) {
  EXPECT_EQ(
      on_host(
          R"sh(watch verbs 'async event' ibv_asyncwatch -d mlx5_1; watch udev KERNEL udevadm monitor -k
ctl pcie mlx5_1 width=4 generation=1; ctl aer mlx5_1 BadTLP count=12; ctl temperature mlx5_1 104; ctl clock advance 1s
for function in mlx5_1/device mlx5_1/device/..; do cat $function/{current,max}_link_{speed,width} | xargs; done
for slot in 02:00.0 00:02.0; do lspci -vvv -s ca00:$slot 2> /dev/null | grep LnkSta: | xargs; done
grep -v ' 0' mlx5_1/device/aer_dev_correctable | xargs; cat mlx5_1/device/../aer_rootport_total_err_cor
dmesg | tail -4 | cut -c16-; sensors -u | grep -A9 mlx5-pci-ca000200 | grep temp1_input | xargs
# The port stays up at its own rate, and only carries less.
ethtool ens0np0 | grep -E 'Speed|detected' | xargs; ethtool -S ens0np0 | grep ' tx_bytes_phy' | xargs
ip -s -j link show ens0np0 | jq -r '.[0] | "\(.operstate) \(.stats64.tx.bytes)"'; busybox ip link show ens0np0 | grep -o '<.*>'
psutil 'psutil.net_io_counters(True)["ens0np0"].bytes_sent, [t.current for t in psutil.sensors_temperatures()["mlx5"]]'
)sh" HCAFS_GO_INTERFACES R"sh( | cut -d' ' -f1,3,5
metrics 'network_(carrier|transmit_bytes_total)\{device="ens0np0|ethtool_transmitted_bytes_phy.*ens0np0|hwmon_temp_cel.*ca00:02.*temp1'
ctl aer mlx5_1 DLP; heard verbs FATAL | xargs; heard udev 'add .*/infiniband/mlx5_1' | cut -d' ' -f2
ctl unbind mlx5_1; ctl bind mlx5_1; dmesg | grep -o 'limited by.*'
ctl pcie mlx5_1; cat mlx5_1/device/current_link_width)sh"),
      R"(2.5 GT/s PCIe 4 16.0 GT/s PCIe 16
2.5 GT/s PCIe 4 32.0 GT/s PCIe 16
LnkSta: Speed 2.5GT/s (downgraded), Width x4 (downgraded)
LnkSta: Speed 2.5GT/s, Width x4
BadTLP 12 TOTAL_ERR_COR 12
12
pcieport ca00:00:02.0: AER: Correctable error message received from ca00:02:00.0
mlx5_core ca00:02:00.0: PCIe Bus Error: severity=Correctable, type=Data Link Layer, (Receiver ID)
mlx5_core ca00:02:00.0:   device [15b3:101d] error status/mask=00000040/00000000
mlx5_core ca00:02:00.0:    [ 6] BadTLP                
temp1_input: 104.000
Speed: 100000Mb/s Link detected: yes
tx_bytes_phy: 1000000000
UP 0
<BROADCAST,MULTICAST,UP,LOWER_UP>
0 [50.0, 42.0, 104.0, 42.0]
ib0 up x16
ens0np0 up x4
node_ethtool_transmitted_bytes_phy{device="ens0np0"} 1e+09
node_hwmon_temp_celsius{chip="ca00:00:02_0_ca00:02:00_0",sensor="temp1"} 104
node_network_carrier{device="ens0np0"} 1
node_network_transmit_bytes_total{device="ens0np0"} 0
event_type IBV_EVENT_DEVICE_FATAL (8), port 0
add
limited by 2.5 GT/s PCIe x4 link at ca00:00:02.0 (capable of 252.048 Gb/s with 16.0 GT/s PCIe x16 link)
16
)");
}

TEST_F(OneCauseTest, ACrashLeavesTheCardBoundAndEmptyUntilAReset) {
  EXPECT_EQ(on_host(R"sh(card=$(realpath mlx5_0/device); ctl crash mlx5_0
ls; basename $(readlink $card/driver); ls $card | grep -E '^(net|infiniband|mlx5_core)'; ip link show ens0np0; rdma dev | wc -l
dmesg | grep -c 'health compromised'; cat $card/hwmon/*/temp1_input 2>&1 | grep -o 'Input/.*'; ctl vfs ca00:01:00.0 1
ctl reset mlx5_1; ls | xargs; ip -br link | grep -c '^ens.* UP')sh",
                    topology("devices: [{model: connectx-6dx, functions: 2}]")),
            R"(mlx5_core
Device "ens0np0" does not exist.
0
2
Input/output error
hcafs: the firmware of ca00:01:00.0 has crashed
mlx5_0 mlx5_1
2
)");
}

TEST_F(OneCauseTest, TheSubnetManagerSendsVerbsEvents) {
  EXPECT_EQ(on_host(R"sh(watch verbs 'async event' ibv_asyncwatch -d mlx5_0
ctl link mlx5_1 down; ctl lid mlx5_0/1 9; ctl pkey mlx5_0/1 add 0x8012; ctl sm lid 7; ctl link mlx5_0 init; ctl link mlx5_0 up; ctl unplug mlx5_0
heard verbs FATAL > /dev/null; grep -o 'IBV_EVENT_[A-Z_]*' $logs/verbs | cut -c11- | xargs)sh"),
            R"(LID_CHANGE PKEY_CHANGE SM_CHANGE CLIENT_REREGISTER PORT_ERR PORT_ACTIVE DEVICE_FATAL
)");
}

TEST_F(OneCauseTest, ADaemonHearsOfHotPlugFromRdmaNetlinkAndAsFromUdev) {
  EXPECT_EQ(on_host(R"sh(client monitor | cat)sh"),
            R"([1, 0, 2]
libudev mlx5_1 True
)");
}

TEST_F(OneCauseTest, PauseFramesHoldTheTrafficAndDropNothing) {
  EXPECT_EQ(
      on_host(
          R"sh(ctl traffic mlx5_1 tx=100%; ctl pause mlx5_1/1 rx=25000/s; ctl pause mlx5_1/1 tx=7/s priority=5; ctl clock advance 1s
ctl link mlx5_1 down; ctl clock advance 1s; ctl counter /debug/ethtool/ens0np0/rx_crc_errors_phy add 3
ethtool -S ens0np0 | grep -E 'pause|discards|tx_prio3_bytes|crc' | grep -v ': 0' | xargs -n2
ethtool -a ens0np0 | xargs; ethtool -i ib0 | grep -E '^(driver|firm|bus)' | xargs; ethtool -P ens0np0; ctl pause mlx5_0 rx=1/s)sh"),
      R"(rx_crc_errors_phy: 3
rx_pause_ctrl_phy: 25000
tx_pause_ctrl_phy: 7
tx_prio3_bytes: 9375000000
rx_prio3_pause: 25000
rx_prio3_pause_duration: 250000
tx_prio5_pause: 7
tx_prio5_pause_duration: 70
rx_prio3_pause_transition: 25000
Pause parameters for ens0np0: Autonegotiate: off RX: off TX: off
driver: mlx5_core[ib_ipoib] firmware-version: 28.41.1000 (MT_0000000838) bus-info: ca00:01:00.0
Permanent address: b8:59:9f:91:6f:01
hcafs: mlx5_0/1 has no pause frames: only a physical Ethernet port does
)");
}

TEST_F(OneCauseTest, EachDriverHasItsCountersModulesAndLines) {
  EXPECT_EQ(
      on_host(
          R"sh(for netdev in $(ls $HCAFS_MOUNT/debug/ethtool); do ethtool -S $netdev | grep -q 'tx_bytes' || echo $netdev; done
ctl link '*' down > /dev/null; dmesg | grep -ciE 'link (is )?down|set down'
basename -a $(realpath {mlx5_0,irdma0,hfi1_0}/device/driver/module) | xargs; ls /sys/module/ib_core/holders | grep -cE 'mlx._ib|irdma|hfi1|efa|rxe|bnxt'
grep '^mlx5_core ' $HCAFS_MOUNT/proc/modules)sh",
          "--preset mixed"),
      R"(14
mlx5_core ice hfi1
7
mlx5_core 2457600 1 mlx5_ib, Live 0x0000000000000000
)");
}

TEST_F(OneCauseTest, BridgesCanBeDescribedInDomainZero) {
  REQUIRE(shell("ls /sys/class/pci_bus | grep -E '^0000:(4[0-3]|59|5a)'").out.empty(),
          "a machine without these buses");
  EXPECT_EQ(
      on_host(
          R"sh(for device in *; do realpath $device/device | cut -d/ -f4-; cat $device/device/{current,max}_link_speed | xargs; done
lspci -vvv 2> /dev/null | awk '/^[0-9]/ { ours = $1 ~ /^(0000:)?(4[0-3]):/ } ours' | grep -oE '(Root|Upstream|Downstream) Port \(|Upstream Port,|ACSCtl:.SrcValid.|MaxReadReq 512|\[PN\].*|checksum good|Width x8 \(down' | xargs
dmesg | grep -o 'limited by .* at [^ ]*'; cat /sys/class/pci_bus/0000:43/cpulistaffinity)sh",
          topology(R"(pci_domain: 0
devices:
  - {model: connectx-7, pci: {bridges: [{generation: 4}]}}
  - model: connectx-7
    pci:
      address: "43:00.0"
      bridges: ["40:01.0", {address: "41:00.0", trained_width: 8}, {address: "42:00.0", acs: true}]
      max_read_request: 512
      vpd: {PN: X1})")),
      R"(pci0000:59/0000:59:01.0/0000:5a:00.0
16.0 GT/s PCIe 32.0 GT/s PCIe
pci0000:40/0000:40:01.0/0000:41:00.0/0000:42:00.0/0000:43:00.0
32.0 GT/s PCIe 32.0 GT/s PCIe
Root Port ( ACSCtl: SrcValid- Upstream Port, Width x8 (down Downstream Port ( ACSCtl: SrcValid+ MaxReadReq 512 [PN] Part number: X1 checksum good
limited by 16.0 GT/s PCIe x16 link at 0000:59:01.0
limited by 32.0 GT/s PCIe x8 link at 0000:40:01.0
0-15
)");
}

}  // namespace
}  // namespace hcafs::test
