#pragma once

#include <string>
#include <vector>

#include "hw/fabric/wiring.h"
#include "hw/os/source_text.h"

namespace hcafs::hw {

constexpr std::size_t kMaxFabricBytes = 128 << 20;
constexpr std::size_t kMaxFabricNodes = 65'536;
// This limit counts ports with and without a cable.
constexpr std::size_t kMaxFabricPorts = 2'000'000;

// What ibnetdiscover printed, or a net file of ibsim. hcafs-fabric(7) has the formats.
struct FabricFile {
  std::string name;
  Wiring wiring;
  // The node that ran the tool, if the file says.
  std::uint32_t origin = kNoNode;
  // Messages for the user about oddities in the file, and how hcafs handled them.
  std::vector<std::string> notes;
};

// Whether some line is of one of those formats. The file may still be invalid.
bool looks_like_fabric(const Source& source);
Result<FabricFile> parse_fabric(const Source& source);

}  // namespace hcafs::hw
