#pragma once

#include <set>

#include "tools/audit/auditor.h"

namespace hcafs::audit {

// The file of --accept. Each entry is the words of one line in lower case: an incident, a verdict,
// a device and a topic. A line may end after the verdict or the device, and then accepts more.
using Accepted = std::set<std::vector<std::string>>;

Result<Accepted> parse_accepted(const Source& source);
bool is_accepted(const Accepted& accepted, const Incident& incident, const Finding& finding);
// The file's new text. Comment lines stay, and so do the lines of incidents that were not tried.
std::string updated_accepted(const Source& before, const AuditResult& result);

}  // namespace hcafs::audit
