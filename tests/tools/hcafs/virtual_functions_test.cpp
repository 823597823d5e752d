#include <fmt/format.h>

#include "hw/data/built_in.h"
#include "hw/util/text.h"
#include "tests/support/clients.h"

namespace hcafs::test {
namespace {

class TotalVfsTest : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_FUSE(); }

  std::string on_device(const std::string& keys, const std::string& script) {
    return run_script(script,
                      "--topology " + temp_.write("host.yaml", "devices: [{" + keys + "}]"));
  }

  TempDir temp_;
};

TEST_F(TotalVfsTest, EveryModelThatTakesItMakesVirtualFunctions) {
  for (const std::string& model : hw::built_in_names("models")) {
    EXPECT_EQ(
        on_device(fmt::format("model: {}, pci: {{total_vfs: 4}}", model),
                  "pf=$(ls); ctl vfs $pf 2; ls | wc -l; cat $pf/device/sriov_{totalvfs,numvfs}"),
        "3\n4\n2\n")
        << model;
  }
}

TEST_F(TotalVfsTest, AVirtualFunctionHasItsDriversNameAndItsOwnId) {
  REQUIRE_PROGRAM("ibv_devinfo");
  EXPECT_EQ(on_device("model: bnxt, pci: {total_vfs: 4}",
                      "ctl vfs bnxt_re0 1; ls; cat bnxt_re1/device/device; "
                      "ibv_devinfo -d bnxt_re1 | grep -o 'hca_id.*'"),
            "bnxt_re0\nbnxt_re1\n0x1807\nhca_id:\tbnxt_re1\n");
}

TEST_F(TotalVfsTest, ACaptureKeepsThem) {
  temp_.write("capture.yaml",
              on_device("model: bnxt, pci: {total_vfs: 4}", "hcafs capture 2> /dev/null"));
  EXPECT_EQ(run_script("ctl vfs bnxt_re0 1; ls", "--topology " + temp_ / "capture.yaml"),
            "bnxt_re0\nbnxt_re1\n");
}

TEST_F(TotalVfsTest, AnOlderCaptureReplaysAsItDidAndTheRefusalSaysWhy) {
  EXPECT_THAT(on_device(R"(model: bnxt, pci: {total_vfs: 4, files: {sriov_totalvfs: "4\n"}})",
                        "ls bnxt_re0/device | grep sriov; ctl vfs bnxt_re0 1"),
              AllOf(StartsWith("sriov_totalvfs\nhcafs: "),
                    HasSubstr("has sriov_totalvfs among its pci files")));
  EXPECT_THAT(on_device("model: bnxt", "ctl vfs bnxt_re0 1"), HasSubstr("total_vfs, under pci"));
  EXPECT_THAT(on_device("model: connectx-7, variants: {vf: false}", "ctl vfs mlx5_0 1"),
              HasSubstr("turns the variant vf off"));
}

}  // namespace
}  // namespace hcafs::test
