#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "hw/sim/clock.h"
#include "hw/util/numbers.h"
#include "hw/util/result.h"

namespace hcafs::hw {

// The quantities that the simulation keeps for a port. Every counter file is a sum of some of
// them, so counters that measure the same thing cannot disagree.
using Meter = std::uint8_t;

inline constexpr std::string_view kMeterNames[] = {
    // What a port sent: in all, then by Operation.
    "tx_bytes", "tx_packets", "tx_write_bytes", "tx_writes", "tx_read_bytes", "tx_reads",
    "tx_send_bytes", "tx_sends", "tx_atomic_bytes", "tx_atomics", "tx_ip_bytes", "tx_ip_packets",
    // What it received, likewise.
    "rx_bytes", "rx_packets", "rx_write_bytes", "rx_writes", "rx_read_bytes", "rx_reads",
    "rx_send_bytes", "rx_sends", "rx_atomic_bytes", "rx_atomics", "rx_ip_bytes", "rx_ip_packets",
    // Elapsed time and port events.
    "seconds", "link_downs", "link_ups", "diagnostic_events", "ack_timeouts", "module_unplugs",
    "module_overheats",
    // Priority flow control frames that it sent, and that it received.
    "tx_prio0_pauses", "tx_prio1_pauses", "tx_prio2_pauses", "tx_prio3_pauses", "tx_prio4_pauses",
    "tx_prio5_pauses", "tx_prio6_pauses", "tx_prio7_pauses", "rx_prio0_pauses", "rx_prio1_pauses",
    "rx_prio2_pauses", "rx_prio3_pauses", "rx_prio4_pauses", "rx_prio5_pauses", "rx_prio6_pauses",
    "rx_prio7_pauses",
    // The protocol errors of ib_stats.
    "rq_num_lle", "sq_num_lle", "rq_num_lqpoe", "sq_num_lqpoe", "rq_num_lpe", "sq_num_lpe",
    "rq_num_wrfe", "sq_num_wrfe", "sq_num_mwbe", "sq_num_bre", "rq_num_lae", "sq_num_rire",
    "rq_num_rire", "sq_num_rae", "rq_num_rae", "sq_num_roe", "sq_num_tree", "sq_num_rree",
    "rq_num_rnr", "sq_num_rnr", "rq_num_oos", "sq_num_oos", "rq_num_mce", "rq_num_udsdprd",
    "rq_num_ucsdprd", "num_cqovf", "num_eqovf", "num_baddb"};

// Looks up a meter at compile time, so a wrong name does not compile.
consteval Meter meter(std::string_view name) {
  Meter index = 0;
  while (kMeterNames[index] != name) ++index;
  return index;
}

Result<Meter> meter_named(std::string_view name);

// Every meter at one instant.
struct Meters {
  Time time{};
  std::array<UInt128, std::size(kMeterNames)> values{};
};

// Takes the IP traffic off the totals of bytes and packets, which leaves the RDMA traffic.
Meters without_ip(Meters meters);

// The meters that one event moves, and by how much.
using Effects = std::vector<std::pair<Meter, std::uint32_t>>;

// A rate of `events` per interval `per`.
struct EventRate {
  std::uint64_t events = 0;
  Duration per = std::chrono::seconds(1);
};

// A count that can be stepped, and that can grow by itself at a rate.
class EventCounter {
 public:
  [[nodiscard]] UInt128 at(Time now) const { return base_ + progress(now) / per(); }
  void add(UInt128 count) { base_ += count; }
  // The part of an event that has built up carries over, or a rate that is stated more often than
  // it counts would never count.
  void set_rate(EventRate rate, Time now) {
    const auto new_per = static_cast<UInt128>(rate.per.count());
    const UInt128 fraction = (progress(now) % per() * new_per + per() / 2) / per();
    base_ = at(now);
    fraction_ = std::min(fraction, new_per - 1);
    since_ = now;
    rate_ = rate;
  }

 private:
  [[nodiscard]] UInt128 per() const { return static_cast<UInt128>(rate_.per.count()); }
  // Events since `since_`, times per().
  [[nodiscard]] UInt128 progress(Time now) const {
    return fraction_ + static_cast<UInt128>((now - since_).count()) * rate_.events;
  }

  UInt128 base_ = 0;
  UInt128 fraction_ = 0;
  Time since_{};
  EventRate rate_;
};

}  // namespace hcafs::hw
