#pragma once

#include "tools/audit/stage.h"

namespace hcafs::audit {

// One incident on one victim.
struct AuditCase {
  const Stage* stage = nullptr;
  const Incident* incident = nullptr;
  // It has no device if the incident has no single victim.
  hw::DevicePort victim;
  // The lines of one round of the strike, and those of the end.
  std::vector<std::string> strike;
  std::vector<std::string> end;
  // The victim's host. It is empty if the program runs on that host.
  std::string host;
  // Whether some other host is still out of the program's reach after the end.
  bool stays_cut_off = false;
  // Whether the first try got no answer in time, so that later tries wait longer.
  bool has_hung = false;

  // Such as mlx5_0, or gpu03:mlx5_0 on another host.
  [[nodiscard]] std::string device() const;
  [[nodiscard]] std::vector<std::string> whole_strike() const;
  // The steps before, during and after the incident. An unusual host is there from the first step.
  [[nodiscard]] TrialPlan plan() const;
};

// Says what sets a port apart for a program that walks sysfs carelessly: its driver, its link
// layer, and whether it is a further port, is on a further function, or has a name that ends in two
// digits.
std::string kind_of(const hw::DevicePort& port);

// Returns a case for each kind of port that the incident suits and that the program can see. An
// incident on other hosts has a case for each kind of host instead. If there is none, the error
// says why.
Result<std::vector<AuditCase>> cases_of(const Stage& stage, const Incident& incident);

}  // namespace hcafs::audit
