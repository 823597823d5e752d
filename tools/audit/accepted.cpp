#include "tools/audit/accepted.h"

namespace hcafs::audit {
namespace {

std::vector<std::string> words_before_comment(const std::string& line) {
  std::string text = lower_case(line.substr(0, line.find('#')));
  std::replace(text.begin(), text.end(), '\t', ' ');
  return split(text, ' ');
}

std::vector<std::string> words_for(const Incident& incident, const Finding& finding) {
  std::string topic = finding.topic;
  std::replace(topic.begin(), topic.end(), ' ', '-');
  return words_before_comment(fmt::format(
      "{} {} {} {}", incident.name, word_for(kVerdicts, finding.verdict), finding.device, topic));
}

}  // namespace

Result<Accepted> parse_accepted(const Source& source) {
  Accepted accepted;
  for (const SourceLine& line : lines_of(source)) {
    const std::vector<std::string> words = words_before_comment(line.text);
    if (words.empty()) continue;
    if (words.size() < 2 || words.size() > 4)
      return invalid(
          "{}: a line is an incident, a verdict and perhaps a device, such as \"link-down missed "
          "mlx5_0\"",
          line.origin);
    TRY(parse_word(kVerdicts, "verdict", words[1]).at(line.origin));
    accepted.insert(words);
  }
  return accepted;
}

bool is_accepted(const Accepted& accepted, const Incident& incident, const Finding& finding) {
  std::vector<std::string> words = words_for(incident, finding);
  while (!words.empty() && !accepted.contains(words)) words.pop_back();
  return !words.empty();
}

std::string updated_accepted(const Source& before, const AuditResult& result) {
  std::set<std::string> tried;
  Accepted found;
  for (const IncidentOutcome& outcome : result.outcomes) {
    if (outcome.cases > 0 && outcome.doubt.empty()) tried.insert(lower_case(outcome.incident.name));
    for (const Finding& finding : outcome.findings)
      found.insert(words_for(outcome.incident, finding));
  }
  std::string text;
  for (const std::string& line : split(before.text, '\n')) {
    const std::vector<std::string> words = words_before_comment(line);
    if (words.empty() || found.erase(words) > 0 || !tried.contains(words.front())) {
      text += line + '\n';
      continue;
    }
    // A wider line becomes a line for each finding, and each keeps the comment.
    const std::string comment =
        line.find('#') == std::string::npos ? "" : "  " + line.substr(line.find('#'));
    std::erase_if(found, [&](const std::vector<std::string>& each) {
      const bool is_narrower =
          words.size() < each.size() && std::equal(words.begin(), words.end(), each.begin());
      if (is_narrower) text += join(each, " ") + comment + '\n';
      return is_narrower;
    });
  }
  for (const std::vector<std::string>& words : found) text += join(words, " ") + '\n';
  return text;
}

}  // namespace hcafs::audit
