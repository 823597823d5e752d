#include "tests/clients/host_surfaces.h"

namespace hcafs::test {
namespace {

using InterfaceTest = HostSurfaceTest;

TEST_F(InterfaceTest, BothKindsOfIpChangeTheModel) {
  EXPECT_EQ(on_host(R"sh(for ip in ip 'busybox ip'; do
  $ip link set ens0np0 mtu 9000; $ip link set ens0np0 down; cat mlx5_1/ports/1/phys_state /sys/class/net/ens0np0/mtu | xargs
  if [ "$ip" = ip ]; then ip link set ens0np0 address 02:00:00:00:00:06; else busybox ifconfig ens0np0 hw ether 02:00:00:00:00:07; fi
  $ip link set ens0np0 name rail; $ip link set rail up
  $ip addr add 198.51.100.7/25 dev rail; $ip addr add 10.0.0.1/8 dev ib0; $ip addr del 192.0.2.10/24 dev rail
  cat mlx5_1/ports/1/{state,gids/{0,2,4},gid_attrs/ndevs/4} | xargs; $ip -o -4 addr | grep -oE '(ib0|rail) +inet [^ ]*' | xargs
  ip addr flush dev ib0; ip -4 addr flush dev rail; ip addr add 192.0.2.10/24 dev rail; ip link set rail name ens0np0 mtu 1500
done
ip link set ib0 txqueuelen 99 alias first promisc on; cat /sys/class/net/ib0/{tx_queue_len,ifalias,flags} | xargs
echo 77 > /sys/class/net/ib0/tx_queue_len; ip link show ib0 | grep -o 'qlen.*'
ip link set ib0 mtu 9000; ip addr add 192.0.2.10/24 dev ens0np0; ip link del ib0; ip route show dev ib0)sh"),
            R"(3: Disabled 9000
4: ACTIVE fe80:0000:0000:0000:0000:00ff:fe00:0006 0000:0000:0000:0000:0000:0000:0000:0000 0000:0000:0000:0000:0000:ffff:c633:6407 rail
ib0 inet 10.0.0.1/8 rail inet 198.51.100.7/25
3: Disabled 9000
4: ACTIVE fe80:0000:0000:0000:0000:00ff:fe00:0007 0000:0000:0000:0000:0000:0000:0000:0000 0000:0000:0000:0000:0000:ffff:c633:6407 rail
ib0 inet 10.0.0.1/8 rail inet 198.51.100.7/25
99 first 0x1103
qlen 77
RTNETLINK answers: Invalid argument
RTNETLINK answers: File exists
RTNETLINK answers: Operation not supported
)");
}

TEST_F(InterfaceTest, OursComeLastInEveryList) {
  EXPECT_EQ(
      on_host(
          R"sh(ctl vfs mlx5_1 2; ip -j link | jq -r '[.[0].ifname, .[-4:][].ifname] | join(" ")'; ip link show ens0np0 | grep -c '^ *vf '
tail -4 /proc/net/dev | cut -d: -f1 | xargs; busybox ifconfig ens0np0 | grep -o 'inet addr.*'; ip -br link show type ipoib | cut -d' ' -f1
psutil 'psutil.net_if_addrs()["ens0np0"][0][1:3], __import__("socket").if_nameindex()[-1][1]'
)sh" HCAFS_GO_INTERFACES
          R"sh( | grep ens0np0; client calls; unshare -Urpf --mount-proc echo nested; unshare -Urn ip -br link | grep -c ib0)sh"),
      R"(lo ib0 ens0np0 ens0v0 ens0v1
2
ib0 ens0np0 ens0v0 ens0v1
inet addr:192.0.2.10  Bcast:192.0.2.255  Mask:255.255.255.0
ib0
('192.0.2.10', '255.255.255.0') ens0v1
ens0np0 ether up vfs=2 x16 [192.0.2.10/24 fe80::ba59:9fff:fe91:6f01/64]
lo ib0
lo ib0
lo ib0
lo ib0
nested
0
)");
}

TEST_F(InterfaceTest, ARequestThatWaitsStaysWithItsNetdev) {
  EXPECT_EQ(
      on_host(R"sh(held() { ctl fault mlx5_1 hang on=netlink times=1; client one_link & hits 1; }
held; ip link set ens0np0 down name rail; ctl fault mlx5_1 clear; wait
ip link set rail name ens0np0; held; ctl unplug mlx5_1; wait)sh"),
      "rail\nENODEV\n");
}

TEST_F(InterfaceTest, LargeHostsAreListedWhole) {
  EXPECT_EQ(
      on_host(
          R"sh(ip -br link | grep -c ^ib; busybox ip link | grep -c " ib"; grep -c " ib" /proc/net/dev)sh",
          "--preset many-ports"),
      R"(302
302
302
)");
}

TEST_F(InterfaceTest, AListenerThatNeverReadsIsOverrun) {
  EXPECT_EQ(on_host(R"sh(client unread)sh"), "True ENOBUFS True\n");
}

TEST_F(InterfaceTest, FaultsAndTheTraceReachThem) {
  EXPECT_EQ(
      on_host(
          R"sh(ctl fault mlx5_1 errno=EIO on=ethtool; ethtool -i ens0np0; ethtool -i ib0 > /dev/null; ctl fault mlx5_1 hang on=ethtool; timeout 0.3 ethtool -i ens0np0; echo $?
ctl fault mlx5_1 errno=EBUSY on=netlink; ip link set ens0np0 down; busybox dmesg > /dev/null
jq -r 'select(.op == "syslog" or .op == "ethtool" or .errno == "EBUSY") | [.op, .device, .text, .errno] | join(" ")' $logs/trace | sort -u)sh",
          "--trace " + temp_ / "trace"),
      R"(Cannot get driver information: Input/output error
124
RTNETLINK answers: Device or resource busy
ethtool mlx5_0 GDRVINFO 
ethtool mlx5_1 GDRVINFO EIO
netlink mlx5_1 RTM_GETLINK EBUSY
netlink mlx5_1 RTM_NEWLINK EBUSY
syslog  READ_ALL 
syslog  SIZE_BUFFER 
)");
}

