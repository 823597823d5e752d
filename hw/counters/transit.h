#pragma once

#include <memory>
#include <vector>

#include "hw/counters/flow.h"
#include "hw/counters/tally.h"

namespace hcafs::hw {

// The traffic of one stream, for as long as its route and its rate stay the same.
struct Passage {
  Flow flow;
  bool is_over = false;
};

// What streams add to one direction of a port. Every port along a route shares the same Passage, so
// they all count the same bytes.
class Transit {
 public:
  void add(std::shared_ptr<const Passage> passage, Time now);
  // For the traffic of verbs programs on one route.
  void add(std::shared_ptr<const TrafficTally> tally);

  // As the functions of Flow.
  void add_to(Time now, std::span<UInt128> meters) const;
  [[nodiscard]] std::uint64_t bits_per_second(Time now) const;

 private:
  std::vector<std::shared_ptr<const Passage>> passages_;
  std::vector<std::shared_ptr<const TrafficTally>> tallies_;
  // The totals of the passages and the tallies that are over. It is empty until there is one.
  std::vector<UInt128> earlier_;
};

}  // namespace hcafs::hw
