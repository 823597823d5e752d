#include <unistd.h>

#include <boost/filesystem.hpp>

#include "tests/support/clients.h"
#include "tests/support/mounted.h"
#include "tools/capture/attributes.h"

namespace hcafs::test {
namespace {

class CaptureTest : public MountTest {
 protected:
  // Swaps the mount for a replay of the source. Gives the topology.
  std::string replay(const std::string& source, const std::string& options = "") {
    std::string topology = output_of("hcafs capture --from " + source + ' ' + options);
    if (daemon_) stop_daemon();
    mount_topology(topology);
    return topology;
  }

  static Snapshot devices_in(const std::string& classes) {
    Snapshot all;
    for (const auto& entry : boost::filesystem::directory_iterator(classes)) {
      for (const auto& [name, text] : snapshot_of(entry.path().string() + "/."))
        all[entry.path().filename().string() + '/' + name] = text;
    }
    return all;
  }

  // Gives the folder that holds sys.
  std::string small_tree() {
    for (const auto& [name, text] :
         Snapshot{{"node_desc", "node17 abc0\n"},
                  {"node_guid", "0002:c903:00a1:b2c3\n"},
                  {"serial", "RX77123\n"},
                  {"odd, {name}", "caf\xc3\xa9"},
                  {"binary", std::string("\0\xff\1", 3)},
                  {"ports/1/state", "4: ACTIVE\n"},
                  {"ports/1/phys_state", "4: ACTIVE\n"},
                  {"ports/1/link_layer", "Ethernet\n"},
                  {"ports/1/counters/port_xmit_data", "1000\n"},
                  {"ports/1/counters/symbol_error", "N/A (no PMA)\n"},
                  {"ports/1/hw_counters/tx_bytes", "7"},
                  {"ports/1/gids/0", "fe80:0000:0000:0000:0202:c9ff:fea1:b2c3\n"},
                  {"ports/1/gids/1", "0000:0000:0000:0000:0000:ffff:0a07:9f47\n"}}) {
      temp_.write("tree/sys/devices/pci0000:3a/0000:3b:00.0/infiniband/abc0/" + name, text);
    }
    temp_.write("tree/sys/devices/pci0000:3a/0000:3b:00.0/numa_node", "1\n");
    temp_.write("tree/sys/devices/pci0000:3a/0000:3b:00.0/net/enx0002c9a1b2c3/address",
                "00:02:c9:a1:b2:c3\n");
    output_of("cd " + temp_ /
                          "tree/sys; mkdir -p class/infiniband; cd class/infiniband; ln -s "
                          "../../devices/pci0000:3a/0000:3b:00.0/infiniband/abc0; ln -s "
                          "../../../0000:3b:00.0 abc0/device");
    return temp_ / "tree";
  }
};

TEST_F(CaptureTest, APresetIsShortAndMountsToTheSameTree) {
  for (const char* preset : {"default", "gpu-node", "mixed"}) {
    mount(std::string("--preset ") + preset);
    ctl("clock advance 1s");
    const Snapshot original = snapshot_of(path("/sys"));
    EXPECT_LE(occurrences(replay(root()), "\n"), 130U) << preset;
    EXPECT_EQ(differences(original, snapshot_of(path("/sys"))), "") << preset;
    stop_daemon();
  }
  EXPECT_EQ(output_of("hcafs run --topology " +
                      temp_.write("t.yaml", "devices: [{model: efa, count: 40, ports: 3}]") +
                      " --clock manual -- hcafs capture"),
            "version: 1\ndevices:\n  - {model: efa, ports: 3, count: 40}\n");
}

TEST_F(CaptureTest, AnUnknownDriverIsFaithfulAndAlive) {
  const std::string tree = small_tree();
  replay(tree);
  EXPECT_EQ(differences(devices_in(tree + "/sys/class/infiniband"), devices_in(path(""))), "");
  EXPECT_EQ(sh("cat abc0/device/{numa_node,net/*/address}"), "1\n00:02:c9:a1:b2:c3\n");
  for (const char* line : {"traffic abc0/1 tx=32b/s", "clock advance 1s", "link abc0/1 down"})
    ctl(line);
  EXPECT_EQ(sh("cd abc0/ports/1; cat counters/* hw_counters/* phys_state"),
            "1001\nN/A (no PMA)\n11\n3: Disabled\n");
  ctl("unplug 3b:00.0");
  EXPECT_THAT(list(""), IsEmpty());
}

TEST_F(CaptureTest, EveryKindOfSourceGivesTheSameTopology) {
  const std::string tree = small_tree();
  const std::string topology = output_of("hcafs capture --from " + tree);
  for (const char* pack : {"tar -czf a sys", "tar -cjf a sys", "tar -cJf a ./sys",
                           "tar --zstd -cf a --transform 's,^sys,bundle/node17/sys,' sys",
                           "zip -qry a.zip sys; mv a.zip a"})
    EXPECT_EQ(output_of(fmt::format("cd {}; {}; hcafs capture --from a", tree, pack)), topology)
        << pack;
  EXPECT_EQ(output_of("tar -C " + tree + " -c sys | hcafs capture --from -"), topology);
  output_of("cd " + tree + "; mkdir bare; cp -r sys/devices/*/*/infiniband/abc0 bare");
  EXPECT_THAT(replay(tree + "/bare"), HasSubstr("0000:3b:00.0"));
  EXPECT_EQ(read("abc0/serial"), "RX77123\n");
  replay(temp_.write("a.ttar",
                     "\xef\xbb\xbf# note\r\nPath: x/sys/class/infiniband/a/ports/1/b\r\nLines: "
                     "2\r\nPath: NULLBYTE\\EOF\r\nlastEOF\r\nMode: 644\r\n\r\nPath: "
                     "x/sys/class/infiniband/a/c\r\nSymlinkTo: ports\r\n"));
  EXPECT_EQ(read("a/c/1/b"), std::string("Path: \0EOF\nlast", 15));
}

TEST_F(CaptureTest, TheCollectorKeepsErrorsAndPlainTarIsUnpadded) {
  mount_topology(
      "devices: [{model: connectx-6dx, ports: [{addresses: [192.0.2.1], counters: {link_downed: "
      "3}}], files: {broken: {errno: EBUSY}, knob: {mode: '0200'}}}]");
  const std::string topology = output_of("hcafs capture --from " + root());
  EXPECT_THAT(topology, AllOf(HasSubstr("broken: {errno: EBUSY}"), HasSubstr("0200")));
  EXPECT_EQ(output_of("busybox sh " HCAFS_SOURCE_DIR "/tools/hcafs-collect " + path("/sys") +
                      " | hcafs capture --from -"),
            topology);
  shell("tar -C " + root() + " -czf " + temp_ / "padded.tgz sys");
  EXPECT_LE(occurrences(replay(temp_ / "padded.tgz"), "\n"), occurrences(topology, "\n") + 2);
  EXPECT_EQ(read("mlx5_0/ports/1/counters/link_downed") + read("mlx5_0/ports/1/gid_attrs/types/9"),
            "3\n<EINVAL>");
}

TEST_F(CaptureTest, TheCollectorTakesEachAttributeThatASurveyReads) {
  const std::string script = *read_file(HCAFS_SOURCE_DIR "/tools/hcafs-collect");
  for (const auto names :
       {std::span<const std::string_view>(capture::kPciAttributes), {capture::kNetdevAttributes}}) {
    for (const std::string_view name : names)
      EXPECT_THAT(script, testing::ContainsRegex(fmt::format("[ /]{}[ \"\n]", name)));
  }
}

TEST_F(CaptureTest, ACardOfEightFunctionsStaysOneCard) {
  mount_topology("devices: [{model: connectx-6dx, functions: 8}]");
  EXPECT_THAT(output_of("hcafs capture --from " + root()), HasSubstr("functions: 8"));
}

TEST_F(CaptureTest, AVirtualFunctionGetsItsCardsModel) {
  EXPECT_EQ(output_of("hcafs run -e 'vfs mlx5_0 1' -e 'vfs mlx5_1 1' -- hcafs capture | "
                      "grep -o 'model: .*' | sort | xargs"),
            "model: connectx-6dx model: connectx-6dx model: connectx-7 model: connectx-7\n");
}

TEST_F(CaptureTest, OnlyReadsAndGivesUpOnWhatHangs) {
  mount("--preset mixed --trace " + temp_ / "trace");
  ctl("fault mlx5_0/ports/1/hw_counters on=query hang");
  ctl("fault mlx5_1/ports/1/pkeys errno=EIO");
  const Outcome outcome = shell("hcafs capture --timeout 1s --from " + root());
  EXPECT_THAT(outcome.err, HasSubstr("no answer, so it is kept as ETIMEDOUT"));
  EXPECT_EQ(
      output_of(
          R"(jq -r 'select(.path != "/control") | .op + .path' )" +
          temp_ /
              R"(trace | grep -cE '^write|/(config|resource|reset|chip_reset|remove|rescan)$' || true)"),
      "0\n");
  stop_daemon();
  mount_topology(outcome.out);
  EXPECT_EQ(read("mlx5_0/ports/1/hw_counters/out_of_buffer") + list("mlx5_1/ports/1/pkeys").front(),
            "<ETIMEDOUT><EIO>");
}

TEST_F(CaptureTest, FollowsNoLinkOutOfTheSource) {
  const std::string tree = small_tree();
  temp_.write("outside/ports/1/state", "secret\n");
  output_of(
      fmt::format("cd {}/sys/class/infiniband; ln -s {} a; ln -s ../../../../outside b; ln -s "
                  "../../../../../../../outside/ports abc0/c; mkfifo abc0/pipe",
                  tree, temp_ / "outside"));
  const Outcome outcome = shell("hcafs capture --from " + tree);
  EXPECT_EQ(occurrences(outcome.err, "warning"), 4U) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("name: abc0"), Not(HasSubstr("secret"))));
}

