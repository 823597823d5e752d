#pragma once

#include <deque>

#include "hw/sim/clock.h"
#include "hw/verbs/memory.h"

namespace hcafs::hw::verbs {

// Reads the WQEs that a program has posted to a queue pair's send ring.
class SendQueue {
 public:
  // It keeps the send counters of `qp`.
  SendQueue(const Memory* memory, ProgramQp& qp) : memory_(memory), qp_(qp) {}

  // Takes the counter of the doorbell record. Returns false if no program could have posted so
  // much.
  bool note_posted(std::uint16_t counter, RealTime now);
  [[nodiscard]] bool is_empty() const { return qp_.sends_posted == qp_.sends_done; }
  // The oldest WQE, which may be cut short. It is one block of zeros if the ring cannot be read.
  std::string_view front();
  // When the engine learnt of the oldest WQE.
  [[nodiscard]] RealTime front_time() const { return postings_.front().second; }
  void pop();
  void reset();

 private:
  [[nodiscard]] std::size_t waiting() const {
    return static_cast<std::uint16_t>(qp_.sends_posted - qp_.sends_done);
  }

  const Memory* memory_;
  ProgramQp& qp_;
  // Blocks that have been read ahead. The oldest WQE starts at `offset_`.
  std::string blocks_;
  std::size_t offset_ = 0;
  // For each change of the record, how many of its blocks are left, and when it was seen.
  std::deque<std::pair<std::size_t, RealTime>> postings_;
};

}  // namespace hcafs::hw::verbs
