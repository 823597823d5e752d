#pragma once

#include "tools/audit/finding.h"
#include "tools/audit/request.h"

namespace hcafs::audit {

struct IncidentOutcome {
  Incident incident;
  std::size_t cases = 0;
  // Why there was no case.
  std::string reason;
  // Why a case could not be judged. An outcome with a doubt has not passed.
  std::string doubt;
  std::vector<Finding> findings;
  // The devices on which a health check did not notice the incident, and does not claim to.
  std::vector<std::string> gaps;
};

struct AuditResult {
  std::vector<IncidentOutcome> outcomes;
  bool was_interrupted = false;
  // The kinds of file and request that the program used on the healthy host, and those it did not.
  std::set<std::string> read;
  std::set<std::string> never_read;
};

// Fails with EINVAL if the program fails on the healthy host. After a signal it returns what has
// been confirmed so far.
Result<AuditResult> audit_program(const AuditRequest& request);

}  // namespace hcafs::audit
