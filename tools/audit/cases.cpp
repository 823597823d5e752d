#include "tools/audit/cases.h"

#include <fnmatch.h>

namespace hcafs::audit {
namespace {

bool could_see(const Stage& stage, const Incident& incident, const Placeholders& values) {
  static const std::vector<std::string> anything = {
      "* $DEVICE *", "* */$PCI/*",  "* */net/$NETDEV*", "* */class/infiniband", "netlink *",
      "syslog *",    "* /dev/kmsg", "* /syslog",        "* /proc/net/*"};
  if (stage.request().is_health_check && (incident.is_broken || incident.is_healthy)) return true;
  for (const std::string& each : incident.sees.empty() ? anything : incident.sees) {
    const auto pattern = filled_in({each}, values);
    if (pattern && std::any_of(stage.accesses().begin(), stage.accesses().end(),
                               [&](const std::string& access) {
                                 return fnmatch(pattern->front().c_str(), access.c_str(), 0) == 0;
                               }))
      return true;
  }
  return false;
}

// The active ports that the incident suits. An incident with no single victim has one empty entry.
std::vector<hw::DevicePort> candidates(const Stage& stage, const Incident& incident) {
  if (incident.victims != Incident::Victims::kEach) return {{}};
  std::vector<hw::DevicePort> all;
  for (const hw::DevicePtr& device : stage.model().host().inventory().devices()) {
    if ((!incident.driver.empty() && !same_word(incident.driver, device->spec().driver)) ||
        as_word(device->name()) != device->name())
      continue;
    std::set<std::string> kinds;
    for (const hw::PortNumber number : device->spec().port_numbers()) {
      const hw::DevicePort port{device, number};
      const hw::LinkLayer layer = port.spec().link_layer;
      // Such a port shows ACTIVE whatever happens, so nothing could be noticed.
      const bool hides_link =
          incident.is_broken && port.spec().down_state == hw::PortState::kActive;
      if (port.status().link == hw::LinkState::kUp &&
          incident.link_layer.value_or(layer) == layer && !hides_link &&
          kinds.insert(kind_of(port)).second)
        all.push_back(port);
    }
  }
  return all;
}

}  // namespace

std::vector<std::string> AuditCase::whole_strike() const {
  std::vector<std::string> lines;
  for (std::uint32_t round = 0; round < incident->repeat; ++round)
    lines.insert(lines.end(), strike.begin(), strike.end());
  return lines;
}

TrialPlan AuditCase::plan() const {
  TrialPlan plan = incident->is_healthy
                       ? stage->plan({stage->first_step(whole_strike()), stage->next_step({})})
                       : stage->plan({stage->first_step(), stage->next_step(whole_strike()),
                                      stage->next_step(end)});
  if (incident->is_in_container) plan.host.insert(plan.host.end(), {"--view", "container"});
  // More devices rightly take more time.
  plan.timeout_ms *= 1 + incident->repeat / 10;
  return plan;
}

std::string kind_of(const hw::DevicePort& port) {
  const hw::PciFunctionPtr& function = port.device->adapter()->function();
  const std::string name = port.device->name();
  const bool is_virtual =
      port.device->adapter()->physical() != nullptr || (function && function->is_virtual());
  return fmt::format(
      "{} {}{}{}{}", port.device->spec().driver, word_for(hw::kLinkLayers, port.spec().link_layer),
      port.number > 1 ? ", further port" : "",
      function && !is_virtual && function->address().function() > 0 ? ", further function" : "",
      !is_virtual && name.size() - name.find_last_not_of("0123456789") > 2 ? ", two digits" : "");
}

Result<std::vector<AuditCase>> cases_of(const Stage& stage, const Incident& incident,
                                        const std::set<std::string>& tried) {
  constexpr int kMostRefusals = 16;
  std::string reason = "no device suits it";
  std::set<std::string> kinds = tried;
  std::vector<AuditCase> cases;
  int refusals = 0;
  for (const hw::DevicePort& port : candidates(stage, incident)) {
    if (refusals == kMostRefusals || (port.device && kinds.contains(kind_of(port)))) continue;
    const Placeholders values =
        port.device ? placeholders_of(stage.model().fabric(), port) : Placeholders();
    const auto strike = filled_in(incident.strike, values);
    const auto end = filled_in(incident.end, values);
    if (!strike || !end) continue;
    if (!could_see(stage, incident, values)) {
      reason = "the program does not look there";
      continue;
    }
    AuditCase made{&stage, &incident, port, *strike, *end};
    std::vector<std::string> lines = made.whole_strike();
    lines.emplace_back(kLetTimePass);
    lines.insert(lines.end(), end->begin(), end->end());
    if (const auto rehearsed = stage.simulate(lines, incident.origin); !rehearsed) {
      ++refusals;
      reason = "no device suits it: " + rehearsed.error().reason;
      continue;
    }
    if (port.device) kinds.insert(kind_of(port));
    cases.push_back(std::move(made));
  }
  if (cases.empty()) return Error{ENODEV, reason};
  return cases;
}

}  // namespace hcafs::audit
