#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "hw/util/text.h"
#include "tests/support/clients.h"
#include "tests/support/files.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

using testing::HasSubstr;

constexpr Word<const char*> kPastedTools[] = {
    {"ibstat", "ibstat"},
    {"ibstatus", "ibstatus"},
    {"ibv_devinfo", "ibv_devinfo"},
    {"rdma-link", "rdma link"},
    {"grep",
     "for f in state phys_state rate link_layer counters/link_downed; do grep -H . "
     "/sys/class/infiniband/*/ports/*/$f; done"}};

class PasteTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    for (const char* program : {"ibstat", "ibstatus", "ibv_devinfo", "rdma"})
      REQUIRE_PROGRAM(program);
  }

  [[nodiscard]] auto capture(const std::string& paste) const {
    return shell("hcafs capture --from " + temp_.write("paste.txt", paste));
  }
  [[nodiscard]] std::string replay(const std::string& paste, const std::string& script) const {
    const auto captured = capture(paste);
    EXPECT_EQ(captured.status, 0) << captured.err;
    return run_script(script, "--topology " + temp_.write("host.yaml", captured.out));
  }

  TempDir temp_;
};

TEST_F(PasteTest, CheckPointsToCaptureForAPasteAndNotForAMistake) {
  const auto complaint = [&](const std::string& text) {
    const Outcome outcome = shell("hcafs check " + temp_.write("paste.txt", text));
    EXPECT_EQ(outcome.status, 2) << text;
    return outcome.err;
  };
  for (const auto& [name, command] : kPastedTools)
    EXPECT_THAT(complaint(run_script(command)), HasSubstr("capture --from")) << name;
  for (const char* mistake : {"link mlx5_0/1 dwon\n", "devices: [{model: efa, state: up}]\n"})
    EXPECT_THAT(complaint(mistake), testing::Not(HasSubstr("capture"))) << mistake;
}

std::string generated_host(std::mt19937& random) {
  const auto pick = [&](const std::vector<const char*>& choices) {
    return choices[random() % choices.size()];
  };
  std::string yaml = "devices:\n";
  for (auto devices = 1 + random() % 3; devices > 0; --devices) {
    const bool is_infiniband = random() % 2 == 0;
    yaml +=
        fmt::format("  - {{model: {}, fw_ver: {}.{}.{}, link_layer: {}, ports: [",
                    pick({"connectx-3", "connectx-4", "connectx-5", "connectx-6", "connectx-7"}),
                    2 + random() % 30, random() % 50, random() % 9000,
                    is_infiniband ? "infiniband" : "ethernet");
    for (auto ports = 1 + random() % 2; ports > 0; --ports) {
      yaml += fmt::format("{{rate: {}, link: {}, ",
                          pick({"4X QDR", "4X FDR", "1X EDR", "2X HDR", "4X HDR", "4X NDR"}),
                          is_infiniband ? pick({"up", "up", "down", "init", "armed", "disabled"})
                                        : pick({"up", "down"}));
      yaml += is_infiniband ? fmt::format("lid: {}, sm_lid: {}, active_mtu: {}}}, ",
                                          4 * (1 + random() % 9000), 1 + random() % 99,
                                          pick({"2048", "4096"}))
                            : fmt::format("mtu: {}}}, ", pick({"1500", "9000"}));
    }
    yaml += "]}\n";
  }
  return yaml;
}

// As it looks once it has been through a terminal and a mail.
std::string mangled(const std::string& output, const char* tool) {
  std::string paste = fmt::format("Here is what I get:\r\n```\r\n> [root@node ~]# {}\r\n", tool);
  for (std::string line : split(output, '\n')) {
    std::erase(line, '\t');
    paste += "> " + line + "\r\n";
  }
  return paste + "```\r\nAny idea?\r\n";
}

