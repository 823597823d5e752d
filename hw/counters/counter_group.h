#pragma once

#include <functional>
#include <map>
#include <optional>

#include "hw/counters/counter_set.h"
#include "hw/counters/stats_cache.h"
#include "hw/sim/gate.h"

namespace hcafs::hw {

// The live counters of one directory, behind a cache if the kernel has one there.
class CounterGroup {
 public:
  // Gives the meters as they stand, counted from when the group's device appeared.
  using Source = std::function<Meters()>;

  struct Caching {
    const Clock& clock;
    std::uint32_t hz;
    Time registered;
    // mlx5's way: only a read of the first counter makes a refresh that counts as full.
    bool first_counter_renews = false;
    std::function<void()> on_lifespan_set;
    std::function<void(int code)> on_query_failed;
  };

  CounterGroup(CounterSetPtr set, Source source, const std::optional<Caching>& caching);

  [[nodiscard]] const CounterSet& set() const { return *set_; }
  // Null for a directory that asks the hardware on every read.
  [[nodiscard]] StatsCache* cache() { return cache_ ? &*cache_ : nullptr; }

  // As a read of the file gives it.
  Result<std::uint64_t> read(std::size_t index, const HardwareQuery& query = {});
  // What faults on its hardware query are filed under.
  [[nodiscard]] std::uint64_t query_key() const { return query_key_; }
  // For a caller that makes that query itself.
  void report_failed_query(int code) const;
  // Every counter at one instant, straight from the hardware.
  [[nodiscard]] std::vector<std::uint64_t> sample() const;
  // As sample, and the cache keeps the values without becoming any younger.
  std::vector<std::uint64_t> sample_into_cache();
  // Makes the next read ask the hardware.
  void expire_cache();
  // Lets a change of the hardware show at once, unless the user has chosen another lifespan. The
  // cache then hides the change until that lifespan ends, as in Linux.
  void show_change();
  // Needs a cache.
  Status set_lifespan(std::chrono::milliseconds lifespan);

  // Each touches that counter alone, which goes on counting, and expires the cache.
  void set_value(std::size_t index, std::uint64_t value);
  void add(std::size_t index, std::uint64_t count);
  void set_rate(std::size_t index, EventRate rate);

 private:
  struct Adjustment {
    EventCounter added;
    // Modulo 2^128, so that it can stand for a step down.
    UInt128 offset = 0;
  };

  [[nodiscard]] UInt128 total(const Meters& meters, std::size_t index) const;
  [[nodiscard]] std::uint64_t value(const Meters& meters, std::size_t index) const;

  std::uint64_t query_key_;
  CounterSetPtr set_;
  Source source_;
  bool first_counter_renews_ = false;
  std::function<void()> on_lifespan_set_;
  std::function<void(int)> on_query_failed_;
  std::optional<StatsCache> cache_;
  std::map<std::size_t, Adjustment> adjustments_;
};

using CounterGroupPtr = std::shared_ptr<CounterGroup>;

}  // namespace hcafs::hw
