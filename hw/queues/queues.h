#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hw/sim/component.h"
#include "hw/util/ids.h"
#include "hw/util/text.h"

namespace hcafs::hw {

// These are snapshots of an mlx5 device's queues. Constants have the hardware's values. No ring is
// stored: its entries are computed from the snapshot.

// The kinds of numbered object on a device, which the first index of a dump counts.
enum class Object : std::uint8_t { kNone, kQp, kCq, kSrq, kEq, kSlice };

constexpr std::uint32_t kLogRingSize = 8;
constexpr std::uint32_t kRingSize = 1U << kLogRingSize;
// What the software on a queue pair keeps posted ahead of the hardware.
constexpr std::uint32_t kSendsPosted = 4;
constexpr std::uint32_t kReceivesPosted = 16;
constexpr std::uint32_t kRetries = 7;
constexpr std::uint32_t kRnrRetries = 6;
constexpr std::uint32_t kCompletionsPerEvent = 16;
constexpr std::uint32_t kResponderResources = 16;

constexpr std::uint32_t kFirstCq = 0x400;
constexpr std::uint32_t kSharedQueue = 0x100;
constexpr std::uint32_t kAsyncEq = 1;
constexpr std::uint32_t kFirstCompletionEq = 0x10;
constexpr std::uint32_t kCompletionEqs = 4;

enum class QpType : std::uint8_t { kRc, kUc, kUd };
inline constexpr Word<QpType> kQpTypes[] = {
    {"rc", QpType::kRc}, {"uc", QpType::kUc}, {"ud", QpType::kUd}};

enum class QpState : std::uint8_t { kRts = 3, kSendError = 4, kError = 6 };
inline constexpr Word<QpState> kQpStates[] = {
    {"rts", QpState::kRts}, {"sq_error", QpState::kSendError}, {"error", QpState::kError}};

enum class SendOpcode : std::uint8_t {
  kWrite = 0x08,
  kSend = 0x0a,
  kRead = 0x10,
  kFetchAdd = 0x12
};

enum class EventType : std::uint8_t {
  kCompletion = 0x00,
  kCqError = 0x04,
  kQueueFatal = 0x05,
  kInvalidRequest = 0x10,
  kAccessError = 0x11,
  kLastWqe = 0x13
};

constexpr std::uint8_t kFlushedSyndrome = 0x05;

// Counts of completed requests.
struct Work {
  std::uint64_t sent = 0;
  // These count all incoming requests, those that consumed a receive WQE, and the reads and
  // atomics.
  std::uint64_t requests = 0;
  std::uint64_t receives = 0;
  std::uint64_t reads = 0;
};

struct Message {
  SendOpcode opcode = SendOpcode::kWrite;
  std::uint32_t bytes = 0;
};

// What the traffic of a port has done, and is doing.
struct PortActivity {
  Work work;
  std::uint64_t tx_bytes = 0;
  std::uint64_t rx_bytes = 0;
  Message outgoing;
  Message incoming;
  // The value is an enum ib_mtu: 1 to 5, for 256 to 4096 bytes.
  std::uint8_t mtu = 5;
};

// Describes the error that moves a queue pair out of RTS.
struct QpFailure {
  bool at_responder = false;
  // The syndrome of the error CQE, or 0 if the hardware writes none.
  std::uint8_t syndrome = 0;
  std::optional<EventType> event;
};

// The far end of a connection.
struct QpPeer {
  std::weak_ptr<Component> device;
  std::uint32_t qpn = 0;
  Lid lid = 0;
  Gid gid{};
  // Only a RoCE peer has a MAC.
  std::optional<Mac> mac;
};

struct QueuePair {
  std::uint32_t qpn = 0;
  PortNumber port = 1;
  QpType type = QpType::kRc;
  bool uses_srq = false;
  QpState state = QpState::kRts;
  std::uint8_t mtu = 5;
  QpFailure failure;
  // The receive CQ has the next CQN.
  std::uint32_t send_cq = 0;
  Work work;
  Message outgoing;
  Message incoming;
  std::shared_ptr<const QpPeer> peer;

  [[nodiscard]] bool has_failed() const { return state != QpState::kRts; }
  [[nodiscard]] std::uint32_t receive_cq() const { return send_cq + 1; }
  // These count the error CQEs: the WQE that caused the failure, if any, and then the flushed ones.
  [[nodiscard]] std::uint32_t failed_sends() const { return has_failed() ? kSendsPosted : 0; }
  [[nodiscard]] std::uint32_t failed_receives() const {
    if (state != QpState::kError) return 0;
    // An SRQ is not flushed: it keeps its buffers for the other queue pairs.
    return !uses_srq ? kReceivesPosted : has_failed_wqe(true) ? 1 : 0;
  }
  [[nodiscard]] bool has_failed_wqe(bool at_responder) const {
    return has_failed() && failure.syndrome != 0 && failure.at_responder == at_responder;
  }
  // A send error moves an RC queue pair to ERR, but a UC or UD one to SQE, where it still receives.
  void fail(const QpFailure& how) {
    failure = how;
    const bool is_partial = type != QpType::kRc && !how.at_responder && how.syndrome != 0 &&
                            how.syndrome != kFlushedSyndrome;
    state = is_partial ? QpState::kSendError : QpState::kError;
  }
};

// Each serves one side of one queue pair. Software polls what succeeded, and leaves the errors.
struct CompletionQueue {
  std::uint32_t cqn = 0;
  QueuePair qp;

  [[nodiscard]] bool is_for_receives() const { return cqn == qp.receive_cq(); }
  [[nodiscard]] bool has_overflowed() const {
    return !is_for_receives() && qp.failure.event == EventType::kCqError;
  }
  [[nodiscard]] std::uint64_t consumed() const {
    return is_for_receives() ? qp.work.receives : qp.work.sent;
  }
  [[nodiscard]] std::uint64_t produced() const {
    return consumed() + (is_for_receives() ? qp.failed_receives() : qp.failed_sends());
  }
  [[nodiscard]] std::uint32_t eqn() const { return kFirstCompletionEq + cqn / 2 % kCompletionEqs; }
};

struct SharedReceiveQueue {
  std::uint64_t consumed = 0;
  std::uint32_t message_bytes = 0;
};

struct QueueEvent {
  EventType type = EventType::kCompletion;
  // The queue pair or completion queue that it is about.
  std::uint32_t number = 0;
};

struct EventQueue {
  std::uint32_t eqn = 0;
  bool has_overflowed = false;
  std::uint64_t produced = 0;
  // The driver has handled the asynchronous events before this one.
  std::uint64_t handled = 0;
  // Event n is `events[n % events.size()]`, as far back as the ring goes.
  std::vector<QueueEvent> events;
};

// One port's share of the transmit and receive engines.
struct Slice {
  PortNumber port = 1;
  std::uint32_t qps = 0;
  std::uint32_t failed_qps = 0;
  PortActivity activity;
};

}  // namespace hcafs::hw
