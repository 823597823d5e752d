#include "hw/host/link.h"

namespace hcafs::hw {

std::uint64_t Rate::bits_per_second() const {
  constexpr std::uint64_t kLaneMegabits[] = {2'500,  5'000,  10'000,  10'000, 14'000,
                                             25'000, 50'000, 100'000, 200'000};
  return kLaneMegabits[static_cast<std::size_t>(speed)] * lanes * 1'000'000;
}

std::string to_string(Rate rate) {
  return fmt::format("{}X {}", rate.lanes, word_for(kSpeeds, rate.speed));
}

}  // namespace hcafs::hw