TEST_F(CaptureTest, BadSourcesGetAClearError) {
  const std::string tree = small_tree();
  for (const auto& [make, reason] :
       {std::pair("tar -cz sys | head -c 300 > a", "a: the archive is damaged"),
        {"echo hello > a", "a:1: not a folder"},
        {": > a", "no RDMA device"},
        {"tar -cf a -C /etc passwd", "no RDMA device"},
        {"printf 'Path: a\\nLines: 2\\nb\\n' > a", "a: line 3: it ends inside a file"},
        {"rm a", "No such file"},
        {R"(printf 'Path: a \rLines: 1 \rb \r' > a)", "a: line 2: \"1 \" is not a count"},
        {"truncate -s 17G big; tar -c big | head -c 20480 > a; rm big", "limit of"}}) {
    const Outcome outcome = shell(fmt::format("cd {}; {}; hcafs capture --from a", tree, make));
    EXPECT_EQ(outcome.status, 2) << make;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(CaptureTest, AnonymizingKeepsWhatFollowsFromOneAnother) {
  const std::string topology = replay(small_tree(), "--anonymize");
  for (const char* secret : {"node17", "b2c3", "b2:c3", "RX77123", "10.7.", "9f47"})
    EXPECT_THAT(topology, Not(HasSubstr(secret)));
  EXPECT_EQ(sh("cat anon1/{node_desc,node_guid,ports/1/gids/*} ../net/enx0002c9000001/address"),
            "host1 "
            "anon1\n0002:c903:0000:0001\nfe80:0000:0000:0000:0202:c9ff:fe00:0001\n0000:0000:0000:"
            "0000:0000:ffff:c612:0101\n00:02:c9:00:00:01\n");
}

TEST_F(CaptureTest, AnonymizingFindsEachSpellingInValuesNamesAndLinks) {
  for (const auto& [name, text] :
       Snapshot{{"node_desc", "node17 2001:db8:aa::17\n"},
                {"uevent", "NAME=roce_node17\n"},
                {"ports/1/state", "4: ACTIVE\n"},
                {"peer_10.1.2.3/node17", "1\n"},
                {"notes",
                 "10.1.2.3:4791 fe80::e42:a1ff:feab:cdef NODE17.corp-it.example.com "
                 "0C42A10300ABCDEF 0c-42-a1-ab-cd-ef 2026-01-02 123456789012\n"}}) {
    temp_.write("roce_node17/" + name, text);
  }
  output_of("ln -s peer_10.1.2.3/node17 " + temp_ / "roce_node17/link");
  replay(temp_ / "roce_node17/", "--anonymize");
  EXPECT_EQ(
      sh("cd roce_host1; cat node_desc uevent notes link; readlink link"),
      "host1 2001:db8:0:1::1\nNAME=roce_host1\n198.18.1.1:4791 fe80::e42:a1ff:fe00:1 host1 "
      "0c42a10300000001 0c-42-a1-00-00-01 2026-01-02 123456789012\n1\npeer_198.18.1.1/host1\n");
}

TEST_F(CaptureTest, ADamagedChecksumOrAMissingEndIsNoticed) {
  const std::string tree = small_tree();
  const auto expect_damage = [&](const std::string& bytes, const std::string& what) {
    const Outcome outcome = shell("hcafs capture --from " + temp_.write("a", bytes));
    EXPECT_EQ(outcome.status, 2) << what;
    EXPECT_THAT(outcome.err, HasSubstr("the archive is damaged")) << what;
  };
  // Much padding puts the last checksum far behind the end of the tar.
  const std::string pack = "tar -b 2048 -c -C " + tree + " sys";
  for (const auto& [program, checksum_from_end] :
       {std::pair("gzip", 6U), {"bzip2", 3}, {"xz", 27}, {"zstd", 2}}) {
    std::string bytes = output_of(pack + " | " + program);
    expect_damage(bytes.substr(0, bytes.size() - 16), program);
    bytes[bytes.size() - checksum_from_end] ^= 1;
    expect_damage(bytes, program);
  }
  const std::string plain = output_of(pack);
  expect_damage(plain.substr(0, (plain.find_last_not_of('\0') / 512 + 1) * 512), "tar");
  EXPECT_THAT(shell("hcafs capture --from /dev/zero").err, HasSubstr("no RDMA device"));
}

TEST_F(CaptureTest, TheCollectorGoesOnPastADirectoryThatCannotBeListed) {
  mount_topology("devices: [efa]\nsetup: [fault efa_0/hw_counters errno=EIO]");
  EXPECT_EQ(output_of("sh -s " + path("/sys") +
                      " < " HCAFS_SOURCE_DIR "/tools/hcafs-collect | hcafs capture --from -"),
            output_of("hcafs capture --from " + root()));
}

TEST_F(CaptureTest, RatesReplayALiveHostsTraffic) {
  mount_topology(
      "devices: [efa]\nsetup: [traffic efa_0 tx=8Gb/s size=1000, counter "
      "efa_0/ports/1/hw_counters/rx_drops rate 1000/s]",
      "--clock real");
  EXPECT_THAT(replay(root(), "--rates 100ms"),
              AllOf(ContainsRegex("traffic efa_0/1 tx=[0-9]+b/s size="),
                    ContainsRegex("rx_drops rate [0-9]+/[0-9]+ms"), Not(HasSubstr("rx="))));
}

// Captures of real hosts, which are others' work and so not part of this project.
TEST_F(CaptureTest, RealTreesSurviveByteForByteAndMove) {
  const std::string trees = HCAFS_SOURCE_DIR "/../shared/trees";
  if (access(trees.c_str(), R_OK) != 0) GTEST_SKIP() << "no sample trees at " << trees;
  REQUIRE_PROGRAM("prometheus-node-exporter");
  int with_series = 0;
  for (const auto& entry : boost::filesystem::directory_iterator(trees)) {
    const std::string source = entry.path().string();
    if (source.ends_with(".md")) continue;
    const std::string unpacked = temp_ / entry.path().filename().string();
    output_of(fmt::format(
        "mkdir {0}; tar -C {0} -xf {1}", unpacked,
        source.ends_with(".ttar") ? source.substr(0, source.size() - 4) + "tar.gz" : source));
    replay(source);
    EXPECT_EQ(differences(devices_in(unpacked + "/sys/class/infiniband"), devices_in(path(""))), "")
        << source;
    const std::string series = scrape("", "--path.sysfs=" + unpacked + "/sys");
    EXPECT_EQ(scrape("", "--path.sysfs=" + path("/sys")), series) << source;
    with_series +=
        !source.ends_with(".ttar") && series.find("data_received_bytes_total{") != std::string::npos
            ? 1
            : 0;
    for (const std::string& device : list("")) {
      const std::uint64_t before = number(device + "/ports/1/counters/port_xmit_data");
      for (const std::string& line : {"link " + device + " up", "traffic " + device + " tx=32b/s",
                                      std::string("clock advance 1s"), "link " + device + " down"})
        ctl(line);
      EXPECT_EQ(number(device + "/ports/1/counters/port_xmit_data"), before + 1) << device;
      EXPECT_THAT(read(device + "/ports/1/state"), StartsWith("1: DOWN"));
    }
  }
  EXPECT_GE(with_series, 2);
}

}  // namespace
}  // namespace hcafs::test
