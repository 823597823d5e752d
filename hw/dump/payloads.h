#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "hw/queues/queues.h"

namespace hcafs::hw {

// Each writes one payload into zeroed memory of its layout's size.

void encode_context(char* payload, const QueuePair& qp);
void encode_context(char* payload, const CompletionQueue& cq);
void encode_context(char* payload, const SharedReceiveQueue& srq);
void encode_context(char* payload, const EventQueue& eq);
void encode_common_part(char* payload, const QueuePair& qp);
void encode_send_part(char* payload, const QueuePair& qp);
void encode_receive_part(char* payload, const QueuePair& qp);
void encode_slice(char* payload, const Slice& slice, bool transmit);

// A snapshot of a ring. Entries are counted from the first that was ever written.
struct Ring {
  std::uint32_t size = kRingSize;
  // Those from `consumed` up to `produced` are the active ones.
  std::uint64_t consumed = 0;
  std::uint64_t produced = 0;
  // `entry` is nullopt for a slot that was never written.
  std::function<void(char* payload, std::optional<std::uint64_t> entry)> encode;

  // The latest entry in a slot.
  [[nodiscard]] std::optional<std::uint64_t> entry_in(std::uint32_t slot) const {
    if (slot >= produced) return std::nullopt;
    return slot + (produced - 1 - slot) / size * size;
  }
};

// Each ring holds a reference to the argument, which must outlive it.
Ring send_ring(const QueuePair& qp);
Ring receive_ring(const QueuePair& qp);
Ring responder_ring(const QueuePair& qp);
Ring ring_of(const CompletionQueue& cq);
Ring ring_of(const SharedReceiveQueue& srq);
Ring ring_of(const EventQueue& eq);

// The next packet sequence numbers, in 24 bits.
std::uint32_t send_psn(const QueuePair& qp);
std::uint32_t receive_psn(const QueuePair& qp);

}  // namespace hcafs::hw
