#include <poll.h>
#include <sys/mman.h>

#include "hw/util/bytes.h"
#include "hw/util/numbers.h"
#include "tests/verbs/endpoint.h"

namespace hcafs::test {
namespace {

using DataTest = VerbsTest;

void fill(std::span<char> bytes, std::uint64_t seed) {
  for (std::size_t at = 0; at < bytes.size(); ++at) bytes[at] = static_cast<char>(mix(seed, at));
}

std::string text_of(const Endpoint& end, std::size_t offset, std::size_t length) {
  return {&end.buffer[offset], length};
}

constexpr std::pair<const char*, const char*> kLinkLayers[] = {{"mlx5_0", "mlx5_1"},
                                                               {"mlx5_2", "mlx5_3"}};

TEST_F(DataTest, SendsGatherAndScatterTheirBytes) {
  for (const auto& [first, second] : kLinkLayers) {
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC}) {
      const Endpoint sender(first, type);
      const Endpoint receiver(second, type);
      connect(sender, receiver);
      fill(sender.buffer, type);
      receiver.receive({receiver.piece(3'000'000, 10), receiver.piece(0, 2'000'000)});
      sender.post(IBV_WR_SEND_WITH_IMM, {sender.piece(500, 7), sender.piece(1000, 1'000'000)});
      const ibv_wc arrived = receiver.completion();
      EXPECT_EQ(std::tuple(arrived.status, arrived.byte_len, arrived.imm_data),
                std::tuple(IBV_WC_SUCCESS, 1'000'007, 77));
      EXPECT_TRUE(text_of(receiver, 3'000'000, 10) + text_of(receiver, 0, 999'998) ==
                  text_of(sender, 500, 7) + text_of(sender, 1000, 1'000'000) + '\0')
          << first;
      EXPECT_EQ(sender.completion().status, IBV_WC_SUCCESS);
    }
  }
}

TEST_F(DataTest, InlineSendsSurviveTheEndOfTheRing) {
  const Endpoint sender("mlx5_0");
  const Endpoint receiver("mlx5_1");
  connect(sender, receiver);
  for (std::size_t round = 0; round < 2000; ++round) {
    const std::size_t size = round % 199 + 1;
    fill(sender.buffer.first(size), round);
    receiver.receive({receiver.piece(0, 200)});
    sender.post(IBV_WR_SEND, {{sender.piece(0, size).addr, static_cast<std::uint32_t>(size), 0}},
                {}, IBV_SEND_INLINE);
    ASSERT_EQ(text_of(receiver, 0, receiver.completion().byte_len), text_of(sender, 0, size));
    ASSERT_EQ(sender.completion().status, IBV_WC_SUCCESS);
  }
}

TEST_F(DataTest, WritesReadsAndAtomicsNeedNoReceive) {
  for (const auto& [first, second] : kLinkLayers) {
    const Endpoint client(first);
    const Endpoint server(second);
    connect(client, server);
    fill(client.buffer.first(1 << 20), 1);
    client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 1 << 20)}, server.address());
    client.post(IBV_WR_RDMA_READ, {client.piece(1 << 20, 1 << 20)}, server.address());
    EXPECT_EQ(client.completion().opcode, IBV_WC_RDMA_WRITE);
    EXPECT_EQ(client.completion().opcode, IBV_WC_RDMA_READ);
    EXPECT_TRUE(text_of(client, 0, 1 << 20) == text_of(client, 1 << 20, 1 << 20)) << first;

    std::fill_n(server.buffer.begin(), 8, 0);
    for (const auto& [opcode, before, after] : {std::tuple(IBV_WR_ATOMIC_CMP_AND_SWP, 0U, 0U),
                                                {IBV_WR_ATOMIC_FETCH_AND_ADD, 0U, 5U},
                                                {IBV_WR_ATOMIC_CMP_AND_SWP, 5U, 100U}}) {
      client.post(opcode, {client.piece(0, 8)}, server.address());
      EXPECT_EQ(client.completion().status, IBV_WC_SUCCESS);
      EXPECT_EQ(from_bytes<std::uint64_t>(text_of(client, 0, 8)), before);
      EXPECT_EQ(from_bytes<std::uint64_t>(text_of(server, 0, 8)), after);
    }
  }
}

