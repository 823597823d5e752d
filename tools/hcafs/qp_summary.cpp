#include "tools/hcafs/qp_summary.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string_view>

#include "hw/util/ids.h"
#include "hw/util/text.h"

namespace hcafs::tools {
namespace {

struct Explanation {
  // The dump's word for a syndrome or an event.
  std::string_view word;
  std::string_view verbs_name;
  std::string_view meaning;
};

constexpr Explanation kExplanations[] = {
    {"local_length", "IBV_WC_LOC_LEN_ERR", "The message is too long for the buffer or the port."},
    {"local_qp_operation", "IBV_WC_LOC_QP_OP_ERR", "The work request is malformed."},
    {"local_protection", "IBV_WC_LOC_PROT_ERR",
     "The lkey does not allow this access to the local buffer."},
    {"window_bind", "IBV_WC_MW_BIND_ERR", "A memory window could not be bound."},
    {"bad_response", "IBV_WC_BAD_RESP_ERR", "The peer's response had an unexpected opcode."},
    {"local_access", "IBV_WC_LOC_ACCESS_ERR",
     "An incoming write with immediate data broke a region's protection."},
    {"remote_invalid_request", "IBV_WC_REM_INV_REQ_ERR",
     "The peer does not allow the operation, or its buffer is too small."},
    {"remote_access", "IBV_WC_REM_ACCESS_ERR",
     "The peer refused the rkey, the address range or the kind of access."},
    {"remote_operation", "IBV_WC_REM_OP_ERR", "The peer could not complete the operation."},
    {"retry_exceeded", "IBV_WC_RETRY_EXC_ERR",
     "The peer sent no ACK. Check the path and the remote queue pair."},
    {"rnr_retry_exceeded", "IBV_WC_RNR_RETRY_EXC_ERR", "The peer had no receive posted."},
    {"remote_abort", "IBV_WC_REM_ABORT_ERR", "The peer aborted the operation."},
    {"cq_error", "IBV_EVENT_CQ_ERR", "Completions arrived faster than they were polled."},
    {"queue_fatal", "IBV_EVENT_QP_FATAL", "The adapter could not go on using the queue pair."},
    {"invalid_request", "IBV_EVENT_QP_REQ_ERR", "The peer sent an invalid request."},
    {"access_error", "IBV_EVENT_QP_ACCESS_ERR",
     "The peer used a bad rkey, address range or kind of access."}};

const Explanation* explanation_of(std::string_view word) {
  const auto* found = std::ranges::find(kExplanations, word, &Explanation::word);
  return found != std::end(kExplanations) ? found : nullptr;
}

// The fields of a context or of a ring's entry. A field that is missing reads as 0 or as no text.
struct DumpEntry {
  std::vector<hw::DecodedField> fields;

