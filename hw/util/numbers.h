#pragma once

#include <cstdint>
#include <set>
#include <string_view>

namespace hcafs {

// Totals are kept wider than any counter, so that only a counter's own width makes it overflow.
__extension__ using UInt128 = unsigned __int128;

// Fractions are stored in parts per million.
constexpr std::uint32_t kMillion = 1'000'000;

// The splitmix64 finaliser. All randomness is this applied to the seed and a position: the same on
// every machine, and independent of the order in which values are asked for.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t bits = seed + (position + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

constexpr std::uint64_t mix(std::uint64_t seed, std::string_view text) {
  for (const char letter : text) seed = mix(seed, static_cast<unsigned char>(letter));
  return seed;
}

// Allocates the lowest free number, as the kernel's ida_alloc() does.
class NumberPool {
 public:
  NumberPool() = default;
  explicit NumberPool(std::uint32_t first) : first_(first), next_(first) {}

  std::uint32_t take() {
    return returned_.empty() ? next_++ : returned_.extract(returned_.begin()).value();
  }
  void give_back(std::uint32_t number) { returned_.insert(number); }
  [[nodiscard]] std::size_t in_use() const { return next_ - first_ - returned_.size(); }

 private:
  std::uint32_t first_ = 0;
  std::uint32_t next_ = 0;
  std::set<std::uint32_t> returned_;
};

}  // namespace hcafs
