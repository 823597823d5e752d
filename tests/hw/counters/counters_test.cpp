#include <rapidcheck.h>

#include <array>
#include <chrono>
#include <span>
#include <tuple>

#include "hw/counters/flow.h"
#include "hw/counters/stats_cache.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

using namespace std::chrono_literals;

class CacheTest : public testing::Test {
 protected:
  // Each query gives its own number for every counter.
  Result<std::uint64_t> read() {
    return cache_.read(0, [&](std::size_t, std::span<std::uint64_t> values) -> Result<std::size_t> {
      ++queries_;
      if (!refreshes_) return refreshes_.error();
      std::fill(values.begin(), values.end(), queries_);
      return *refreshes_;
    });
  }

  Clock clock_;
  hw::StatsCache cache_{[this] { return clock_.now(); }, 1000, {0, 0}, {}};
  std::uint64_t queries_ = 0;
  Result<std::size_t> refreshes_ = 2U;
};

TEST_F(CacheTest, HoldsToTheEndOfItsLifespanInclusive) {
  clock_.advance_to(10'999us);
  EXPECT_EQ(*read(), 0U);
  clock_.advance_to(11ms);
  EXPECT_EQ(*read(), 1U);
  clock_.advance_to(21ms);
  EXPECT_EQ(*read(), 1U);
}

TEST_F(CacheTest, AFailedRefreshFailsTheReadAndIsTriedAgain) {
  clock_.advance_to(1s);
  refreshes_ = Error{ETIMEDOUT, {}};
  EXPECT_EQ(read().code(), ETIMEDOUT);
  refreshes_ = 2U;
  EXPECT_EQ(*read(), 2U);
}

TEST_F(CacheTest, APartialRefreshLeavesTheTimestamp) {
  clock_.advance_to(1s);
  refreshes_ = 1U;
  EXPECT_EQ(*read(), 1U);
  EXPECT_EQ(*read(), 2U);
}

TEST_F(CacheTest, ANewLifespanAppliesToWhatIsCachedAndZeroStillHoldsForATick) {
  clock_.advance_to(50ms);
  ASSERT_TRUE(cache_.set_lifespan(100ms));
  EXPECT_EQ(*read(), 0U);
  ASSERT_TRUE(cache_.set_lifespan(0ms));
  EXPECT_EQ(*read(), 1U);
  EXPECT_EQ(*read(), 1U);
}

TEST_F(CacheTest, LifespanIsKeptInTicks) {
  for (const auto& [hz, usual, of_one] :
       {std::tuple(100U, 10ms, 10ms), {250, 12ms, 4ms}, {1000, 10ms, 1ms}}) {
    hw::StatsCache cache([this] { return clock_.now(); }, hz, {}, {});
    EXPECT_EQ(cache.lifespan(), usual);
    ASSERT_TRUE(cache.set_lifespan(1ms));
    EXPECT_EQ(cache.lifespan(), of_one);
  }
}

std::uint64_t bytes_at(const hw::Flow& flow, Time time) {
  std::array<UInt128, hw::Flow::kMeters> meters{};
  flow.read(time, meters);
  return static_cast<std::uint64_t>(meters[0]);
}

void flow_keeps_its_bounds() {
  const auto up_to = [](std::uint64_t most) {
    return *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(0, most + 1));
  };
  hw::Flow flow;
  Time now{};
  std::uint64_t capacity = 0;
  for (int step = 0; step < 40; ++step) {
    const std::uint64_t before = bytes_at(flow, now);
    if (up_to(3) == 0) flow.set_capacity(capacity = up_to(8) * 50'000'000'000, now);
    if (up_to(3) == 0) {
      flow.set_traffic({.bits_per_second = up_to(500'000'000'000),
                        .shape = static_cast<hw::Shape>(up_to(2)),
                        .period = 1us * (1 + up_to(2'000'000)),
                        .duty = static_cast<std::uint32_t>(up_to(kMillion)),
                        .jitter = static_cast<std::uint32_t>(up_to(kMillion)),
                        .seed = up_to(99)},
                       now);
    }
    const std::uint64_t nanoseconds = up_to(up_to(1) == 0 ? 1000 : 5'000'000'000);
    now += Duration(nanoseconds);
    RC_ASSERT(bytes_at(flow, now) >= before);
    // Time at the peak is counted in whole nanoseconds.
    RC_ASSERT(
        bytes_at(flow, now) - before <=
        static_cast<std::uint64_t>(UInt128{capacity} * (nanoseconds + 3) / 8'000'000'000 + 1));
  }
}

TEST(Flow, NeverRunsBackwardsOrOutrunsItsLink) {
  EXPECT_TRUE(rc::check([] { flow_keeps_its_bounds(); }));
}

TEST(Flow, ShapesAndJitterKeepTheirMean) {
  for (const auto& [shape, share] : {std::pair(hw::Shape::kSteady, 1.0),
                                     {hw::Shape::kBursty, 0.25},
                                     {hw::Shape::kPeriodic, 0.5}}) {
    hw::Flow flow;
    flow.set_capacity(400'000'000'000, {});
    flow.set_traffic({.bits_per_second = 8'000'000'000, .shape = shape, .jitter = kMillion / 2},
                     {});
    EXPECT_NEAR(static_cast<double>(bytes_at(flow, 1000s)), 1e12 * share, 1e9);
    EXPECT_NE(bytes_at(flow, 2s) - bytes_at(flow, 1s), bytes_at(flow, 3s) - bytes_at(flow, 2s));
  }
}

}  // namespace
}  // namespace hcafs::test