  [[nodiscard]] bool exists() const { return !fields.empty(); }
  [[nodiscard]] std::uint32_t number(std::string_view name) const {
    return static_cast<std::uint32_t>(wide(name));
  }
  [[nodiscard]] std::uint64_t wide(std::string_view name) const {
    const auto found = std::ranges::find(fields, name, &hw::DecodedField::name);
    return found != fields.end() ? found->number.value_or(0) : 0;
  }
  [[nodiscard]] std::string word(std::string_view name) const {
    const auto found = std::ranges::find(fields, name, &hw::DecodedField::name);
    if (found == fields.end()) return {};
    return found->text.empty() ? fmt::format("{:#x}", wide(name)) : found->text;
  }
};

std::string state_name(const std::string& word) {
  constexpr Word<std::string_view> kStates[] = {
      {"reset", "RESET"},
      {"init", "INIT (not connected yet)"},
      {"rtr", "RTR (ready to receive, but not to send)"},
      {"rts", "RTS (ready to send)"},
      {"sq_drained", "SQD (the send queue is drained)"},
      {"sq_error", "SQE (the send queue has failed, but receives still work)"},
      {"error", "ERR (all work requests are flushed)"}};
  const auto state = parse_word(kStates, "state", word);
  return state ? std::string(*state) : word;
}

std::string in_capitals(std::string word) {
  for (char& letter : word)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return word;
}

std::string peer_of(const DumpEntry& qpc) {
  if (qpc.word("st") == "ud")
    return fmt::format("none, since each send names its own; Q_Key {:#x}", qpc.number("q_key"));
  if (qpc.number("remote_qpn") == 0) return "none (the remote QPN is 0)";
  std::string peer = fmt::format("QP {0:#x} ({0})", qpc.number("remote_qpn"));
  if (qpc.number("path_rlid") != 0) peer += fmt::format(", LID {}", qpc.number("path_rlid"));
  const std::string digits = qpc.word("path_rgid_rip");
  hw::Gid gid{};
  for (std::size_t at = 0; at < gid.size() && 2 * at < digits.size(); ++at)
    gid.at(at) = static_cast<std::uint8_t>(parse_digits(digits.substr(2 * at, 2), 16).value_or(0));
  return gid == hw::Gid{} ? peer : peer + ", GID " + hw::to_ip_string(gid);
}

std::string retries_of(const DumpEntry& qpc) {
  constexpr std::uint32_t kForEver = 7;
  constexpr double kTimeoutUnitMs = 0.004096;
  const std::uint32_t timeout = qpc.number("path_ack_timeout");
  return fmt::format(
      "{} of {} left, {}; RNR {}", qpc.number("cur_retry_count"), qpc.number("retry_count"),
      timeout == 0 ? "no ACK timeout"
                   : fmt::format("ACK timeout {} ({:.2f} ms)", timeout,
                                 kTimeoutUnitMs * static_cast<double>(1ULL << timeout)),
      qpc.number("rnr_retry") == kForEver
          ? "unlimited"
          : fmt::format("{} of {} left", qpc.number("cur_rnr_retry"), qpc.number("rnr_retry")));
}

// Both counters of a work queue wrap at 16 bits.
std::uint32_t outstanding(const DumpEntry& qpc, std::string_view posted, std::string_view done) {
  return (qpc.number(posted) - qpc.number(done)) & 0xffffU;
}

std::string receives_of(const DumpEntry& qpc) {
  if (qpc.word("rq_type") == "none") return "no receive queue";
  return fmt::format(
      "{}, next PSN {:#x}, CQ {:#x}",
      qpc.word("rq_type") == "srq"
          ? fmt::format("from SRQ {:#x}", qpc.number("srqn_rmpn_xrqn"))
          : fmt::format("{} WQEs outstanding", outstanding(qpc, "sw_rq_counter", "hw_rq_counter")),
      qpc.number("next_rcv_psn"), qpc.number("cqn_rcv"));
}

std::string buffer_of(const DumpEntry& wqe) {
  constexpr std::uint32_t kInline = 1U << 31;
  const std::uint32_t bytes = wqe.number("byte_count");
  return (bytes & kInline) != 0 ? fmt::format("{} bytes inline", bytes & ~kInline)
                                : fmt::format("{} bytes at {:#x}, lkey {:#x}", bytes,
                                              wqe.wide("addr"), wqe.number("lkey"));
}

class Summarizer {
 public:
  Summarizer(const TakeDump& dump, std::uint32_t qpn) : dump_(dump), qpn_(qpn) {}

