#include "tools/audit/coverage.h"

namespace hcafs::audit {

void Coverage::note_noticed(const AuditCase& tried) {
  causes_.insert(tried.incident->cause);
  // If an incident strikes a whole card, the check may have noticed only its first port.
  if (tried.victim.device && (tried.incident->strikes_one_port ||
                              kind_of(tried.victim).find("further") == std::string::npos))
    ports_.push_back(tried.victim);
}

bool Coverage::covers(const hw::DevicePort& port) const {
  return std::any_of(ports_.begin(), ports_.end(), [&](const hw::DevicePort& each) {
    return each.device == port.device && each.number == port.number;
  });
}

std::optional<Verdict> Coverage::verdict_for_miss(const AuditCase& tried) const {
  const AuditRequest& request = tried.stage->request();
  // A check covers the transfer that it runs itself.
  if (tried.incident->is_in_transfer) return Verdict::kMissed;
  if (request.is_strict || causes_.empty()) return Verdict::kMissed;
  if (!causes_.contains(tried.incident->cause) && !request.named.contains(tried.incident->name))
    return std::nullopt;
  if (!tried.victim.device || covers(tried.victim)) return Verdict::kMissed;
  // A check may leave other hosts out on purpose, and their ports say nothing about its own host.
  if (tried.incident->is_remote()) return std::nullopt;
  // The sibling must be on the victim's host. A check for "any active port" covers the only port of
  // one host, and no port of a host that has two.
  const bool has_covered_sibling =
      std::any_of(ports_.begin(), ports_.end(), [&](const hw::DevicePort& each) {
        return &each.device->adapter()->host() == &tried.victim.device->adapter()->host() &&
               are_alike(each, tried.victim);
      });
  // One incident is enough to say that a port is left out.
  const bool is_telling =
      tried.incident->name == kPlainestIncident || request.named.contains(tried.incident->name);
  if (has_covered_sibling && is_telling && causes_.contains(tried.incident->cause) &&
      tried.stage->discovers_devices())
    return Verdict::kUnseen;
  return std::nullopt;
}

}  // namespace hcafs::audit
