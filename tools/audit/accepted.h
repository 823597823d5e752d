#pragma once

#include <set>

#include "tools/audit/report.h"

namespace hcafs::audit {

// The file of --accept.

// Findings that are known: an incident's name in lower case, and a verdict.
using Accepted = std::set<std::pair<std::string, Verdict>>;
Result<Accepted> parse_accepted(const Source& source);
// The file's new text. Comment lines stay, and so do the lines of incidents that were not tried.
std::string updated_accepted(const Source& before, const Outcomes& outcomes);

}  // namespace hcafs::audit
