#pragma once

#include "tools/audit/samples.h"
#include "tools/audit/truth.h"

namespace hcafs::audit {

// One number of the output, through the steps of an experiment.
struct Series {
  // A step has no sample if the output lacks the number then.
  std::vector<std::optional<Sample>> steps;
  // These two are for a series that has a sample in every step with values.
  [[nodiscard]] const Sample& at(std::size_t step) const { return steps.at(step).value(); }
  [[nodiscard]] bool is_constant() const;
};

// Returns the numbers that are there in every step with values, by their keys.
std::map<std::string, Series> series_in(const TrialResult& trial, const DeviceNames& names);

// A quantity that a series follows.
struct Match {
  const Quantity* quantity;
  // What the quantity is multiplied by.
  double factor;
  // Whether the series is the rise from one step to the next.
  bool is_rise;
  // Whether it has so many digits that the match cannot be chance.
  bool is_precise;
};

// The printed units count, so a series may go from "900 MB" to "3.6 GB".
std::vector<Match> matches_of(const Series& series, const std::vector<Quantity>& quantities);
// A sample's value in the unit of the series' last sample with a value.
double comparable_value(const Series& series, std::size_t step);

}  // namespace hcafs::audit
