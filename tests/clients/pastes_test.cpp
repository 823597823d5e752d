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

  [[nodiscard]] static std::string sample(const std::string& name) {
    return *read_file(data_path("fuzz/paste/" + name));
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
  for (const char* name : {"ibdev2netdev", "show_gids", "lspci"})
    EXPECT_THAT(complaint(sample(name)), HasSubstr("capture --from")) << name;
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

std::string ibstat_of(const std::string& type, const std::string& rate) {
  return fmt::format("CA 'mlx5_0'\nCA type: {}\nPort 1:\nState: Active\nRate: {}\n", type, rate);
}

TEST_F(PasteTest, TheModelAgreesWithThePartAndTheRate) {
  const auto status = [](const char* rate, const char* layer) {
    return fmt::format("Infiniband device 'mlx5_0' port 1 status:\nrate: {}\nlink_layer: {}\n",
                       rate, layer);
  };
  for (const auto& [paste, model] : std::vector<std::pair<std::string, std::string>>{
           {status("400 Gb/sec (4X NDR)", "Ethernet"), "connectx-7"},
           {status("100 Gb/sec (2X HDR)", "Ethernet"), "connectx-6dx"},
           {status("800 Gb/sec (4X XDR)", "InfiniBand"), "connectx-8"},
           {status("40 Gb/sec (4X QDR)", "InfiniBand"), "connectx-4"},
           {ibstat_of("MT4121", "100"), "connectx-5"},
           {ibstat_of("MT4133", "100"), "connectx-8"},
           {ibstat_of("MT4126", "400"), "connectx-7"},
           {ibstat_of("MT4126", "25") + "Firmware version: 26.36.1010\n", "connectx-6lx"},
           {"CA 'ibp3s0'\nCA type: MT4103\n", "connectx-3"},
           {"hca_id: rocep4s0\nvendor_id: 0x14e4\nvendor_part_id: 5847\n", "bnxt"},
           {"hca_id: rocep4s0\nvendor_id: 0x8086\nvendor_part_id: 5531\n", "e810"},
           {"hca_id: fabric0\nvendor_id: 0x1175\nvendor_part_id: 9456\n", "opa100"}})
    EXPECT_THAT(capture(paste).out, testing::ContainsRegex("model: " + model + "[,}\n]")) << paste;
  EXPECT_EQ(replay(ibstat_of("MT4121", "100"), "cat mlx5_0/device/device"), "0x1019\n");
  EXPECT_EQ(replay("CA 'mlx4_0'\nPort 1:\nRate: 40 (FDR10)\n", "ibstat | grep -o 'Rate.*'"),
            "Rate: 40 (FDR10)\n");
}

TEST_F(PasteTest, AVirtualFunctionsPartGivesAVirtualFunction) {
  for (const std::string& paste :
       {ibstat_of("MT4124", "200"),
        std::string("hca_id: mlx5_0\nvendor_id: 0x02c9\nvendor_part_id: 4124\n")}) {
    EXPECT_EQ(replay(paste,
                     "cat mlx5_0/hca_type; ibv_devinfo | grep part | xargs; ls mlx5_0/device | "
                     "grep -cE 'sriov|hwmon|vpd' || true"),
              "MT4124\nvendor_part_id: 4124\n0\n");
  }
  EXPECT_THAT(shell("echo 'devices: [{model: rxe, virtual_function: true}]' | hcafs check -").err,
              HasSubstr("a software device cannot be a virtual function"));
}

constexpr const char* kVirtualFunction =
    "3b:00.2 Ethernet controller: Mellanox Technologies ConnectX Family mlx5Gen Virtual Function\n";
constexpr const char* kParentFunction =
    "3b:00.0 Ethernet controller: Mellanox Technologies MT2892 Family [ConnectX-6 Dx]\n";

TEST_F(PasteTest, AVirtualFunctionHasLinkCapabilitiesButNoLinkAndNoBar) {
  const std::string paste = ibstat_of("MT4124", "200");
  EXPECT_EQ(replay(paste, "cat mlx5_0/device/{max,current}_link_speed"),
            "16.0 GT/s PCIe\nUnknown\n");
  EXPECT_EQ(replay(paste, "cat mlx5_0/device/reset_method"), "flr\n");
  EXPECT_EQ(replay(paste, "od -An -tx8 -j16 -N8 mlx5_0/device/config"), " 0000000000000000\n");
  const std::string capabilities = "LnkCap: Port #0, Speed 32GT/s, Width x16\n";
  EXPECT_EQ(replay(kParentFunction + capabilities + "LnkSta: Speed 8GT/s (downgraded), Width x8\n" +
                       kVirtualFunction + capabilities + "LnkSta: Speed unknown, Width x0\n",
                   "cat mlx5_1/device/{max,current}_link_{speed,width} | xargs"),
            "32.0 GT/s PCIe 16 Unknown 0\n");
}

TEST_F(PasteTest, ACapturedVirtualFunctionHasItsLinkCapabilitiesInConfigSpace) {
  REQUIRE_PROGRAM("lspci");
  const std::string captured = run_script("ctl vfs mlx5_1 1; hcafs capture 2> /dev/null");
  EXPECT_THAT(captured, testing::Not(HasSubstr("_link_")));
  EXPECT_THAT(run_script("lspci -vv -s $(basename $(readlink mlx5_2/device)) 2>&1 | grep LnkCap:",
                         "--topology " + temp_.write("host.yaml", captured)),
              HasSubstr("Speed 16GT/s, Width x16"));
}

TEST_F(PasteTest, AVirtualFunctionTakesVfDefaultsAndHasNoVirtualFunctions) {
  for (const auto& [model, id] :
       {std::pair("bnxt", "0x1807\n"), {"x722", "0x37cd\n"}, {"ionic", "0x1003\n"}}) {
    const std::string host = fmt::format("devices: [{{model: {}, virtual_function: true}}]", model);
    EXPECT_EQ(run_script("cat */device/device", "--topology " + temp_.write("host.yaml", host)),
              id);
  }
  EXPECT_THAT(shell("echo 'devices: [{model: bnxt, virtual_function: true, pci: {total_vfs: 2}}]' "
                    "| hcafs check -")
                  .err,
              HasSubstr("a virtual function cannot have virtual functions"));
}

TEST_F(PasteTest, AVirtualFunctionsNetdevIsOnAVirtualFunction) {
  const std::string row = "mlx5_2 port 1 ==> enp59s0f0v0 (Up)\n";
  EXPECT_EQ(replay(row + kParentFunction + kVirtualFunction, "basename $(readlink mlx5_2/device)"),
            "0000:3b:00.2\n");
  EXPECT_THAT(capture(row).out, HasSubstr("virtual_function: true"));
}

TEST_F(PasteTest, AnUnknownPartIsNeverReplacedSilently) {
  EXPECT_EQ(replay("d2:00.0 InfiniBand: Mellanox Technologies MT25204 [InfiniHost III Lx HCA]\n",
                   "cat mthca0/{device/device,ports/1/link_layer}"),
            "0x6274\nInfiniBand\n");
  EXPECT_THAT(
      capture("3b:00.0 Ethernet controller: Mellanox Technologies CX9 Family [ConnectX-9]\n").err,
      HasSubstr("does not know the part that line 1 names"));
  for (const char* chip :
       {"Ethernet controller: Mellanox Technologies MT53100 [Spectrum-2]", "0200: 15b3:cf6c"})
    EXPECT_EQ(replay(fmt::format("{}01:00.0 {}\n", kParentFunction, chip), "ls"), "mlx5_0\n")
        << chip;
  EXPECT_THAT(capture(ibstat_of("MT4133", "400")).err,
              HasSubstr("does not know the part 15b3:1025"));
  EXPECT_EQ(replay(ibstat_of("MT4133", "400"), "ibv_devinfo | grep part | xargs"),
            "vendor_part_id: 4133\n");
}

TEST_F(PasteTest, ANetdevsNameYieldsToStrongerFacts) {
  for (const auto& [paste, layer] : std::vector<std::pair<std::string, std::string>>{
           {"CA 'mlx4_0'\nPort 1:\nRate: 56\nBase lid: 5\nSM lid: 1\nmlx4_0 port 1 ==> bond0 "
            "(Up)\n",
            "InfiniBand\n"},
           {"CA 'mlx5_0'\nPort 1:\nState: Initializing\nmlx5_0 port 1 ==> eth2 (Down)\n",
            "InfiniBand\n"},
           {"3b:00.0 0207: 15b3:101b\nmlx5_0 port 1 ==> bond0 (Up)\n", "InfiniBand\n"},
           {"hfi1_0 port 1 ==> bond0 (Up)\n", "InfiniBand\n"},
           {"CA 'mlx5_0'\nCA type: MT4125\nmlx5_0 port 1 ==> ib0 (Up)\n", "Ethernet\n"},
           {"mlx5_0 port 1 ==> bond0 (Up)\n", "Ethernet\n"}})
    EXPECT_EQ(replay(paste, "cat */ports/1/link_layer"), layer) << paste;
}

TEST_F(PasteTest, AGidWithNoNetdevGetsNone) {
  const std::string rows =
      "mlx5_0 1 0 fe80:0000:0000:0000:0202:c9ff:fe00:0021 v1\n"
      "mlx5_0 1 1 fe80:0000:0000:0000:0202:c9ff:fe00:0021 v2\n";
  EXPECT_EQ(replay(rows,
                   "cat mlx5_0/ports/1/{gids/1,gid_attrs/{types,ndevs}/{0,1}} 2> /dev/null; rdma "
                   "link | grep -c netdev || true"),
            "fe80:0000:0000:0000:0202:c9ff:fe00:0021\nIB/RoCE v1\nRoCE v2\n0\n");
  EXPECT_EQ(replay(rows + "mlx5_0 1 2 ::ffff:192.0.2.7 192.0.2.7 v2 net1\n",
                   "cat mlx5_0/ports/1/gid_attrs/ndevs/{0,1,2} 2> /dev/null || true"),
            "net1\n");
}

TEST_F(PasteTest, EachDriverOpensUnderTheKernelsNameAndUdevs) {
  std::string paste;
  for (const char* name : {"qib0", "qedr0", "cxgb4_0", "hns_0", "erdma_0", "i40iw0", "ibp59s0",
                           "rocep1s0f0", "iwp3s0f0", "opap1s0", "rdmap0s6"})
    paste += fmt::format("hca_id: {}\n", name);
  paste += "hca_id: rocep7s0\nvendor_id: 0x1077\nhca_id: iwp8s0f4\nvendor_id: 0x1425\n";
  EXPECT_EQ(replay(paste, "ibv_devinfo | grep -c PORT_ACTIVE"), "13\n");
  EXPECT_EQ(replay("hca_id: rdmap0s6\nvendor_id: 0x1d0f\nvendor_part_id: 61344\nhw_ver: 0xEFA0\n",
                   "ibv_devinfo | grep -E 'transport|part|hw_ver' | xargs"),
            "transport: unspecified (4) vendor_part_id: 61344 hw_ver: 0xEFA0\n");
}

TEST_F(PasteTest, WhatTheTextShowsToBeAbsentStaysAbsent) {
  EXPECT_EQ(replay(sample("absent-values"),
                   "ls mlx5_0/ports/1/gids; rdma link show bnxt_re0/1 | xargs; "
                   "ibv_devinfo -v -d bnxt_re0 | grep -c 'GID\\[' || true"),
            "link bnxt_re0/1 state ACTIVE physical_state LINK_UP\n0\n");
  EXPECT_EQ(
      replay("CA 'mlx5_0'\nCA type: \nFirmware version: \nHardware version: \nPort 1:\n"
             "hca_id: mlx5_0\nnode_guid: 0002:c903:0000:0001\nhw_ver: 0x0\nphys_port_cnt: 1\n",
             "ls mlx5_0 | grep -E 'hca_type|hw_rev|board_id'; cat mlx5_0/fw_ver"),
      "\n");
  EXPECT_EQ(replay("Infiniband device 'mlx5_0' port 1 status:\nrate: unknown\n",
                   "cat mlx5_0/ports/1/rate || true"),
            "cat: mlx5_0/ports/1/rate: Invalid argument\n");
}

TEST_F(PasteTest, APlaceholderIsNoValue) {
  for (const char* word : {"...", "N/A", "<redacted>", "xxx", "xx.xx.xxxx", "unknown", "TBD",
                           "MTxxxx", "MT41XX", "20.xx.xxxx", "20.3x.1012", "20.**.1012"}) {
    EXPECT_EQ(capture(fmt::format("CA 'mlx5_0'\nCA type: {0}\nFirmware version: {0}\n", word)).out,
              capture("CA 'mlx5_0'\n").out)
        << word;
  }
}

TEST_F(PasteTest, AValueThatTheReplayCannotHaveGivesAWarning) {
  for (const auto& [paste, warning] :
       {std::pair("CA 'mlx5_0'\nPort 1:\nRate: 7\n", "mlx5_0/1: no link has the rate 7"),
        {"hca_id: mlx5_0\nhw_ver: 0x1234\n", "cannot have the hw_ver 0x1234"},
        {"mlx5_0 port 1 ==> ib0 (Up)\nmlx5_0 port 1 ==> ib0.8001 (Up)\n",
         "ib0.8001 is not the port's own netdev"},
        {"mlx5_0 port 1 ==> ib0 (Up)\nCA 'mlx5_0'\nPort 1:\nState: Down\n",
         "ib0 is up in the text"}})
    EXPECT_THAT(capture(paste).err, HasSubstr(warning));
  EXPECT_THAT(run_script("ctl sf mlx5_1 add 7; ctl sf mlx5_1 add 8; ctl sf mlx5_1 del 7; "
                         "hcafs capture > /dev/null"),
              HasSubstr("it leads to mlx5_core.sf.2, and not to mlx5_core.sf.3"));
}

TEST_F(PasteTest, RatesKeepTheTrafficOfNetdevs) {
  for (const char* port : {"mlx5_0/1", "mlx5_1/1"}) {
    EXPECT_THAT(
        run_script(fmt::format("ctl traffic {} tx=10% op=ip; hcafs capture --rates 500ms", port),
                   "--clock real"),
        testing::ContainsRegex(fmt::format("traffic {} tx=[0-9]+b/s size=[0-9]+ op=ip", port)));
  }
}

TEST_F(PasteTest, RatesSayWhichTrafficIsLeftOut) {
  // The traffic changes between the two looks, so both kinds have grown.
  EXPECT_THAT(
      run_script(R"(ctl traffic mlx5_1/1 tx=10%; hcafs capture --rates 3s &
sleep 1.5; ctl traffic mlx5_1/1 tx=1Mb/s op=ip; wait)",
                 "--clock real"),
      testing::AllOf(HasSubstr("b/s of IP traffic in tx are left out"), HasSubstr("op=write")));
}

