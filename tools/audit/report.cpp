#include "tools/audit/report.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "hw/util/json_text.h"

namespace hcafs::audit {
namespace {

std::size_t cases_in(const AuditResult& result) {
  std::size_t cases = 0;
  for (const IncidentOutcome& outcome : result.outcomes) cases += outcome.cases;
  return cases;
}

// The lines that show what a finding rests on, each after its title.
std::string details_of(const Finding& finding, std::string_view indent) {
  constexpr std::ptrdiff_t kErrorLines = 3;
  std::vector<std::string> errors = split(finding.errors, '\n');
  errors.erase(errors.begin(), errors.end() - std::min(std::ssize(errors), kErrorLines));
  std::string text;
  for (const auto& [title, lines] : {std::pair("before", finding.before),
                                     {"after", finding.after},
                                     {"true", split(finding.truth, '\n')},
                                     {"stderr", errors}}) {
    for (const std::string& line : lines)
      text += fmt::format("{}{:8}{}\n", indent,
                          &line == lines.data() ? std::string(title) + ':' : "", line);
  }
  return text;
}

// XML 1.0 forbids control characters, bytes that are not UTF-8, U+FFFE and U+FFFF. `printable`
// escapes all but the last two.
std::string xml_text(std::string_view text) {
  std::string escaped = printable(text);
  boost::replace_all(escaped, "\xef\xbf\xbe", R"(\xef\xbf\xbe)");
  boost::replace_all(escaped, "\xef\xbf\xbf", R"(\xef\xbf\xbf)");
  return escaped;
}

}  // namespace

std::string MergedFinding::evidence() const {
  if (incident->check != Incident::Check::kNone) return finding->evidence;
  return fmt::format("{}{}: {}", incident->summary,
                     finding->device.empty() ? "" : fmt::format(" ({})", finding->device),
                     finding->evidence);
}

std::vector<MergedFinding> merged_findings(const AuditResult& result, bool by_cause) {
  std::vector<MergedFinding> all;
  for (const IncidentOutcome& outcome : result.outcomes) {
    for (const Finding& finding : outcome.findings) {
      auto same = std::find_if(all.begin(), all.end(), [&](const MergedFinding& each) {
        return (by_cause ? each.incident->cause == outcome.incident.cause
                         : each.incident == &outcome.incident) &&
               each.finding->verdict == finding.verdict && each.finding->topic == finding.topic &&
               each.finding->is_accepted == finding.is_accepted;
      });
      if (same == all.end()) same = all.insert(same, {&outcome.incident, &finding});
      if (!finding.device.empty() && !is_one_of(same->devices, finding.device))
        same->devices.push_back(finding.device);
      if (same->incident != &outcome.incident && !is_one_of(same->also, outcome.incident.name))
        same->also.push_back(outcome.incident.name);
    }
  }
  return all;
}

std::vector<std::string> gap_lines(const AuditResult& result) {
  std::map<std::vector<std::string>, std::vector<std::string>> by_devices;
  for (const IncidentOutcome& outcome : result.outcomes) {
    if (!outcome.gaps.empty()) by_devices[outcome.gaps].push_back(outcome.incident.name);
  }
  std::vector<std::string> lines;
  lines.reserve(by_devices.size());
  for (const auto& [devices, incidents] : by_devices)
    lines.push_back(join(incidents, ", ") +
                    (devices.front().empty() ? "" : " on " + join(devices, ", ")));
  return lines;
}

std::map<std::pair<std::string, std::string>, std::vector<std::string>> quiet_incidents(
    const AuditResult& result) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> quiet;
  for (const IncidentOutcome& outcome : result.outcomes) {
    const bool is_all_gaps = outcome.cases > 0 && outcome.gaps.size() == outcome.cases;
    if (!outcome.doubt.empty()) {
      quiet[{"unjudged", outcome.doubt}].push_back(outcome.incident.name);
    } else if (outcome.findings.empty() && !is_all_gaps) {
      quiet[{outcome.cases > 0 ? "ok" : "n/a", outcome.reason}].push_back(outcome.incident.name);
    }
  }
  return quiet;
}

