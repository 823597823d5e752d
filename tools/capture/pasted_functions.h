#pragma once

#include "tools/capture/paste_lspci.h"

namespace hcafs::capture {

// Gives each of the host's devices the function that lspci lists for it, and appends the other
// functions to the host. It fails if a device and the function at its address are different parts.
Status add_pasted_functions(Survey& host, const PastedFunctions& functions,
                            const std::string& source_name, const SurveyWatcher& watcher);

}  // namespace hcafs::capture
