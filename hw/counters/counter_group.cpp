#include "hw/counters/counter_group.h"

#include <algorithm>

namespace hcafs::hw {

namespace {

std::uint64_t groups_made = 0;

}  // namespace

CounterGroup::CounterGroup(CounterSetPtr set, Source source, const std::optional<Caching>& caching)
    : query_key_(mix(++groups_made, "query")), set_(std::move(set)), source_(std::move(source)) {
  if (!caching) return;
  std::vector<std::uint64_t> at_registration;
  for (const CounterSpec& counter : set_->counters()) at_registration.push_back(counter.start);
  cache_.emplace([&clock = caching->clock] { return clock.now(); }, caching->hz,
                 std::move(at_registration), caching->registered);
  first_counter_renews_ = caching->first_counter_renews;
  on_lifespan_set_ = caching->on_lifespan_set;
  on_query_failed_ = caching->on_query_failed;
}

UInt128 CounterGroup::total(const Meters& meters, std::size_t index) const {
  const CounterSpec& counter = set_->counters().at(index);
  UInt128 sum = 0;
  for (const Meter counted : counter.counts) sum += meters.values[counted];
  sum = sum * counter.times / counter.unit + counter.start;
  const auto found = adjustments_.find(index);
  if (found == adjustments_.end()) return sum;
  return sum + found->second.added.at(meters.time) + found->second.offset;
}

std::uint64_t CounterGroup::value(const Meters& meters, std::size_t index) const {
  const CounterSpec& counter = set_->counters().at(index);
  const UInt128 sum = total(meters, index);
  const UInt128 top = counter.top();
  return static_cast<std::uint64_t>(counter.sticks ? std::min(sum, top) : sum & top);
}

std::vector<std::uint64_t> CounterGroup::sample() const {
  const Meters meters = source_();
  std::vector<std::uint64_t> values(set_->counters().size());
  for (std::size_t index = 0; index < values.size(); ++index) values[index] = value(meters, index);
  return values;
}

std::vector<std::uint64_t> CounterGroup::sample_into_cache() {
  return cache_ ? cache_->overwrite([this] { return sample(); }) : sample();
}

Status CounterGroup::set_lifespan(std::chrono::milliseconds lifespan) {
  TRY(cache()->set_lifespan(lifespan));
  if (on_lifespan_set_) on_lifespan_set_();
  return {};
}

Result<std::uint64_t> CounterGroup::read(std::size_t index, const HardwareQuery& query) {
  if (!cache_) return value(source_(), index);
  Result<std::uint64_t> outcome = cache_->read(
      index, [&](std::size_t asked, std::span<std::uint64_t> values) -> Result<std::size_t> {
        const QueryFault fault = TRY(query.begin(query_key_));
        if (fault.code != 0) return system_failure("the hardware query failed", fault.code);
        if (fault.partial) {
          values[asked] = value(source_(), asked);
          return 0U;
        }
        const auto fresh = sample();
        std::copy(fresh.begin(), fresh.end(), values.begin());
        return first_counter_renews_ && asked != 0 ? 0 : fresh.size();
      });
  if (!outcome && !outcome.is_parked()) report_failed_query(outcome.code());
  return outcome;
}

void CounterGroup::report_failed_query(int code) const {
  if (on_query_failed_) on_query_failed_(code);
}

void CounterGroup::expire_cache() {
  if (cache_) cache_->expire();
}

void CounterGroup::show_change() {
  if (cache_ && cache_->has_default_lifespan()) cache_->expire();
}

void CounterGroup::set_value(std::size_t index, std::uint64_t value) {
  const UInt128 step = value - total(source_(), index);
  adjustments_[index].offset += step;
  expire_cache();
}

void CounterGroup::add(std::size_t index, std::uint64_t count) {
  adjustments_[index].added.add(count);
  expire_cache();
}

void CounterGroup::set_rate(std::size_t index, EventRate rate) {
  adjustments_[index].added.set_rate(rate, source_().time);
  expire_cache();
}

}  // namespace hcafs::hw
