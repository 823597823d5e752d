#pragma once

#include <string>
#include <vector>

#include "hw/base/source_text.h"
#include "hw/fabric/wiring.h"

namespace hcafs::hw {

constexpr std::size_t kMaxFabricBytes = 128 << 20;
constexpr std::size_t kMaxFabricNodes = 65'536;
// With and without a cable.
constexpr std::size_t kMaxFabricPorts = 2'000'000;

// What ibnetdiscover printed. hcafs-fabric(7) has the format.
struct FabricFile {
  std::string name;
  Wiring wiring;
  // The node that ran the tool, if the file says.
  std::uint32_t origin = kNoNode;
  // What was odd, and what was made of it.
  std::vector<std::string> notes;
};

Result<FabricFile> parse_fabric(const Source& source);

}  // namespace hcafs::hw
