#include "tests/clients/private_machine.h"

namespace hcafs::test {
namespace {

using RealLinkTest = PrivateMachineTest;

constexpr const char* kRealIb0 = R"(ip link add ib0 up type veth peer name far; ip link set far up
ip addr add 10.9.9.9/8 dev ib0
real_ib0() { ip -j addr show ib0 | jq -r '.[0] | [(.flags | index("UP") != null), .mtu, .addr_info[0].local] | join(" ")'; }
)";

TEST_F(RealLinkTest, OneWithASimulatedNameIsHiddenAndWarnedOf) {
  EXPECT_THAT(on_machine(kRealIb0 + std::string(R"(hcafs run -- bash -c '
ip link set ib0 down; busybox ip addr add 10.1.1.1/8 dev ib0; hcafs ctl netdev ens0np0 rename real0
links; grep -c ib0 /proc/net/dev; ip addr | grep -c 10.9.9.9; busybox ifconfig -a | grep -c 10.9.9.9'; real_ib0)")),
              AllOf(HasSubstr("interface ib0 has the name of a REAL one"),
                    HasSubstr("interface real0 has the name of a REAL one"),
                    EndsWith("\nfar ib0 lo real0 real1\n1\n0\n0\ntrue 1500 10.9.9.9\n")));
}

TEST_F(RealLinkTest, ANameThatTheSimulationHasUsedNeverReachesTheKernel) {
  REQUIRE_PROGRAM("route");
  for (const char* loss : {"ctl unplug mlx5_0", "ctl netdev ib0 rename other",
                           "ip link set ib0 name other", "ctl reset mlx5_0 takes=1h"}) {
    EXPECT_EQ(on_machine(kRealIb0 + run(loss + std::string(R"sh(
for try in 'ip link set ib0 down' 'busybox ip link set ib0 down' 'ifconfig ib0 mtu 1400' 'ip link del ib0' \
    'ip addr flush dev ib0' 'route add -host 10.1.1.1 dev ib0' 'arp -i ib0 -s 10.1.1.1 2:0:0:0:0:1' \
    'ip rule add oif ib0 table 5' 'ethtool -K ib0 tx off' 'ethtool -i ib0' 'ls /sys/class/net/ib0' \
    'ls /sys/devices/virtual/net/ib0' 'sysctl -w net.ipv4.conf.ib0.rp_filter=2' 'grep ib0 /proc/net/dev' \
    'ip link add ib0 type bridge' 'ip link set real0 name ib0' 'ip link add x type veth peer name ib0'; do
  $try &> /dev/null && echo "$try worked"
done; client bound_device)sh")) +
                         "real_ib0"),
              "ENODEV\ntrue 1500 10.9.9.9\n")
        << loss;
  }
}

TEST_F(RealLinkTest, AMonitorHearsNothingOfAHiddenLink) {
  EXPECT_EQ(on_machine(kRealIb0 + std::string("mkfifo go; touch monitor\n") +
                       "(read < go; until grep -q real1 monitor; do ip link set ib0 mtu 1401; ip "
                       "link set ib0 mtu 1402; ip link set real1 alias $RANDOM; done) &\n" +
                       run("ip monitor link > monitor & echo > go; heard monitor real1; kill $!; "
                           "grep -c 'mtu 140' monitor") +
                       "wait"),
            "0\n");
}

TEST_F(RealLinkTest, WithoutASupervisorACommandThatCouldChangeItIsRefused) {
  const auto refusal = AllOf(HasSubstr("would change the real link"), EndsWith("status 125\n"));
  const auto outcome = [&](const std::string& command) {
    return on_machine(kRealIb0 + std::string("mkdir -p m; hcafs mount --log-level error m\n") +
                      command + " -- true; echo status $?; hcafs unmount m");
  };
  for (const char* command :
       {"hcafs run --no-supervisor", "hcafs run --without interfaces", "unshare -pf hcafs run",
        "hcafs exec -m m --no-supervisor", "hcafs exec -m m --without interfaces"})
    EXPECT_THAT(outcome(command), refusal) << command;
  for (const char* command :
       {"setpriv --bounding-set -net_admin hcafs run --no-supervisor",
        "hcafs run --no-supervisor --network own", "hcafs run --no-supervisor --view container"})
    EXPECT_THAT(outcome(command), EndsWith("status 0\n")) << command;
}

TEST_F(RealLinkTest, AnAlternativeNameClashesToo) {
  EXPECT_THAT(
      on_machine(
          "ip link property add dev real0 altname ens0np0; hcafs run --no-supervisor -- true"),
      HasSubstr("would change the real link"));
}

TEST_F(RealLinkTest, ANewInterfaceKeepsClearOfTheNamesOfRealOnes) {
  EXPECT_EQ(on_machine("ip link add ib1 type bridge\n" +
                       run("ctl plug connectx-7; ls /sys/class/infiniband/mlx5_2/device/net")),
            "ib2\n");
}

TEST_F(RealLinkTest, ACallerThatTheDaemonMayNotInspectIsRefused) {
  EXPECT_THAT(on_machine(kRealIb0 + std::string("setpriv --bounding-set -sys_ptrace ") +
                         run("setpriv --reuid 1000 --inh-caps +net_admin --ambient-caps +net_admin "
                             "ip link set ib0 down") +
                         "real_ib0"),
              AllOf(HasSubstr("not permitted"), EndsWith("true 1500 10.9.9.9\n")));
}

TEST_F(RealLinkTest, AReservedNameIsFreeInAnotherNamespace) {
  EXPECT_EQ(on_machine("mount -t tmpfs tmpfs /run\n" +
                       run("ip netns add one; ip link add near type veth peer name ib0 netns one; "
                           "ip netns exec one bash -c links")),
            "ib0 lo\n");
}

TEST_F(RealLinkTest, RequestsTakeEffectIfTheCommandDoesNotWaitForReplies) {
  EXPECT_EQ(on_machine(run("client no_reply") + "cat /sys/class/net/real0/mtu"), "1400\n");
}

TEST_F(RealLinkTest, ASenderThatHasExitedDoesNotGetTheOpenersCapabilities) {
  EXPECT_EQ(on_machine(run("client exited_sender") + "cat /sys/class/net/real0/mtu"), "1500\n");
}

TEST_F(RealLinkTest, AMonitorHearsAllOfABurst) {
  EXPECT_EQ(
      on_machine(
          R"(for n in {1..1500}; do echo route add 2001:db8:$n::/64 dev real0; done | ip -batch -
)" + run("client burst")),
      "1500\n");
}

TEST_F(RealLinkTest, AContainersRootHearsNothingFromTheMachinesNetwork) {
  EXPECT_EQ(on_machine(R"(mkdir m; mkfifo go made; hcafs mount m
unshare -Urn hcafs exec -m m -- bash -c 'echo $$ > go; read < made; ip link show inner > /dev/null
touch monitor; ip monitor all-nsid address > monitor & until grep -q 10.7 monitor; do ip addr add 10.7.0.1/8 dev inner; ip addr flush dev inner; done
echo > go; read < made; ip addr add 10.8.0.1/8 dev inner; heard monitor 10.8; kill $!; grep -c 10.6 monitor' &
read pid < go; ip link add outer type veth peer name inner netns $pid; echo > made
read < go; ip addr add 10.6.0.1/8 dev outer; echo > made; wait; hcafs unmount m)"),
            "0\n");
}

TEST_F(RealLinkTest, AttachRefusesAContainerThatCouldChangeIt) {
  EXPECT_THAT(on_machine(kRealIb0 + std::string(R"(mkdir m; hcafs mount --log-level error m
for caps in +net_admin -net_admin; do
  unshare -m setpriv --bounding-set $caps sleep 50 & until [ $(cat /proc/$!/comm) = sleep ]; do :; done
  hcafs attach -m m $!; echo status $?; kill $!
done; hcafs unmount m)")),
              ContainsRegex("would change the real link.*status 1\n.*status 0\n"));
}

TEST_F(RealLinkTest, ItStaysGuardedAfterTheDaemonHasEnded) {
  EXPECT_THAT(
      on_machine(
          kRealIb0 +
          std::string(R"(mkdir m; mkfifo up go; hcafs mount -f --log-level error m & daemon=$!
heard /proc/self/mountinfo "$PWD/m "
hcafs exec -m m -- bash -c 'echo > up; read < go; ip link set ib0 down; ifconfig ib0 down; client tcp 2>&1 | tail -1' &
read < up; kill $daemon; wait $daemon; echo > go; wait; real_ib0)")),
      AllOf(HasSubstr("Operation not permitted"), HasSubstr("Network is unreachable"),
            EndsWith("true 1500 10.9.9.9\n")));
}

TEST_F(RealLinkTest, NoIndexMeansBothKindsOfLink) {
  EXPECT_EQ(on_machine("mkfifo go made; (read index < go; ip link add same index $index type "
                       "bridge; echo > made) &\n" +
                       run(R"(ip link add late index 1001 type bridge; ip link set late mtu 1400
cat /sys/class/net/{late,ib0}/mtu; cat /sys/class/net/ib0/ifindex | tee go; read < made
ip link set same mtu 1300; cat /sys/class/net/{same,ib0}/mtu)")),
            "1400\n2044\n100000001\nRTNETLINK answers: Name not unique on network\n1500\n2044\n");
}

TEST_F(RealLinkTest, AClientHasItsOwnRightsAndNotTheDaemons) {
  EXPECT_EQ(
      on_machine(run(
          R"(for less in 'setpriv --bounding-set -net_admin' 'unshare -Ur' 'setpriv --reuid 65534'; do
  $less sh -c 'ip link set real0 mtu 1400; ip link add new type bridge; ethtool -K real0 tx off' 2>&1 | grep -c 'not permitted'
done; client dropped_rights; cat /sys/class/net/real0/mtu; client both_kinds; cat /sys/class/net/{ens0np0,real0}/mtu)")),
      "3\n3\n3\nEPERM EPERM EACCES\n1500\nok ok ENODEV\n1300\n1300\n");
}

// The client is root over its own network namespace, and the daemon is root over the machine.
TEST_F(RealLinkTest, AContainersRootCannotReachOutOfItsNetwork) {
  EXPECT_EQ(
      on_machine(R"(mkdir m; hcafs mount m; exec 7< /proc/self/ns/net
unshare -Urn hcafs exec -m m -- bash -c 'ip link add inner type veth peer name other; links
ip link set inner netns '$$'; for n in {3..40}; do ip link set inner netns /proc/self/fd/$n; done 2> /dev/null'
links; hcafs unmount m)"),
      "ens0np0 ib0 inner lo other\nRTNETLINK answers: Operation not permitted\nlo real0 real1\n");
}

TEST_F(RealLinkTest, RequestsNameTheClientsOwnDescriptorsAndProcesses) {
  EXPECT_EQ(on_machine("mount -t tmpfs tmpfs /run\n" +
                       run(R"(ip netns add one; ip link set real0 netns one
ip netns exec one bash -c links
unshare -pf --mount-proc bash -c 'unshare -n sleep 50 & until [ $(cat /proc/$!/comm) = sleep ]; do :; done
ip link add near type veth peer name away netns $!; nsenter -t $! -n bash -c links')")),
            "lo real0\naway lo\n");
}

TEST_F(RealLinkTest, SysfsFollowsLinksThatComeAndGo) {
  const std::string script = R"(cd /sys/class/net; ls late 2> /dev/null
ip link add late mtu 1400 type bridge; echo *; cat late/mtu; basename $(realpath late/subsystem)
echo 1300 > late/mtu; ip -j link show late | jq .[0].mtu; ip link set late name later; ip link del real0; echo *
ip link add real0 mtu 1200 type bridge; cat real0/mtu; ls /sys/devices/virtual/net | xargs)";
  const std::string expected =
      "ens0np0 ib0 late lo real0 real1\n1400\nnet\n1300\nens0np0 ib0 later lo\n1200\nlater lo "
      "real0\n";
  EXPECT_EQ(on_machine(run(script)), expected);
  EXPECT_EQ(on_machine("mkdir m; hcafs mount m; hcafs exec -m m -- bash -c " +
                       shell_quoted(script) + "; hcafs unmount m"),
            expected);
}

TEST_F(RealLinkTest, ANewNetworkNamespaceHasNoSimulatedLinks) {
  EXPECT_EQ(
      on_machine(run(
          R"(unshare -n sh -c 'ifconfig -a | grep -c mtu; grep -c ib0 /proc/net/if_inet6; rdma dev | wc -l'
rdma system set netns exclusive; unshare -n rdma dev | wc -l; rdma dev | wc -l)")),
      "1\n0\n2\n0\n2\n");
}

}  // namespace
}  // namespace hcafs::test
