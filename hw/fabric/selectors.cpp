#include "hw/fabric/selectors.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace hcafs::hw {
namespace {

// The rates in Mb/s, in the order of their codes.
constexpr unsigned kFirstRateCode = 2;
constexpr std::uint64_t kRateMegabits[] = {2'500,   10'000,  30'000,  5'000,   20'000,   40'000,
                                           60'000,  80'000,  120'000, 14'000,  56'000,   112'000,
                                           168'000, 25'000,  100'000, 200'000, 300'000,  28'000,
                                           50'000,  400'000, 600'000, 800'000, 1'200'000};

template <std::size_t kCount>
constexpr std::array<std::uint8_t, kCount> codes_from(std::uint8_t first) {
  std::array<std::uint8_t, kCount> codes{};
  std::iota(codes.begin(), codes.end(), first);
  return codes;
}

constexpr auto kMtuCodes = codes_from<5>(1);
constexpr auto kLifetimeCodes = codes_from<64>(0);
constexpr auto kRateCodes = [] {
  auto codes = codes_from<std::size(kRateMegabits)>(kFirstRateCode);
  std::sort(codes.begin(), codes.end(), [](unsigned one, unsigned other) {
    return kRateMegabits[one - kFirstRateCode] < kRateMegabits[other - kFirstRateCode];
  });
  return codes;
}();

}  // namespace

std::span<const std::uint8_t> mtu_codes() { return kMtuCodes; }
std::span<const std::uint8_t> rate_codes() { return kRateCodes; }
std::span<const std::uint8_t> lifetime_codes() { return kLifetimeCodes; }

unsigned rate_code(std::uint64_t bits_per_second) {
  unsigned best = kRateCodes.front();
  for (const unsigned code : kRateCodes) {
    if (kRateMegabits[code - kFirstRateCode] * 1'000'000 <= bits_per_second) best = code;
  }
  return best;
}

std::optional<unsigned> select_code(std::span<const std::uint8_t> codes, unsigned best,
                                    std::uint64_t asked) {
  enum class Selector : std::uint8_t { kGreater, kLess, kEqual, kBest };
  const auto selector = static_cast<Selector>(asked >> 6 & 3);
  if (selector == Selector::kBest) return best;
  const auto most = std::find(codes.begin(), codes.end(), best);
  const auto named = std::find(codes.begin(), codes.end(), asked & 0x3f);
  if (named == codes.end()) return std::nullopt;
  if (selector == Selector::kGreater) return most > named ? std::optional(best) : std::nullopt;
  if (selector == Selector::kEqual)
    return most >= named ? std::optional<unsigned>(*named) : std::nullopt;
  if (named == codes.begin()) return std::nullopt;
  return *std::min(most, named - 1);
}

}  // namespace hcafs::hw
