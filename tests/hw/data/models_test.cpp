#include <map>
#include <set>
#include <tuple>

#include "hw/data/built_in.h"
#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

class ModelTest : public TreeTest {
 protected:
  std::string load_model(const std::string& keys) {
    load("devices: [{model: " + keys + "}]");
    return list("").front();
  }
};

// A line for each directory, with numbered files as their count.
std::string listing_of(const Snapshot& files) {
  std::map<std::string, std::vector<std::string>> directories;
  for (const auto& [path, text] : files) {
    const std::size_t slash = path.rfind('/');
    if (!path.starts_with("ports/2"))
      directories[slash == std::string::npos ? "." : path.substr(0, slash)].push_back(
          path.substr(slash + 1));
  }
  std::string lines;
  for (const auto& [directory, names] : directories)
    lines += fmt::format("{}: {}\n", directory,
                         parse_index(names.front()) && directory != "ports"
                             ? fmt::format("{} numbered", names.size())
                             : join(names, " "));
  return lines;
}

// Programs are written against these paths: a name may join a list, but none may leave it.
TEST_F(ModelTest, EachHasItsListOfFiles) {
  for (const std::string& model : hw::built_in_names("models"))
    EXPECT_EQ(listing_of(snapshot(load_model(model))),
              text_or_errno(read_file(data_path("models/" + model + ".txt"))))
        << model;
}

TEST_F(ModelTest, DirectoriesHaveTheSizesOfTheirDrivers) {
  for (const auto& [model, directory, size] :
       std::vector<std::tuple<std::string, std::string, std::size_t>>{
           {"connectx-7", "ib_stats", 29},
           {"connectx-7", "ports/1/counters", 21},
           {"connectx-7", "ports/1/pkeys", 128},
           {"connectx-6dx", "ports/1/hw_counters", 32},
           {"connectx-6dx", "ports/1/gids", 255},
           {"connectx-3", "ports/2/gids", 128},
           {"e810", "ports/1/hw_counters", 47},
           {"e810", "ports/1/gids", 32},
           {"efa", "hw_counters", 13},
           {"efa", "ports/1/hw_counters", 18},
           {"bnxt", "ports/1/hw_counters", 93},
           {"rxe", "ports/1/hw_counters", 16},
           {"rxe", "ports/1/gids", 1024}}) {
    EXPECT_EQ(list(load_model(model) + '/' + directory).size(), size) << model << ' ' << directory;
  }
}

TEST_F(ModelTest, DriversLeaveOutWhatTheyLeaveOut) {
  load(preset("mixed"));
  for (const char* path :
       {"irdma0/board_id", "irdma0/hca_type", "irdma0/ports/1/counters", "irdma1/ports/1/pkeys",
        "hfi1_0/hca_type", "efa_0/ports/1/counters", "switch0/ports/1",
        "switch0/ports/0/hw_counters", "rxe0/device", "mlx4_0/ib_stats"}) {
    EXPECT_EQ(read(path), "<ENOENT>") << path;
  }
  EXPECT_EQ(read("irdma1/node_type"), "4: RNIC\n");
  EXPECT_EQ(read("efa_0/ports/1/link_layer"), "Unknown\n");
  EXPECT_EQ(write("irdma0/node_desc", "a"), "<EOPNOTSUPP>");
}

TEST_F(ModelTest, EveryLinkResolvesAndEveryIdentityIsUnique) {
  load(preset("mixed"));
  for (const auto& [path, text] : snapshot("/sys"))
    EXPECT_TRUE(find("/sys/" + path)) << path << text;
  load(
      "devices: [{model: connectx-3, count: 150}, {model: connectx-6dx, count: 300, functions: "
      "2}]");
  std::set<std::string> seen;
  const auto note = [&](const std::string& path) {
    EXPECT_TRUE(seen.insert(read(path)).second) << path;
  };
  for (const std::string& device : list("")) {
    for (const char* file : {"/node_guid", "/ports/1/gids/0", "/device/uevent"})
      note(device + file);
    if (device.starts_with("mlx4"))
      for (const char* file : {"/ports/1/lid", "/ports/2/lid", "/ports/2/gids/0"})
        note(device + file);
  }
  for (const std::string& netdev : list("/sys/class/net"))
    note("/sys/class/net/" + netdev + "/address");
}

