#include "tests/clients/private_machine.h"

namespace hcafs::test {
namespace {

// Two rails for compute with an IPoIB address each, and a RoCE port.
constexpr const char* kPairOfRails = R"(
hosts:
  - name: n%d
    count: 3
    devices: [{model: connectx-7, count: 2}, connectx-6dx]
    setup:
      - address ib0 add 10.0.0.1/24
      - address ib1 add 10.1.0.1/24
      - address mlx5_2/1 add 10.2.0.1/24
)";

class ClusterTest : public PrivateMachineTest {
 protected:
  // `on HOST COMMAND...` runs a command on another host. `reaches HOST ADDRESS` says whether a
  // datagram from that host is refused there, which shows that IP flows both ways.
  [[nodiscard]] std::string with_helpers(const std::string& script) const {
    temp_.write("reach.py", R"(import socket, sys
def tries(seconds):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.settimeout(seconds)
        try:
            probe.connect((sys.argv[1], 9)); probe.send(b'x'); probe.recv(1)
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
print(sys.argv[1], 'answers' if any(tries(0.3) for _ in range(int(sys.argv[2]))) else 'is silent')
)");
    return fmt::format(R"sh(on() {{ hcafs exec --node "$1" -- "${{@:2}}"; }}
ctl() {{ hcafs ctl "$@" > /dev/null; }}
heard() {{ timeout 20 bash -c 'until grep -sq -- "$1" $0; do :; done' "$@"; }}
reaches() {{ on $1 /usr/bin/python3 {0} $2 30; }}
misses() {{ on $1 /usr/bin/python3 {0} $2 1; }}
)sh",
                       temp_ / "reach.py") +
           script;
  }

  [[nodiscard]] std::string in_cluster(const std::string& script,
                                       const std::string& options) const {
    return on_machine(run(with_helpers(script), options));
  }

  [[nodiscard]] std::string in_cluster_as_nobody(const std::string& script,
                                                 const std::string& options) const {
    return on_machine(as_nobody(temp_, run(with_helpers(script), options)));
  }
};

constexpr const char* kMonitors = R"sh(cd $(mktemp -d); trap 'kill $(jobs -p)' EXIT
for host in gpu0{1..4}; do
  hcafs exec --node $host -- prometheus-node-exporter --web.listen-address=$host:9100 \
    --collector.disable-defaults --collector.infiniband &> $host &
done
for host in gpu0{1..4}; do heard $host Listening; done
report() {
  for host in gpu0{1..4}; do
    curl -s --noproxy '*' $host:9100/metrics | awk -v host=$host '
      /^node_infiniband_state_id/ { ports++; if ($2 != 4) print host, $1 }
      END { if (ports != 10) print host, "has", ports, "ports" }'
  done
  ibqueryerrors | grep -E '^Errors|LinkDowned' | sed -E 's/0x[0-9a-f]+ //'
}
report; echo pulled; ctl link gpu03:mlx5_1/1 down; report)sh";

void expect_one_dead_cable(const std::string& output) {
  EXPECT_THAT(split(output, '\n'),
              ElementsAre("pulled", R"(gpu03 node_infiniband_state_id{device="mlx5_1",port="1"})",
                          AllOf(StartsWith("Errors for"), HasSubstr("leaf2")),
                          HasSubstr("port ALL: [LinkDownedCounter == 1 "),
                          HasSubstr("port 3: [LinkDownedCounter == 1 ")));
}

TEST_F(ClusterTest, ExactlyTheRightMonitorsReportAPulledCable) {
  REQUIRE_PROGRAM("ibqueryerrors");
  expect_one_dead_cable(in_cluster(kMonitors, "--preset gpu-cluster --node mgmt"));
}

TEST_F(ClusterTest, TheMonitorsNeedNoRoot) {
  REQUIRE_PROGRAM("ibqueryerrors");
  expect_one_dead_cable(in_cluster_as_nobody(kMonitors, "--preset gpu-cluster --node mgmt"));
}

