#include "tools/audit/accepted.h"

namespace hcafs::audit {
namespace {

std::vector<std::string> words_before_comment(const std::string& line) {
  std::string text = lower_case(line.substr(0, line.find('#')));
  std::replace(text.begin(), text.end(), '\t', ' ');
  return split(text, ' ');
}

}  // namespace

Result<Accepted> parse_accepted(const Source& source) {
  Accepted accepted;
  for (const SourceLine& line : lines_of(source)) {
    const std::vector<std::string> words = words_before_comment(line.text);
    if (words.empty()) continue;
    if (words.size() != 2)
      return invalid("{}: a line is an incident and a verdict, such as \"link-down missed\"",
                     line.origin);
    accepted.emplace(words[0], TRY(parse_word(kVerdicts, "verdict", words[1]).at(line.origin)));
  }
  return accepted;
}

std::string updated_accepted(const Source& before, const Outcomes& outcomes) {
  std::set<std::string> tried;
  std::set<std::vector<std::string>> found;
  for (const IncidentOutcome& outcome : outcomes) {
    if (outcome.cases > 0) tried.insert(lower_case(outcome.incident.name));
    for (const Finding& finding : outcome.findings)
      found.insert(
          {lower_case(outcome.incident.name), std::string(word_for(kVerdicts, finding.verdict))});
  }
  std::string text;
  for (const std::string& line : split(before.text, '\n')) {
    const std::vector<std::string> words = words_before_comment(line);
    if (words.empty() || !tried.contains(words.front()) || found.erase(words) > 0)
      text += line + '\n';
  }
  for (const std::vector<std::string>& words : found) text += join(words, " ") + '\n';
  return text;
}

}  // namespace hcafs::audit
