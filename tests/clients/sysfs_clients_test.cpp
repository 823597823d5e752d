#include <tuple>

#include "tests/support/clients.h"
#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using ClientTest = MountTest;

TEST_F(ClientTest, NodeExporterSeesTheTrafficAndReactsToFaults) {
  REQUIRE_PROGRAM("prometheus-node-exporter");
  mount("--scenario flapping-link");
  const auto metrics = [&] { return scrape("", "--path.sysfs=" + path("/sys")); };
  const auto series = [](const char* name, const char* value) {
    return HasSubstr(
        fmt::format("node_infiniband_{}{{device=\"mlx5_0\",port=\"1\"}} {}\n", name, value));
  };
  ctl("clock advance 8s");
  EXPECT_THAT(metrics(),
              AllOf(HasSubstr(kScrapeWorked), series("port_data_transmitted_bytes_total", "1e+11"),
                    series("rate_bytes_per_second", "5e+10"), series("state_id", "4")));
  ctl("clock advance 3s");
  EXPECT_THAT(metrics(), AllOf(series("state_id", "1"), series("physical_state_id", "2"),
                               series("link_downed_total", "1")));
  ctl("fault mlx5_0/ports/1/counters/link_downed text=\"N/A (no PMA)\"");
  EXPECT_THAT(metrics(),
              AllOf(HasSubstr(kScrapeWorked), Not(HasSubstr("link_downed_total{device=\"mlx5_0\"")),
                    HasSubstr("link_downed_total{device=\"mlx5_1\"")));
  ctl("fault mlx5_0/ports/1/rate errno=EINVAL");
  EXPECT_EQ(metrics(), "node_scrape_collector_success{collector=\"infiniband\"} 0\n");
}

TEST_F(ClientTest, ToolsWithARootFlagReadAPlainMount) {
  REQUIRE_PROGRAM("ibv_devices");
  REQUIRE_PROGRAM("lspci");
  mount();
  EXPECT_THAT(sh("lspci -A linux-sysfs -O sysfs.path=$HCAFS_MOUNT/sys/bus/pci -nn -d 15b3:"),
              ContainsRegex("ca00:01:00.0 Infiniband controller .0207.: .*15b3:1021.\nca00:02:00.0 "
                            "Ethernet controller .0200.: .*15b3:101d"));
  REQUIRE_ROOT();
  EXPECT_THAT(sh("unshare -mn sh -c 'mount --bind $HCAFS_MOUNT/dev /dev && "
                 "SYSFS_PATH=$HCAFS_MOUNT/sys ibv_devices'"),
              AllOf(ContainsRegex("mlx5_0\\s+" + sh("tr -d ':\\n' < mlx5_0/node_guid")),
                    HasSubstr("mlx5_1")));
}

struct TruePathCase {
  std::string program;
  std::string arguments;
  std::string pattern;
};

class TruePathTest : public testing::TestWithParam<TruePathCase> {};

TEST_P(TruePathTest, SeesTheHost) {
  REQUIRE_FUSE();
  REQUIRE_PROGRAM(GetParam().program);
  EXPECT_THAT(output_of("hcafs run -- " + GetParam().program + ' ' + GetParam().arguments),
              ContainsRegex(GetParam().pattern));
}

INSTANTIATE_TEST_SUITE_P(
    Run, TruePathTest,
    testing::Values(
        TruePathCase{"ibstat", "",
                     "CA 'mlx5_0'\n\tCA type: MT4129.*State: Active\n\t\tPhysical state: "
                     "LinkUp\n\t\tRate: 400\n.*CA 'mlx5_1'.*Link layer: Ethernet"},
        TruePathCase{"ibstatus", "mlx5_0", "state:\\s+4: ACTIVE.*rate:\\s+400 Gb/sec .4X NDR."},
        TruePathCase{"ibv_devices", "", "mlx5_0\\s+a088c20300.*mlx5_1\\s+b8599f0300"},
        TruePathCase{"lstopo-no-graphics", "",
                     "PCI ca00:01:00.0 .InfiniBand.\n\\s+Net \"ib0\"\n\\s+OpenFabrics \"mlx5_0\""},
        TruePathCase{"lspci", "-k -d 15b3:",
                     "ca00:01:00.0 Infiniband controller.*Kernel driver in use: mlx5_core"},
        TruePathCase{"busybox", "realpath /sys/class/infiniband/mlx5_1/device",
                     "^/sys/devices/pcica00:00/ca00:00:02.0/ca00:02:00.0\n$"}),
    [](const auto& each) { return each.param.program.substr(0, each.param.program.find('-')); });