TEST_F(PasteTest, CommentMarksCaseAndLineEndsChangeNothing) {
  for (const char* name : {"ibstat", "ibv_devinfo", "ibdev2netdev", "show_gids", "lspci"}) {
    const std::string clean = capture(sample(name)).out;
    const std::string path = temp_.write("clean", sample(name));
    for (const char* damage :
         {"s/^/# /", "s,^,// ,", "s/^/ * /",
          R"(s/$/\r\n/; 1s/^/\xef\xbb\xbf/; s/ port /  PORT /; s/Mellanox/MELLANOX/; s/\tv/\tV/)"})
      EXPECT_EQ(capture(output_of(fmt::format("sed '{}' {}", damage, path))).out, clean)
          << name << ": " << damage;
  }
  EXPECT_EQ(replay("CA 'mlx5_0'\nPort 1:\nState: Down\n# State: Active\n", "cat */ports/1/state"),
            "1: DOWN\n");
}

TEST_F(PasteTest, Ibdev2netdevGivesNetdevsPartsAndAddresses) {
  EXPECT_EQ(replay(sample("ibdev2netdev"), R"sh(for each in *; do
echo $each $(basename $(readlink $each/device)) $(ls $each/device/net) $(cat $each/{hca_type,fw_ver,ports/1/{link_layer,state},device/net/*/operstate})
done)sh"),
            R"(mlx5_0 0000:3b:00.0 ib0 MT4123 20.31.1014 InfiniBand 4: ACTIVE down
mlx5_1 0000:5e:00.0 ens6f0 MT4121 16.27.1016 Ethernet 4: ACTIVE up
mlx5_2 0000:5e:00.2 ens6f0v0 MT4122 16.27.1016 Ethernet 1: DOWN down
)");
  EXPECT_EQ(replay("mlx5_1 port 1 ==> ens2np0 (Down)\n", "rdma link | xargs"),
            "link mlx5_1/1 state DOWN physical_state DISABLED netdev ens2np0\n");
}

TEST_F(PasteTest, ShowGidsGivesEachGidInItsSlot) {
  EXPECT_EQ(
      replay(sample("show_gids"), R"sh(cat mlx5_0/ports/1/{link_layer,gids/0}; cd mlx5_1/ports/1
for slot in {0..6}; do echo $(cat {gids,gid_attrs/types,gid_attrs/ndevs}/$slot 2> /dev/null); done)sh"),
      R"(InfiniBand
fe80:0000:0000:0000:0002:c903:0000:0011
fe80:0000:0000:0000:0202:c9ff:fe00:0021 IB/RoCE v1 ens1np0
fe80:0000:0000:0000:0202:c9ff:fe00:0021 RoCE v2 ens1np0
0000:0000:0000:0000:0000:0000:0000:0000
0000:0000:0000:0000:0000:0000:0000:0000
0000:0000:0000:0000:0000:ffff:c000:0207 IB/RoCE v1 ens1np0.100
0000:0000:0000:0000:0000:ffff:c000:0207 RoCE v2 ens1np0.100
0000:0000:0000:0000:0000:0000:0000:0000
)");
}

constexpr const char* kFunctionsOfDevices =
    "for each in *; do echo $each $(basename $(readlink $each/device)); done";

TEST_F(PasteTest, LspciGivesFunctionsWithTheirLinksAndDrivers) {
  EXPECT_EQ(replay(sample("lspci"), kFunctionsOfDevices),
            "mlx5_0 0000:3b:00.0\nmlx5_1 0000:5e:00.0\nmlx5_2 0000:5e:00.2\n");
  EXPECT_EQ(
      replay(sample("lspci"), R"sh(cd /sys/bus/pci/devices
cat 0000:3b:00.0/{subsystem_device,numa_node,sriov_totalvfs,{max,current}_link_{speed,width}} | xargs
cat 0000:{5e:00.0,5e:00.2,86:00.0,af:00.0}/device | xargs
basename $(readlink 0000:86:00.0/driver); ls 0000:af:00.0 | grep -cx driver || true)sh"),
      "0x0022 1 4 16.0 GT/s PCIe 16 8.0 GT/s PCIe 8\n0x1019 0x101a 0x101d 0x1021\nvfio-pci\n0\n");
}

TEST_F(PasteTest, LspciPrintsItsOutputAgain) {
  REQUIRE_PROGRAM("lspci");
  const std::string host =
      "--topology " + temp_.write("source.yaml",
                                  "devices: [connectx-3, connectx-6lx, bluefield-3, e810, bnxt, "
                                  "efa, opa100, {model: connectx-5, functions: 2}]");
  for (const char* options : {"-D", "-Dn", "-Dnn", "-Dnnk"}) {
    const std::string command = fmt::format(
        "for each in */device; do lspci {} -s $(basename $(readlink $each)); done "
        "2> /dev/null | cat",
        options);
    const std::string output = run_script(command, host);
    EXPECT_EQ(replay(output, command), output) << options;
  }
}

TEST_F(PasteTest, DevicesOfOtherToolsFindTheirFunctionsInLspci) {
  const std::string cards =
      "3b:00.0 Ethernet controller: Mellanox Technologies MT2892 Family [ConnectX-6 Dx]\n"
      "3b:00.1 Ethernet controller: Mellanox Technologies MT2892 Family [ConnectX-6 Dx]\n"
      "5e:00.0 Infiniband controller: Mellanox Technologies MT28908 Family [ConnectX-6]\n";
  EXPECT_EQ(replay(cards + "mlx5_0 port 1 ==> ib0 (Up)\nmlx5_7 port 1 ==> enp59s0f1np1 (Up)\n",
                   kFunctionsOfDevices),
            "mlx5_0 0000:5e:00.0\nmlx5_7 0000:3b:00.1\n");
  EXPECT_EQ(replay("CA 'mlx5_1'\n" + cards, kFunctionsOfDevices), "mlx5_1 0000:3b:00.1\n");
  EXPECT_THAT(capture("CA 'mlx5_1'\n" + cards).err,
              testing::AllOf(
                  HasSubstr("mlx5_1: it is taken to be the function at 0000:3b:00.1"),
                  HasSubstr("0000:5e:00.0: the text names no RDMA device on this PCI function")));
}

TEST_F(PasteTest, ContradictionsAndTextWithNoDeviceNameTheLine) {
  for (const auto& [paste, complaint] :
       {std::pair(
            "CA 'mlx5_0'\nPort 1:\nState: Active\n$ rdma link\nlink mlx5_0/1 state DOWN\n",
            R"(paste.txt:5: ports/1/state of mlx5_0 is "1: DOWN", but line 3 says "4: ACTIVE")"),
        {"CA 'mlx5_0'\nPort 1:\nRate: 100\nmlx5_0/ports/1/rate:200 Gb/sec (4X HDR)\n",
         "paste.txt:4: "},
        {"3b:00.0 0207: 15b3:101b\n3b:00.0 0207: 15b3:1021\n",
         "paste.txt:2: line 1 has another device at 0000:3b:00.0"},
        {"0000:3b:00.0 mlx5_0 (MT4123 - NA) fw 1.2.3 port 1 (ACTIVE) ==> ib0 (Up)\n"
         "3b:00.0 0207: 15b3:1021\n",
         "paste.txt:2: mlx5_0 is at 0000:3b:00.0, but this line names a different kind"},
        {"\nState: Active\n", "paste.txt:2: "}}) {
    const auto outcome = capture(paste);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace hcafs::test
