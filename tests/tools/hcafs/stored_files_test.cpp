#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

// Files as users of each format version stored them. They are never edited: a later release must
// still open them, and show every value listed beside them.
using StoredFileTest = MountTest;

TEST_F(StoredFileTest, Version1TopologiesScenariosAndCapturesGiveTheSameValues) {
  for (const auto& [options, values] :
       {std::pair("--topology " + data_path("v1/topology.yaml") + " --scenario " +
                      data_path("v1/scenario.scn"),
                  "v1/topology.values"),
        {"--topology " + data_path("v1/capture.yaml"), "v1/capture.values"}}) {
    mount(options + " --seed 5");
    ctl("clock advance 100s");
    const std::string lost =
        sh("comm -23 " + data_path(values) + " <(grep -rsa '' */ */device/ | sort) | cut -d: -f1");
    // The first release wrongly counted the topology's RDMA traffic on these netdevs too.
    EXPECT_EQ(lost, std::string_view(values) == "v1/capture.values"
                        ? ""
                        : R"(mlx5_0/device/net/ens0np0/statistics/tx_bytes
mlx5_0/device/net/ens0np0/statistics/tx_packets
own0/device/net/ib0/statistics/rx_bytes
own0/device/net/ib0/statistics/rx_packets
own0/device/net/ib0/statistics/tx_bytes
own0/device/net/ib0/statistics/tx_packets
)");
    stop_daemon();
  }
}

TEST_F(StoredFileTest, AVersion1DumpDecodesTheSame) {
  EXPECT_EQ(output_of(fmt::format("comm -23 {} <(hcafs dump --decode {} | sort -u)",
                                  data_path("v1/dump.values"), data_path("v1/dump.bin"))),
            "");
}

}  // namespace
}  // namespace hcafs::test
