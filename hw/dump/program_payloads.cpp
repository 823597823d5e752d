#include "hw/dump/program_payloads.h"

#include "hw/dump/layouts.h"

namespace hcafs::hw {
namespace {

// The hardware numbers the last states and the transports differently from verbs.
unsigned state_of(const ProgramQp& qp) {
  return qp.stage == Stage::kDrained     ? 7
         : qp.stage == Stage::kSendError ? 4
                                         : static_cast<unsigned>(qp.stage);
}

unsigned transport_of(const ProgramQp& qp) {
  return qp.service >= Service::kXrcSend
             ? 3
             : static_cast<unsigned>(qp.service) - static_cast<unsigned>(Service::kRc);
}

int log2_of(std::uint32_t size) { return size > 0 ? std::countr_zero(std::bit_ceil(size)) : 0; }

}  // namespace

void encode_context(char* payload, const ProgramQp& qp) {
  constexpr unsigned kMigrated = 3;
  constexpr unsigned kNoReceiveQueue = 3;
  const QpAttributes& own = qp.attributes;
  Encoder<kQpFields>(payload)
      .set("state", state_of(qp))
      .set("st", transport_of(qp))
      .set("pm_state", kMigrated)
      .set("pd", qp.pdn)
      .set("mtu", qp.service == Service::kUd ? 5 : own.mtu)
      .set("log_msg_max", qp.service == Service::kUd ? 12 : 30)
      .set("log_rq_size", log2_of(qp.receives.entries))
      .set("log_rq_stride", qp.receives.entries > 0 ? log2_of(qp.receives.stride) - 4 : 0)
      .set("log_sq_size", log2_of(qp.sends.entries))
      .set("counter_set_id", own.port)
      .set("user_index", qp.user_index)
      .set("remote_qpn", own.remote_qpn)
      .set("log_sra_max", log2_of(own.initiator_depth))
      .set("retry_count", own.retries)
      .set("rnr_retry", own.rnr_retries)
      .set("cur_retry_count", own.retries - qp.retries_used)
      .set("cur_rnr_retry", own.rnr_retries - qp.rnr_retries_used)
      .set("next_send_psn", own.send_psn)
      .set("cqn_snd", qp.send_cq)
      .set("last_acked_psn", own.send_psn - 1)
      .set("log_rra_max", log2_of(own.responder_resources))
      .set("rwe", own.access >> 1)
      .set("rre", own.access >> 2)
      .set("rae", own.access >> 3)
      .set("min_rnr_nak", own.min_rnr_timer)
      .set("next_rcv_psn", own.receive_psn)
      .set("cqn_rcv", qp.receive_cq)
      .set("dbr_addr", qp.sends.record)
      .set("q_key", own.qkey)
      .set("rq_type", qp.srqn                    ? 1
                      : qp.receives.entries == 0 ? kNoReceiveQueue
                                                 : 0)
      .set("srqn_rmpn_xrqn", qp.srqn.value_or(0))
      .set("hw_sq_wqebb_counter", qp.sends_done)
      .set("sw_sq_wqebb_counter", qp.sends_posted)
      .set("hw_rq_counter", qp.receives_done)
      .set("sw_rq_counter", qp.receives_posted);
  Encoder<kPathFields>(payload + kPathByte)
      .set("pkey_index", own.pkey_index)
      .set("grh", own.path.is_global)
      .set("rlid", own.path.lid)
      .set("ack_timeout", own.timeout)
      .set("hop_limit", own.path.hop_limit)
      .set_bytes("rgid_rip", std::string(own.path.gid.begin(), own.path.gid.end()))
      .set("vhca_port_num", own.port);
}

void encode_context(char* payload, const ProgramCq& cq) {
  Encoder<kCqFields>(payload)
      .set("status", cq.has_overflowed ? 9 : 0)
      .set("cqe_sz", cq.ring.stride == 128)
      .set("st", cq.is_armed ? 9 : 0xa)
      .set("log_cq_size", log2_of(cq.ring.entries))
      .set("c_eqn", kFirstCompletionEq + cq.vector % kCompletionEqs)
      .set("consumer_counter", cq.consumed)
      .set("producer_counter", cq.produced)
      .set("dbr_addr", cq.ring.record);
}

void encode_context(char* payload, const ProgramSrq& srq) {
  Encoder<kSrqFields>(payload)
      .set("log_srq_size", log2_of(srq.ring.entries))
      .set("log_rq_stride", log2_of(srq.ring.stride) - 4)
      .set("pd", srq.pdn)
      .set("lwm", srq.limit)
      .set("wqe_cnt", srq.consumed)
      .set("dbr_addr", srq.ring.record);
}

void encode_common_part(char* payload, const ProgramQp& qp) {
  Encoder<kCommonPartFields>(payload)
      .set("state", state_of(qp))
      .set("st", transport_of(qp))
      .set("mtu", qp.attributes.mtu)
      .set("pd", qp.pdn)
      .set("remote_qpn", qp.attributes.remote_qpn)
      .set("port", qp.attributes.port);
}

void encode_send_part(char* payload, const ProgramQp& qp) {
  Encoder<kQueuePartFields>(payload)
      .set("psn", qp.attributes.send_psn)
      .set("cqn", qp.send_cq)
      .set("hw_counter", qp.sends_done)
      .set("sw_counter", qp.sends_posted);
}

void encode_receive_part(char* payload, const ProgramQp& qp) {
  Encoder<kQueuePartFields>(payload)
      .set("psn", qp.attributes.receive_psn)
      .set("cqn", qp.receive_cq)
      .set("hw_counter", qp.receives_done)
      .set("sw_counter", qp.receives_posted);
}

Ring ring_of(const RingCopy& copy, RingKind kind) {
  // A receive shows its first buffer, which in an SRQ follows the link to the next WQE. A CQE of
  // 128 bytes shows its second half.
  const std::size_t size = kind == RingKind::kReceive || kind == RingKind::kShared ? 16 : 64;
  const std::size_t offset = kind == RingKind::kShared       ? 16
                             : kind == RingKind::kCompletion ? copy.place.stride - size
                                                             : 0;
  // One more lap makes every slot count as written, so each shows what the memory holds.
  const std::uint32_t entries = copy.place.entries;
  return {entries, copy.consumed + entries, copy.produced + entries,
          [&copy, size, offset](char* payload, std::optional<std::uint64_t> entry) {
            const std::uint64_t start =
                entry.value() % copy.place.entries * copy.place.stride + offset;
            if (start < copy.bytes.size()) copy.bytes.copy(payload, size, start);
          }};
}

}  // namespace hcafs::hw
