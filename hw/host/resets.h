#pragma once

#include "hw/host/events.h"
#include "hw/host/pointers.h"
#include "hw/sim/agenda.h"

namespace hcafs::hw {

struct Reset {
  ResetKind kind = ResetKind::kPfr;
  Duration takes{};
  bool fails = false;
  // The PCI core is recovering from a fatal error.
  bool is_recovery = false;
};

// The resets and the firmware crashes of one adapter. Most of them hit other adapters of the card
// too.
class Resets {
 public:
  enum class State : std::uint8_t { kIdle, kPending, kFailed };

  explicit Resets(Adapter& adapter) : adapter_(adapter) {}

  [[nodiscard]] State state() const { return state_; }
  // After a crash the driver is still bound, but has nothing registered.
  [[nodiscard]] bool has_crashed() const { return has_crashed_; }

  // Each check says whether the change would start.
  [[nodiscard]] Status check(ResetKind kind) const;
  [[nodiscard]] Status check_crash() const;
  // This only schedules the reset, so a driver may call it while it handles an event.
  Status request(const Reset& reset);
  // The firmware of the whole card dies. A reset or a new bind revives it.
  void crash_card();

  void hold_links_down(bool hold);
  // Cancels a reset that is under way, and forgets a crash or a failure.
  void forget();
  // Binding the auxiliary driver by hand repairs a reset whose probe has failed.
  void forget_failure();

 private:
  // The bound adapters that such a reset hits. Each comes before its virtual functions, and before
  // the adapters that it hosts.
  [[nodiscard]] std::vector<AdapterPtr> scope(ResetKind kind) const;
  void begin(const Reset& reset);
  void end(const Reset& reset);
  void crash();

  Adapter& adapter_;
  State state_ = State::kIdle;
  // The adapters of one reset share its ticket.
  Agenda::Ticket ticket_;
  // Whether the reset that is under way has taken an RDMA device away.
  bool took_device_ = false;
  bool has_crashed_ = false;
};

}  // namespace hcafs::hw
