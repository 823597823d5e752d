#include "hw/dump/payloads.h"

#include <algorithm>
#include <bit>
#include <string>

#include "hw/dump/layouts.h"

namespace hcafs::hw {
namespace {

using RingEntry = std::optional<std::uint64_t>;

constexpr std::uint32_t kProtectionDomain = 0x11;
constexpr std::uint32_t kUarPage = 0x80;
constexpr std::uint32_t kDatagramKey = 0x0b1b;
constexpr std::uint32_t kLocalKey = 0x1800;
constexpr std::uint32_t kRemoteKey = 0x2400;
constexpr unsigned kArmed = 9;
constexpr unsigned kFired = 0xa;
constexpr unsigned kOverflow = 9;

// Each queue has a region of its own, so an address tells which queue and slot it belongs to.
enum class Region : std::uint8_t {
  kSend = 1,
  kReceive,
  kShared,
  kTarget,
  kQpDoorbell,
  kCqDoorbell
};

std::uint64_t address_in(Region region, std::uint32_t queue, std::uint64_t entry = 0) {
  return static_cast<std::uint64_t>(region) << 44 | std::uint64_t{queue} << 20 |
         (entry % kRingSize) << 12;
}

std::uint32_t remote_qpn(const QueuePair& qp) { return qp.peer ? qp.peer->qpn : 0; }

std::uint64_t sends_done(const QueuePair& qp) { return qp.work.sent + qp.failed_sends(); }

std::uint64_t sends_posted(const QueuePair& qp) {
  return qp.work.sent > 0 || qp.has_failed() ? qp.work.sent + kSendsPosted : 0;
}

std::uint64_t receives_done(const QueuePair& qp) {
  return qp.uses_srq ? 0 : qp.work.receives + qp.failed_receives();
}

std::uint64_t receives_posted(const QueuePair& qp) {
  return qp.uses_srq ? 0 : qp.work.receives + kReceivesPosted;
}

// Returns the retries left: none after the retry-exceeded error with that syndrome, else all.
std::uint32_t retries_left(const QueuePair& qp, std::uint8_t syndrome, std::uint32_t budget) {
  return qp.failure.syndrome == syndrome ? 0 : budget;
}

void encode_path(char* bytes, const QueuePair& qp) {
  Encoder<kPathFields> path(bytes);
  path.set("vhca_port_num", qp.port).set("ack_timeout", qp.type == QpType::kRc ? 14 : 0);
  if (!qp.peer) return;
  const std::string gid(qp.peer->gid.begin(), qp.peer->gid.end());
  path.set("rlid", qp.peer->lid).set_bytes("rgid_rip", gid);
  if (!qp.peer->mac) return;
  path.set("grh", 1)
      .set("hop_limit", 64)
      .set("udp_sport", 0xc000 | ((qp.qpn ^ qp.peer->qpn) & 0x3fff))
      .set("rmac_47_32", qp.peer->mac->value >> 32)
      .set("rmac_31_0", qp.peer->mac->value);
}

void encode_buffer(char* bytes, std::uint32_t size, std::uint64_t address) {
  Encoder<kDataFields>(bytes).set("byte_count", size).set("lkey", kLocalKey).set("addr", address);
}

void encode_send_request(char* payload, const QueuePair& qp, std::uint64_t entry) {
  constexpr unsigned kWantsCompletion = 0x08;
  const SendOpcode opcode = qp.outgoing.opcode;
  // Between the control and the data segment: a remote address, an atomic's operands, or a
  // datagram's destination.
  const std::size_t between = opcode == SendOpcode::kFetchAdd                         ? 2
                              : opcode != SendOpcode::kSend || qp.type == QpType::kUd ? 1
                                                                                      : 0;
  Encoder<kControlFields>(payload)
      .set("wqe_index", entry)
      .set("opcode", opcode)
      .set("qpn", qp.qpn)
      .set("ds", 2 + between)
      .set("fm_ce_se", kWantsCompletion);
  if (opcode != SendOpcode::kSend) {
    Encoder<kRemoteFields>(payload + 16)
        .set("raddr", address_in(Region::kTarget, remote_qpn(qp), entry))
        .set("rkey", kRemoteKey);
  }
  encode_buffer(payload + 16 * (1 + between), qp.outgoing.bytes,
                address_in(Region::kSend, qp.qpn, entry));
}

void encode_completion(char* payload, const CompletionQueue& cq, RingEntry entry) {
  constexpr unsigned kSendReceived = 2;
  constexpr unsigned kRequesterError = 13;
  constexpr unsigned kResponderError = 14;
  constexpr unsigned kUnused = 15;
  Encoder<kCompletionFields> completion(payload);
  if (!entry) {
    completion.set("opcode", kUnused);
    return;
  }
  const QueuePair& qp = cq.qp;
  const bool received = cq.is_for_receives();
  completion.set("qpn", qp.qpn).set("wqe_counter", *entry).set("owner", *entry / kRingSize);
  if (!received) completion.set("wqe_opcode", qp.outgoing.opcode);
  if (received && qp.uses_srq) completion.set("srqn", kSharedQueue);
  if (*entry >= cq.consumed()) {
    const bool is_culprit = *entry == cq.consumed() && qp.has_failed_wqe(received);
    completion.set("opcode", received ? kResponderError : kRequesterError)
        .set("syndrome", is_culprit ? qp.failure.syndrome : kFlushedSyndrome);
  } else if (received) {
    completion.set("opcode", kSendReceived)
        .set("byte_cnt", qp.incoming.bytes)
        .set("rqpn", remote_qpn(qp))
        .set("slid", qp.peer ? qp.peer->lid : 0);
  } else {
    completion.set("byte_cnt", qp.outgoing.bytes);
  }
}

void encode_event(char* payload, const EventQueue& eq, RingEntry entry) {
  constexpr unsigned kOverrun = 1;
  Encoder<kEventFields> encoder(payload);
  encoder.set("owner", entry ? *entry / kRingSize % 2 : 1);
  if (!entry || eq.events.empty()) return;
  const QueueEvent& event = eq.events[*entry % eq.events.size()];
  encoder.set("type", event.type);
  if (event.type == EventType::kCqError) {
    encoder.set("error_cqn", event.number).set("syndrome", kOverrun);
  } else {
    encoder.set("number", event.number);
  }
}

// The simulated software leaves asynchronous events and error CQEs unconsumed, so dumps show them.
std::uint64_t events_consumed(const EventQueue& eq) {
  if (eq.eqn != kAsyncEq) return eq.produced;
  return std::max(eq.handled, eq.produced - std::min<std::uint64_t>(eq.produced, kRingSize));
}

}  // namespace

std::uint32_t send_psn(const QueuePair& qp) { return qp.work.sent & 0xffffff; }

std::uint32_t receive_psn(const QueuePair& qp) { return qp.work.requests & 0xffffff; }

void encode_context(char* payload, const QueuePair& qp) {
  constexpr unsigned kMigrated = 3;
  Encoder<kQpFields> context(payload);
  context.set("state", qp.state)
      .set("st", qp.type)
      .set("pm_state", kMigrated)
      .set("pd", kProtectionDomain)
      .set("mtu", qp.mtu)
      .set("log_msg_max", qp.type == QpType::kUd ? 12 : 30)
      .set("log_rq_size", qp.uses_srq ? 0 : kLogRingSize)
      .set("log_sq_size", kLogRingSize)
      .set("counter_set_id", qp.port)
      .set("uar_page", kUarPage)
      .set("user_index", 0xffffff)
      .set("remote_qpn", remote_qpn(qp))
      .set("next_send_psn", send_psn(qp))
      .set("cqn_snd", qp.send_cq)
      .set("ssn", qp.work.sent)
      .set("next_rcv_psn", receive_psn(qp))
      .set("cqn_rcv", qp.receive_cq())
      .set("dbr_addr", address_in(Region::kQpDoorbell, qp.qpn))
      .set("rq_type", qp.uses_srq)
      .set("srqn_rmpn_xrqn", qp.uses_srq ? kSharedQueue : 0)
      .set("rmsn", qp.work.requests)
      .set("hw_sq_wqebb_counter", sends_done(qp))
      .set("sw_sq_wqebb_counter", sends_posted(qp))
      .set("hw_rq_counter", receives_done(qp))
      .set("sw_rq_counter", receives_posted(qp));
  encode_path(payload + kPathByte, qp);
  if (qp.type == QpType::kUd) context.set("q_key", kDatagramKey);
  if (qp.type != QpType::kUd) context.set("rwe", 1);
  if (qp.type != QpType::kRc) return;
  constexpr int kLogResources = std::countr_zero(kResponderResources);
  context.set("log_ack_req_freq", 8)
      .set("log_sra_max", kLogResources)
      .set("log_rra_max", kLogResources)
      .set("retry_count", kRetries)
      .set("rnr_retry", kRnrRetries)
      .set("cur_retry_count", retries_left(qp, 0x15, kRetries))
      .set("cur_rnr_retry", retries_left(qp, 0x16, kRnrRetries))
      .set("last_acked_psn", send_psn(qp) - 1)
      .set("rre", 1)
      .set("rae", 1)
      .set("min_rnr_nak", 12);
}

void encode_context(char* payload, const CompletionQueue& cq) {
  Encoder<kCqFields>(payload)
      .set("status", cq.has_overflowed() ? kOverflow : 0)
      .set("st", cq.produced() > cq.consumed() ? kFired : kArmed)
      .set("log_cq_size", kLogRingSize)
      .set("uar_page", kUarPage)
      .set("cq_max_count", kCompletionsPerEvent)
      .set("c_eqn", cq.eqn())
      .set("last_notified_index", cq.consumed() / kCompletionsPerEvent * kCompletionsPerEvent)
      .set("consumer_counter", cq.consumed())
      .set("producer_counter", cq.produced())
      .set("dbr_addr", address_in(Region::kCqDoorbell, cq.cqn));
}

void encode_context(char* payload, const SharedReceiveQueue& srq) {
  Encoder<kSrqFields>(payload)
      .set("log_srq_size", kLogRingSize)
      .set("pd", kProtectionDomain)
      .set("wqe_cnt", srq.consumed + kReceivesPosted)
      .set("dbr_addr", address_in(Region::kShared, 0));
}

void encode_context(char* payload, const EventQueue& eq) {
  Encoder<kEqFields>(payload)
      .set("status", eq.has_overflowed ? kOverflow : 0)
      .set("st", eq.produced > events_consumed(eq) ? kFired : kArmed)
      .set("log_eq_size", kLogRingSize)
      .set("uar_page", kUarPage)
      .set("intr", eq.eqn == kAsyncEq ? 0 : 1 + eq.eqn - kFirstCompletionEq)
      .set("consumer_counter", events_consumed(eq))
      .set("producer_counter", eq.produced);
}

void encode_common_part(char* payload, const QueuePair& qp) {
  Encoder<kCommonPartFields>(payload)
      .set("state", qp.state)
      .set("st", qp.type)
      .set("mtu", qp.mtu)
      .set("pd", kProtectionDomain)
      .set("remote_qpn", remote_qpn(qp))
      .set("port", qp.port);
}

void encode_send_part(char* payload, const QueuePair& qp) {
  Encoder<kQueuePartFields>(payload)
      .set("psn", send_psn(qp))
      .set("cqn", qp.send_cq)
      .set("hw_counter", sends_done(qp))
      .set("sw_counter", sends_posted(qp));
}

void encode_receive_part(char* payload, const QueuePair& qp) {
  Encoder<kQueuePartFields>(payload)
      .set("psn", receive_psn(qp))
      .set("cqn", qp.receive_cq())
      .set("hw_counter", receives_done(qp))
      .set("sw_counter", receives_posted(qp));
}

void encode_slice(char* payload, const Slice& slice, bool transmit) {
  const PortActivity& activity = slice.activity;
  Encoder<kSliceFields>(payload)
      .set("port", slice.port)
      .set("qps", slice.qps)
      .set("failed_qps", slice.failed_qps)
      .set("packets", transmit ? activity.work.sent : activity.work.requests)
      .set("bytes", transmit ? activity.tx_bytes : activity.rx_bytes);
}

Ring send_ring(const QueuePair& qp) {
  return {kRingSize, sends_done(qp), sends_posted(qp), [&qp](char* payload, RingEntry entry) {
            if (entry) encode_send_request(payload, qp, *entry);
          }};
}

Ring receive_ring(const QueuePair& qp) {
  return {qp.uses_srq ? 0 : kRingSize, receives_done(qp), receives_posted(qp),
          [&qp](char* payload, RingEntry entry) {
            if (entry)
              encode_buffer(payload, qp.incoming.bytes,
                            address_in(Region::kReceive, qp.qpn, *entry));
          }};
}

Ring responder_ring(const QueuePair& qp) {
  const auto encode = [&qp](char* payload, RingEntry entry) {
    if (!entry) return;
    const bool is_atomic = qp.incoming.opcode == SendOpcode::kFetchAdd;
    Encoder<kResponderFields>(payload)
        .set("valid", 1)
        .set("opcode", is_atomic ? SendOpcode::kFetchAdd : SendOpcode::kRead)
        .set("msn", *entry)
        .set("addr", address_in(Region::kTarget, qp.qpn, *entry))
        .set("rkey", kRemoteKey)
        .set("byte_count", qp.incoming.bytes);
  };
  return {qp.type == QpType::kRc ? kResponderResources : 0, qp.work.reads, qp.work.reads, encode};
}

Ring ring_of(const CompletionQueue& cq) {
  return {kRingSize, cq.consumed(), cq.produced(),
          [&cq](char* payload, RingEntry entry) { encode_completion(payload, cq, entry); }};
}

Ring ring_of(const SharedReceiveQueue& srq) {
  return {kRingSize, srq.consumed, srq.consumed + kReceivesPosted,
          [&srq](char* payload, RingEntry entry) {
            if (entry)
              encode_buffer(payload, srq.message_bytes,
                            address_in(Region::kShared, kSharedQueue, *entry));
          }};
}

Ring ring_of(const EventQueue& eq) {
  return {kRingSize, events_consumed(eq), eq.produced,
          [&eq](char* payload, RingEntry entry) { encode_event(payload, eq, entry); }};
}

}  // namespace hcafs::hw
