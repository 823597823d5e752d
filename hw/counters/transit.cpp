#include "hw/counters/transit.h"

namespace hcafs::hw {

void Transit::add(std::shared_ptr<const Passage> passage, Time now) {
  // Looking only when the list must grow keeps many additions linear.
  if (passages_.size() == passages_.capacity()) {
    std::erase_if(passages_, [&](const auto& each) {
      if (!each->is_over) return false;
      earlier_.resize(Flow::kMeters);
      each->flow.add_to(now, earlier_);
      return true;
    });
  }
  passages_.push_back(std::move(passage));
}

void Transit::add(std::shared_ptr<const TrafficTally> tally) {
  if (tallies_.size() == tallies_.capacity()) {
    std::erase_if(tallies_, [&](const auto& each) {
      if (!each->is_over) return false;
      earlier_.resize(Flow::kMeters);
      each->add_to(earlier_);
      return true;
    });
  }
  tallies_.push_back(std::move(tally));
}

void Transit::add_to(Time now, std::span<UInt128> meters) const {
  for (std::size_t at = 0; at < earlier_.size(); ++at) meters[at] += earlier_[at];
  for (const auto& each : passages_) each->flow.add_to(now, meters);
  for (const auto& each : tallies_) each->add_to(meters);
}

std::uint64_t Transit::bits_per_second(Time now) const {
  std::uint64_t sum = 0;
  for (const auto& each : passages_) sum += each->flow.bits_per_second(now);
  return sum;
}

}  // namespace hcafs::hw
