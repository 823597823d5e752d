#include "tools/audit/report.h"

#include <boost/property_tree/xml_parser.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "hw/base/json_text.h"

namespace hcafs::audit {
namespace {

struct GroupedFinding {
  const Incident* incident;
  const Finding* finding;
  // Those with the same verdict and cause.
  std::vector<std::string> also;
};

std::vector<GroupedFinding> grouped(const Outcomes& outcomes) {
  std::vector<GroupedFinding> groups;
  for (const IncidentOutcome& outcome : outcomes) {
    for (const Finding& finding : outcome.findings) {
      const auto same =
          std::find_if(groups.begin(), groups.end(), [&](const GroupedFinding& group) {
            return group.incident->cause == outcome.incident.cause &&
                   group.finding->verdict == finding.verdict &&
                   group.finding->is_accepted == finding.is_accepted;
          });
      if (same == groups.end()) {
        groups.push_back({&outcome.incident, &finding});
      } else {
        same->also.push_back(outcome.incident.name);
      }
    }
  }
  return groups;
}

std::size_t cases_in(const Outcomes& outcomes) {
  std::size_t cases = 0;
  for (const IncidentOutcome& outcome : outcomes) cases += outcome.cases;
  return cases;
}

std::string evidence_of(const Incident& incident, const Finding& finding) {
  return fmt::format("{}{}: {}", incident.summary,
                     finding.devices.empty() ? "" : fmt::format(" ({})", finding.devices.front()),
                     finding.evidence);
}

}  // namespace

std::string table_report(const Outcomes& outcomes) {
  std::string text;
  std::size_t news = 0;
  const std::vector<GroupedFinding> groups = grouped(outcomes);
  for (const auto& [incident, finding, also] : groups) {
    text += fmt::format("{}  {:20}  {:10}  {}\n", finding->is_accepted ? "known" : "FOUND",
                        incident->name, word_for(kVerdicts, finding->verdict),
                        evidence_of(*incident, *finding));
    if (!also.empty()) text += fmt::format("       also: {}\n", join(also, ", "));
    if (finding->is_accepted) continue;
    ++news;
    if (!incident->source.empty())
      text += fmt::format(
          "       {}: {}\n",
          incident->source.starts_with("http") ? "seen in the field" : "why it can happen",
          incident->source);
    text += fmt::format("       reproduce: {}\n", finding->reproduce);
  }
  std::map<std::string, std::vector<std::string>> quiet;
  for (const IncidentOutcome& outcome : outcomes) {
    if (outcome.findings.empty()) quiet[outcome.reason].push_back(outcome.incident.name);
  }
  for (const auto& [reason, names] : quiet)
    text += reason.empty() ? fmt::format("ok     {}\n", join(names, ", "))
                           : fmt::format("n/a    {}: {}\n", join(names, ", "), reason);
  return text + fmt::format("cases: {}, new findings: {}, known: {}\n", cases_in(outcomes), news,
                            groups.size() - news);
}

std::string json_report(const Outcomes& outcomes) {
  using Json = nlohmann::ordered_json;
  Json report = {{"cases", cases_in(outcomes)},
                 {"findings", Json::array()},
                 {"passed", Json::array()},
                 {"not_applicable", Json::array()}};
  for (const IncidentOutcome& outcome : outcomes) {
    const Incident& incident = outcome.incident;
    if (outcome.cases == 0)
      report["not_applicable"].push_back({{"incident", incident.name}, {"reason", outcome.reason}});
    if (outcome.cases > 0 && outcome.findings.empty()) report["passed"].push_back(incident.name);
    for (const Finding& finding : outcome.findings) {
      report["findings"].push_back(
          {{"incident", incident.name},
           {"verdict", word_for(kVerdicts, finding.verdict)},
           {"device", finding.devices.empty() ? Json() : Json(finding.devices.front())},
           {"devices", finding.devices},
           {"cause", incident.cause},
           {"evidence", evidence_of(incident, finding)},
           {"source", incident.source},
           {"reproduce", finding.reproduce},
           {"accepted", finding.is_accepted}});
    }
  }
  return json_text(report, 2) + '\n';
}

std::string junit_report(const Outcomes& outcomes) {
  boost::property_tree::ptree document;
  auto& suite = document.add("testsuites.testsuite", "");
  std::size_t failures = 0;
  std::size_t skipped = 0;
  for (const IncidentOutcome& outcome : outcomes) {
    auto& test = suite.add("testcase", "");
    test.put("<xmlattr>.classname", "hcafs.audit");
    test.put("<xmlattr>.name", printable(outcome.incident.name));
    std::vector<std::string> verdicts;
    std::string details;
    for (const Finding& finding : outcome.findings) {
      if (!finding.is_accepted) verdicts.emplace_back(word_for(kVerdicts, finding.verdict));
      details += fmt::format("{}: {}\nreproduce: {}\n", word_for(kVerdicts, finding.verdict),
                             evidence_of(outcome.incident, finding), finding.reproduce);
    }
    if (!verdicts.empty()) {
      ++failures;
      test.add("failure", printable(details)).put("<xmlattr>.message", join(verdicts, ", "));
    } else if (outcome.cases == 0 || !details.empty()) {
      ++skipped;
      test.add("skipped", printable(details))
          .put("<xmlattr>.message", details.empty() ? printable(outcome.reason) : "accepted");
    }
  }
  suite.put("<xmlattr>.name", "hcafs audit");
  suite.put("<xmlattr>.tests", outcomes.size());
  suite.put("<xmlattr>.failures", failures);
  suite.put("<xmlattr>.skipped", skipped);
  std::ostringstream text;
  write_xml(text, document);
  return text.str() + '\n';
}

}  // namespace hcafs::audit
