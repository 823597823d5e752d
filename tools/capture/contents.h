#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/capture/known_models.h"

namespace hcafs::capture {

// The keys that say what is in directories, for where a replay differs from its source.

// Edits to the counter directories below `top`, which is "" or such as "ports/1".
Keys counter_edits(const SurveyedDevice& device, const std::string& top,
                   const hw::CounterDirectories& replayed, const KnownModels& known);

using Leftovers = std::vector<std::pair<std::string, Keys>>;

// Returns each path below the device that the replay still gets wrong, with the entry of `files`
// that corrects it.
Leftovers leftover_files(const SurveyedDevice& source, const SurveyedDevice& replay);
// The same for its PCI function, of which a source need not have everything.
Leftovers leftover_pci_files(const SurveyedDevice& source, const SurveyedDevice& replay);

bool is_counter_directory(std::string_view name);

}  // namespace hcafs::capture
