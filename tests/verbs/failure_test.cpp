#include "tests/verbs/endpoint.h"

namespace hcafs::test {
namespace {

class FailureTest : public VerbsTest {
 protected:
  static std::string dump(const std::string& key) {
    return output_of("hcafs dump -m /dev/.hcafs " + key);
  }
};

TEST_F(FailureTest, WhateverCutsThePathEndsInRetryExceededAfterTheQueuePairsOwnTimeout) {
  struct Case {
    const char* first;
    const char* second;
    const char* fault;
  };
  for (const Case& each : {Case{"mlx5_0", "mlx5_1", "link mlx5_0/1 down"},
                           {"mlx5_0", "mlx5_1", "link mlx5_1/1 down"},
                           {"mlx5_0", "mlx5_1", "link spine1/1 down"},
                           {"mlx5_0", "mlx5_1", "pkey mlx5_1/1 del 0xffff"},
                           {"mlx5_0", "mlx5_1", "lid mlx5_1/1 99"},
                           {"mlx5_0", "mlx5_1", "crash mlx5_1"},
                           {"mlx5_2", "mlx5_3", "address mlx5_2/1 del 192.0.2.2"},
                           {"mlx5_2", "mlx5_3", "address mlx5_3/1 del 192.0.2.3"},
                           {"mlx5_2", "mlx5_3", "pause mlx5_2/1 rx=100000/s"}}) {
    SCOPED_TRACE(each.fault);
    ctl("restore");
    const Endpoint client(each.first);
    const Endpoint server(each.second);
    connect(client, server);
    const QpAddress target = server.address();
    client.receive({});
    ctl(each.fault);
    const auto start = std::chrono::steady_clock::now();
    for (int count = 0; count < 2; ++count)
      client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 8)}, target);
    const ibv_wc first = client.completion();
    EXPECT_GE(std::chrono::steady_clock::now() - start, 4 * std::chrono::nanoseconds(4096 << 12));
    EXPECT_EQ(std::pair(first.status, first.vendor_err), std::pair(IBV_WC_RETRY_EXC_ERR, 0x81U));
    EXPECT_EQ(client.completion().status, IBV_WC_WR_FLUSH_ERR);
    EXPECT_EQ(client.completion().status, IBV_WC_WR_FLUSH_ERR);
    EXPECT_EQ(client.state(), IBV_QPS_ERR);
    EXPECT_EQ(counter(each.first + std::string("/ib_stats/sq_num_tree")), 1);
    EXPECT_EQ(counter(each.first + std::string("/ports/1/hw_counters/local_ack_timeout_err")), 3);
    // A receive that is posted later is flushed too.
    client.receive({});
    EXPECT_EQ(client.completion().status, IBV_WC_WR_FLUSH_ERR);
  }
}

TEST_F(FailureTest, AQueuePairThatIsResetSendsAgain) {
  const Endpoint client("mlx5_0");
  const Endpoint server("mlx5_1");
  // Each round leaves the same value in the doorbell record, and no scan need see it change.
  for (int round = 0; round < 50; ++round) {
    connect(client, server);
    client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 8)}, server.address());
    ASSERT_EQ(client.completion().status, IBV_WC_SUCCESS) << round;
    ctl("qp list mlx5_0");
    for (const Endpoint* each : {&client, &server}) {
      ibv_qp_attr state{.qp_state = IBV_QPS_RESET};
      ASSERT_EQ(ibv_modify_qp(each->qp, &state, IBV_QP_STATE), 0);
      state = {.qp_state = IBV_QPS_INIT, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE, .port_num = 1};
      ASSERT_EQ(ibv_modify_qp(each->qp, &state,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
                0);
    }
  }
}

TEST_F(FailureTest, AShortFlapIsSurvived) {
  const Endpoint client("mlx5_0");
  const Endpoint server("mlx5_1");
  connect(client, server, {.timeout = 17, .retries = 7});
  ctl("link mlx5_0/1 down");
  client.buffer[0] = 'x';
  client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 1)}, server.address());
  EXPECT_EQ(client.event(), IBV_EVENT_PORT_ERR);
  EXPECT_TRUE(
      eventually([] { return counter("mlx5_0/ports/1/hw_counters/local_ack_timeout_err") > 0; }));
  EXPECT_EQ(server.buffer[0], 0);
  ctl("link mlx5_0/1 up");
  EXPECT_EQ(client.completion().status, IBV_WC_SUCCESS);
  EXPECT_EQ(server.buffer[0], 'x');
}

