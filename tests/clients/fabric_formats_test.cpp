#include "hw/util/text.h"
#include "tests/support/clients.h"
#include "tests/support/fabrics.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

class FabricFormatTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    for (const char* program : {"ibnetdiscover", "ibstat"}) REQUIRE_PROGRAM(program);
  }

  [[nodiscard]] static std::string sample(const std::string& name) {
    return *read_file(data_path("fuzz/fabric/" + name));
  }
  // What the script prints in that fabric, without the warnings of hcafs.
  [[nodiscard]] std::string in_fabric(const std::string& text, const std::string& script,
                                      const std::string& options = "") const {
    const Outcome outcome =
        shell(fmt::format("hcafs run --fabric {} {} -- bash {}", temp_.write("fabric", text),
                          options, temp_.write("script", script)));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
  [[nodiscard]] std::string ports_of(const std::string& text) const {
    return in_fabric(text, "ibnetdiscover -p | tr -s ' ' | LC_ALL=C sort");
  }
  [[nodiscard]] Outcome check(const std::string& text) const {
    return shell("hcafs check " + temp_.write("fabric", text));
  }
  [[nodiscard]] std::string warnings_of(const std::string& text) const {
    return shell("hcafs run --fabric " + temp_.write("fabric", text) + " -- true").err;
  }

  TempDir temp_;
};

TEST_F(FabricFormatTest, ANetFileOfIbsimGetsGuidsLidsAndRates) {
  EXPECT_EQ(in_fabric(sample("ibsim"), "ibnetdiscover -p | grep '^SW.* - ' | tr -s ' ' | sort"),
            R"(SW 2 1 0x0000000000200000 1x QDR - CA 3 1 0x0000000000000501 ( 'Switch1' - 'Hca1' )
SW 2 2 0x0000000000200000 4x EDR - CA 4 2 0x0000000000000505 ( 'Switch1' - 'Hca2' )
SW 2 3 0x0000000000200000 12x QDR - SW 9 3 0x0000000000200001 ( 'Switch1' - 'spine' )
SW 9 3 0x0000000000200001 12x QDR - SW 2 3 0x0000000000200000 ( 'spine' - 'Switch1' )
)");
  EXPECT_EQ(in_fabric(sample("ibsim"), "cd /sys/class/infiniband/*; cat hca_type ports/*/state",
                      "--node Hca2"),
            "MT4119\n1: DOWN\n4: ACTIVE\n");
}

TEST_F(FabricFormatTest, NumberedNamesAreNoGuids) {
  EXPECT_THAT(ports_of("Switch 1 \"S-1\"\n[1] \"H-1\"[1]\nHca 1 \"H-1\"\n[1] \"S-1\"[1]\n"),
              HasSubstr("CA 2 1 0x0000000000100001 4x SDR - SW 1 1 0x0000000000200000"));
}

TEST_F(FabricFormatTest, AFileWithNoLidsGetsThemAndADeviceIdOfZeroIsNone) {
  EXPECT_THAT(ports_of(sample("no-lids")),
              StartsWith("CA 2 1 0x0000000000001001 4x EDR - SW 1 1 0x0000000000002000"));
  EXPECT_EQ(in_fabric(sample("no-lids"),
                      "cd /sys/class/infiniband/*; cat ports/1/{state,sm_lid} device/device"),
            "4: ACTIVE\n0x1\n0x1021\n");
  EXPECT_THAT(check(sample("no-lids")).out, HasSubstr("has no LIDs, so they are handed out"));
}

TEST_F(FabricFormatTest, AListOfPortsPrintsAgainAndNeedsOneLineForEachCable) {
  const std::string list = temp_.write("list", sample("port-list"));
  const std::string expected = output_of("tr -s ' ' < " + list + " | LC_ALL=C sort");
  EXPECT_EQ(ports_of(sample("port-list")), expected);
  EXPECT_EQ(ports_of(output_of("grep ^SW " + list)), expected);
  EXPECT_EQ(in_fabric(sample("port-list"), "ibstat | grep -E 'type|ports|Node GUID'", "--node b"),
            "\tCA type: MT4099\n\tNumber of ports: 2\n\tNode GUID: 0x0000000000003000\n");
}

TEST_F(FabricFormatTest, GeneratedFabricsGoThroughTheListOfPortsAndBack) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const std::string list = ports_of(RandomFabric(seed, 2 + seed, 3 + seed).text());
    EXPECT_EQ(ports_of(list), list) << seed;
  }
}

TEST_F(FabricFormatTest, OnlyTheFirstPlaneKeepsASharedAddress) {
  EXPECT_THAT(check(sample("planes")).out, HasSubstr(":6: ports of one adapter share a GUID"));
  EXPECT_EQ(
      in_fabric(sample("planes"), "cd /sys/class/infiniband/*; cat hca_type ports/*/{lid,state}"),
      "MT4131\n0x2\n0x3\n4: ACTIVE\n4: ACTIVE\n");
}

