#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

Outcome on_host(const std::string& script) {
  return shell("hcafs run --clock manual -- bash -c " + shell_quoted(script));
}

std::string after_error(const std::string& kind, const std::string& qpn = "0x48") {
  return on_host(fmt::format("hcafs ctl error mlx5_0/1 {0} qp={1} && hcafs dump mlx5_0 qp {1}",
                             kind, qpn))
      .out;
}

TEST(QpSummaryTest, TellsTheStateThePeerAndTheFailedRequest) {
  EXPECT_THAT(on_host(R"(hcafs ctl qp create mlx5_0/1 qpn=0x200 peer=mlx5_1/1
hcafs ctl error mlx5_0/1 retry_exceeded qp=0x200; hcafs dump mlx5_0 qp 512)")
                  .out,
              AllOf(HasSubstr("0x200 (512), RC, on mlx5_0/1"), HasSubstr("State     ERR"),
                    HasSubstr("Peer      QP 0x"), HasSubstr("Cause     IBV_WC_RETRY_EXC_ERR"),
                    HasSubstr("WQE       send 0, "), HasSubstr("Retries   0 of 7 left"),
                    HasSubstr("3 send and 16 receive CQEs")));
}

TEST(QpSummaryTest, FindsCausesInBothQueuesAndInEvents) {
  EXPECT_THAT(after_error("receive_too_long"),
              AllOf(HasSubstr("IBV_WC_LOC_LEN_ERR"), HasSubstr("WQE       receive 0, ")));
  EXPECT_THAT(after_error("receive_protection", "0x49"), HasSubstr("in the SRQ"));
  EXPECT_THAT(after_error("local_protection", "0x4b"), HasSubstr("State     SQE"));
  EXPECT_THAT(after_error("bad_rkey"), HasSubstr("IBV_EVENT_QP_ACCESS_ERR"));
  EXPECT_THAT(after_error("cq_overflow"), HasSubstr("IBV_EVENT_CQ_ERR (CQ 0x400 overflowed)"));
  EXPECT_THAT(after_error("send_flushed"), HasSubstr("Cause     unknown"));
}

TEST(QpSummaryTest, AnEarlierQueuePairWithTheSameNumberIsNotBlamed) {
  EXPECT_THAT(on_host(R"(hcafs ctl error mlx5_0/1 bad_rkey qp=0x48; hcafs ctl qp destroy mlx5_0 0x48
hcafs ctl qp create mlx5_0/1 qpn=0x48; hcafs ctl error mlx5_0/1 send_flushed qp=0x48
hcafs dump mlx5_0 qp 0x48)")
                  .out,
              HasSubstr("Cause     unknown"));
}

TEST(QpSummaryTest, TheCauseStaysWhenAnotherNumberIsUsedAgain) {
  EXPECT_THAT(on_host(R"(for qp in 0x48 0x49; do hcafs ctl error mlx5_0/1 bad_rkey qp=$qp; done
hcafs ctl qp destroy mlx5_0 0x49; hcafs ctl qp create mlx5_0/1 qpn=0x49; hcafs dump mlx5_0 qp 0x48)")
                  .out,
              HasSubstr("IBV_EVENT_QP_ACCESS_ERR"));
}

TEST(QpSummaryTest, JsonHasTheCauseAndTheFields) {
  REQUIRE_PROGRAM("jq");
  EXPECT_EQ(
      on_host(
          R"(look() { hcafs dump --json mlx5_0 qp 72 | jq -c '[.cause, .qpc.state, .cqe.syndrome]'; }
look; hcafs ctl error mlx5_0/1 remote_access qp=72 > /dev/null; look)")
          .out,
      "[null,\"rts\",null]\n[\"IBV_WC_REM_ACCESS_ERR\",\"error\",\"remote_access\"]\n");
}

TEST(QpSummaryTest, RefusesWhatNamesNoQueuePair) {
  const Outcome unknown = on_host("hcafs dump mlx5_0 qp 999");
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.err, HasSubstr("mlx5_0 has no queue pair 0x3e7 (999)"));
  for (const std::string words : {"qp", "qp x", "qp 0x1000000", "qp 72 73", "qp 72 --raw"})
    EXPECT_EQ(on_host("hcafs dump mlx5_0 " + words).status, 2) << words;
}

// The program polls its error CQE, and keeps its queues until it is killed. With an argument it
// writes to itself, and so fails as the responder too.
TEST(QpSummaryTest, ExplainsTheQueuePairOfARunningProgram) {
  REQUIRE_FUSE();
  const TempDir temp;
  const std::string source = temp.write("stuck.c", R"(#include <infiniband/verbs.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char** words) {
  static char buffer[100];
  struct ibv_context* context = ibv_open_device(ibv_get_device_list(NULL)[0]);
  struct ibv_pd* pd = ibv_alloc_pd(context);
  struct ibv_mr* mr = ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE);
  struct ibv_cq* cq = ibv_create_cq(context, 16, NULL, NULL, 0);
  struct ibv_qp* qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){
      .send_cq = cq, .recv_cq = cq, .cap = {4, 4, 1, 1}, .qp_type = IBV_QPT_RC});
  struct ibv_port_attr port;
  ibv_query_port(context, 1, &port);
  struct ibv_qp_attr to = {.qp_state = IBV_QPS_INIT, .port_num = 1, .path_mtu = IBV_MTU_1024,
      .qp_access_flags = IBV_ACCESS_REMOTE_WRITE, .timeout = 1,
      .dest_qp_num = count > 1 ? qp->qp_num : 0xabc,
      .ah_attr = {.dlid = port.lid, .port_num = 1}};
  ibv_modify_qp(qp, &to, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  to.qp_state = IBV_QPS_RTR;
  ibv_modify_qp(qp, &to, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
      IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  to.qp_state = IBV_QPS_RTS;
  ibv_modify_qp(qp, &to, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
      IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
  struct ibv_sge piece = {(uintptr_t)buffer, sizeof(buffer), mr->lkey};
  struct ibv_send_wr* bad;
  if (ibv_post_send(qp, &(struct ibv_send_wr){.sg_list = &piece, .num_sge = 1,
      .opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {0x5000, 0x77}}, &bad)) return 1;
  struct ibv_wc completion;
  while (ibv_poll_cq(cq, 1, &completion) == 0) usleep(1000);
  printf("%u\n", qp->qp_num);
  fflush(stdout);
  pause();
})");
  output_of(fmt::format("cc -o {} {} -libverbs", temp / "stuck", source));
  const Outcome outcome =
      shell("hcafs run -- bash -c " +
            shell_quoted(fmt::format("read -r qpn < <(exec {}); hcafs dump mlx5_0 qp $qpn; kill $!",
                                     temp / "stuck")));
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("MTU 1024"), HasSubstr("Peer      QP 0xabc (2748), LID "),
                    HasSubstr("IBV_WC_RETRY_EXC_ERR"), HasSubstr("send 0, WRITE, 100 bytes at"),
                    HasSubstr("Target    address 0x5000, rkey 0x77")))
      << outcome;
  EXPECT_THAT(output_of("hcafs run -- bash -c " +
                        shell_quoted(fmt::format(
                            "read -r qpn < <(exec {} self); until grep -q $(printf %#x "
                            "$qpn) $HCAFS_MOUNT/events; do :; done\n"
                            "hcafs dump mlx5_0 EQ_BUFF index1=1 num_of_obj2=active; kill $!",
                            temp / "stuck"))),
              HasSubstr("access_error"));
}

}  // namespace
}  // namespace hcafs::test