TEST_F(ModelTest, ViewsOfTheSameTrafficAgree) {
  load(preset("default"),
       "traffic mlx5_1/1 tx=8Gb/s rx=16Gb/s size=1000 op=read\nclock advance 1s");
  EXPECT_EQ(number("mlx5_1/ports/1/counters/port_xmit_data"), 250'000'000U);
  EXPECT_EQ(number("mlx5_1/ports/1/counters/port_rcv_packets"), 2'000'000U);
  EXPECT_EQ(number("mlx5_1/ports/1/counters/unicast_rcv_packets"), 2'000'000U);
  EXPECT_EQ(number("mlx5_1/ports/1/hw_counters/rx_read_requests"), 2'000'000U);
  EXPECT_EQ(number("mlx5_1/ports/1/hw_counters/rx_write_requests"), 0U);
  EXPECT_EQ(number("/debug/ethtool/ens0np0/tx_bytes_phy"), 1'000'000'000U);
  load(preset("mixed"), "clock advance 1s");
  for (const char* path :
       {"efa_0/ports/1/hw_counters/tx_bytes", "irdma0/ports/1/hw_counters/ip4OutOctets",
        "bnxt_re0/ports/1/hw_counters/rx_bytes"})
    EXPECT_EQ(number(path), 1'250'000'000U) << path;
}

TEST_F(ModelTest, CountersStickOrWrapAtTheirWidth) {
  load(preset("mixed"));
  for (const auto& [path, after] : {std::pair("mlx5_0/ports/1/counters/symbol_error", 65535ULL),
                                    {"mlx5_0/ports/1/counters/link_downed", 255},
                                    {"mlx5_0/ports/1/counters/local_link_integrity_errors", 15},
                                    {"mlx5_0/ports/1/counters/port_xmit_wait", 4294967295},
                                    {"mlx5_0/ports/1/hw_counters/out_of_buffer", 2},
                                    {"bnxt_re0/ports/1/counters/port_rcv_errors", 2}}) {
    ctl(fmt::format("counter {} set max", path));
    ctl(fmt::format("counter {} add 3", path));
    EXPECT_EQ(number(path), after) << path;
  }
}

TEST_F(ModelTest, RoceGidsFollowTheMacAndTheAddresses) {
  load_model(
      "connectx-6dx, ports: [{mac: 'b8:59:9f:37:82:68', addresses: ['2001:db8::1', 10.7.159.71]}]");
  const std::string port = "mlx5_0/ports/1/";
  EXPECT_EQ(read(port + "gids/1"), "fe80:0000:0000:0000:ba59:9fff:fe37:8268\n");
  EXPECT_EQ(read(port + "gids/3"), "0000:0000:0000:0000:0000:ffff:0a07:9f47\n");
  EXPECT_EQ(read(port + "gid_attrs/types/2") + read(port + "gid_attrs/types/3"),
            "IB/RoCE v1\nRoCE v2\n");
  EXPECT_THAT(read(port + "gids/4"), StartsWith("2001:0db8"));
  ctl("address mlx5_0/1 del 10.7.159.71");
  EXPECT_EQ(read(port + "gids/2"), "0000:0000:0000:0000:0000:0000:0000:0000\n");
  EXPECT_EQ(read(port + "gid_attrs/types/2") + read(port + "gid_attrs/ndevs/2"),
            "<EINVAL><EINVAL>");
  ctl("address mlx5_0/1 add 192.0.2.1 netdev=vlan7");
  EXPECT_EQ(read(port + "gid_attrs/ndevs/2"), "vlan7\n");
}

TEST_F(ModelTest, LifespanParsesAsTheKernelDoes) {
  load();
  const std::string file = "mlx5_0/ib_stats/lifespan";
  for (const auto& [text, value] :
       {std::pair("010\n", 10U), {"+7", 7}, {"-0", 0}, {"10000", 10000}}) {
    EXPECT_EQ(write(file, text), "");
    EXPECT_EQ(number(file), value);
  }
  for (const char* text : {"-1", "10001", "\n", " 5", "0x10", "1.5", "10ms", "5\n\n"})
    EXPECT_EQ(write(file, text), "<EINVAL>") << text;
  EXPECT_EQ(write(file, "2147483648"), "<ERANGE>");
  EXPECT_EQ(read("mlx5_0/ports/1/hw_counters/lifespan"), "10\n");
  load("kernel_hz: 250\ndevices: [connectx-7]");
  EXPECT_EQ(read(file), "12\n");
}

TEST_F(ModelTest, PartialRefreshHoldsOnlyAfterTheFirstCounter) {
  load("devices: [{model: connectx-7, refresh: partial}]",
       "counter mlx5_0/ports/1/hw_counters/out_of_buffer rate 1/ms\nclock advance 1s");
  const auto after_a_tick = [&] {
    ctl("clock advance 1ms");
    return number("mlx5_0/ports/1/hw_counters/out_of_buffer");
  };
  EXPECT_EQ(after_a_tick(), 1001U);
  EXPECT_EQ(after_a_tick(), 1002U);
  EXPECT_EQ(number("mlx5_0/ports/1/hw_counters/rx_write_requests"), 0U);
  EXPECT_EQ(after_a_tick(), 1002U);
}

}  // namespace
}  // namespace hcafs::test