TEST_F(PasteTest, EachToolPrintsItsSampleAgain) {
  for (const auto& [name, command] : kPastedTools) {
    const std::string paste = *read_file(data_path(fmt::format("fuzz/paste/{}", name)));
    EXPECT_EQ(replay(paste, command), paste) << name;
  }
}

TEST_F(PasteTest, GeneratedHostsGoThroughEachToolAndBack) {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    std::mt19937 random(seed);
    const std::string host = fmt::format("--seed {} --topology {}", seed,
                                         temp_.write("source.yaml", generated_host(random)));
    std::string together = run_script("ibv_devinfo -v", host);
    std::string outputs;
    std::string commands;
    for (const auto& [name, command] : kPastedTools) {
      const std::string output = run_script(command, host);
      EXPECT_EQ(replay(mangled(output, command), command), output) << name << ", seed " << seed;
      together += mangled(output, command);
      outputs += output;
      commands += fmt::format("{}\n", command);
    }
    EXPECT_EQ(replay(together, commands), outputs) << "seed " << seed;
  }
}

TEST_F(PasteTest, MasksAndCutsAreFilledInAndNoted) {
  const std::string paste =
      "CA 'mlx5_3'\nCA type: MT4123\nNode GUID: 0xb8599f03xxxxxxxx\nPort 1:\nState: "
      "Initializing\nColour: blue\n...\nState: Down\nRate: 10\nCA 'mlx5_4'\nNode GUID: 0xb8599f";
  EXPECT_THAT(capture(paste).err, testing::AllOf(HasSubstr("ignored lines 6, 8-9, 11"),
                                                 HasSubstr("mlx5_3: its masked digits are made up"),
                                                 HasSubstr("mlx5_3: the model connectx-6 gives")));
  EXPECT_EQ(
      replay(paste, "cd /sys/class/infiniband; cut -c1-9 mlx5_3/node_guid; cat */ports/1/state"),
      "b859:9f03\n2: INIT\n4: ACTIVE\n");
}

TEST_F(PasteTest, StatesOutliveGrepAndOneThatOnlyAFileCanShowIsWarnedOf) {
  EXPECT_EQ(replay("hca_id: mlx4_0\nstate: PORT_ACTIVE (4)\nstate: PORT_DOWN (1)\nhca_id: "
                   "mlx5_1\nstate: PORT_DOWN (1)\n",
                   "cat */ports/*/state"),
            "4: ACTIVE\n1: DOWN\n1: DOWN\n");
  EXPECT_THAT(capture("link mlx5_1/1 state ARMED physical_state LINK_UP netdev enp4s0").err,
              HasSubstr("only this file shows it"));
}

TEST_F(PasteTest, AnErrorOfGrepIsKeptIfItIsTheDevices) {
  EXPECT_EQ(replay("/sys/class/infiniband/mlx5_0/ports/1/state:4: ACTIVE\n"
                   "grep: /sys/class/infiniband/mlx5_0/ports/1/rate: Device or resource busy\n"
                   "grep: /sys/class/infiniband/mlx5_0/fw_ver: Permission denied\n",
                   "cat mlx5_0/ports/1/rate mlx5_0/fw_ver 2>&1 > /dev/null || true"),
            "cat: mlx5_0/ports/1/rate: Device or resource busy\n");
}

TEST_F(PasteTest, ContradictionsAndTextWithNoDeviceNameTheLine) {
  for (const auto& [paste, complaint] :
       {std::pair(
            "CA 'mlx5_0'\nPort 1:\nState: Active\n$ rdma link\nlink mlx5_0/1 state DOWN\n",
            R"(paste.txt:5: ports/1/state of mlx5_0 is "1: DOWN", but line 3 says "4: ACTIVE")"),
        {"CA 'mlx5_0'\nPort 1:\nRate: 100\nmlx5_0/ports/1/rate:200 Gb/sec (4X HDR)\n",
         "paste.txt:4: "},
        {"\nState: Active\n", "paste.txt:2: "}}) {
    const auto outcome = capture(paste);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace hcafs::test