constexpr const char* kIdentities = R"(hostname; on n2 bash -c 'hostname; cat /etc/hostname
hcafs exec --node N3 -- cat /sys/class/infiniband/mlx5_1/node_desc; ip -br addr show ib1' | xargs
getent hosts n3 | xargs
for host in n{1..3}; do
  on $host cat /etc/machine-id /proc/sys/kernel/random/boot_id /sys/class/net/*0/address \
    /sys/class/infiniband/*/node_guid /sys/class/infiniband/mlx5_[01]/ports/1/lid
done | sort | uniq -d)";

TEST_F(ClusterTest, EachHostHasItsOwnIdentityFromWhereverItIsEntered) {
  const auto expected =
      ContainsRegex("^n1\nn2 n2 n3 mlx5_1 ib1 UP 10.1.0.2/24[^\n]*\n198.18.0.3 n3\n$");
  EXPECT_THAT(in_cluster(kIdentities, topology(kPairOfRails)), expected);
  EXPECT_THAT(in_cluster_as_nobody(kIdentities, topology(kPairOfRails)), expected);
  const std::string mounted =
      fmt::format("mkdir m; hcafs mount {} m; hcafs exec -m m -- bash -c {}; hcafs unmount m",
                  topology(kPairOfRails), shell_quoted(with_helpers(kIdentities)));
  EXPECT_THAT(on_machine(mounted), expected);
  EXPECT_THAT(on_machine(as_nobody(temp_, mounted)), expected);
}

TEST_F(ClusterTest, TheMachineKeepsItsNameAndItsLinks) {
  EXPECT_EQ(on_machine("state() { hostname; cat /etc/hosts; links; }; state > before\n" +
                       run("hcafs exec --node n2 -- true", topology(kPairOfRails)) +
                       "state | diff - before; links"),
            "lo real0 real1\n");
}

TEST_F(ClusterTest, IpStopsWithTheCableButNotOnTheManagementNetwork) {
  const std::string script = R"(reaches n1 10.0.0.2; reaches n1 10.2.0.3
ctl link n2:ib0 down; ctl link n3:mlx5_2/1 down
misses n1 10.0.0.2; misses n1 10.2.0.3; reaches n1 10.1.0.2; reaches n1 10.0.0.3
ctl link n2 down; reaches n1 n2; ctl restore; reaches n1 10.0.0.2)";
  const std::string expected = R"(10.0.0.2 answers
10.2.0.3 answers
10.0.0.2 is silent
10.2.0.3 is silent
10.1.0.2 answers
10.0.0.3 answers
n2 answers
10.0.0.2 answers
)";
  EXPECT_EQ(in_cluster(script, topology(kPairOfRails)), expected);
  EXPECT_EQ(in_cluster_as_nobody(script, topology(kPairOfRails)), expected);
}

TEST_F(ClusterTest, IpOverAPartitionNeedsItsPkeyAtBothEnds) {
  EXPECT_EQ(in_cluster(R"(for host in n1 n2; do ctl child $host:ib0 add 0x8005 name=p5; done
on n1 ip addr add 10.5.0.1/24 dev p5; on n2 ip addr add 10.5.0.2/24 dev p5
on n1 ip link set p5 up; on n2 ip link set p5 up
ctl pkey n1:mlx5_0/1 add 0x8005; misses n1 10.5.0.2
ctl pkey n2:mlx5_0/1 add 0x8005; reaches n1 10.5.0.2
ctl pkey n2:mlx5_0/1 del 0x8005; misses n1 10.5.0.2)",
                       topology(kPairOfRails)),
            "10.5.0.2 is silent\n10.5.0.2 answers\n10.5.0.2 is silent\n");
}

TEST_F(ClusterTest, IpStopsWhenTheSwitchesAreCutApart) {
  EXPECT_EQ(in_cluster(R"(reaches n1 10.0.0.2; ctl link spine1/1 down; misses n1 10.0.0.2
ctl link spine1/1 up; reaches n1 10.0.0.2)",
                       topology(kPairOfRails + std::string("fabric: {hosts_per_leaf: 1}\n"))),
            "10.0.0.2 answers\n10.0.0.2 is silent\n10.0.0.2 answers\n");
}

