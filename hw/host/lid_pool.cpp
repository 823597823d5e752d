#include "hw/host/lid_pool.h"

namespace hcafs::hw {

void LidPool::reserve(Lid lid, std::uint8_t lmc) {
  for (const Lid each : lids_of(lid, lmc)) reserved_.set(each);
}

bool LidPool::is_free(std::uint32_t base, std::uint32_t count) const {
  // LID 1 is the subnet manager's.
  if (base < 2) return false;
  for (std::uint32_t lid = base; lid < base + count; ++lid) {
    if (reserved_[lid] || taken_[lid]) return false;
  }
  return true;
}

Lid LidPool::take(std::uint8_t lmc) {
  const std::uint32_t count = 1U << lmc;
  for (std::uint32_t& step = lowest_free_.at(lmc); step <= kLastUnicastLid; step += count) {
    const std::uint32_t base =
        ((first_ + count - 1) / count * count + step) % (kLastUnicastLid + 1U);
    if (!is_free(base, count)) continue;
    for (const Lid each : lids_of(static_cast<Lid>(base), lmc)) taken_.set(each);
    return static_cast<Lid>(base);
  }
  return 0;
}

void LidPool::give_back(Lid base, std::uint8_t lmc) {
  for (const Lid each : lids_of(base, lmc)) taken_.reset(each);
  lowest_free_ = {};
}

}  // namespace hcafs::hw
