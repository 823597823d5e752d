#include <fcntl.h>
#include <unistd.h>

#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

constexpr const char* kNode = "/dev/rsc_dump/mlx5_0";

class DumpNodeTest : public MountTest {
 protected:
  [[nodiscard]] Descriptor cursor(const std::string& key) const {
    Descriptor node = open(kNode, O_RDWR);
    EXPECT_EQ(write_once(node, key), "");
    return node;
  }
};

TEST_F(DumpNodeTest, CursorsAreIndependentAndReadsOfAnySizeAgree) {
  mount();
  EXPECT_EQ(read(kNode).size(), 48 + 52 * 18);
  const std::string whole =
      sh("cd $HCAFS_MOUNT/dev/rsc_dump; echo FULL_QPC index1=0x48 > mlx5_0; cat mlx5_0");
  const Descriptor by_byte = open(kNode);
  const Descriptor other = cursor("FULL_CQC index1=0x400 size=7");
  std::string gathered;
  for (std::string byte; !(byte = read_once(by_byte, 1)).empty(); gathered += byte)
    EXPECT_LE(read_once(other).size(), 7U);
  EXPECT_EQ(gathered, whole);
  EXPECT_EQ(read(kNode), whole);
  EXPECT_EQ(outcome_of(lseek(other.get(), 0, SEEK_SET)), "<ESPIPE>");
}

TEST_F(DumpNodeTest, ABadKeyFailsItsWriteAndTheLastOneStands) {
  mount_topology("devices: [connectx-7, efa]");
  EXPECT_THAT(list("/dev/rsc_dump"), ElementsAre("mlx5_0"));
  const Descriptor node = cursor(
      "\xef\xbb\xbf"
      "full_eqc Index1=1 format=text\r\n");
  for (const char* key : {"FULL_QPC", "FULL_QPC index1=x", "FULL_QPC index1=1 index2=1",
                          "MENU size=0", "MENU size=1048577", "RDB index1=1 num_of_obj1=all", "\n"})
    EXPECT_EQ(write_once(node, key), "<EINVAL>") << key;
  for (const char* key : {"TERMINATE", "PRM_QUERY_MKEY index1=1", "0x1310"})
    EXPECT_EQ(write_once(node, key), "<EOPNOTSUPP>") << key;
  EXPECT_THAT(*node.read_all(), HasSubstr("FULL_EQC index1=0x1 index2=0x0\n  status: ok"));
}

TEST_F(DumpNodeTest, AnObjectIsDumpedAsOfOneInstant) {
  mount();
  ctl("clock advance 1s");
  const std::string key = "SND_BUFF index1=0x48 num_of_obj2=all size=100";
  const std::string whole = *cursor(key).read_all();
  const Descriptor slow = cursor(key);
  std::string gathered;
  for (std::string piece; !(piece = read_once(slow)).empty(); gathered += piece)
    ctl("clock advance 1ms");
  EXPECT_TRUE(gathered == whole);
  EXPECT_FALSE(*cursor(key).read_all() == whole);
}

TEST_F(DumpNodeTest, OpenCursorsAreBounded) {
  mount();
  std::vector<Descriptor> cursors(256);
  for (Descriptor& each : cursors) each = open(kNode);
  EXPECT_EQ(read(kNode), "<EBUSY>");
  cursors.pop_back();
  EXPECT_TRUE(eventually([&] { return read(kNode) != "<EBUSY>"; }));
}

TEST_F(DumpNodeTest, ADumpThatIsCutShortNeverEndsCleanly) {
  mount();
  for (const auto& [fault, outcome] : {std::pair("errno=ETIMEDOUT", "<ETIMEDOUT>"),
                                       {"errno=ENOMEM on=query", "<ENOMEM>"},
                                       {"partial", "<EIO>"}}) {
    const Descriptor node = cursor("MENU size=512");
    ctl(fmt::format("fault {} {} after=1 times=1", kNode, fault));
    EXPECT_EQ(read_once(node).size(), 512U);
    for (int attempt = 0; attempt < 3; ++attempt) EXPECT_EQ(read_once(node), outcome);
  }
}

TEST_F(DumpNodeTest, AGibibyteStreamsInConstantMemory) {
  mount();
  const std::uint64_t empty = process_figure(daemon_->pid(), "VmHWM");
  ctl("qp create mlx5_0/1 count=100000");
  const std::uint64_t with_queues = process_figure(daemon_->pid(), "VmHWM");
  EXPECT_LT(with_queues - empty, 64U << 10);
  EXPECT_EQ(write(kNode, "SND_BUFF index1=0x48 num_of_obj1=53000 num_of_obj2=all size=131072"), "");
  EXPECT_EQ(output_of("wc -c < " + path(kNode), 240),
            fmt::format("{}\n", 40 + 53000ULL * 256 * 80));
  EXPECT_LT(process_figure(daemon_->pid(), "VmHWM") - with_queues, 4U << 10);
}

TEST_F(DumpNodeTest, TheCommandDecodesFollowsReferencesAndNamesDamage) {
  mount();
  sh("hcafs ctl qp create mlx5_0/1 qpn=0x500 && hcafs ctl error mlx5_0/1 sq_num_rree qp=0x500");
  EXPECT_THAT(sh("hcafs dump mlx5_0 FULL_QPC index1=0x500"), HasSubstr("  state: error (0x6)\n"));
  EXPECT_EQ(
      sh("hcafs dump mlx5_0 FULL_QPC index1=0x500 --depth 2 --json | jq -c '[.segments[] | "
         "select(.segment == \"COMMAND\").fields.segment_called]'"),
      R"(["FULL_QPC","SND_BUFF","RCV_BUFF","FULL_CQC","FULL_CQC","CQ_BUFF","FULL_EQC","CQ_BUFF"])"
      "\n");
  const std::string raw = sh("hcafs dump mlx5_0 FULL_QPC index1=0x500 --raw");
  EXPECT_EQ(sh("hcafs dump --decode " + temp_.write("whole", raw)),
            sh("hcafs dump mlx5_0 FULL_QPC index1=0x500"));
  const Outcome cut = shell("hcafs dump --decode " + temp_.write("cut", raw.substr(0, 290)));
  EXPECT_EQ(cut.status, 2);
  EXPECT_THAT(cut.err, HasSubstr("cut: damaged at offset 284"));
  EXPECT_EQ(shell(inside() + "hcafs dump mlx5_0 FULL_QPC index1=0x501").err,
            "hcafs: mlx5_0: no QPN 0x501\n");
}

}  // namespace
}  // namespace hcafs::test