TEST_F(ClientTest, ExportersNeedNoPathFlagUnderRun) {
  REQUIRE_PROGRAM("prometheus-node-exporter");
  REQUIRE_PROGRAM("collectd");
  EXPECT_THAT(scrape("hcafs run --preset gpu-node --", ""),
              AllOf(HasSubstr(kScrapeWorked),
                    HasSubstr("node_infiniband_state_id{device=\"mlx5_9\",port=\"1\"} 4")));
  const std::string settings = temp_.write(
      "collectd.conf",
      "Hostname test\nBaseDir \"" + temp_.path() +
          "\"\nLoadPlugin infiniband\nLoadPlugin csv\n<Plugin csv>\nDataDir stdout\n</Plugin>\n");
  const Child collectd("exec hcafs run -- stdbuf -oL collectd -f -C " + settings);
  EXPECT_TRUE(eventually([&] {
    return testing::Value(
        collectd.out(),
        ContainsRegex("infiniband-mlx5_0:1/ib_state\\S* interval=[0-9.]+ [0-9.]+:4"));
  })) << collectd.out();
}

TEST_F(ClientTest, CheckWarnsOfJustWhatIbstatRefuses) {
  REQUIRE_PROGRAM("ibstat");
  for (const auto& [keys, works] :
       std::vector<std::pair<std::string, bool>>{{"ports: 9", true},
                                                 {"ports: 10", false},
                                                 {"name: " + std::string(18, 'a'), true},
                                                 {"name: " + std::string(20, 'a'), false}}) {
    const std::string topology =
        temp_.write("host.yaml", "devices: [{model: connectx-7, " + keys + "}]");
    EXPECT_EQ(output_of("hcafs check " + topology).find("warning") == std::string::npos, works)
        << keys;
    // A newer ibstat exits with 0 after such a failure.
    const Outcome ibstat = shell("hcafs run --topology " + topology + " -- ibstat");
    if (works) {
      EXPECT_EQ(ibstat.status, 0) << keys;
      EXPECT_THAT(ibstat.out, HasSubstr("Port 1:")) << keys;
    } else {
      EXPECT_EQ(ibstat.out, "") << keys;
      EXPECT_THAT(ibstat.err, ContainsRegex("stat of IB device '.*' failed")) << keys;
    }
  }
}

TEST_F(ClientTest, MstresourceparseDecodesEveryKindOfDump) {
  REQUIRE_PROGRAM("mstresourceparse");
  mount();
  for (const char* line : {"traffic mlx5_0/1 tx=32000b/s rx=32000b/s size=1 op=read",
                           "clock advance 1s", "error mlx5_0/1 bad_rkey qp=0x49"})
    ctl(line);
  const std::string layouts = temp_.write("hcafs.adb", output_of("hcafs dump --adb"));
  for (const auto& [key, segments, field] : std::vector<std::tuple<std::string, int, std::string>>{
           {"HW_CQPC index1=0x49", 4, "state = 0x6"},
           {"HW_SQPC index1=0x48", 4, "psn = 0x3e8"},
           {"HW_RQPC index1=0x48", 4, "cqn = 0x401"},
           {"FULL_SRQC index1=0x100", 5, "log_srq_size = 0x8"},
           {"FULL_CQC index1=0x402", 6, "producer_counter = 0x3ec"},
           {"FULL_EQC index1=1", 5, "producer_counter = 0x2"},
           {"FULL_QPC index1=0x48", 8, "next_send_psn = 0x3e8"},
           {"SND_BUFF index1=0x48 num_of_obj2=all", 259, "wqe_index = 0x3eb"},
           {"RCV_BUFF index1=0x48 num_of_obj2=active", 19, "lkey = 0x1800"},
           {"SRQ_BUFF index1=0x100", 4, "byte_count = 0x1"},
           {"CQ_BUFF index1=0x402 num_of_obj2=active", 7, "syndrome = 0x5"},
           {"EQ_BUFF index1=1", 4, "type = 0x11"},
           {"SX_SLICE index1=0", 4, "failed_qps = 0x1"},
           {"SX_SLICE_ALL", 4, "qps = 0x4"},
           {"RDB index1=0x48 index2=7", 4, "msn = 0x3e7"},
           {"RX_SLICE_ALL", 4, "port = 0x1"},
           {"PRM_QUERY_QP index1=0x4b", 4, "st = 0x2"},
           {"PRM_QUERY_CQ index1=0x400", 4, "consumer_counter = 0x3e8"}}) {
    EXPECT_EQ(write("/dev/rsc_dump/mlx5_0", key), "");
    const std::string dump = temp_.write("dump.bin", read("/dev/rsc_dump/mlx5_0"));
    EXPECT_THAT(
        output_of(fmt::format("mstresourceparse --dump-file {} --adb-file {} 2>&1", dump, layouts)),
        AllOf(HasSubstr(fmt::format("Parse {} segments", segments)),
              HasSubstr("Segment - " + split(key, ' ').front()), HasSubstr(field + '\n'),
              HasSubstr("Segment - TERMINATE"), Not(HasSubstr("Warning")),
              Not(HasSubstr("UNKNOWN"))))
        << key;
  }
}

}  // namespace
}  // namespace hcafs::test