TEST_F(DataTest, ADatagramReachesEachMemberOfItsGroupThatHasItsQkey) {
  const Endpoint sender("mlx5_0", IBV_QPT_UD);
  const Endpoint members[] = {Endpoint("mlx5_0", IBV_QPT_UD), Endpoint("mlx5_1", IBV_QPT_UD)};
  const QpAddress group{.lid = 0xc001, .gid = {{0xff, 0x12, 9}}};
  sender.connect({});
  for (const Endpoint& member : members) {
    member.connect({});
    ASSERT_EQ(ibv_attach_mcast(member.qp, &group.gid, group.lid), 0);
    member.receive({member.piece(0, 100)});
  }
  ibv_ah_attr path = sender.path_to(group);
  path.is_global = 1;
  ibv_ah* handle = ibv_create_ah(sender.pd, &path);
  fill(sender.buffer.first(20), 3);
  for (const auto& [qkey, size] : {std::pair(1U, 10U), {Endpoint::kQkey, 20U}}) {
    ibv_sge piece = sender.piece(0, size);
    sender.post({.sg_list = &piece,
                 .num_sge = 1,
                 .opcode = IBV_WR_SEND,
                 .wr = {.ud = {handle, 0xffffff, qkey}}});
  }
  for (const Endpoint& member : members) {
    const ibv_wc arrived = member.completion();
    EXPECT_EQ(std::tuple(arrived.byte_len, arrived.src_qp, arrived.slid),
              std::tuple(60, sender.qp->qp_num, sender.address().lid));
    EXPECT_EQ(text_of(member, 24, 36), to_bytes(group.gid) + text_of(sender, 0, 20));
    EXPECT_EQ(ibv_destroy_qp(member.qp), EBUSY);
    EXPECT_EQ(ibv_detach_mcast(member.qp, &group.gid, group.lid), 0);
  }
  ibv_destroy_ah(handle);
}

TEST_F(DataTest, AWindowOpensOnlyItsRangeAndOnlyUntilItIsInvalidated) {
  for (const bool is_invalidated : {false, true}) {
    const Endpoint client("mlx5_0");
    const Endpoint server("mlx5_1");
    connect(client, server);
    ibv_mw* window = ibv_alloc_mw(server.pd, IBV_MW_TYPE_2);
    const QpAddress opened{.buffer = server.piece(4096, 0).addr,
                           .rkey = ibv_inc_rkey(window->rkey)};
    server.post(
        {.opcode = IBV_WR_BIND_MW,
         .send_flags = IBV_SEND_SIGNALED,
         .bind_mw = {
             window, opened.rkey, {server.mr, opened.buffer, 100, IBV_ACCESS_REMOTE_WRITE}}});
    ASSERT_EQ(server.completion().status, IBV_WC_SUCCESS);
    client.buffer[99] = 'x';
    client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 100)}, opened);
    EXPECT_EQ(client.completion().status, IBV_WC_SUCCESS);
    EXPECT_EQ(server.buffer[4096 + 99], 'x');
    if (is_invalidated) {
      server.receive({});
      client.post({.opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = opened.rkey});
      EXPECT_EQ(server.completion().invalidated_rkey, opened.rkey);
    }
    client.post(IBV_WR_RDMA_WRITE, {client.piece(0, is_invalidated ? 100 : 101)}, opened);
    EXPECT_EQ(client.completion().status, IBV_WC_REM_ACCESS_ERR);
    ibv_dealloc_mw(window);
  }
}

TEST_F(DataTest, OnlyOnDemandPagingRegistersWhatIsNotMapped) {
  const Endpoint client("mlx5_0");
  const Endpoint server("mlx5_1");
  connect(client, server);
  constexpr unsigned kWritable = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
  auto* page =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto address = reinterpret_cast<std::uintptr_t>(page);
  EXPECT_EQ(ibv_reg_mr_iova2(server.pd, page, 4096, address, kWritable), nullptr);
  EXPECT_EQ(errno, EFAULT);
  ibv_mr* region =
      ibv_reg_mr_iova2(server.pd, page, 4096, address, kWritable | IBV_ACCESS_ON_DEMAND);
  ASSERT_NE(region, nullptr);
  for (const auto& [protection, byte, status] :
       {std::tuple(PROT_READ | PROT_WRITE, 'a', IBV_WC_SUCCESS),
        {PROT_READ, 'b', IBV_WC_REM_ACCESS_ERR}}) {
    mprotect(page, 4096, protection);
    client.buffer[0] = byte;
    client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 1)}, {.buffer = address, .rkey = region->rkey});
    EXPECT_EQ(client.completion().status, status);
    EXPECT_EQ(*page, 'a');
  }
  ibv_dereg_mr(region);
}

