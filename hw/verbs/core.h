#pragma once

#include "hw/verbs/context.h"

namespace hcafs::hw::verbs {

// The simulated ConnectX hardware of all hosts, without a thread. It has the contexts of all
// programs, finds the work that they post, and carries it out.
class Core {
 public:
  // How the core reaches the model. None of these functions waits.
  struct Hooks {
    // Asks that the context's doorbell page be taken out of the page cache, so that the next write
    // to the page calls `hear_doorbell`. `note_page_dropped` reports when that is done.
    std::function<void(std::uint64_t context)> drop_page = [](std::uint64_t) {};
    std::function<void(std::set<PortId>)> note_counted = [](const std::set<PortId>&) {};
  };

  Context& open(std::uint64_t id, const Context::Setting& setting);
  // Returns null if there is none.
  [[nodiscard]] Context* find(std::uint64_t id);
  void close(std::uint64_t id);
  void remove_device(std::uint64_t device);

  void hear_doorbell(std::uint64_t context);
  void note_page_dropped(std::uint64_t context);

  // Reads the doorbell records of the contexts that have been active lately.
  void look_for_work();
  // Gives turns to the queue pairs that are due, for a bounded time.
  void work();
  // When those two should be called again. It is nullopt while all contexts are idle.
  [[nodiscard]] std::optional<RealTime> next_round() const;

  [[nodiscard]] RingCopy copy_ring(std::uint64_t device, RingKind kind, std::uint32_t number) const;
  void inject(std::uint64_t device, std::uint32_t qpn, Meter error, std::uint64_t count) const;

  Commons commons;
  Hooks hooks;

 private:
  // A context whose records are being polled.
  struct Vigil {
    RealTime last_work;
    bool is_dropping_page = false;
    // The doorbell has rung since the drop began.
    bool has_rung = false;
  };

  std::map<std::uint64_t, std::weak_ptr<Nic>> nics_;
  std::map<std::uint64_t, Context> contexts_;
  std::map<std::uint64_t, Vigil> awake_;
  RealTime last_work_;
  RealTime next_report_;
  // No round is due before this time.
  RealTime nap_end_;
};

}  // namespace hcafs::hw::verbs
