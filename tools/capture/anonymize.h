#pragma once

#include "tools/capture/survey.h"

namespace hcafs::capture {

// Replaces GUIDs, MACs, IP addresses, serial numbers and host names, each with a consistent
// pseudonym. Derived values stay derived: a GID still matches its MAC. In text that a site can
// choose, it keeps only the words of harmless_words.h.
void anonymize(Survey& host);

}  // namespace hcafs::capture
