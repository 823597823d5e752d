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

// Plain words stay bare, so that the script needs few quotes.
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

std::string shell_words(std::vector<std::string> words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

std::string reproduction(const AuditCase& tried, const Finding& finding) {
  const Incident& incident = *tried.incident;
  // A shell script would be too slow to strike in mid-transfer.
  if (incident.is_in_transfer) return reproduction(*tried.stage, incident);
  const TrialPlan plan = tried.plan();
  std::vector<std::string> command = {"hcafs", "run"};
  for (const auto& words :
       {tried.stage->host().given_options, trial_options(tried.stage->request())})
    command.insert(command.end(), words.begin(), words.end());
  if (incident.is_in_container) command.insert(command.end(), {"--view", "container"});

  const bool is_daemon = !plan.probe.empty();
  const std::int64_t seconds = plan.timeout_ms / 1000 + 1;
  const std::string observe = is_daemon ? fmt::format("timeout {} sh -c \"$0\"", seconds)
                                        : fmt::format("timeout {} \"$@\"", seconds);
  const std::string strike = incident.repeat > 1
                                 ? fmt::format("for i in $(seq {}); do {}done; ", incident.repeat,
                                               control_steps(tried.strike))
                                 : control_steps(tried.strike);
  std::string script;
  for (std::size_t step = 0; step <= finding.step; ++step) {
    std::string changes = step == 0 ? control_steps({kWarmUp}) : "";
    if (step == (incident.is_healthy ? 0U : 1U)) changes += strike;
    if (step == 2) changes += control_steps(tried.end);
    if (step > 0) changes += control_steps({kLetTimePass});
    if (const std::uint32_t rise = plan.steps[step].counter_rise; rise > 0)
      changes += fmt::format("hcafs ctl \"{}\" 2>&1; ", counter_rise_line(rise));
    script += fmt::format("{{ {}}} > /dev/null; ", changes);
    if (is_daemon && step == 0)
      script += fmt::format(
          R"("$@" >&2 & for i in $(seq {}); do {} 2> /dev/null | grep -q . || ! kill -0 $! && break; sleep 0.1; done; )",
          100 + plan.period_ms / 50, observe);
    if (plan.reading == Reading::kPeriodically)
      script += fmt::format("sleep {}; ", 2 * plan.period_ms / 1000 + 1);
    script += observe + (step < finding.step ? " >&2; " : "");
  }
  // The status is that of the last observation, or of a daemon that has ended.
  if (is_daemon)
    script += finding.verdict == Verdict::kDied ? "; sleep 1; kill -9 $! 2> /dev/null; wait $!"
                                                : "; s=$?; kill -9 $!; exit $s";
  command.insert(command.end(), {"--", "sh", "-c", script, is_daemon ? plan.probe : "sh"});
  command.insert(command.end(), plan.program.begin(), plan.program.end());
  return shell_words(command);
}

std::string reproduction(const Stage& stage, const Incident& check) {
  const AuditRequest& request = stage.request();
  std::vector<std::string> command = {"hcafs", "audit", "--only", check.name};
  command.insert(command.end(), stage.host().given_options.begin(),
                 stage.host().given_options.end());
  if (!check.file.empty()) command.insert(command.end(), {"--incident", check.file});
  if (!request.has_fuse) command.emplace_back("--no-fuse");
  if (!request.has_own_network) command.insert(command.end(), {"--network", "shared"});
  if (request.is_health_check) command.emplace_back("--health-check");
  if (request.timeout)
    command.insert(command.end(), {"--timeout", fmt::format("{}ms", stage.plan({}).timeout_ms)});
  if (stage.is_daemon()) command.insert(command.end(), {"--probe", request.probe});
  command.emplace_back("--");
  command.insert(command.end(), request.program.begin(), request.program.end());
  return shell_words(command);
}

}  // namespace hcafs::audit
