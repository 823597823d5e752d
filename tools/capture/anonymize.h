#pragma once

#include "tools/capture/survey.h"

namespace hcafs::capture {

// Replaces GUIDs, MACs, IP addresses, serial numbers and host names, each always by the same. What
// follows from one another, as a GID does from a MAC, still does.
void anonymize(Survey& host);

}  // namespace hcafs::capture
