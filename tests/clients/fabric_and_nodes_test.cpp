#include "tests/support/clients.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

class FabricAndNodesTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_FUSE();
    for (const char* program : {"perfquery", "smpquery"}) REQUIRE_PROGRAM(program);
  }

  // What a script prints on a host with these devices, with each run of dots as one space.
  [[nodiscard]] std::string on_host(const std::string& devices, const std::string& script) const {
    return output_of("hcafs run --clock manual --topology " +
                     temp_.write("host.yaml", "devices: [" + devices + "]") + " -- bash -c " +
                     shell_quoted(script) + R"( 2>&1 | sed -E 's/\.{3,}/ /g')");
  }

  TempDir temp_;
};

TEST_F(FabricAndNodesTest, PerfqueryNeedsALid) {
  for (const std::string model : {"connectx-5", "connectx-3"}) {
    EXPECT_THAT(
        on_host(
            "{model: " + model + ", ports: [{link: init}]}",
            R"(perfquery -t 20; echo status $?; smpquery -D portinfo 0 1; hcafs ctl link '*/1' up; perfquery)"),
        ContainsRegex(
            "classportinfo query\nstatus 255\n.*LinkState: Initialize.*Port counters: Lid 2 "))
        << model;
  }
}

TEST_F(FabricAndNodesTest, ErrorDetailsFollowThePortCounters) {
  EXPECT_THAT(
      on_host("connectx-5", R"(hcafs ctl counter mlx5_0/ports/1/counters/port_rcv_errors add 7
hcafs ctl counter mlx5_0/ports/1/counters/port_xmit_discards add 9
perfquery; perfquery -E; perfquery -D; perfquery -E -R; perfquery -E)"),
      AllOf(HasSubstr("(CapMask: 0x5A00)"), HasSubstr("PortLocalPhysicalErrors: 7\n"),
            HasSubstr("PortInactiveDiscards: 9\n"), HasSubstr("PortLocalPhysicalErrors: 0\n")));
}

TEST_F(FabricAndNodesTest, PortInfoAnnouncesTheFastSpeeds) {
  EXPECT_EQ(on_host("connectx-5, connectx-7, connectx-8",
                    "for lid in 2 3 4; do smpquery portinfo $lid 1 | grep ^CapabilityMask2; done"),
            "CapabilityMask2: 0x0\nCapabilityMask2: 0x420\nCapabilityMask2: 0x1c20\n");
}

TEST_F(FabricAndNodesTest, LinksLeadToTheVerbsNodes) {
  EXPECT_EQ(on_host("rxe, connectx-5, switch", R"(cd /dev/infiniband; echo by-*/*; realpath by-*/*
test -c by-path/pci-* && echo opens
hcafs ctl rename mlx5_0 ibp1s0; echo by-ibdev/*; hcafs ctl unplug ibp1s0; echo by-* by-*/*)"),
            "by-ibdev/uverbs-mlx5_0 by-ibdev/uverbs-rxe0 by-path/pci-ca00:01:00.0\n"
            "/dev/infiniband/uverbs1\n/dev/infiniband/uverbs0\n/dev/infiniband/uverbs1\nopens\n"
            "by-ibdev/uverbs-ibp1s0 by-ibdev/uverbs-rxe0\nby-ibdev by-ibdev/uverbs-rxe0\n");
}

TEST_F(FabricAndNodesTest, OmniPathHasANodeForEachUnit) {
  EXPECT_EQ(on_host("opa100, {model: opa100, name: opap2s0}, connectx-5", R"(
units() { for node in /dev/hfi1_*; do test -e $node && : <> $node && printf '%s ' $node; done; echo; }
hcafs ctl rename hfi1_0 opap1s0; units; hcafs ctl unplug opap1s0; units; hcafs ctl plug opa100 > /dev/null; units)"),
            "/dev/hfi1_0 /dev/hfi1_1 \n/dev/hfi1_1 \n/dev/hfi1_0 /dev/hfi1_1 \n");
  EXPECT_EQ(output_of("cd " + temp_.path() + "; hcafs export --topology host.yaml out; ls out/dev"),
            "hfi1_0\nhfi1_1\ninfiniband\n");
}

}  // namespace
}  // namespace hcafs::test