  Result<QpSummary> summarize(const std::string& device) {
    qpc_ = TRY(entry(hw::Code::kFullQpc, qpn_));
    if (!qpc_.exists()) {
      return failure(ENOENT, "{0} has no queue pair {1:#x} ({1}); hcafs ctl qp list {0} lists them",
                     device, qpn_);
    }
    std::string title =
        fmt::format("{0:#x} ({0}), {1}, on {2}", qpn_, in_capitals(qpc_.word("st")), device);
    if (const std::uint32_t port = qpc_.number("path_vhca_port_num"); port != 0)
      title += fmt::format("/{}", port);
    if (const std::uint32_t mtu = qpc_.number("mtu"); mtu != 0)
      title += fmt::format(", MTU {}", 128U << mtu);
    add("QP", title);
    add("State", state_name(qpc_.word("state")));
    add("Peer", peer_of(qpc_));
    if (qpc_.word("state").ends_with("error")) TRY(add_failure());
    if (qpc_.word("st") == "rc") add("Retries", retries_of(qpc_));
    add("Sends", fmt::format("{} WQEBBs outstanding, next PSN {:#x}, CQ {:#x}",
                             outstanding(qpc_, "sw_sq_wqebb_counter", "hw_sq_wqebb_counter"),
                             qpc_.number("next_send_psn"), qpc_.number("cqn_snd")));
    add("Receives", receives_of(qpc_));
    summary_.qpc = qpc_.fields;
    return summary_;
  }

 private:
  struct ErrorCqe {
    DumpEntry entry;
    std::uint32_t cqn = 0;
    std::uint32_t slot = 0;
    // How many CQEs the queue has received since this one.
    std::uint32_t age = 0;
  };

  void add(std::string label, std::string text) {
    summary_.lines.emplace_back(std::move(label), std::move(text));
  }

  [[nodiscard]] Result<DumpEntry> entry(hw::Code kind, std::uint32_t number,
                                        std::uint32_t slot = 0) const {
    DumpEntry found;
    TRY(dump_({kind, number, slot}, [&](const hw::Segment& segment) {
      if (segment.code == kind) found.fields = segment.fields();
      return Status();
    }));
    return found;
  }

  // Reads the whole ring, because a program has usually polled the error CQE already.
  Status search_completions(std::uint32_t cqn) {
    const DumpEntry cqc = TRY(entry(hw::Code::kFullCqc, cqn));
    if (!cqc.exists()) return {};
    if (cqc.word("status") == "overflow") overflowed_cq_ = cqn;
    const std::uint32_t newest = cqc.number("producer_counter") - 1;
    const std::uint32_t mask = (1U << cqc.number("log_cq_size")) - 1;
    return dump_(
        {hw::Code::kCqBuffer, cqn, 0, 0, hw::kAllObjects}, [&](const hw::Segment& segment) {
          if (segment.code != hw::Code::kCqBuffer) return Status();
          DumpEntry cqe{segment.fields()};
          if (cqe.number("qpn") != qpn_ || !cqe.word("opcode").ends_with("_error")) return Status();
          const std::uint32_t age = (newest - segment.index2()) & mask;
          if (cqe.word("syndrome") == "flushed") {
            ++(cqe.word("opcode") == "requester_error" ? flushed_sends_ : flushed_receives_);
          } else if (!culprit_ || (culprit_->cqn == cqn && age < culprit_->age)) {
            culprit_ = ErrorCqe{std::move(cqe), cqn, segment.index2(), age};
          }
          return Status();
        });
  }

  // Returns the latest asynchronous event that ended the queue pair, or null.
  [[nodiscard]] Result<const Explanation*> fatal_event() const {
    const Explanation* latest = nullptr;
    TRY(dump_({hw::Code::kEqBuffer, hw::kAsyncEq, 0, 0, hw::kActiveObjects},
              [&](const hw::Segment& segment) {
                if (segment.code != hw::Code::kEqBuffer) return Status();
                const DumpEntry event{segment.fields()};
                const Explanation* known = explanation_of(event.word("type"));
                if (known != nullptr && event.number("number") == qpn_) latest = known;
                return Status();
              }));
    return latest;
  }

  void add_cause(const Explanation& cause, const std::string& detail) {
    summary_.cause = cause.verbs_name;
    add("Cause", fmt::format("{} ({})", cause.verbs_name, detail));
    add("Meaning", std::string(cause.meaning));
  }

