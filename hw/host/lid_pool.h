#pragma once

#include <array>
#include <bitset>
#include <cstdint>

#include "hw/host/spec.h"

namespace hcafs::hw {

// Gives out LIDs as a subnet manager does. A port has 2 to the power of its LMC, from a base that
// is a multiple of that number.
class LidPool {
 public:
  // It starts at `first`, and takes those below only when the rest is gone.
  explicit LidPool(std::uint32_t first = 0) : first_(first) {}

  // Keeps the range around `lid` from being given out, for good.
  void reserve(Lid lid, std::uint8_t lmc);
  // The base of the lowest free range; 0 if there is none.
  Lid take(std::uint8_t lmc);
  void give_back(Lid base, std::uint8_t lmc);

 private:
  [[nodiscard]] bool is_free(std::uint32_t base, std::uint32_t count) const;

  std::uint32_t first_;
  std::bitset<0x10000> reserved_;
  std::bitset<0x10000> taken_;
  // By LMC, how far from the first no range is free.
  std::array<std::uint32_t, kMaxLidMaskCount + 1> lowest_free_{};
};

}  // namespace hcafs::hw
