#pragma once

#include "tools/audit/cases.h"

namespace hcafs::audit {

// Which devices and which causes of trouble a health check covers. It covers those for which it has
// noticed at least one incident.
class Coverage {
 public:
  void note_noticed(const AuditCase& tried);

  [[nodiscard]] bool covers(const hw::DevicePort& port) const;
  // The verdict for a case that the check did not notice, or nullopt if that is only a gap.
  [[nodiscard]] std::optional<Verdict> verdict_for_miss(const AuditCase& tried) const;

 private:
  std::set<std::string> causes_;
  std::vector<hw::DevicePort> ports_;
};

}  // namespace hcafs::audit
