#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "hw/sim/clock.h"
#include "hw/util/guarded.h"
#include "hw/util/result.h"

namespace hcafs::hw {

// Imitates the cache that update_hw_stats() keeps for one hw_counters directory. It ages in
// jiffies.
class StatsCache {
 public:
  static constexpr std::chrono::milliseconds kDefaultLifespan{10};
  static constexpr std::chrono::milliseconds kMaxLifespan{10'000};

  // Asks the hardware, on behalf of counter `index`, and says how many values it refreshed. Runs
  // under the cache's mutex.
  using Query = std::function<Result<std::size_t>(std::size_t index, std::span<std::uint64_t>)>;

  // Gives the time. It is called under the cache's mutex too.
  using Now = std::function<Time()>;

  // `values` are those that were fetched when the device was registered, at `fetched`.
  StatsCache(Now now, std::uint32_t hz, std::vector<std::uint64_t> values, Time fetched);

  Result<std::uint64_t> read(std::size_t index, const Query& query);
  // Runs `fetch` under the cache's mutex and keeps its values, but leaves the timestamp alone.
  std::vector<std::uint64_t> overwrite(const std::function<std::vector<std::uint64_t>()>& fetch);
  void expire();
  // Whether the lifespan is one that a kernel starts with, which depends on its CONFIG_HZ.
  [[nodiscard]] bool has_default_lifespan() const;

  // The lifespan is stored in jiffies, rounded up, so it may not read back as written.
  [[nodiscard]] std::chrono::milliseconds lifespan() const;
  Status set_lifespan(std::chrono::milliseconds lifespan);
  // For a lifespan that a topology states, which must be in range.
  void start_with_lifespan(std::chrono::milliseconds lifespan);

  enum class LifespanOrigin : std::uint8_t { kDefault, kStated, kWrittenOverStated };
  [[nodiscard]] LifespanOrigin lifespan_origin() const;

 private:
  using Ticks = std::int64_t;
  struct State {
    std::vector<std::uint64_t> values;
    std::optional<Ticks> fetched;
    Ticks lifespan = 0;
    LifespanOrigin origin = LifespanOrigin::kDefault;
  };

  [[nodiscard]] Ticks tick_of(Time time) const;
  [[nodiscard]] Ticks ticks_in(std::chrono::milliseconds span) const;
  [[nodiscard]] bool is_stale(const State& state) const;

  Now now_;
  std::uint32_t hz_;
  Guarded<State> state_;
};

}  // namespace hcafs::hw
