#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hw/topology/topology.h"
#include "tools/audit/verdicts.h"

namespace hcafs::audit {

struct AuditRequest {
  // The host, and the same as options of `hcafs run`: as the user gave them, and as they can be
  // read again.
  hw::Topology topology;
  std::vector<SourceLine> lines;
  std::vector<std::string> given_options;
  std::vector<std::string> options;

  std::vector<std::string> program;
  std::string probe;
  bool is_health_check = false;
  // Nothing for one that follows from the healthy run.
  std::optional<Duration> timeout;
  std::vector<Incident> incidents;
  std::string folder;
  std::function<void(std::size_t done, std::size_t all, const std::string& incident)> progress;
  // Told why a clean report would say little.
  std::function<void(const std::string& warning)> warn;
};

struct Finding {
  Verdict verdict = Verdict::kHang;
  // The victims that showed it, in order. Empty for an incident with no victim.
  std::vector<std::string> devices;
  std::string evidence;
  std::string reproduce;
  bool is_accepted = false;
};

struct IncidentOutcome {
  Incident incident;
  std::size_t cases = 0;
  // Why there were none.
  std::string reason;
  std::vector<Finding> findings;
};

// EINVAL if the program fails on the healthy host.
Result<std::vector<IncidentOutcome>> audit_program(const AuditRequest& request);

}  // namespace hcafs::audit