std::string table_report(const AuditResult& result) {
  constexpr std::string_view kIndent = "       ";
  std::string text;
  std::size_t news = 0;
  const std::vector<MergedFinding> findings = merged_findings(result, true);
  for (const MergedFinding& each : findings) {
    const Finding& finding = *each.finding;
    text += fmt::format("{}  {:20}  {:11}  {}\n", finding.is_accepted ? "known" : "FOUND",
                        each.incident->name, word_for(kVerdicts, finding.verdict), each.evidence());
    if (!each.also.empty()) text += fmt::format("{}also: {}\n", kIndent, join(each.also, ", "));
    if (finding.is_accepted) continue;
    ++news;
    if (each.devices.size() > 1)
      text += fmt::format("{}devices: {}\n", kIndent, join(each.devices, ", "));
    text += details_of(finding, kIndent);
    const std::string& source = each.incident->source;
    if (!source.empty())
      text += fmt::format("{}{}: {}\n", kIndent,
                          source.starts_with("http") ? "seen in the field" : "why it can happen",
                          source);
    text += fmt::format("{}reproduce: {}\n", kIndent, finding.reproduce);
  }
  for (const std::string& line : gap_lines(result)) text += fmt::format("gap    {}\n", line);
  const auto quiet = quiet_incidents(result);
  for (const std::string_view fate : {"ok", "unjudged", "n/a"}) {
    for (const auto& [key, names] : quiet) {
      if (key.first == fate)
        text += fmt::format("{:6} {}{}{}\n", fate, join(names, ", "),
                            key.second.empty() ? "" : ": ", key.second);
    }
  }
  return text + fmt::format("cases: {}, new findings: {}, known: {}\n", cases_in(result), news,
                            findings.size() - news);
}

std::string json_report(const AuditResult& result) {
  using Json = nlohmann::ordered_json;
  Json report = {{"cases", cases_in(result)},
                 {"findings", Json::array()},
                 {"passed", Json::array()},
                 {"not_applicable", Json::array()},
                 {"unjudged", Json::array()},
                 {"gaps", Json::array()},
                 {"interrupted", result.was_interrupted}};
  for (const auto& [fate, names] : quiet_incidents(result)) {
    for (const std::string& name : names) {
      if (fate.first == "ok") {
        report["passed"].push_back(name);
      } else {
        report[fate.first == "n/a" ? "not_applicable" : "unjudged"].push_back(
            {{"incident", name}, {"reason", fate.second}});
      }
    }
  }
  for (const IncidentOutcome& outcome : result.outcomes) {
    std::vector<std::string> devices = outcome.gaps;
    std::erase(devices, "");
    if (!outcome.gaps.empty())
      report["gaps"].push_back({{"incident", outcome.incident.name},
                                {"cause", outcome.incident.cause},
                                {"devices", devices}});
  }
  for (const MergedFinding& each : merged_findings(result, false)) {
    const Finding& finding = *each.finding;
    report["findings"].push_back(
        {{"incident", each.incident->name},
         {"verdict", word_for(kVerdicts, finding.verdict)},
         {"device", each.devices.empty() ? Json() : Json(each.devices.front())},
         {"devices", each.devices},
         {"cause", each.incident->cause},
         {"evidence", each.evidence()},
         {"before", finding.before},
         {"after", finding.after},
         {"truth", finding.truth},
         {"stderr", finding.errors},
         {"source", each.incident->source},
         {"reproduce", finding.reproduce},
         {"accepted", finding.is_accepted}});
  }
  return json_text(report, 2) + '\n';
}

std::string junit_report(const AuditResult& result) {
  const std::vector<IncidentOutcome>& outcomes = result.outcomes;
  boost::property_tree::ptree document;
  auto& suite = document.add("testsuites.testsuite", "");
  std::size_t failures = 0;
  std::size_t skipped = 0;
  for (const IncidentOutcome& outcome : outcomes) {
    auto& test = suite.add("testcase", "");
    test.put("<xmlattr>.classname", "hcafs.audit");
    test.put("<xmlattr>.name", xml_text(outcome.incident.name));
    std::vector<std::string> verdicts;
    std::string details;
    for (const Finding& finding : outcome.findings) {
      const std::string verdict(word_for(kVerdicts, finding.verdict));
      if (!finding.is_accepted && !is_one_of(verdicts, verdict)) verdicts.push_back(verdict);
      details += fmt::format("{}: {}\n{}reproduce: {}\n", verdict,
                             MergedFinding{&outcome.incident, &finding}.evidence(),
                             details_of(finding, ""), finding.reproduce);
    }
    if (!verdicts.empty()) {
      ++failures;
      test.add("failure", xml_text(details)).put("<xmlattr>.message", join(verdicts, ", "));
    } else if (outcome.cases == outcome.gaps.size() || !outcome.doubt.empty() || !details.empty()) {
      ++skipped;
      const std::string reason = !details.empty()         ? "accepted"
                                 : !outcome.doubt.empty() ? outcome.doubt
                                 : outcome.cases == 0     ? outcome.reason
                                                          : "the check does not cover it";
      test.add("skipped", xml_text(details)).put("<xmlattr>.message", xml_text(reason));
    }
  }
  suite.put("<xmlattr>.name", "hcafs audit");
  suite.put("<xmlattr>.tests", outcomes.size());
  suite.put("<xmlattr>.failures", failures);
  // The schema of Jenkins's xUnit plugin requires this attribute.
  suite.put("<xmlattr>.errors", 0);
  suite.put("<xmlattr>.skipped", skipped);
  std::ostringstream text;
  write_xml(text, document);
  return text.str() + '\n';
}

}  // namespace hcafs::audit