std::string one_adapter(const std::string& description, const std::string& rate) {
  return fmt::format("CA 2 1 0x11 4x {} - SW 1 1 0x20 ( '{}' - 'sw' )\n", rate, description);
}

TEST_F(FabricFormatTest, TheModelFitsTheDriverAndTheRate) {
  const std::string script =
      "cd /sys/class/infiniband/*/device; cat device; basename $(readlink driver)";
  EXPECT_EQ(in_fabric(one_adapter("c qib0", "QDR"), script), "0x7322\nib_qib\n");
  EXPECT_EQ(in_fabric(one_adapter("e mthca0", "DDR"), script), "0x6282\nib_mthca\n");
  EXPECT_EQ(in_fabric(one_adapter("d mlx5_0", "QDR"), script), "0x1013\nmlx5_core\n");
  EXPECT_THAT(warnings_of(one_adapter("f ipath0", "SDR")), HasSubstr("names the driver ipath"));
  EXPECT_THAT(warnings_of(one_adapter("g mlx4_0", "HDR")), HasSubstr("keeps its HDR link"));
}

TEST_F(FabricFormatTest, ALineOfIbnetdiscoverWithoutItsCommentIsCut) {
  const std::string whole = sample("no-lids");
  for (const auto& [length, message] : std::vector<std::pair<std::size_t, std::string>>{
           {whole.rfind('#'), ":11: the line ends where \"#\" should be"},
           {whole.rfind('#') + 1, ":11: the line ends where the comment should be"},
           {whole.rfind("4xEDR"), ":11: the line ends where the rate should be"},
           {whole.rfind("# \"a\""), ":10: the line ends where the description should be"}}) {
    const Outcome outcome = check(whole.substr(0, length));
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(FabricFormatTest, AWarningSaysWhatTheFileLeavesOpen) {
  const std::string whole = sample("no-lids");
  EXPECT_THAT(warnings_of(whole.substr(0, whole.rfind("4xEDR")) + "4xFDR\n"),
              testing::AllOf(HasSubstr("give different rates"),
                             HasSubstr("so hcafs simulates the host of")));
}

TEST_F(FabricFormatTest, CheckKnowsEachFormatAndDamageToTheTextChangesNothing) {
  for (const char* name : {"ibsim", "no-lids", "port-list"}) {
    EXPECT_THAT(check(sample(name)).out, HasSubstr("a valid fabric")) << name;
    const std::string damaged =
        output_of(R"(sed -E 's/^/> /; s/$/\r\n/; s/\t/\xc2\xa0/g; 1s/^/\xef\xbb\xbf$ cat file\n/;)"
                  R"( s/Hca\xc2/HCA\xc2/; s/SW /sw /; s/EDR/edr/' )" +
                  temp_.write("clean", sample(name)));
    EXPECT_EQ(ports_of(damaged), ports_of(sample(name))) << name;
  }
}

TEST_F(FabricFormatTest, ARefusalNamesTheLineAndTheCause) {
  const std::string cable = "CA 2 1 0x11 4x EDR - SW 1 1 0x20 ( 'a' - 'sw' )\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"Switch 4 \"sw\"\n[1] \"a\"[1]\n", ":2: node \"a\" at the other end has no record"},
           {"Switch 4 \"sw\"\nHca 1 \"sw\"\n", ":2: node \"sw\" is already listed on line 1"},
           {"Switch 4 \"sw\"\n[1] \"a\n", ":2: the node's name has no closing quote"},
           {"Switch 4 \"sw\"\n[1] \"a\"[1] w=99\n", ":2: a width mask is 31 at most, and not 99"},
           {"Switch 4 \"sw\"\n[1] \"a\"[1] fast\n", ":2: expected \"#\" or an option"},
           {"Switch 4 \"sw\"\ninclude \"more\"\n", ":2: hcafs does not follow include"},
           {"Switch 4 \"sw\"\n@[1] \"up\"\n", ":2: hcafs does not read ibsim's modules"},
           {cable + cable, ":2: port 1 is already listed on line 1"},
           {cable + "CA 3 1 0x31 4x EDR - SW 1 1 0x20 ( 'b' - 'sw' )\n",
            ":2: line 1 has the port at the other end cabled elsewhere"},
           {cable + "CA 3 1 0x31 4x EDR - SW 7 2 0x20 ( 'b' - 'sw' )\n",
            ":2: the port 0x0000000000000020 has LID 7 here, and 1 on line 1"},
           {cable + "CA 2 1 0x31 4x EDR - SW 1 2 0x20 ( 'b' - 'sw' )\n",
            ":2: the port on line 1 has LID 2 too"},
           {cable + "CA 3 1 0x31 4x EDR - SW 1 2 0x20 ( 'b\n", ":2: expected two descriptions"},
           {cable + "CA 3 1\n", ":2: the line ends where \"0x\" should be"}}) {
    const Outcome outcome = check(text);
    EXPECT_EQ(outcome.status, 2) << text;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << text;
  }
}

}  // namespace
}  // namespace hcafs::test
