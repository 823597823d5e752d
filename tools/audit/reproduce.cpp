#include "tools/audit/reproduce.h"

#include <boost/algorithm/string/replace.hpp>

namespace hcafs::audit {
namespace {

std::string shell_word(const std::string& word) {
  const bool is_plain = !word.empty() && std::all_of(word.begin(), word.end(), [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-+=/.,:@%").find(letter) != std::string_view::npos;
  });
  if (is_plain) return word;
  if (word.find('\'') != std::string::npos && word.find_first_of("\"$`\\!") == std::string::npos)
    return '"' + word + '"';
  return '\'' + boost::replace_all_copy(word, "'", R"('\'')") + '\'';
}

std::string shell_words(std::vector<std::string> words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

// Those that are plain stay bare, so that the script needs few quotes.
std::string control_steps(const std::vector<std::string>& lines) {
  std::string steps;
  for (const std::string& line : lines)
    steps += "hcafs ctl " +
             (line.find_first_of("'\"") == std::string::npos ? shell_words(split(line, ' '))
                                                             : shell_word(line)) +
             "; ";
  return steps;
}

}  // namespace

std::string reproduction(const AuditRequest& request, const Incident& incident,
                         const TrialPlan& plan, const Judgement& judgement) {
  std::vector<std::string> command = {"hcafs", "run"};
  command.insert(command.end(), request.given_options.begin(), request.given_options.end());
  if (incident.is_in_container) command.insert(command.end(), {"--view", "container"});
  command.insert(command.end(), {"--clock", "manual", "-e", kWarmUp});

  const bool is_daemon = !plan.probe.empty();
  const std::string look = is_daemon ? "sh -c \"$0\"" : "\"$@\"";
  const std::string pause = plan.reading == Reading::kPeriodically
                                ? fmt::format("sleep {}; ", 2 * plan.timeout_ms / 1000)
                                : "";
  std::string script =
      is_daemon
          ? R"("$@" & until sh -c "$0" | grep -q . || ! kill -0 $!; do sleep 0.1; done; )" + pause
          : look + " > /dev/null; ";
  const std::vector<std::string> once(
      plan.strike.begin(),
      plan.strike.begin() + static_cast<std::ptrdiff_t>(incident.strike.size()));
  script += incident.repeat > 1 ? fmt::format("for i in $(seq {}); do {}done > /dev/null; ",
                                              incident.repeat, control_steps(once))
                                : control_steps(once);
  script += control_steps({kLetTimePass}) + pause;
  if (judgement.look == 2)
    script +=
        look + " > /dev/null; " + control_steps(plan.end) + control_steps({kLetTimePass}) + pause;
  script +=
      (judgement.verdict == Verdict::kHang ? fmt::format("timeout {} ", plan.timeout_ms / 1000 + 1)
                                           : "") +
      look;
  // The status is that of the look, or of a daemon that has ended.
  if (is_daemon)
    script += judgement.verdict == Verdict::kDied ? "; wait $!" : "; s=$?; kill $!; exit $s";
  command.insert(command.end(), {"--", "sh", "-c", script, is_daemon ? plan.probe : "sh"});
  command.insert(command.end(), plan.program.begin(), plan.program.end());
  return shell_words(command);
}

}  // namespace hcafs::audit
