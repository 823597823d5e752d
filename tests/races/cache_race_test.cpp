#include <atomic>
#include <chrono>
#include <deque>
#include <span>
#include <thread>

#include "hw/counters/stats_cache.h"
#include "tests/support/rounds.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

using namespace std::chrono_literals;

TEST(CacheRace, ReadersSeeNoTornOrBackwardValueAndOneRefreshEachLifespan) {
  constexpr std::size_t kCounters = 28;
  std::atomic<Time> now{};
  hw::StatsCache cache([&] { return now.load(); }, 1000, std::vector<std::uint64_t>(kCounters), {});
  std::atomic<std::uint64_t> refreshes = 0;
  // Both halves of a value are the number of its refresh.
  const hw::StatsCache::Query query = [&](std::size_t,
                                          std::span<std::uint64_t> values) -> Result<std::size_t> {
    const std::uint64_t number = refreshes.fetch_add(1, std::memory_order_relaxed) + 1;
    for (std::uint64_t& value : values) {
      value = number;
      std::this_thread::yield();
      value |= number << 32;
    }
    return values.size();
  };
  std::deque<std::jthread> threads;
  for (int reader = 0; reader < 6; ++reader) {
    threads.emplace_back([&](const std::stop_token& stop) {
      for (std::uint64_t last = 0, at = 0; !stop.stop_requested();
           ++at, std::this_thread::yield()) {
        const std::uint64_t value = *cache.read(at % kCounters, query);
        ASSERT_EQ(value >> 32, value & 0xffffffff);
        ASSERT_GE(value, last);
        last = value;
      }
    });
  }
  for (int writer = 0; writer < 2; ++writer) {
    threads.emplace_back([&](const std::stop_token& stop) {
      for (int at = 0; !stop.stop_requested(); ++at, std::this_thread::yield())
        ASSERT_TRUE(cache.set_lifespan(10ms + 1ms * (at % 10)));
    });
  }
  const auto lifespans = static_cast<std::uint64_t>(rounds(100));
  for (std::uint64_t passed = 1; passed <= lifespans; ++passed) {
    now = 20ms * passed;
    ASSERT_EQ(*cache.read(0, query) >> 32, passed);
  }
  threads.clear();
  EXPECT_EQ(refreshes, lifespans);
}

}  // namespace
}  // namespace hcafs::test