TEST_F(InterfaceTest, TheyCanBeLeftTheMachinesOwn) {
  for (const char* options : {"--without interfaces,log", "--view container"})
    EXPECT_EQ(on_host("(ip link; cat /proc/net/dev; ethtool -i ib0) 2> /dev/null | grep -c ib0; "
                      "rdma link | wc -l",
                      options),
              "0\n2\n")
        << options;
}

TEST_F(InterfaceTest, ListenersThatHaveClosedLeaveNothingInTheDaemon) {
  EXPECT_EQ(on_host("DAEMON=$PPID client closed_listeners"), "0\n");
}

TEST_F(InterfaceTest, OpeningSocketsReplacesNoFileOfAnotherThread) {
  EXPECT_EQ(on_host("client descriptor_race"), "0 replaced\n");
}

TEST_F(InterfaceTest, EthtoolsNetlinkAndIoctlAgree) {
  REQUIRE_PROGRAM("strace");
  // ethtool falls back on the ioctl if it cannot open a netlink socket.
  EXPECT_EQ(
      on_host(
          R"sh(by_ioctl() { strace -o /dev/null -e inject=socket:error=EPERM:when=1 ethtool "$@"; }
for words in ens0np0 ib0 '-a ens0np0' '-m ens0np0'; do diff -w <(ethtool $words | sort) <(by_ioctl $words | sort); done
ethtool --json -a ens0np0 | jq -r '.[0].ifname'; ethtool '*' 2> /dev/null | grep -c 'Speed: 400000Mb/s'
jq -r 'select(.op == "ethtool") | .text' $logs/trace | grep -xE 'GLINKSETTINGS|LINKMODES_GET' | sort -u)sh",
          "--trace " + temp_ / "trace"),
      "ens0np0\n1\nGLINKSETTINGS\nLINKMODES_GET\n");
}

TEST_F(InterfaceTest, AllOfItWorksWithoutRootAndInAnotherNetworkNamespace) {
  REQUIRE_ROOT();
  const std::string script =
      "ip link set ib0 down; ip -br link show ib0 | cut -c-22 | xargs; grep -c ib0 /proc/net/dev; "
      "ethtool -m ens0np0 | grep -c QSFP28.$; busybox dmesg | grep -c firmware";
  EXPECT_EQ(output_of(as_nobody(temp_, "hcafs run -- bash -c " + shell_quoted(script))),
            "ib0 DOWN\n1\n1\n2\n");
  EXPECT_EQ(
      output_of(fmt::format(
          "mkdir {0}; hcafs mount {0}; trap 'hcafs unmount {0}' EXIT; unshare -n hcafs exec -m {0} "
          "-- bash -c {1}",
          temp_ / "host",
          shell_quoted(script +
                       "; ip link | grep -c ': e[nt]'; busybox ifconfig | grep -c 192.0.2.10"))),
      "ib0 DOWN\n1\n1\n2\n1\n1\n");
}

}  // namespace
}  // namespace hcafs::test