TEST_F(DataTest, AQueueArmedForSolicitedCompletionsWakesOnlyForThose) {
  const Endpoint sender("mlx5_0");
  const Endpoint receiver("mlx5_1");
  connect(sender, receiver);
  ASSERT_EQ(ibv_req_notify_cq(receiver.cq, 1), 0);
  pollfd ready{receiver.channel->fd, POLLIN, 0};
  for (const unsigned flags : {0U, unsigned{IBV_SEND_SOLICITED}}) {
    receiver.receive({});
    sender.post(IBV_WR_SEND, {}, {}, flags);
    EXPECT_EQ(sender.completion().status, IBV_WC_SUCCESS);
    EXPECT_EQ(poll(&ready, 1, flags != 0 ? 20'000 : 0), flags != 0 ? 1 : 0);
  }
  // The event stays unread, and the queue's destruction must not wait for it.
}

TEST_F(DataTest, StatesChangeOnlyInOrderAndObjectsInUseStay) {
  const Endpoint end("mlx5_2");
  ibv_qp_attr wanted{.qp_state = IBV_QPS_RTS};
  EXPECT_EQ(ibv_modify_qp(end.qp, &wanted, IBV_QP_STATE), EINVAL);
  wanted.qp_state = IBV_QPS_RTR;
  EXPECT_EQ(ibv_modify_qp(end.qp, &wanted, IBV_QP_STATE), EINVAL);
  QpAddress nobody = end.address();
  nobody.gid.raw[15] = 99;
  EXPECT_EQ(end.connect(nobody), ETIMEDOUT);
  EXPECT_EQ(end.state(), IBV_QPS_INIT);
  EXPECT_EQ(ibv_destroy_cq(end.cq), EBUSY);
  EXPECT_EQ(ibv_dealloc_pd(end.pd), EBUSY);
  ibv_qp_init_attr raw{
      .send_cq = end.cq, .recv_cq = end.cq, .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RAW_PACKET};
  EXPECT_EQ(ibv_create_qp(end.pd, &raw), nullptr);
  EXPECT_EQ(errno, EOPNOTSUPP);
}

TEST_F(DataTest, TheProgramsBytesCountOnBothPortsAndOnTheSwitchesBetween) {
  REQUIRE_PROGRAM("perfquery");
  const Endpoint client("mlx5_0");
  const Endpoint server("mlx5_1");
  connect(client, server);
  EXPECT_EQ(counter("mlx5_1/ports/1/hw_counters/rx_write_requests"), 0);
  client.post(IBV_WR_RDMA_WRITE, {client.piece(0, 1 << 20)}, server.address());
  ASSERT_EQ(client.completion().status, IBV_WC_SUCCESS);
  // Each of the 256 packets has 26 bytes of headers.
  constexpr std::uint64_t kWords = ((1 << 20) + 256 * 26) / 4;
  EXPECT_EQ(counter("mlx5_0/ports/1/counters/port_xmit_data"), kWords);
  EXPECT_EQ(counter("mlx5_1/ports/1/counters/port_rcv_data"), kWords);
  EXPECT_EQ(counter("mlx5_1/ports/1/counters/port_rcv_packets"), 256);
  EXPECT_TRUE(
      eventually([] { return counter("mlx5_1/ports/1/hw_counters/rx_write_requests") == 1; }));
  EXPECT_THAT(
      output_of("perfquery -x $(ibswitches | sed -n 's/.*spine1.* lid \\([0-9]*\\).*/\\1/p') 2"),
      ContainsRegex(fmt::format("PortXmitData:\\.*{}\n", kWords)));
}

TEST_F(DataTest, ATransferIsNeverFasterThanWhatLimitsIt) {
  struct Case {
    const char* first;
    const char* second;
    const char* limit;
    double bits_per_second;
  };
  ctl("payload '*' skip");
  for (const Case& each : {Case{"mlx5_0", "mlx5_1", "clock", 400e9},
                           {"mlx5_0", "mlx5_1", "rate spine1/2 1X", 100e9},
                           {"mlx5_0", "mlx5_1", "pcie mlx5_1 width=1 generation=3", 8e9},
                           {"mlx5_2", "mlx5_3", "pause mlx5_2 rx=95000/s", 5e9}}) {
    const Endpoint client(each.first);
    const Endpoint server(each.second);
    connect(client, server);
    ctl(each.limit);
    client.buffer[1] = 'x';
    const auto start = std::chrono::steady_clock::now();
    for (int count = 0; count < 20; ++count)
      client.post(IBV_WR_RDMA_WRITE, {client.piece(0, Endpoint::kBytes)}, server.address());
    for (int count = 0; count < 20; ++count) ASSERT_EQ(client.completion().status, IBV_WC_SUCCESS);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    EXPECT_LE(20 * 8 * Endpoint::kBytes / taken.count(), each.bits_per_second) << each.limit;
    EXPECT_EQ(server.buffer[1], 0);
  }
}

}  // namespace
}  // namespace hcafs::test