TEST_F(ClusterTest, AFaultShowsInItsOwnHostsLogAndEventsOnly) {
  EXPECT_EQ(in_cluster(R"(ctl link n2:mlx5_2/1 down
for host in n1 n2; do
  on $host bash -c 'dmesg | grep -c "Link down"; grep -c "link down" $HCAFS_MOUNT/events' | xargs
done
cat $HCAFS_MOUNT/hosts/n2/sys/class/infiniband/mlx5_2/ports/1/state
hcafs status --node n2 --json | jq -r '.node, .devices[2].ports[0].state'
hcafs ctl --node n2 link mlx5_2/1 up; on n2 rdma link show mlx5_2/1 | cut -d' ' -f4)",
                       topology(kPairOfRails)),
            "0 0\n1 1\n1: DOWN\nn2\nDOWN\nACTIVE\n");
}

TEST_F(ClusterTest, PerfqueryOfAPeerGivesWhatThePeersSysfsShows) {
  REQUIRE_PROGRAM("perfquery");
  EXPECT_EQ(in_cluster(R"(ctl traffic n3:mlx5_1/1 tx=8Gb/s to=n2:mlx5_0/1; ctl clock advance 1s
port=$HCAFS_MOUNT/hosts/n2/sys/class/infiniband/mlx5_0/ports/1; lid=$(($(< $port/lid)))
cat $port/counters/port_rcv_data; perfquery -x $lid 1 | sed -n 's/^PortRcvData:\.*//p'
smpquery nodedesc $lid | sed 's/.*\.//'; saquery NR $lid | sed -n 's/.*NodeDescription\.*//p')",
                       topology(kPairOfRails)),
            "250000000\n250000000\nn2 mlx5_0\nn2 mlx5_0\n");
}

TEST_F(ClusterTest, EachSubnetHasItsOwnSwitchesAndManager) {
  REQUIRE_PROGRAM("ibhosts");
  EXPECT_EQ(in_cluster(R"(ibhosts -C mlx5_0 | wc -l; ibhosts -C mlx5_1 | wc -l
ctl sm down subnet=storage; ctl link a1 down; ctl link a1 up
cat /sys/class/infiniband/*/ports/1/state)",
                       topology(R"(
hosts:
  - {name: a%d, count: 2, devices: [connectx-6, {model: connectx-6, ports: [{subnet: storage}]}]}
  - {name: disk, devices: [{model: connectx-6, ports: [{subnet: storage}]}]}
)")),
            "2\n3\n4: ACTIVE\n2: INIT\n");
}

TEST_F(ClusterTest, EveryHostOfAFabricFileCanBeEntered) {
  REQUIRE_PROGRAM("ibnetdiscover");
  EXPECT_EQ(on_machine(run("ibnetdiscover > fabric.topo", topology(kPairOfRails)) +
                       run(with_helpers(R"(on n3 bash -c 'hostname; ls /sys/class/infiniband'
ctl link n3:mlx5_1/1 down; on n3 cat /sys/class/infiniband/mlx5_1/ports/1/state
ibhosts | grep -c 'n3 mlx5')"),
                           "--fabric fabric.topo --network own")),
            "n3\nmlx5_0\nmlx5_1\n1: DOWN\n1\n");
}

TEST_F(ClusterTest, AStreamGoesOnWhenItsDestinationInAFabricFileIsEntered) {
  REQUIRE_PROGRAM("ibnetdiscover");
  EXPECT_EQ(on_machine(run("ibnetdiscover > fabric.topo", topology(kPairOfRails)) +
                       run(with_helpers(R"(ctl traffic mlx5_0/1 tx=8Gb/s to='n3 mlx5_1'
for second in 1 2; do
  ctl clock advance 1s; on n3 cat /sys/class/infiniband/mlx5_1/ports/1/counters/port_rcv_data
done)"),
                           "--fabric fabric.topo --network own")),
            "250000000\n500000000\n");
}

TEST_F(ClusterTest, AnUnknownNodeIsRefusedWithTheNearestName) {
  EXPECT_THAT(in_cluster("hcafs exec --node gpu3 -- true", "--preset gpu-cluster"),
              AllOf(HasSubstr(R"(unknown node "gpu3")"), HasSubstr("gpu03")));
  EXPECT_THAT(in_cluster("hcafs status --node gpu03", ""), HasSubstr("is a single host"));
}

}  // namespace
}  // namespace hcafs::test
