#pragma once

#include "tools/capture/known_models.h"
#include "tools/capture/sketch.h"

namespace hcafs::capture {

// The relations between a host's devices, which the files of a single device do not show.
struct Arrangement {
  // In order, for a sketch that has one entry for each RDMA device: devices that share a function,
  // bonds, and entries for adapters that have no RDMA device.
  std::vector<Sketch::Change> changes;
  // IPoIB children and crashes.
  std::vector<std::string> setup;
};

// Warns of each netdev that finds no place.
Arrangement arrange(const Survey& devices, const Survey& bare, const Keys& entries,
                    const SurveyWatcher& watcher);

}  // namespace hcafs::capture
