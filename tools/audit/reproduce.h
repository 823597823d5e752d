#pragma once

#include "tools/audit/auditor.h"

namespace hcafs::audit {

// A shell command that shows what the trial showed at that look.
std::string reproduction(const AuditRequest& request, const Incident& incident,
                         const TrialPlan& plan, const Judgement& judgement);

}  // namespace hcafs::audit
