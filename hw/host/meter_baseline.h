#pragma once

#include <map>
#include <memory>
#include <optional>

#include "hw/counters/meters.h"
#include "hw/host/pointers.h"
#include "hw/util/ids.h"

namespace hcafs::hw {

// An adapter's meters, counted from the moment at which this object was made. It is cheap to copy.
class MeterBaseline {
 public:
  // With `only`, just that port can be read.
  explicit MeterBaseline(AdapterPtr adapter, std::optional<PortNumber> only = std::nullopt);

  [[nodiscard]] Meters read(std::optional<PortNumber> port) const;

 private:
  using Starts = std::map<std::optional<PortNumber>, Meters>;

  AdapterPtr adapter_;
  // The meters at the start by port, and their sum under nullopt. Null if all were zero.
  std::shared_ptr<const Starts> starts_;
};

}  // namespace hcafs::hw