TEST_F(FailureTest, AReceiverThatIsNotReadyIsWaitedForAsLongAsAsked) {
  const Endpoint impatient("mlx5_0");
  const Endpoint idle("mlx5_1");
  connect(impatient, idle, {.rnr_retries = 2});
  impatient.post(IBV_WR_SEND, {});
  EXPECT_EQ(impatient.completion().status, IBV_WC_RNR_RETRY_EXC_ERR);
  EXPECT_EQ(counter("mlx5_1/ports/1/hw_counters/out_of_buffer"), 3);
  EXPECT_EQ(idle.state(), IBV_QPS_RTS);

  const Endpoint patient("mlx5_0");
  const Endpoint late("mlx5_1");
  connect(patient, late);
  patient.post(IBV_WR_SEND, {});
  EXPECT_TRUE(eventually([] { return counter("mlx5_1/ib_stats/rq_num_rnr") > 20; }));
  late.receive({});
  EXPECT_EQ(patient.completion().status, IBV_WC_SUCCESS);
}

TEST_F(FailureTest, EachMistakeOfAProgramHasItsStatusAndItsCounter) {
  struct Case {
    const char* counted;
    ibv_wc_status status;
    std::function<void(const Endpoint&, const Endpoint&)> post;
  };
  const auto writing = [](std::uint64_t further, std::uint32_t other_key) {
    return [=](const Endpoint& client, const Endpoint& server) {
      const QpAddress target{.buffer = server.address().buffer + further,
                             .rkey = server.mr->rkey ^ other_key};
      client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 8)}, target);
    };
  };
  const Case cases[] = {
      {"mlx5_1/ib_stats/rq_num_rae", IBV_WC_REM_ACCESS_ERR, writing(0, 1)},
      {"mlx5_0/ports/1/hw_counters/req_remote_access_errors", IBV_WC_REM_ACCESS_ERR,
       writing(Endpoint::kBytes - 7, 0)},
      {"mlx5_0/ib_stats/sq_num_lpe", IBV_WC_LOC_PROT_ERR,
       [](const Endpoint& client, const Endpoint&) {
         client.post(IBV_WR_SEND, {client.piece(Endpoint::kBytes, 1)});
       }},
      {"mlx5_1/ib_stats/rq_num_rire", IBV_WC_REM_INV_REQ_ERR,
       [](const Endpoint& client, const Endpoint& server) {
         client.post(IBV_WR_ATOMIC_FETCH_AND_ADD, {client.piece(0, 8)},
                     {.buffer = server.address().buffer + 4, .rkey = server.mr->rkey});
       }},
      {"mlx5_1/ports/1/hw_counters/resp_local_length_error", IBV_WC_REM_INV_REQ_ERR,
       [](const Endpoint& client, const Endpoint& server) {
         server.receive({server.piece(0, 7)});
         client.post(IBV_WR_SEND, {client.piece(0, 8)});
         EXPECT_EQ(server.completion().status, IBV_WC_LOC_LEN_ERR);
       }}};
  for (const Case& each : cases) {
    const Endpoint client("mlx5_0");
    const Endpoint server("mlx5_1");
    connect(client, server);
    std::fill_n(client.buffer.begin(), 8, 'x');
    const std::uint64_t before = counter(each.counted);
    each.post(client, server);
    EXPECT_EQ(client.completion().status, each.status) << each.counted;
    EXPECT_TRUE(eventually([&] { return counter(each.counted) == before + 1; })) << each.counted;
    EXPECT_EQ(std::ranges::count(server.buffer, 'x'), 0) << each.counted;
  }
}

