#include "tools/audit/verdicts.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

namespace hcafs::audit {
namespace {

// The names that a program may know a device by, each with the device's own.
using Aliases = std::map<std::string, std::string, std::less<>>;

std::map<std::string, nlohmann::json> devices_in(const Look& look) {
  std::map<std::string, nlohmann::json> devices;
  const nlohmann::json host = nlohmann::json::parse(look.host);
  for (const nlohmann::json& device : host.at("devices")) devices[device.at("name")] = device;
  return devices;
}

Aliases aliases_in(const Look& look) {
  Aliases aliases;
  for (const auto& [name, device] : devices_in(look)) {
    aliases[name] = name;
    for (const nlohmann::json& port : device.at("ports")) {
      if (port.at("netdev").is_string()) aliases.emplace(port.at("netdev"), name);
    }
  }
  return aliases;
}

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// A line that names a device.
struct OutputLine {
  std::string text;
  // With # for each number that stands as a value.
  std::string shape;
  std::set<std::string> aliases;
  // It has a number below the -1 that means unknown; or one so large that only a wrap gives it.
  bool is_negative = false;
  bool has_wrapped = false;
};

OutputLine read_output_line(const std::string& text, const Aliases& aliases) {
  constexpr double kWrapped = 1e17;
  OutputLine line{text};
  for (std::size_t at = 0; at < text.size();) {
    const bool starts_value =
        at == 0 || std::string_view(" \t=:,([").find(text[at - 1]) != std::string_view::npos;
    std::size_t end = at + (text[at] == '-' ? 1 : 0);
    if (starts_value && end < text.size() && is_digit(text[end])) {
      end = std::min(text.find_first_not_of("0123456789.e+", end), text.size());
      const double value = std::strtod(text.substr(at, end - at).c_str(), nullptr);
      line.is_negative = line.is_negative || value < -1;
      line.has_wrapped = line.has_wrapped || value >= kWrapped;
      line.shape += '#';
    } else {
      for (end = at; end < text.size() && is_name_letter(text[end]);) ++end;
      const std::string word = text.substr(at, end - at);
      if (aliases.contains(word)) line.aliases.insert(word);
      end = std::max(end, at + 1);
      // Columns are padded to their values.
      if (text[at] != ' ') line.shape += text.substr(at, end - at);
    }
    at = end;
  }
  return line;
}

class Output {
 public:
  Output(const Look& look, const Aliases& aliases) {
    for (const std::string& text : split(look.output, '\n')) {
      // JSON may come as one line.
      for (const std::string& part :
           text.starts_with('[') || text.starts_with('{') ? split(text, '}') : std::vector{text}) {
        OutputLine line = read_output_line(part, aliases);

        if (!line.aliases.empty()) by_shape[line.shape].push_back(std::move(line));
      }
    }
  }

  // By alias, the lines that name none of `others`.
  [[nodiscard]] std::map<std::string, std::size_t> counts(
      const std::set<std::string>& others) const {
    std::map<std::string, std::size_t> all;
    for (const auto& [shape, lines] : by_shape) {
      for (const OutputLine& line : lines) {
        if (std::any_of(line.aliases.begin(), line.aliases.end(),
                        [&](const std::string& alias) { return others.contains(alias); }))
          continue;
        for (const std::string& alias : line.aliases) ++all[alias];
      }
    }
    return all;
  }
  // Empty unless exactly one line has that shape.
  [[nodiscard]] std::string only(const std::string& shape) const {
    const auto found = by_shape.find(shape);
    return found != by_shape.end() && found->second.size() == 1 ? found->second.front().text : "";
  }
  [[nodiscard]] bool has_only_possible(const std::string& shape) const {
    const auto found = by_shape.find(shape);
    return found != by_shape.end() &&
           std::none_of(found->second.begin(), found->second.end(), [](const OutputLine& line) {
             return line.is_negative || line.has_wrapped;
           });
  }

