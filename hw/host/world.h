#pragma once

#include <atomic>

#include "hw/base/agenda.h"
#include "hw/base/clock.h"
#include "hw/base/journal.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

// /dev/zero, which stands in for each uverbs node where a supervisor answers verbs.
constexpr std::uint32_t kStandInMajor = 1;
constexpr std::uint32_t kStandInMinor = 5;

// What all parts of one host share.
struct World {
  explicit World(const HostSpec& host) : spec(host) {}

  const HostSpec spec;
  Clock clock;
  Agenda agenda;
  Journal journal{clock};
  // Goes up whenever something that has a name comes, goes or is renamed.
  std::atomic<std::uint64_t> generation = 0;
  // Set before anything reads the tree.
  bool has_stand_ins = false;
};

}  // namespace hcafs::hw
