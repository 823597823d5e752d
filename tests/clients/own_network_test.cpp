#include "tests/clients/private_machine.h"

namespace hcafs::test {
namespace {

using HostNetworkTest = PrivateMachineTest;

constexpr const char* kConnected = R"(0.0.0.0 hello
192.0.2.10 hello
True ECONNREFUSED
:: hello
fe80::ba59:9fff:fe91:6f01 hello
True ECONNREFUSED
EADDRNOTAVAIL
)";

TEST_F(HostNetworkTest, SimulatedAddressesCanBeBoundAndConnectedTo) {
  for (const std::string& options : network_options()) {
    EXPECT_EQ(on_machine(run("client tcp", options)), kConnected) << options;
    EXPECT_EQ(on_machine(fmt::format("mkdir -p m; hcafs mount {} m; hcafs exec -m m -- bash -c "
                                     "'client tcp'; hcafs unmount m",
                                     options)),
              kConnected)
        << options;
  }
}

TEST_F(HostNetworkTest, AnAddressThatARealLinkHasTooIsTheRealOne) {
  for (const char* options : {"", "--without interfaces"})
    EXPECT_EQ(
        on_machine("ip addr add 192.0.2.10/24 dev real0\n" + run("client listening", options)),
        "192.0.2.10:4000\n")
        << options;
  EXPECT_EQ(
      on_machine(run("client listening 2>&1 | grep -c 'Cannot assign'", "--without interfaces")),
      "1\n");
}

TEST_F(HostNetworkTest, OneBoundPortDoesNotHideAServerOnEveryAddress) {
  EXPECT_EQ(on_machine(run("ip addr add 2001:db8::7/64 dev ens0np0; client other_port")), "None\n");
}

TEST_F(HostNetworkTest, TheDefaultGroupCannotBeChangedBehindTheModel) {
  EXPECT_THAT(on_machine(run("ip link set group default down", "--network own")),
              HasSubstr("not supported"));
}

constexpr const char* kUcxScript = R"(export UCX_TLS=tcp UCX_NET_DEVICES=ens0np0
timeout 50 ucx_perftest > /dev/null & heard /proc/net/tcp :3419
timeout 50 ucx_perftest 192.0.2.10 -t tag_lat -n 10 -w 1 | grep -c Final; wait)";

TEST_F(HostNetworkTest, UcxMovesDataOverASimulatedAddress) {
  REQUIRE_PROGRAM("ucx_perftest");
  EXPECT_EQ(on_machine(run(kUcxScript, "--network shared")), "1\n");
}

TEST_F(HostNetworkTest, UcxMovesDataInAHostsOwnNetwork) {
  REQUIRE_PROGRAM("ucx_perftest");
  EXPECT_EQ(on_machine(run(kUcxScript, "--network own")), "1\n");
}

constexpr const char* kSetUpScript = R"(links; ls /sys/class/net | xargs
ip addr add 10.0.0.1/24 dev ib0; ip route add 10.5.0.0/16 via 10.0.0.9 dev ib0 table 5; ip rule add oif ib0 table 5
ip route get 10.5.0.1 oif ib0 | head -1 | cut -d' ' -f1-9; sysctl -w net.ipv4.conf.ib0.arp_ignore=2 net.ipv4.ip_forward=1
ip link add extra type bridge; ip -j link show ib0 | jq -r .[0].link_type; client bound_device)";

constexpr const char* kSetUp = R"(ens0np0 ib0 lo
ens0np0 ib0 lo
10.5.0.1 via 10.0.0.9 dev ib0 table 5 src 10.0.0.1
net.ipv4.conf.ib0.arp_ignore = 2
net.ipv4.ip_forward = 1
infiniband
None
)";

TEST_F(HostNetworkTest, ASetUpScriptWorksAndLeavesTheMachineAlone) {
  EXPECT_EQ(on_machine("sysctl -qw net.ipv4.ip_forward=0\n" + run(kSetUpScript, "--network own") +
                       "links; ip rule | wc -l; sysctl -n net.ipv4.ip_forward"),
            kSetUp + std::string("lo real0 real1\n3\n0\n"));
}

TEST_F(HostNetworkTest, ItWorksWithoutRoot) {
  const std::string script = shell_quoted(kSetUpScript);
  EXPECT_EQ(
      on_machine("cp " HCAFS_SOURCE_DIR "/tests/clients/programs/host_client.py .\n"
                 "client() { /usr/bin/python3 " +
                 temp_ / "host_client.py" + " $1; }\n" +
                 as_nobody(temp_, fmt::format("hcafs run --network own -- bash -c {0}; mkdir m; "
                                              "hcafs mount --network own m; hcafs exec -m m "
                                              "-- bash -c {0}; hcafs unmount m",
                                              script))),
      kSetUp + std::string(kSetUp));
}

TEST_F(HostNetworkTest, CommandsOfOneMountShareItsNetwork) {
  EXPECT_EQ(on_machine(R"(mkdir m; hcafs mount --network own m; links
hcafs exec -m m -- ip route add 10.5.0.0/16 dev ib0; hcafs exec -m m -- ip route show dev ib0 | xargs
hcafs exec -m m --no-supervisor -- bash -c links; hcafs unmount m)"),
            "lo real0 real1\n10.5.0.0/16 scope link\nens0np0 ib0 lo\n");
}

TEST_F(HostNetworkTest, AnotherUserIsToldWhyItCannotEnter) {
  EXPECT_THAT(on_machine("mkdir m; hcafs mount --network own m\n" +
                         as_nobody(temp_, "hcafs exec -m " + temp_ / "m" + " -- true") +
                         "; hcafs unmount m"),
              HasSubstr("only the user who mounted it can enter"));
}

// /proc/self/net and /proc/sys show the kernel's own links.
TEST_F(HostNetworkTest, TheKernelsLinksFollowTheModel) {
  EXPECT_EQ(on_machine(run(R"(twins() { ls /proc/sys/net/ipv4/conf | xargs; }
routes() { ip -j route | jq -r '[.[] | .dst + "@" + .dev] | join(" ")'; }
ip link set ens0np0 name rail mtu 9000; twins; routes; cat /proc/sys/net/ipv6/conf/rail/mtu
ctl link mlx5_1 down; cat /sys/devices/virtual/.net/rail/carrier
ip link set rail down; routes; ip link set rail up; ip addr del 192.0.2.10/24 dev rail; ip addr add 10.0.0.1/8 dev rail; routes
ctl unplug mlx5_1; ctl plug connectx-7; twins; ctl restore; twins; routes)",
                           "--network own")),
            R"(all default ib0 lo rail
192.0.2.0/24@rail
9000
0

10.0.0.0/8@rail
all default ib0 ib1 lo
all default ens0np0 ib0 lo
192.0.2.0/24@ens0np0
)");
}

TEST_F(HostNetworkTest, AnUnknownKindIsRefused) {
  EXPECT_THAT(shell("hcafs run --network mine -- true").err, HasSubstr("unknown network \"mine\""));
}

}  // namespace
}  // namespace hcafs::test
