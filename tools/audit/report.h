#pragma once

#include <set>

#include "tools/audit/auditor.h"

namespace hcafs::audit {

using Outcomes = std::vector<IncidentOutcome>;

std::string table_report(const Outcomes& outcomes);
std::string json_report(const Outcomes& outcomes);
std::string junit_report(const Outcomes& outcomes);

// Findings that are known: an incident's name in lower case, and a verdict.
using Accepted = std::set<std::pair<std::string, Verdict>>;
Result<Accepted> parse_accepted(const Source& source);
// The file's new text. Comments stay, and so do the lines of incidents that were not tried.
std::string updated_accepted(const Source& before, const Outcomes& outcomes);

}  // namespace hcafs::audit
