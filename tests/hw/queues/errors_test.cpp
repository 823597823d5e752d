#include "hw/host/protocol_errors.h"
#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

class ErrorTest : public TreeTest {
 protected:
  void SetUp() override { load("devices: [{model: connectx-7, count: 2}]"); }

  // The error counters of a device that are not 0.
  [[nodiscard]] std::string raised(const std::string& device) const {
    std::string all;
    for (const char* directory : {"/ib_stats", "/ports/1/hw_counters", "/ports/1/stats"}) {
      for (const auto& [name, text] : snapshot(device + directory)) {
        if (name != "lifespan" && text != "0\n") all += fmt::format("{}={} ", name, trimmed(text));
      }
    }
    return all;
  }
  [[nodiscard]] std::string dump(const std::string& key,
                                 const std::string& device = "mlx5_0") const {
    EXPECT_EQ(write("/dev/rsc_dump/" + device, key + " format=text"), "") << key;
    return read("/dev/rsc_dump/" + device);
  }
};

TEST_F(ErrorTest, EachCounterHasAnEventByNameAndByAlias) {
  ASSERT_EQ(hw::protocol_errors().size() + 1, list("mlx5_0/ib_stats").size());
  for (const hw::ProtocolError& error : hw::protocol_errors()) {
    SetUp();
    ctl(fmt::format("error mlx5_0/1 {}", error.name()));
    ctl(fmt::format("error mlx5_1/1 {}", error.alias));
    EXPECT_GE(number(fmt::format("mlx5_0/ib_stats/{}", error.name())), 1U) << error.name();
    EXPECT_EQ(number("mlx5_0/ports/1/stats/p1"), 1U);
    EXPECT_EQ(raised("mlx5_0"), raised("mlx5_1"));
  }
}

TEST_F(ErrorTest, OneEventLeavesAConsistentTrailOnBothEnds) {
  ctl("qp create mlx5_0/1 qpn=0x500 peer=mlx5_1/1");
  ctl("error mlx5_0/1 sq_num_rree qp=0x500");
  EXPECT_EQ(raised("mlx5_0"),
            "rq_num_wrfe=16 sq_num_rnr=7 sq_num_rree=1 sq_num_wrfe=3 req_cqe_error=4 "
            "req_cqe_flush_error=3 req_rnr_retries_exceeded=1 "
            "resp_cqe_error=16 resp_cqe_flush_error=16 rnr_nak_retry_err=7 p1=1 ");
  EXPECT_EQ(raised("mlx5_1"), "rq_num_rnr=7 out_of_buffer=7 p1=7 ");
  EXPECT_THAT(dump("FULL_QPC index1=0x500"),
              AllOf(HasSubstr("state: error"), HasSubstr("cur_rnr_retry: 0x0"),
                    HasSubstr("cqn_snd: 0x408"), HasSubstr("path_rlid: 0x3")));
  const std::string completions = dump("CQ_BUFF index1=0x408 num_of_obj2=active");
  EXPECT_EQ(occurrences(completions, "syndrome: rnr_retry_exceeded"), 1U);
  EXPECT_EQ(occurrences(completions, "syndrome: flushed"), 3U);
  EXPECT_EQ(occurrences(dump("CQ_BUFF index1=0x409 num_of_obj2=active"), "opcode: responder_error"),
            16U);
  EXPECT_THAT(dump("FULL_QPC index1=0x500", "mlx5_1"), HasSubstr("state: rts"));
  EXPECT_EQ(occurrences(dump("FULL_QPC num_of_obj1=active"), "\nFULL_QPC"), 4U);
}

TEST_F(ErrorTest, ABadKeyFailsBothEndsAndRaisesAnEvent) {
  ctl("qp create mlx5_0/1 qpn=0x500 peer=mlx5_1/1");
  ctl("error mlx5_0/1 remote_access qp=0x500");
  EXPECT_THAT(raised("mlx5_1"),
              AllOf(HasSubstr("rq_num_rae=1"), HasSubstr("resp_remote_access_errors=1")));
  EXPECT_THAT(dump("EQ_BUFF index1=1", "mlx5_1"),
              AllOf(HasSubstr("type: access_error"), HasSubstr("number: 0x500")));
}

TEST_F(ErrorTest, ARateGoesOnUntilAReset) {
  for (const char* line : {"error mlx5_0/1 out_of_sequence rate=5/s", "clock advance 1m"})
    ctl(line);
  EXPECT_EQ(raised("mlx5_0"), "rq_num_oos=300 out_of_sequence=300 p1=300 ");
  for (const char* line : {"reset mlx5_0", "clock advance 1m"}) ctl(line);
  EXPECT_EQ(raised("mlx5_0"), "");
}

TEST_F(ErrorTest, RingsFollowTheTrafficUntilTheirQueuePairFails) {
  for (const char* line : {"traffic mlx5_0/1 tx=32000b/s size=1", "clock advance 1s",
                           "error mlx5_0/1 retry_exceeded qp=0x48", "clock advance 3s"})
    ctl(line);
  EXPECT_THAT(dump("HW_SQPC index1=0x48"), HasSubstr("psn: 0x3e8\n"));
  EXPECT_THAT(dump("HW_SQPC index1=0x49"), HasSubstr("psn: 0x1388\n"));
  EXPECT_THAT(dump("SND_BUFF index1=0x49 num_of_obj2=active"),
              AllOf(HasSubstr("wqe_index: 0x1388"), HasSubstr("wqe_index: 0x138b")));
  EXPECT_THAT(dump("SX_SLICE_ALL"),
              AllOf(HasSubstr("packets: 0x3e80"), HasSubstr("failed_qps: 0x1")));
}

TEST_F(ErrorTest, AQueuePairTakesTheLowestFreeNumber) {
  ctl("qp create mlx5_0/1 count=1000");
  ctl("qp destroy mlx5_0 0x100");
  EXPECT_EQ(ctl("qp create mlx5_0/1 type=ud"), "mlx5_0/1 qpn=0x100 count=1\n");
}

}  // namespace
}  // namespace hcafs::test
