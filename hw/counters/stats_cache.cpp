#include "hw/counters/stats_cache.h"

namespace hcafs::hw {

using std::chrono::milliseconds;

StatsCache::StatsCache(Now now, std::uint32_t hz, std::vector<std::uint64_t> values, Time fetched)
    : now_(std::move(now)),
      hz_(hz),
      state_({std::move(values), tick_of(fetched), ticks_in(kDefaultLifespan)}) {}

StatsCache::Ticks StatsCache::tick_of(Time time) const {
  return static_cast<Ticks>(static_cast<UInt128>(time.count()) * hz_ / 1'000'000'000);
}

StatsCache::Ticks StatsCache::ticks_in(milliseconds span) const {
  return (span.count() * hz_ + 999) / 1000;
}

// The time is asked under the lock, so a delayed reader cannot install an older sample.
bool StatsCache::is_stale(const State& state) const {
  return !state.fetched || tick_of(now_()) > *state.fetched + state.lifespan;
}

Result<std::uint64_t> StatsCache::read(std::size_t index, const Query& query) {
  return state_.with([&](State& state) -> Result<std::uint64_t> {
    if (is_stale(state)) {
      const std::size_t refreshed = TRY(query(index, state.values));
      if (refreshed == state.values.size()) state.fetched = tick_of(now_());
    }
    return state.values.at(index);
  });
}

std::vector<std::uint64_t> StatsCache::overwrite(
    const std::function<std::vector<std::uint64_t>()>& fetch) {
  return state_.with([&](State& state) { return state.values = fetch(); });
}

void StatsCache::expire() {
  state_.with([](State& state) { state.fetched.reset(); });
}

bool StatsCache::has_default_lifespan() const {
  // A capture of a kernel with CONFIG_HZ=250 may state this.
  constexpr milliseconds kDefaultAt250Hz{12};
  return state_.with([&](const State& state) {
    return state.lifespan == ticks_in(kDefaultLifespan) ||
           (state.origin == LifespanOrigin::kStated && state.lifespan == ticks_in(kDefaultAt250Hz));
  });
}

milliseconds StatsCache::lifespan() const {
  const Ticks ticks = state_.with([](const State& state) { return state.lifespan; });
  return milliseconds((ticks * 1000 + hz_ - 1) / hz_);
}

Status StatsCache::set_lifespan(milliseconds lifespan) {
  if (lifespan < milliseconds::zero() || lifespan > kMaxLifespan) {
    return invalid("a lifespan is 0 to {} ms", kMaxLifespan.count());
  }
  state_.with([&](State& state) {
    state.lifespan = ticks_in(lifespan);
    if (state.origin == LifespanOrigin::kStated) state.origin = LifespanOrigin::kWrittenOverStated;
  });
  return {};
}

void StatsCache::start_with_lifespan(milliseconds lifespan) {
  state_.with([&](State& state) {
    state.lifespan = ticks_in(lifespan);
    state.origin = LifespanOrigin::kStated;
  });
}

StatsCache::LifespanOrigin StatsCache::lifespan_origin() const {
  return state_.with([](const State& state) { return state.origin; });
}

}  // namespace hcafs::hw
