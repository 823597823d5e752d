#pragma once

#include "hw/verbs/doorbells.h"
#include "hw/verbs/nic.h"

namespace hcafs::hw::verbs {

struct Completion {
  enum class Kind : std::uint8_t {
    kSendDone,
    kWriteReceived,
    kSendReceived,
    kImmediateReceived,
    kInvalidationReceived,
    kResize,
    kRequesterError = 13,
    kResponderError
  };

  Kind kind = Kind::kSendDone;
  std::uint32_t qpn = 0;
  std::uint32_t user_index = 0;
  std::uint16_t wqe_counter = 0;
  std::uint8_t wqe_opcode = 0;
  std::uint8_t syndrome = 0;
  std::uint32_t bytes = 0;
  // The immediate data, the invalidated key, or else the index of the P_Key.
  std::uint32_t immediate = 0;
  std::uint32_t source_qpn = 0;
  Lid source_lid = 0;
  std::uint8_t service_level = 0;
  std::uint8_t path_bits = 0;
  bool has_grh = false;
  bool is_solicited = false;
};

class Cq : public Object {
 public:
  struct Setting {
    MemoryPtr memory;
    ProgramCq facts;
    bool ignores_overrun = false;
    // It is nullopt for a queue with no completion channel.
    std::optional<EventSource> completion_events;
  };

  Cq(NicPtr nic, Doorbells& doorbells, EventSource async_events, Setting setting);
  ~Cq() override;

  [[nodiscard]] const ProgramCq& facts() const { return facts_; }
  [[nodiscard]] const Memory& memory() const { return *memory_; }

  // Returns false if the queue has overflowed, now or earlier.
  bool push(const Completion& completion);
  void overflow();
  // Returns false if more completions wait than the new ring takes.
  bool resize(std::uint64_t address, std::uint32_t entries);
  // Returns how many completions the program has yet to poll.
  std::uint32_t unpolled();

  EventSource events;
  std::optional<EventSource> completion_events;

 private:
  void write(const Completion& completion);
  bool hear_arming(Record record);
  void fire();
  void publish() const { nic_->published->put(facts_.cqn, facts_); }

  NicPtr nic_;
  MemoryPtr memory_;
  ProgramCq facts_;
  bool ignores_overrun_;
  // The producer counter after the last solicited or failed completion.
  std::uint32_t last_solicited_ = 0;
  bool is_armed_for_solicited_ = false;
  // The second word of the doorbell record, as it was last read.
  std::optional<std::uint32_t> heard_arming_;
  // The program numbers its armings modulo 4, and each number brings one event.
  std::uint32_t arming_ = 0;
  std::optional<std::uint32_t> fired_arming_;
  Doorbells::Watch watch_;
};

using CqPtr = std::shared_ptr<Cq>;

}  // namespace hcafs::hw::verbs
