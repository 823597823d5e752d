#include "hw/data/built_in.h"
#include "hw/topology/quantities.h"
#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

std::string complaint_about(const std::string& yaml, const std::string& scenario = "") {
  const auto simulation = simulate(yaml, scenario);
  return simulation ? "" : simulation.error().reason;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (std::size_t at = 0; at < count; ++at) all += text;
  return all;
}

using TopologyTest = TreeTest;

TEST_F(TopologyTest, BadInputNamesTheFileTheLineAndTheCause) {
  for (const auto& [keys, cause] : std::vector<std::pair<std::string, std::string>>{
           {"fw_vre: 1", "unknown key \"fw_vre\"; did you mean \"fw_ver\"?"},
           {"name: a/b", "cannot hold \"/\""},
           {"name: ..", "cannot be"},
           {"ports: [{rate: 3X HDR}]", "impossible rate"},
           {"ports: [{rate: 123Gb/s}]", "no width and speed make"},
           {"count: many", "not a whole number"},
           {"files: {../x: y}", "cannot be a file's name"},
           {"node_guid: 12", "not a GUID"},
           {"model: e810", "duplicate key"},
           {"ports: [{addresses: [{ip: 192.0.2.1, slot: 2}]}]", "only a RoCE port"},
           {"pci: {aer: {fatal: {BadTLP: 1}}}", "BadTLP cannot be fatal"},
           {"pci: {max_payload: 500}", "not a power of two"},
           {"pci: {vpd: {part: a}}", "neither name nor a keyword"},

           {"temperature: 1.5", "whole number of degrees"},
           {"ports: [{counters: {link_downed: 256}}]", "holds 255 at most"}}) {
    EXPECT_THAT(complaint_about("devices:\n  - model: connectx-7\n    " + keys),
                AllOf(StartsWith("host.yaml:3: "), HasSubstr(cause)));
  }
  EXPECT_EQ(complaint_about("devices:\n- conectx-7"),
            "host.yaml:2: unknown model \"conectx-7\"; did you mean \"connectx-7\"?");
  EXPECT_EQ(complaint_about("devices:\n- {model: efa, name: a}\n- {model: rxe, name: a}"),
            "host.yaml:3: duplicate device name \"a\"");
  EXPECT_THAT(complaint_about("future: 1\nversion: 2"),
              StartsWith("host.yaml:2: version 2 is newer"));
  EXPECT_THAT(complaint_about("devices: []\nsetup:\n- link x/1 up"),
              StartsWith("host.yaml:3: unknown device"));
  EXPECT_THAT(complaint_about("devices:\n\t- efa"), HasSubstr("tabs"));
  EXPECT_THAT(complaint_about("```yaml\ndevices: []"), EndsWith("at \"```yaml\""));
  EXPECT_THAT(complaint_about("devices: [foo]"), Not(HasSubstr("did you mean")));
}

TEST_F(TopologyTest, TextStaysText) {
  load(
      "devices: [{model: efa, fw_ver: 1.10, board_id: 007, hca_type: no, node_desc: '%s {} "
      "$(x)'}]");
  EXPECT_EQ(read("efa_0/fw_ver") + read("efa_0/board_id") + read("efa_0/hca_type") +
                read("efa_0/node_desc"),
            "1.10\n007\nno\n%s {} $(x)\n");
}

TEST_F(TopologyTest, FilesAsPeopleSaveThemGiveTheSameTree) {
  const std::string topology =
      "devices:\n  - model: connectx-7\n    ports:\n      - rate: 2X HDR\n";
  const std::string scenario = "traffic mlx5_0/1 tx=1Gb/s\nclock advance 1s\n";
  load(topology, scenario);
  const Snapshot clean = snapshot("/sys");
  const auto replacing = [](char letter, std::string_view by) {
    return [=](const std::string& text) {
      std::string saved;
      for (const char each : text) saved += each == letter ? std::string(by) : std::string(1, each);
      return saved;
    };
  };
  const auto as_utf16 = [](const std::string& text) {
    std::string saved = "\xff\xfe";
    for (const char each : text) saved += {each, '\0'};
    return saved;
  };
  for (const auto& save : std::vector<std::function<std::string(const std::string&)>>{
           replacing('\n', "\r\n"), replacing('\n', "\r"), replacing('\n', "  # note\n\n"),
           replacing('m', "M"), replacing('r', "R"), as_utf16, [](const std::string& text) {
             return "\xef\xbb\xbf" + text.substr(0, text.size() - 1);
           }}) {
    load(save(topology), save(scenario));
    EXPECT_EQ(differences(clean, snapshot("/sys")), "") << save(topology);
  }
}