  Status add_failure() {
    for (const std::uint32_t cqn : std::set{qpc_.number("cqn_snd"), qpc_.number("cqn_rcv")})
      TRY(search_completions(cqn));
    if (culprit_) {
      TRY(add_error_cqe(*culprit_));
    } else if (overflowed_cq_) {
      add_cause(*explanation_of("cq_error"), fmt::format("CQ {:#x} overflowed", *overflowed_cq_));
    } else if (const Explanation* event = TRY(fatal_event())) {
      add_cause(*event, "an asynchronous event, with no error CQE");
    } else {
      add("Cause", "unknown, since the dump has no error CQE other than flushes");
      add("Meaning", "It was moved to ERR, or its CQE or event is no longer in the dump.");
    }
    add("Flushed", fmt::format("{} send and {} receive CQEs have IBV_WC_WR_FLUSH_ERR",
                               flushed_sends_, flushed_receives_));
    return {};
  }

  Status add_error_cqe(const ErrorCqe& cqe) {
    const std::string detail = fmt::format("syndrome {:#x}, CQE {} of CQ {:#x}",
                                           cqe.entry.number("syndrome"), cqe.slot, cqe.cqn);
    if (const Explanation* cause = explanation_of(cqe.entry.word("syndrome"))) {
      add_cause(*cause, detail);
    } else {
      add("Cause", detail);
    }
    summary_.cqe = cqe.entry.fields;
    return cqe.entry.word("opcode") == "requester_error"
               ? add_send_wqe(cqe.entry)
               : add_receive_wqe(cqe.entry.number("wqe_counter"));
  }

  Status add_send_wqe(const DumpEntry& cqe) {
    const std::uint32_t index = cqe.number("wqe_counter");
    const std::string opcode = cqe.word("wqe_opcode");
    const std::string title = fmt::format("send {}, {}", index, in_capitals(opcode));
    const DumpEntry wqe =
        TRY(entry(hw::Code::kSendBuffer, qpn_, index % (1U << qpc_.number("log_sq_size"))));
    if (!wqe.exists() || wqe.number("wqe_index") != index) {
      add("WQE", title + ", since overwritten by a later request");
      return {};
    }
    summary_.wqe = wqe.fields;
    const bool is_atomic = opcode == "compare_swap" || opcode == "fetch_add";
    const bool is_remote = is_atomic || opcode == "read" || opcode.starts_with("write");
    // The dump decodes only the last segment, which is the whole message only at this size.
    const std::uint32_t plain_size = is_atomic ? 4 : is_remote || qpc_.word("st") == "ud" ? 3 : 2;
    add("WQE", wqe.number("ds") == plain_size
                   ? title + ", " + buffer_of(wqe)
                   : fmt::format("{}, a WQE of {} segments", title, wqe.number("ds")));
    if (is_remote)
      add("Target", fmt::format("address {:#x}, rkey {:#x}", wqe.wide("raddr"), wqe.wide("rkey")));
    return {};
  }

  Status add_receive_wqe(std::uint32_t index) {
    // Other queue pairs reuse the entries of an SRQ, so its ring says nothing about this receive.
    const DumpEntry wqe =
        qpc_.word("rq_type") == "own"
            ? TRY(entry(hw::Code::kReceiveBuffer, qpn_, index % (1U << qpc_.number("log_rq_size"))))
            : DumpEntry();
    summary_.wqe = wqe.fields;
    add("WQE", fmt::format("receive {}, {}", index, wqe.exists() ? buffer_of(wqe) : "in the SRQ"));
    return {};
  }

  const TakeDump& dump_;
  std::uint32_t qpn_;
  DumpEntry qpc_;
  std::optional<ErrorCqe> culprit_;
  std::optional<std::uint32_t> overflowed_cq_;
  std::uint32_t flushed_sends_ = 0;
  std::uint32_t flushed_receives_ = 0;
  QpSummary summary_;
};

}  // namespace

Result<QpSummary> summarize_qp(const TakeDump& dump, const std::string& device, std::uint32_t qpn) {
  return Summarizer(dump, qpn).summarize(device);
}

}  // namespace hcafs::tools