  std::map<std::string, std::vector<OutputLine>> by_shape;
};

std::string shortened(std::string_view text) {
  constexpr std::size_t kLongest = 160;
  return in_quotes(trimmed(text).substr(0, kLongest));
}

std::string last_error_line(const Look& look) {
  const std::vector<std::string> lines = split(look.errors, '\n');
  return lines.empty() ? "" : ", after " + shortened(lines.back());
}

std::string ending_of(int status) {
  return WIFSIGNALED(status)
             ? fmt::format("was killed by SIG{}", sigabbrev_np(WTERMSIG(status)) != nullptr
                                                      ? sigabbrev_np(WTERMSIG(status))
                                                      : "RT")
             : fmt::format("exited with {}", WEXITSTATUS(status));
}

// A watchdog's SIGALRM or SIGKILL is no crash.
bool has_crashed(int status) {
  constexpr int kCrashes[] = {SIGSEGV, SIGFPE, SIGABRT, SIGBUS, SIGILL, SIGTRAP, SIGSYS};
  return WIFSIGNALED(status) && is_one_of(kCrashes, WTERMSIG(status));
}

std::optional<Judgement> judge_hang_or_crash(const Look& look, std::size_t index) {
  if (look.has_daemon_ended || has_crashed(look.status))
    return Judgement{Verdict::kDied,
                     fmt::format("the {} {}{}", look.has_daemon_ended ? "daemon" : "program",
                                 ending_of(look.status), last_error_line(look)),
                     index};
  if (look.has_flooded) return Judgement{Verdict::kHang, "the output did not end", index};
  if (look.has_hung) return Judgement{Verdict::kHang, "no answer came in time", index};
  return std::nullopt;
}

}  // namespace

struct HealthyOutputs {
  Aliases aliases;
  // As of the second look.
  std::map<std::string, nlohmann::json> devices;
  // Of each run, by look.
  std::vector<Output> first;
  std::vector<Output> second;
};

std::shared_ptr<const HealthyOutputs> read_outputs(const Baseline& healthy) {
  HealthyOutputs outputs{aliases_in(healthy[0].looks[0]), devices_in(healthy[0].looks[1])};
  for (std::size_t at = 0; at < healthy[0].looks.size(); ++at) {
    outputs.first.emplace_back(healthy[0].looks[at], outputs.aliases);
    outputs.second.emplace_back(healthy[1].looks[at], outputs.aliases);
  }
  return std::make_shared<const HealthyOutputs>(std::move(outputs));
}

bool names_a_device(const HealthyOutputs& healthy) {
  return std::any_of(healthy.first.begin(), healthy.first.end(),
                     [](const Output& output) { return !output.by_shape.empty(); });
}

namespace {

class OutputJudge {
 public:
  OutputJudge(const HealthyOutputs& healthy, const TrialResult& trial, const Incident& incident,
              const std::string& victim)
      : aliases_(healthy.aliases),
        first_(healthy.first),
        second_(healthy.second),
        upsets_counters_(incident.upsets_counters) {
    for (const Look& look : trial.looks) seen_.emplace_back(look, aliases_);
    // A strike may reach further than its victim, as to the other functions of a card.
    auto now = devices_in(trial.looks[1]);
    auto usual = healthy.devices;
    const Aliases at_the_end = aliases_in(trial.looks[2]);
    for (const auto& [alias, device] : aliases_) {
      if (device == victim || incident.victims == Incident::Victims::kAll ||
          now[device] != usual[device])
        struck_.insert(alias);
      if (!at_the_end.contains(alias)) gone_.insert(alias);
    }
  }

  // The devices of which more than half the lines are gone, and how many lines that is. During the
  // incident its victims do not count, and after it those that the host no longer has.
  [[nodiscard]] std::pair<std::set<std::string>, std::size_t> lost(std::size_t look) const {
    const std::set<std::string>& excused = look == 1 ? struck_ : gone_;
    auto first = first_[look].counts(excused);
    auto second = second_[look].counts(excused);
    auto before = seen_[0].counts(excused);
    auto now = seen_[look].counts({});
    std::set<std::string> devices;
    std::size_t lines = 0;
    std::size_t newcomers = 0;
    for (const auto& [alias, device] : aliases_) {
      if (excused.contains(alias)) continue;
      if (first[alias] == 0) newcomers += now[alias];
      // What a program tells only at times is not missed.
      const std::size_t usual = std::min({first[alias], second[alias], before[alias]});
      if (2 * now[alias] >= usual) continue;
      devices.insert(device);
      lines += usual - now[alias];
    }
    // In a list of the busiest, say, one device takes another's place.
    if (newcomers >= lines) devices.clear();
    return {devices, lines};
  }

