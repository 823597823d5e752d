#pragma once

#include "hw/verbs/cq.h"
#include "hw/verbs/regions.h"

namespace hcafs::hw::verbs {

// A receive WQE that a message has taken.
struct Receive {
  std::vector<Buffer> buffers;
  std::uint16_t index = 0;
  std::uint32_t pdn = 0;
  // These say where its completion goes.
  std::uint32_t cqn = 0;
  std::uint32_t user_index = 0;
};

class Srq : public Object {
 public:
  struct Setting {
    MemoryPtr memory;
    ProgramSrq facts;
    std::uint32_t most_buffers = 0;
    // Only an XRC SRQ uses these three.
    std::shared_ptr<XrcHandle> xrc;
    CqPtr cq;
    std::uint32_t user_index = 0;
  };

  Srq(PdPtr pd, EventSource async_events, Setting setting);
  ~Srq() override;

  [[nodiscard]] const Setting& setting() const { return setting_; }
  [[nodiscard]] const ProgramSrq& facts() const { return setting_.facts; }

  // Returns nullopt if the program has posted none.
  std::optional<Receive> take();
  // Asks for one event, once fewer receives than `limit` are left.
  void arm(std::uint32_t limit);

  EventSource events;

 private:
  void publish() const { pd_->nic->published->put(facts().srqn, facts()); }

  PdPtr pd_;
  Setting setting_;
  std::uint16_t posted_ = 0;
  // The WQEs form a linked list, which starts here.
  std::uint16_t head_ = 0;
};

}  // namespace hcafs::hw::verbs
