#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "hw/counters/meters.h"

namespace hcafs::hw {

struct CounterSpec {
  std::string name;
  std::uint8_t bits = 64;
  // Whether it saturates at its maximum, as InfiniBand's port counters do, instead of wrapping.
  bool sticks = false;
  std::vector<Meter> counts;
  // The divisor of the meters' sum: 4 for the data counters, which count 32-bit words.
  std::uint32_t unit = 1;
  // What the sum is multiplied by first.
  std::uint32_t times = 1;
  std::uint64_t start = 0;

  [[nodiscard]] std::uint64_t top() const { return ~0ULL >> (64 - bits); }
  bool operator==(const CounterSpec&) const = default;
};

// The counters of one directory, in the driver's order.
class CounterSet {
 public:
  [[nodiscard]] const std::vector<CounterSpec>& counters() const { return counters_; }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  // Returns the counter of that name, and appends it first if it is new.
  CounterSpec& edit(const std::string& name);
  void remove(const std::string& name);

 private:
  std::vector<CounterSpec> counters_;
  std::unordered_map<std::string, std::size_t> index_;
};

using CounterSetPtr = std::shared_ptr<const CounterSet>;

}  // namespace hcafs::hw