TEST_F(FailureTest, ABadKeyTellsOneStoryEverywhere) {
  REQUIRE_PROGRAM("rdma");
  const Endpoint client("mlx5_0");
  const Endpoint server("mlx5_1");
  connect(client, server);
  const std::uint32_t qpn = client.qp->qp_num;
  server.receive({server.piece(0, 4321)});
  EXPECT_THAT(dump(fmt::format("mlx5_1 RCV_BUFF index1={} num_of_obj2=active", server.qp->qp_num)),
              ContainsRegex("byte_count[ =:]+(4321|0x10e1)"));
  client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 8)}, {.buffer = 0x1000, .rkey = 0xbad});
  EXPECT_EQ(server.event(), IBV_EVENT_QP_ACCESS_ERR);
  EXPECT_EQ(client.state(), IBV_QPS_ERR);

  EXPECT_THAT(
      output_of("rdma resource show qp link mlx5_0/1"),
      ContainsRegex(fmt::format("lqpn {} rqpn {} type RC state ERR .* pid {} comm test_verbs", qpn,
                                server.qp->qp_num, getpid())));
  for (const char* kind : {"cq", "pd", "mr", "ctx"})
    EXPECT_THAT(output_of(fmt::format("rdma resource show {} dev mlx5_0", kind)),
                HasSubstr(fmt::format("pid {} ", getpid())))
        << kind;
  EXPECT_THAT(ctl("qp list mlx5_0"), HasSubstr(fmt::format("{:#x} 1 rc error", qpn)));
  EXPECT_THAT(output_of("cat /dev/.hcafs/events"),
              HasSubstr(fmt::format("error sq_num_rae count=1 qp={:#x} state=error", qpn)));
  EXPECT_THAT(dump(fmt::format("mlx5_0 FULL_QPC index1={}", qpn)),
              ContainsRegex("state[^\n]*error"));
  EXPECT_THAT(dump(fmt::format("mlx5_0 SND_BUFF index1={}", qpn)),
              ContainsRegex("rkey[ =:]+0x0*bad"));
  EXPECT_THAT(dump("mlx5_0 CQ_BUFF index1=0x80000 num_of_obj2=active"),
              ContainsRegex("syndrome[^\n]*remote_access"));
}

TEST_F(FailureTest, AnErrorCommandHitsALiveQueuePairAndItsPeer) {
  const Endpoint client("mlx5_0");
  const Endpoint server("mlx5_1");
  connect(client, server);
  // The send waits, since no receive is posted.
  client.post(IBV_WR_SEND, {});
  ctl(fmt::format("error mlx5_0/1 remote_access qp={}", client.qp->qp_num));
  EXPECT_EQ(client.completion().status, IBV_WC_REM_ACCESS_ERR);
  EXPECT_EQ(server.event(), IBV_EVENT_QP_ACCESS_ERR);
  EXPECT_EQ(counter("mlx5_0/ib_stats/sq_num_rae"), 1);
  EXPECT_EQ(counter("mlx5_1/ib_stats/rq_num_rae"), 1);
  EXPECT_THAT(shell(fmt::format("hcafs ctl -m /dev/.hcafs error mlx5_0/1 retry_exceeded qp={}",
                                client.qp->qp_num))
                  .err,
              HasSubstr("has failed already"));
  EXPECT_THAT(
      shell(fmt::format("hcafs ctl -m /dev/.hcafs qp create mlx5_0/1 qpn={}", client.qp->qp_num))
          .err,
      HasSubstr("exists already"));
}

TEST_F(FailureTest, AnErrorOnAnIdleQueuePairIsAnEventAndTheNextSendsStatus) {
  const Endpoint client("mlx5_0");
  const Endpoint server("mlx5_1");
  connect(client, server);
  ctl(fmt::format("error mlx5_0/1 retry_exceeded qp={}", client.qp->qp_num));
  EXPECT_EQ(client.event(), IBV_EVENT_QP_FATAL);
  client.post(IBV_WR_SEND, {});
  EXPECT_EQ(client.completion().status, IBV_WC_RETRY_EXC_ERR);
}

TEST_F(FailureTest, AFullCompletionQueueOverflows) {
  const Endpoint client("mlx5_0", IBV_QPT_RC, 3);
  const Endpoint server("mlx5_1");
  connect(client, server);
  for (int count = 0; count < 5; ++count) client.post(IBV_WR_RDMA_WRITE, {}, server.address());
  EXPECT_EQ(client.event(), IBV_EVENT_CQ_ERR);
  EXPECT_EQ(client.event(), IBV_EVENT_QP_FATAL);
  EXPECT_EQ(counter("mlx5_0/ib_stats/num_cqovf"), 1);
}

TEST_F(FailureTest, AResetIsFatalAndTheDeviceWorksWhenItIsOpenedAgain) {
  for (int round = 0; round < 2; ++round) {
    const Endpoint client("mlx5_0");
    const Endpoint server("mlx5_1");
    connect(client, server);
    client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 8)}, server.address());
    EXPECT_EQ(client.completion().status, IBV_WC_SUCCESS);
    ctl("reset mlx5_0");
    EXPECT_EQ(client.event(), IBV_EVENT_DEVICE_FATAL);
    EXPECT_EQ(ibv_alloc_pd(client.context), nullptr);
    EXPECT_EQ(errno, EIO);
    // Ringing the doorbell of a device that has gone does no harm.
    client.post(IBV_WR_SEND, {});
  }
}

}  // namespace
}  // namespace hcafs::test
