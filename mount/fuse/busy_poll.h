#pragma once

#include <optional>

#include "hw/os/descriptor.h"
#include "hw/sim/clock.h"

namespace hcafs::mount {

// Waking a sleeping thread on another core costs more than serving a request, so the server
// busy-polls for a moment after each. That only pays while a core is free for it.
class BusyPoll {
 public:
  void set_span(Duration span) { span_ = span; }
  void note_request();
  [[nodiscard]] bool is_due() const { return until_ && RealTime::clock::now() < *until_; }

 private:
  [[nodiscard]] bool has_free_core() const;

  Duration span_{};
  Descriptor load_;
  RealTime next_sample_;
  // A saturating score: it rises when a load sample finds a free core, and falls when it finds
  // none.
  int confidence_ = 0;
  std::optional<RealTime> until_;
};

}  // namespace hcafs::mount
