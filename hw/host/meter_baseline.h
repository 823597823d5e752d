#pragma once

#include <map>
#include <optional>

#include "hw/host/pci_function.h"

namespace hcafs::hw {

// A function's meters, counted from the moment that this was made.
class MeterBaseline {
 public:
  explicit MeterBaseline(PciFunctionPtr function, std::optional<PortNumber> only = std::nullopt);
  [[nodiscard]] Meters read(std::optional<PortNumber> port) const;

 private:
  PciFunctionPtr function_;
  // The meters at the start, by port; nullopt has their sum. Empty if all were zero.
  std::map<std::optional<PortNumber>, Meters> starts_;
};

}  // namespace hcafs::hw
