#include "tools/audit/cases.h"

#include <fnmatch.h>

#include "tools/audit/other_hosts.h"

namespace hcafs::audit {
namespace {

bool could_see(const Stage& stage, const Incident& incident, const Placeholders& values) {
  static const std::vector<std::string> anything = {
      "* $DEVICE *", "* */$PCI/*",  "* */net/$NETDEV*", "* */class/infiniband", "netlink *",
      "syslog *",    "* /dev/kmsg", "* /syslog",        "* /proc/net/*"};
  // The choice of victims on other hosts has already looked at where the program's MADs go.
  if (incident.is_remote()
          ? incident.sees.empty()
          : stage.request().is_health_check && (incident.is_broken || incident.is_healthy))
    return true;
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

bool suits(const Incident& incident, const hw::DevicePort& port) {
  const hw::LinkLayer layer = port.spec().link_layer;
  // Such a port shows ACTIVE whatever happens, so nothing could be noticed.
  const bool hides_link = incident.is_broken && port.spec().down_state == hw::PortState::kActive;
  return (incident.driver.empty() || same_word(incident.driver, port.device->spec().driver)) &&
         as_word(port.device->name()) == port.device->name() &&
         port.status().link == hw::LinkState::kUp && incident.link_layer.value_or(layer) == layer &&
         !hides_link;
}

// What the program sends and receives on that port through queue pairs, on the healthy host.
std::uint64_t bytes_over(const Stage& stage, const hw::DevicePort& port) {
  const auto& transfers = stage.baseline()[0].transfers;
  const auto found = transfers.find(fmt::format("{}/{}", port.device->name(), port.number));
  return found != transfers.end() ? found->second : 0;
}

TrialPlan ambush_plan(const AuditCase& tried) {
  using std::chrono::milliseconds;
  const Stage& stage = *tried.stage;
  TrialPlan plan = stage.plan({stage.first_step()});
  plan.ambush = {.port = fmt::format("{}/{}", tried.victim.device->name(), tried.victim.number),
                 .healthy_bytes = bytes_over(stage, tried.victim),
                 .strike = tried.whole_strike(),
                 .lasts_ms = std::chrono::ceil<milliseconds>(tried.incident->lasts).count(),
                 .end = tried.end};
  // A program rightly waits for its queue pairs' retries, or for a watchdog of its own. A timeout
  // of 20 with 7 retries takes 34 seconds.
  constexpr std::int64_t kRetriesMs = 120'000;
  if (!stage.request().timeout) plan.timeout_ms += kRetriesMs;
  return plan;
}

struct Candidate {
  hw::DevicePort port;
  // Only one candidate of each kind becomes a victim.
  std::string kind;
  std::string host;
};

// The active ports that the incident suits. An incident with no single victim has one empty entry.
std::vector<Candidate> candidates(const Stage& stage, const Incident& incident) {
  std::vector<Candidate> all;
  if (incident.is_remote()) {
    for (const RemoteVictim& each : remote_victims(stage)) {
      if (suits(incident, each.port)) all.push_back({each.port, each.kind, each.host});
    }
    return all;
  }
  if (incident.victims != Incident::Victims::kEach) return {Candidate()};
  for (const hw::DevicePtr& device : stage.model().host().inventory().devices()) {
    std::set<std::string> kinds;
    for (const hw::PortNumber number : device->spec().port_numbers()) {
      const hw::DevicePort port{device, number};
      if (incident.is_in_transfer && bytes_over(stage, port) == 0) continue;
      if (suits(incident, port) && kinds.insert(kind_of(port)).second)
        all.push_back({port, kind_of(port)});
    }
  }
  return all;
}

}  // namespace

std::string AuditCase::device() const {
  if (!victim.device) return {};
  return host.empty() ? victim.device->name() : host + ':' + victim.device->name();
}

std::vector<std::string> AuditCase::whole_strike() const {
  std::vector<std::string> lines;
  for (std::uint32_t round = 0; round < incident->repeat; ++round)
    lines.insert(lines.end(), strike.begin(), strike.end());
  return lines;
}

TrialPlan AuditCase::plan() const {
  if (incident->is_in_transfer) return ambush_plan(*this);
  TrialPlan plan = incident->is_healthy
                       ? stage->plan({stage->first_step(whole_strike()), stage->next_step({})})
                       : stage->plan({stage->first_step(), stage->next_step(whole_strike()),
                                      stage->next_step(end)});
  if (incident->is_in_container) plan.host.insert(plan.host.end(), {"--view", "container"});
  // More devices rightly take more time.
  plan.timeout_ms *= 1 + incident->repeat / 10;
  // A program rightly waits for a MAD that gets no answer. With the default timeout and retries of
  // infiniband-diags, that takes five seconds in each run of a tool.
  constexpr std::int64_t kLostMadsMs = 30'000;
  // Nagios plugins and Prometheus scrapes usually give up after ten seconds.
  constexpr std::int64_t kWatchdogMs = 12'000;
  if (stage->request().timeout) return plan;
  if (std::ranges::any_of(stage->accesses(),
                          [](const std::string& access) { return access.starts_with("mad "); }))
    plan.timeout_ms += kLostMadsMs;
  if (has_hung) plan.timeout_ms = std::max(plan.timeout_ms, kWatchdogMs);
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

Result<std::vector<AuditCase>> cases_of(const Stage& stage, const Incident& incident) {
  constexpr int kMostRefusals = 16;
  if (incident.is_in_transfer && stage.baseline()[0].transfers.empty())
    return Error{ENODEV, stage.is_daemon() ? "the program is a daemon"
                                           : "the program moves no data over queue pairs"};
  std::string reason = incident.is_remote() && remote_victims(stage).empty()
                           ? why_no_remote_victim(stage)
                           : "no device suits it";
  std::set<std::string> kinds;
  std::vector<AuditCase> cases;
  int refusals = 0;
  for (const auto& [port, kind, host] : candidates(stage, incident)) {
    if (refusals == kMostRefusals || (port.device && kinds.contains(kind))) continue;
    const Placeholders values =
        port.device ? placeholders_of(stage.model().fabric(), port, host) : Placeholders();
    const auto strike = filled_in(incident.strike, values);
    const auto end = filled_in(incident.end, values);
    if (!strike || !end) continue;
    if (!could_see(stage, incident, values)) {
      reason = "the program does not look there";
      continue;
    }
    AuditCase made{&stage, &incident, port, *strike, *end, host};
    std::vector<std::string> lines = made.whole_strike();
    lines.emplace_back(kLetTimePass);
    if (incident.lasts > Duration())
      lines.push_back(fmt::format("clock advance {}ms", made.plan().ambush.lasts_ms));
    lines.insert(lines.end(), end->begin(), end->end());
    lines.emplace_back(kLetTimePass);
    const auto rehearsed = stage.simulate(lines, incident.origin);
    if (!rehearsed) {
      ++refusals;
      reason = "no device suits it: " + rehearsed.error().reason;
      continue;
    }
    made.stays_cut_off = stage.looks_at_fabric() && is_cut_off(stage, **rehearsed);
    if (port.device) kinds.insert(kind);
    cases.push_back(std::move(made));
  }
  if (cases.empty()) return Error{ENODEV, reason};
  return cases;
}

}  // namespace hcafs::audit