TEST_F(TopologyTest, DefinesModelsAndStatesFiles) {
  load(R"(
models:
  mine: {base: connectx-5, name: my%d, ib_stats: false, infiniband: {hw_counters: {own: {counts: tx_packets, bits: 8}}}}
devices:
  - model: mine
    files:
      hca_type: null
      ports/1/has_smi: "0\n"
      ports/1/rate: {text: "0 GB/sec\n", in_place_of: "10 Gb/sec (4X SDR)\n"}
      odd/{a,1..2}: {errno: EIO}
      knob: {text: "1", mode: "0644"}
setup: [traffic my0/1 tx=8000b/s size=1, clock advance 1s]
)");
  EXPECT_EQ(number("my0/ports/1/hw_counters/own"), 1000U % 256);
  EXPECT_EQ(
      read("my0/hca_type") + read("my0/ib_stats") + read("my0/ports/1/stats") + read("my0/odd/2"),
      "<ENOENT><ENOENT><ENOENT><EIO>");
  EXPECT_EQ(read("my0/ports/1/has_smi") + read("my0/ports/1/rate"), "0\n100 Gb/sec (4X EDR)\n");
  ctl("link my0/1 down");
  EXPECT_EQ(read("my0/ports/1/rate"), "0 GB/sec\n");
  EXPECT_EQ(write("my0/knob", "2"), "");
  EXPECT_EQ(read("my0/knob"), "2");
}

TEST_F(TopologyTest, BombsAreRefused) {
  for (const std::size_t depth : {33U, 1'000'000U})
    EXPECT_THAT(complaint_about(repeated("[", depth) + repeated("]", depth)),
                HasSubstr("limit of 32 levels"));
  std::string aliases = "a0: &a0 [x]\n";
  for (int level = 1; level < 12; ++level)
    aliases +=
        fmt::format("a{0}: &a{0} [{1}x]\n", level, repeated(fmt::format("*a{}, ", level - 1), 10));
  EXPECT_THAT(complaint_about(aliases), HasSubstr("limit of 2000000 values"));
}

TEST_F(TopologyTest, AScenarioIsCheckedWholeBeforeItStarts) {
  EXPECT_THAT(complaint_about(preset("default"), "link mlx5_0/1 down\n\nat 1h link mlx5_7/1 up"),
              StartsWith("test.scn:3: at 3600s: unknown device"));
  EXPECT_EQ(complaint_about(preset("default"), "at 2s link efa_0/1 up\nat 1s plug efa"), "");
  for (const hw::BuiltIn& scenario : hw::built_ins("scenarios"))
    EXPECT_EQ(complaint_about(preset("default"), std::string(scenario.text)), "");
}

TEST(Quantities, BitsAndBytesDifferByEight) {
  for (const char* text : {"100Gb/s", "100 Gbps", "100gbps", "100Gbit/s", "12.5GB/s", "12.5GBps",
                           "100000Mb/s", "0.1Tb/s", "100 Gb/sec"})
    EXPECT_EQ(*hw::parse_bit_rate(text), 100'000'000'000U) << text;
  for (const char* text : {"100G", "100gb/s", "100GB/S", "100GB"})
    EXPECT_THAT(hw::parse_bit_rate(text).error().reason,
                StartsWith(fmt::format("\"{}\" is ambiguous", text)));
}

}  // namespace
}  // namespace hcafs::test
