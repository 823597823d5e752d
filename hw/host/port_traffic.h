#pragma once

#include <map>
#include <optional>

#include "hw/counters/flow.h"
#include "hw/counters/meters.h"
#include "hw/counters/transit.h"
#include "hw/host/link.h"

namespace hcafs::hw {

// What a port sends, receives and counts, and how much of that its link can carry.
class PortTraffic {
 public:
  // In bits per second.
  struct Capacity {
    std::uint64_t tx = 0;
    std::uint64_t rx = 0;
    bool operator==(const Capacity&) const = default;
  };

  // What can hold the traffic below the rate of the link, in bits per second.
  struct Limits {
    // What the PCI Express link carries, if that is less than the card could.
    std::optional<std::uint64_t> bus;
    // A bond has the capacity of its legs, whatever rate it shows.
    std::optional<Capacity> legs;
    // The max_tx_rate of a virtual function, or 0 for no limit.
    std::uint64_t vf_tx = 0;
    bool operator==(const Limits&) const = default;
  };

  // Adds the port's totals as of `meters.time`.
  void add_to(Meters& meters) const;
  [[nodiscard]] Capacity capacity() const { return capacity_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }

  // The rate is 0 while the link is not up.
  void set_line_rate(std::uint64_t bits_per_second, Time now);
  void set_limits(const Limits& limits, Time now);
  // `frames` is a meter of pause frames. They are sent only while the link is up.
  void set_pauses(Meter frames, EventRate rate, Time now);

  Flow tx;
  Flow rx;
  // The streams that the port sends to other ports, and those that it receives.
  Transit streams_out;
  Transit streams_in;
  // The errors of verbs programs. It is null until one has used the port.
  std::shared_ptr<ErrorTally> program_errors;
  // The large messages of verbs programs take their time, but their bytes are not copied.
  bool skips_payload = false;
  // The meters that traffic does not move.
  std::map<Meter, UInt128> events;
  // Errors that keep happening, by the meter that each is named for.
  std::map<Meter, std::pair<EventCounter, Effects>> recurring;

 private:
  void update_capacity(Time now);
  // What is left of the line rate while the pause frames of that meter hold the traffic.
  [[nodiscard]] std::uint64_t unpaused(Meter frames) const;

  std::uint64_t line_rate_ = 0;
  Limits limits_;
  Capacity capacity_;
  std::map<Meter, std::pair<EventRate, EventCounter>> pauses_;
};

}  // namespace hcafs::hw
