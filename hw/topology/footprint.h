#pragma once

#include <set>

#include "hw/host/spec.h"

namespace hcafs::hw {

// Adds up the memory that the files and counters of a topology take. Braces, aliases and models
// multiply them, so a short topology could otherwise use up all memory. Each `add` fails once the
// sum is past the limit. What several specs share counts once, so keep each spec alive meanwhile.
class Footprint {
 public:
  Status add(const PortSpec& port);
  Status add(const DeviceSpec& device);

 private:
  void add_files(const Files& files);
  void add_counters(const CounterDirectories& directories);
  Status check() const;

  std::size_t bytes_ = 0;
  std::set<const void*> counted_;
};

}  // namespace hcafs::hw
