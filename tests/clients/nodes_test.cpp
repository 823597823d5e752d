#include <set>

#include "hw/util/text.h"
#include "tests/support/clients.h"

namespace hcafs::test {
namespace {

TEST(ClusterNode, IdentitiesFollowFromTheNameAndDiffer) {
  REQUIRE_FUSE();
  const TempDir temp;
  const std::string host = "--topology " + temp.write("host.yaml", R"(base: default
devices:
  - {model: connectx-5, node_guid: 0x11, ports: [{lid: 9}]}
  - {model: connectx-6dx, ports: [{mac: 02:00:00:00:00:01, addresses: [192.0.2.11]}]}
setup:
  - address mlx5_3/1 add 192.0.2.127
  - address mlx5_3/1 del 192.0.2.127
  - address mlx5_3/1 add "2001:db8::5/64"
)");
  const auto identities = [&](const std::string& node) {
    return split(run_script("cat */node_guid mlx5_[02]/ports/1/lid ../net/ens*/address "
                            "mlx5_[13]/ports/1/gids/2 mlx5_3/ports/1/gids/4",
                            host + " --node " + node),
                 '\n');
  };
  std::set<std::string> all;
  for (const char* node : {"kind-worker", "kind-worker2", "kind-worker3", "kind-control-plane",
                           "10.0.0.5", "10.0.0.6"}) {
    const std::vector<std::string> own = identities(node);
    EXPECT_THAT(own.at(8), StartsWith("0000:0000:0000:0000:0000:ffff:c000:02"));
    EXPECT_THAT(own.at(10), StartsWith("2001:0db8:0000:0000"));
    all.insert(own.begin(), own.end());
  }
  EXPECT_EQ(all.size(), 6U * 11);
  EXPECT_EQ(identities("kind-worker2"), identities("KIND-WORKER2.example.org"));
}

TEST(ClusterNode, DeviceNodesComeAndGoAndSpareRealOnes) {
  REQUIRE_FUSE();
  REQUIRE_ROOT();
  const TempDir temp;
  temp.write("config/topology.yaml", "devices: [connectx-6dx]");
  temp.write("config/scenario.scn", "rename mlx5_0 roce0");
  EXPECT_EQ(
      output_of("cd " + temp.path() + "; unshare -m bash -c " + shell_quoted(R"(exec 2>&1
mkdir dev; mount -t tmpfs tmpfs dev; mkdir dev/infiniband; mknod dev/infiniband/uverbs0 c 231 192
hcafs node --device-nodes dev run/host; ls dev/infiniband; rm dev/infiniband/*; mknod dev/infiniband/umad9 c 1 5
hcafs node --config config --install bin --device-nodes dev run/host &
until [ -e run/host/control ]; do sleep 0.02; done
echo dev/infiniband/* bin/* $(ls run/host/sys/class/infiniband)
hcafs node --device-nodes dev run/other; rm dev/infiniband/umad0; mknod dev/infiniband/umad0 c 231 0
hcafs ctl -m run/host unplug roce0; ls dev/infiniband; rm dev/infiniband/umad0; kill $!; wait; ls dev run/host)")),
      R"(hcafs: this node has RDMA of its own, as dev/infiniband/uverbs0 shows: leave out --device-nodes
uverbs0
dev/infiniband/rdma_cm dev/infiniband/umad0 dev/infiniband/uverbs0 bin/hcafs bin/hcafs-runtime roce0
hcafs: another hcafs keeps its nodes in dev/infiniband
rdma_cm
umad0
dev:

run/host:
)");
}

TEST(ClusterNode, EachDaemonTakesItsOwnEntryAndSharesNoChange) {
  REQUIRE_FUSE();
  REQUIRE_ROOT();
  const TempDir temp;
  temp.write("config/topology.yaml", R"(hosts:
  - {name: worker%d, count: 2, devices: [connectx-7, connectx-6dx]}
  - {name: control-plane, devices: [connectx-5]}
)");
  temp.write("config/scenario.scn", "link worker2:mlx5_1/1 down");
  // The flags are those of the DaemonSet.
  temp.write("daemons.sh", R"sh(for node in worker1 worker2.example.org control-plane; do
  hcafs node --node=$node --config=config --install=bin /run/$node &
  until [ -e /run/$node/control ]; do kill -0 $!; sleep 0.02; done
done
one=/run/worker1 two=/run/worker2.example.org devices=sys/class/infiniband
cat {$one,$two,/run/control-plane}/$devices/mlx5_0/node_desc > names
cat /run/*/$devices/{*/node_guid,mlx5_0/ports/1/lid} /run/*/sys/class/net/ens*/address > identities
cat {$two,$one/hosts/worker2}/$devices/mlx5_0/{node_guid,ports/1/lid} > views
cat {$one,$two,$one/hosts/worker2}/$devices/mlx5_1/ports/1/state > scenario
hcafs ctl -m $two link mlx5_0/1 down
cat {$two,$one/hosts/worker2}/$devices/mlx5_0/ports/1/state > command
)sh");
  output_of(fmt::format("cd {}; {} 50 bash -e daemons.sh", temp.path(),
                        shell_quoted(HCAFS_SOURCE_DIR "/tests/support/isolate")));
  const auto lines = [&](const char* name) { return split(*read_file(temp / name), '\n'); };
  EXPECT_THAT(lines("names"),
              ElementsAre("worker1 mlx5_0", "worker2 mlx5_0", "control-plane mlx5_0"));
  const std::vector<std::string> identities = lines("identities");
  EXPECT_EQ(std::set(identities.begin(), identities.end()).size(), 10U)
      << "five GUIDs, three LIDs and two MACs must differ";
  const std::vector<std::string> views = lines("views");
  EXPECT_THAT(views, ElementsAre(views.at(2), views.at(3), views.at(0), views.at(1)))
      << "both daemons must give worker2 the same GUID and LID";
  EXPECT_THAT(lines("scenario"), ElementsAre("4: ACTIVE", "1: DOWN", "1: DOWN"));
  EXPECT_THAT(lines("command"), ElementsAre("1: DOWN", "4: ACTIVE"));
}

TEST(ClusterNode, ANodeThatIsNotInHostsIsRefused) {
  const TempDir temp;
  temp.write("config/topology.yaml", "hosts: [{name: worker%d, count: 2, devices: [connectx-7]}]");
  const auto outcome = shell(fmt::format(
      "cd {}; hcafs node --node=worker3 --config=config --install=bin run/host", temp.path()));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("--node: unknown node \"worker3\""));
  EXPECT_EQ(output_of("ls -A " + temp.path()), "config\n");
}

TEST(ClusterNode, TheRuntimeLogsItsErrorWhereStandardErrorIsShut) {
  const TempDir temp;
  EXPECT_THAT(output_of(fmt::format("cd {}; ln -s {} hcafs-runtime; ./hcafs-runtime --wrap true "
                                    "--log log create x 2< /dev/null; cat log",
                                    temp.path(), program())),
              HasSubstr("config.json: No such file"));
}

TEST(ClusterNode, BadInputMakesNoFolder) {
  const TempDir temp;
  const auto outcome = shell("hcafs node --preset nothing " + temp / "run/host");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("unknown preset"));
  EXPECT_EQ(output_of("ls -A " + temp.path()), "");
}

}  // namespace
}  // namespace hcafs::test