  [[nodiscard]] std::string impossible(std::size_t look) const {
    for (const auto& [shape, lines] : seen_[look].by_shape) {
      for (const OutputLine& line : lines) {
        // A new kind of line may hold an error's negative number.
        if ((line.has_wrapped || (line.is_negative && upsets_counters_)) &&
            first_[look].has_only_possible(shape) && second_[look].has_only_possible(shape))
          return line.text;
      }
    }
    return {};
  }

  // A line that moves with the simulated clock alone on the healthy host, and now stands still.
  [[nodiscard]] std::string frozen() const {
    for (const auto& [shape, lines] : seen_[2].by_shape) {
      const std::set<std::string> usual = {first_[0].only(shape), first_[1].only(shape),
                                           first_[2].only(shape), ""};
      const bool moves = usual.size() == 4 && first_[1].only(shape) == second_[1].only(shape) &&
                         first_[2].only(shape) == second_[2].only(shape);
      std::string now = seen_[2].only(shape);
      if (moves && !now.empty() && !usual.contains(now) && now == seen_[1].only(shape)) return now;
      if (moves && !now.empty() && now == seen_[0].only(shape)) return now;
    }
    return {};
  }

 private:
  const Aliases& aliases_;
  // By look.
  const std::vector<Output>& first_;
  const std::vector<Output>& second_;
  std::vector<Output> seen_;
  // Aliases.
  std::set<std::string> struck_;
  std::set<std::string> gone_;
  bool upsets_counters_;
};

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

std::string complaint_about(const TrialResult& healthy) {
  for (std::size_t at = 0; at < healthy.looks.size(); ++at) {
    const Look& look = healthy.looks[at];
    if (const auto failed = judge_hang_or_crash(look, at))
      return failed->evidence + (failed->verdict == Verdict::kHang ? last_error_line(look) : "");
    if (look.status != 0) return "it " + ending_of(look.status) + last_error_line(look);
  }
  return {};
}

std::vector<Judgement> judge(const HealthyOutputs& healthy, const TrialResult& trial,
                             const Incident& incident, const std::string& victim,
                             bool is_health_check) {
  for (std::size_t at = 0; at < trial.looks.size(); ++at) {
    if (const auto failed = judge_hang_or_crash(trial.looks[at], at)) return {*failed};
  }
  // With no healthy look to compare with, and much that is rightly absent.
  if (incident.is_in_container) return {};

  std::vector<Judgement> found;
  const OutputJudge outputs(healthy, trial, incident, victim);
  // A check may stop at the first fault.
  if (const auto [devices, lines] = outputs.lost(1); !devices.empty() && !is_health_check)
    found.push_back(
        {Verdict::kCollateral, fmt::format("{} about {} vanished", counted(lines, "line"),
                                           counted(devices.size(), "healthy device"))});
  for (const std::size_t look : {1U, 2U}) {
    const std::string line = outputs.impossible(look);
    if (line.empty()) continue;
    found.push_back({Verdict::kImpossible, "it printed " + shortened(line), look});
    break;
  }
  if (is_health_check) {
    if (incident.is_broken && trial.looks[1].status == 0)
      found.push_back({Verdict::kMissed, "the check passed"});
    if (!incident.has_lasting_effects && trial.looks[2].status != 0)
      found.push_back({Verdict::kStuck, "the check still failed after the end", 2});
  } else if (const auto [devices, lines] = outputs.lost(2); !devices.empty()) {
    found.push_back({Verdict::kStuck,
                     fmt::format("after the end, {} about {} stayed away", counted(lines, "line"),
                                 counted(devices.size(), "device")),
                     2});
  } else if (const std::string line = outputs.frozen(); !line.empty()) {
    found.push_back(
        {Verdict::kStuck, "after the end, this no longer moved: " + shortened(line), 2});
  }
  return found;
}

}  // namespace hcafs::audit
