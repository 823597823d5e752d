#pragma once

#include "tools/audit/auditor.h"

namespace hcafs::audit {

using Outcomes = std::vector<IncidentOutcome>;

std::string table_report(const Outcomes& outcomes);
std::string json_report(const Outcomes& outcomes);
std::string junit_report(const Outcomes& outcomes);

}  // namespace hcafs::audit
