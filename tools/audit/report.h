#pragma once

#include "tools/audit/auditor.h"

namespace hcafs::audit {

// The findings of one incident that differ only in their device. The first has the evidence.
struct MergedFinding {
  const Incident* incident;
  const Finding* finding;
  std::vector<std::string> devices;
  // Other incidents that have the same cause and verdict.
  std::vector<std::string> also;

  [[nodiscard]] std::string evidence() const;
};

// With `by_cause`, it also merges the findings of incidents that have the same cause.
std::vector<MergedFinding> merged_findings(const AuditResult& result, bool by_cause);
// A line for each cause of trouble that a health check does not cover, with the devices.
std::vector<std::string> gap_lines(const AuditResult& result);
// The names of the incidents that have no finding, by what became of them: "ok", "n/a" or
// "unjudged", and the reason.
std::map<std::pair<std::string, std::string>, std::vector<std::string>> quiet_incidents(
    const AuditResult& result);

std::string table_report(const AuditResult& result);
std::string json_report(const AuditResult& result);
std::string junit_report(const AuditResult& result);
std::string markdown_report(const AuditResult& result, const std::vector<std::string>& program);

}  // namespace hcafs::audit
