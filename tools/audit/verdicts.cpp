#include "tools/audit/verdicts.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "tools/audit/samples.h"

namespace hcafs::audit {
namespace {

std::map<std::string, nlohmann::json> devices_in(const Observation& seen) {
  std::map<std::string, nlohmann::json> devices;
  const nlohmann::json host = nlohmann::json::parse(seen.host);
  for (const nlohmann::json& device : host.at("devices")) devices[device.at("name")] = device;
  return devices;
}

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// A line that names a device.
struct OutputLine {
  std::string text;
  // With # for each number that stands as a value.
  std::string shape;
  std::set<std::string> aliases;
  // The other hosts that the line only refers to.
  std::set<std::string> asides;
  // It has a number below the -1 that means unknown; or one so large that only a wrap gives it.
  bool is_negative = false;
  bool has_wrapped = false;
};

OutputLine read_output_line(const std::string& text, const DeviceNames& names) {
  constexpr double kWrapped = 1e17;
  OutputLine line{text};
  for (const DeviceNames::Mention& each : names.find_in(text))
    (each.is_aside ? line.asides : line.aliases).insert(each.alias);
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
      end = std::max(end, at + 1);
      // Columns are padded to their values.
      if (text[at] != ' ') line.shape += text.substr(at, end - at);
    }
    at = end;
  }
  return line;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::any_of(phrases.begin(), phrases.end(), [&](std::string_view each) {
    return text.find(each) != std::string_view::npos;
  });
}

// An error message that names a device is no report about that device.
bool is_complaint(std::string_view line) {
  return has_any(' ' + lower_case(line),
                 {"no such file", "cannot ", "can't ", "could not ", "failed to ", "unable to ",
                  "permission denied", "not supported", " error:", " warning:"});
}

class Output {
 public:
  Output(const Observation& seen, const DeviceNames& names) {
    for (Sample& sample : samples_in(seen.output, names)) {
      if (!sample.device.empty()) numbers.emplace(sample.key, std::move(sample));
    }
    for (const std::string& text : split(seen.output, '\n')) {
      // JSON may come as one line.
      for (const std::string& part :
           text.starts_with('[') || text.starts_with('{') ? split(text, '}') : std::vector{text}) {
        OutputLine line = read_output_line(part, names);

        if (!line.aliases.empty()) by_shape[line.shape].push_back(std::move(line));
      }
    }
  }

  // By alias, the lines that name none of `others`. A reference to a host counts as its name only
  // with `heeds_asides`.
  [[nodiscard]] std::map<std::string, std::size_t> counts(const std::set<std::string>& others,
                                                          bool heeds_asides = false) const {
    const auto has_other = [&](const std::set<std::string>& aliases) {
      return std::any_of(aliases.begin(), aliases.end(),
                         [&](const std::string& alias) { return others.contains(alias); });
    };
    std::map<std::string, std::size_t> all;
    for (const auto& [shape, lines] : by_shape) {
      for (const OutputLine& line : lines) {
        if (is_complaint(line.text) || has_other(line.aliases) ||
            (heeds_asides && has_other(line.asides)))
          continue;
        for (const std::string& alias : line.aliases) ++all[alias];
      }
    }
    return all;
  }
  [[nodiscard]] std::optional<double> value(const std::string& key) const {
    const auto found = numbers.find(key);
    return found != numbers.end() ? std::optional(found->second.value) : std::nullopt;
  }
  [[nodiscard]] bool has_only_possible(const std::string& shape) const {
    const auto found = by_shape.find(shape);
    return found != by_shape.end() &&
           std::none_of(found->second.begin(), found->second.end(), [](const OutputLine& line) {
             return line.is_negative || line.has_wrapped;
           });
  }

  std::map<std::string, std::vector<OutputLine>> by_shape;
  // The numbers that are about a device, by their keys.
  std::map<std::string, Sample> numbers;
};

std::string shortened(std::string_view text) {
  constexpr std::size_t kLongest = 160;
  return in_quotes(trimmed(text).substr(0, kLongest));
}

std::string last_error_line(const Observation& seen) {
  const std::vector<std::string> lines = split(seen.errors, '\n');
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

constexpr std::string_view kPythonTraceback = "Traceback (most recent call last)";

// Whether the text has the report that a language's runtime prints for an unhandled error.
bool has_traceback(const std::string& text) {
  return has_any(text, {kPythonTraceback, "\ngoroutine 1 [running]", "' panicked at ",
                        "Exception in thread \"", "terminate called after throwing"});
}

// Python programs also log the tracebacks of errors that they handle. Such a traceback begins in
// the function that has caught the error, or follows a line of the log.
bool has_raised(const Observation& seen) {
  if (seen.status == 0 || !has_traceback(seen.errors)) return false;
  const std::size_t begin = seen.errors.rfind(kPythonTraceback);
  if (begin == std::string::npos) return true;
  const std::vector<std::string> before = split(seen.errors.substr(0, begin), '\n');
  const std::vector<std::string> frames = split(seen.errors.substr(begin), '\n');
  return frames.size() > 1 && has_any(frames[1], {"<module>", "_run_module_as_main"}) &&
         (before.empty() || !has_any(before.back(), {"CRITICAL", "ERROR", "WARNING"}));
}

// Returns the first line of the output or of standard error that shows an exception.
std::string exception_in(const Observation& seen) {
  const std::vector<std::string> lines = split(seen.errors + '\n' + seen.output, '\n');
  for (const std::string& line : lines) {
    if (line.find("Exception in ") != std::string::npos) return line;
    for (const char* mark : {"Exception", "TypeError", "NameError", "AttributeError", "KeyError",
                             "IndexError", "ValueError", "ZeroDivisionError", "ImportError"}) {
      const std::size_t at = line.find(mark);
      // A counter may have such a name too, but a number follows it.
      const std::string_view rest =
          at == std::string::npos ? ""
                                  : trimmed(std::string_view(line).substr(at + std::strlen(mark)));
      if (rest.size() > 2 && (rest[0] == '(' || rest[0] == ':') &&
          !is_digit(trimmed(rest.substr(1)).front()))
        return line;
    }
  }
  return has_traceback(seen.errors + seen.output) ? lines.back() : "";
}

std::optional<Finding> judge_hang_or_crash(const Observation& seen, bool may_raise = false) {
  if (seen.has_daemon_ended || has_crashed(seen.status) || (!may_raise && has_raised(seen))) {
    return Finding{Verdict::kDied,
                   fmt::format("the {} {}{}", seen.has_daemon_ended ? "daemon" : "program",
                               ending_of(seen.status), last_error_line(seen))};
  }
  if (seen.has_flooded) return Finding{Verdict::kHang, "the output did not end"};
  if (seen.has_hung)
    return Finding{Verdict::kHang, fmt::format("no answer came within {:g} s",
                                               static_cast<double>(seen.took_ms) / 1000)};
  return std::nullopt;
}

std::vector<std::string> first_lines(const std::string& text) {
  std::vector<std::string> lines = split(text, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("# HELP") || line.starts_with("# TYPE");
  });
  lines.resize(std::min<std::size_t>(lines.size(), 3));
  for (std::string& line : lines) line.resize(std::min<std::size_t>(line.size(), 300));
  return lines;
}

}  // namespace

struct HealthyOutputs {
  DeviceNames names;
  // As of the second step.
  std::map<std::string, nlohmann::json> devices;
  // Of each run, by step.
  std::vector<Output> first;
  std::vector<Output> second;
  // The output of the first run's second observation.
  std::string text;
  bool names_only_remote_devices = false;
};

std::shared_ptr<const HealthyOutputs> read_outputs(const Baseline& healthy) {
  HealthyOutputs outputs{DeviceNames(healthy[0].observations[0].host),
                         devices_in(healthy[0].observations[1])};
  for (std::size_t at = 0; at < healthy[0].observations.size(); ++at) {
    outputs.first.emplace_back(healthy[0].observations[at], outputs.names);
    outputs.second.emplace_back(healthy[1].observations[at], outputs.names);
  }
  outputs.text = healthy[0].observations[1].output;
  const std::vector<DeviceNames::Mention> named = outputs.names.find_in(outputs.text);
  outputs.names_only_remote_devices =
      outputs.names.drops_device_in(outputs.text) &&
      std::all_of(named.begin(), named.end(), [](const auto& each) { return each.is_other_host; });
  return std::make_shared<const HealthyOutputs>(std::move(outputs));
}

bool names_a_device(const HealthyOutputs& healthy) {
  return std::any_of(healthy.first.begin(), healthy.first.end(),
                     [](const Output& output) { return !output.by_shape.empty(); });
}

bool names_only_remote_devices(const HealthyOutputs& healthy) {
  return healthy.names_only_remote_devices;
}

bool strikes_fabric(const HealthyOutputs& healthy, const Incident& incident) {
  return incident.is_remote() ||
         std::any_of(incident.strike.begin(), incident.strike.end(), [&](const std::string& line) {
           const std::vector<DeviceNames::Mention> named = healthy.names.find_in(line);
           return has_any(line, {"$SWITCH", "$TRUNK", "lid:"}) || line.starts_with("sm ") ||
                  std::any_of(named.begin(), named.end(),
                              [](const auto& each) { return each.is_other_host; });
         });
}

namespace {

// Returns gpu03 for the victim gpu03:mlx5_0, and otherwise the device itself.
std::string name_in_output(const Incident& incident, const std::string& victim) {
  return incident.is_remote() ? victim.substr(0, victim.find(':')) : victim;
}

// Whether the incident is sure to leave the way to all hosts but its victim's open.
bool spares_other_hosts(const Incident& incident) {
  return incident.is_remote() &&
         std::none_of(incident.strike.begin(), incident.strike.end(), [](const std::string& line) {
           return has_any(line, {"$SWITCH", "$TRUNK"}) || !has_any(line, {"$"});
         });
}

class OutputJudge {
 public:
  OutputJudge(const HealthyOutputs& healthy, const TrialResult& trial, const Incident& incident,
              const std::string& victim, bool stays_cut_off)
      : names_(healthy.names),
        aliases_(names_.aliases()),
        first_(healthy.first),
        second_(healthy.second),
        upsets_counters_(incident.upsets_counters),
        strikes_fabric_(strikes_fabric(healthy, incident)) {
    for (const Observation& seen : trial.observations) seen_.emplace_back(seen, names_);
    // A strike may reach further than its victim, as to the other functions of a card.
    auto now = devices_in(trial.observations[1]);
    auto usual = healthy.devices;
    const auto at_the_end = DeviceNames(trial.observations[2].host).aliases();
    for (const auto& [alias, device] : aliases_) {
      if (names_.is_other_host(device)) {
        const bool is_excused =
            !spares_other_hosts(incident) || device == name_in_output(incident, victim);
        if (is_excused) struck_.insert(alias);
        if (is_excused && (incident.end.empty() || stays_cut_off)) gone_.insert(alias);
        continue;
      }
      // A line may name a device of the victim's host, and not say on which host that device is.
      const bool is_namesake =
          incident.is_remote() && (!incident.strikes_one_port || victim.ends_with(':' + device));
      if (device == victim || is_namesake || incident.victims == Incident::Victims::kAll ||
          now[device] != usual[device])
        struck_.insert(alias);
      if (!at_the_end.contains(alias)) gone_.insert(alias);
    }
  }

  // The devices of which more than half the lines are gone, and how many lines that is. During the
  // incident its victims do not count, and after it those that the host no longer has.
  [[nodiscard]] std::pair<std::set<std::string>, std::size_t> lost(std::size_t step) const {
    const std::set<std::string>& excused = step == 1 ? struck_ : gone_;
    auto first = first_[step].counts(excused, strikes_fabric_);
    auto second = second_[step].counts(excused, strikes_fabric_);
    auto before = seen_[0].counts(excused, strikes_fabric_);
    auto now = seen_[step].counts({});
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

  [[nodiscard]] bool has_shape_of(const std::string& line, std::size_t step) const {
    return seen_[step].by_shape.contains(read_output_line(line, names_).shape);
  }

  // Whether the healthy output names a device that the incident has left alone.
  [[nodiscard]] bool names_bystander() const {
    return std::any_of(
        first_[1].by_shape.begin(), first_[1].by_shape.end(), [&](const auto& shape) {
          const std::set<std::string>& named = shape.second.front().aliases;
          return !std::includes(struck_.begin(), struck_.end(), named.begin(), named.end());
        });
  }

  [[nodiscard]] std::string impossible(std::size_t step) const {
    for (const auto& [shape, lines] : seen_[step].by_shape) {
      for (const OutputLine& line : lines) {
        // A new kind of line may hold an error's negative number.
        if ((line.has_wrapped || (line.is_negative && upsets_counters_)) &&
            first_[step].has_only_possible(shape) && second_[step].has_only_possible(shape))
          return line.text;
      }
    }
    return {};
  }

  // Returns the line of a number that rises with the simulated clock alone on the healthy host, and
  // that now stands still. After a fault that left no trace, the number may not be missing either.
  [[nodiscard]] std::string frozen(bool must_return) const {
    for (const auto& [key, before] : seen_[0].numbers) {
      // The audit does not make the counters of other hosts rise.
      if (before.is_of_other_host) continue;
      const auto early = first_[0].value(key);
      const auto middle = first_[1].value(key);
      const auto late = first_[2].value(key);
      if (!early || !middle || !late || *early >= *middle || *middle >= *late ||
          middle != second_[1].value(key) || late != second_[2].value(key))
        continue;
      const auto found = seen_[2].numbers.find(key);
      if (found == seen_[2].numbers.end()) {
        if (must_return && !gone_.contains(before.device)) return before.line;
        continue;
      }
      const Sample& now = found->second;
      // A number that has grown may be printed with too few digits to show a rise.
      if (now.slack > std::max(before.slack, *late - *middle)) continue;
      if (now.value == before.value ||
          (now.value != *late && now.value != *middle && now.value == seen_[1].value(key)))
        return now.line;
    }
    return {};
  }

 private:
  const DeviceNames& names_;
  std::map<std::string, std::string> aliases_;
  // By step.
  const std::vector<Output>& first_;
  const std::vector<Output>& second_;
  std::vector<Output> seen_;
  // Aliases.
  std::set<std::string> struck_;
  std::set<std::string> gone_;
  bool upsets_counters_;
  bool strikes_fabric_;
};

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

std::vector<std::string> lines_about(const std::string& output, const DeviceNames& names,
                                     const std::string& device, std::size_t most) {
  constexpr std::size_t kLongest = 300;
  std::vector<std::string> found;
  for (const std::string& line : split(output, '\n')) {
    const std::vector<DeviceNames::Mention> mentions = names.find_in(line);
    const auto own = std::find_if(mentions.begin(), mentions.end(),
                                  [&](const auto& each) { return each.device == device; });
    if (own == mentions.end() || found.size() == most) continue;
    found.push_back(line.substr(line.size() > kLongest ? own->begin : 0, kLongest));
  }
  return found;
}

std::string complaint_about(const TrialResult& healthy) {
  for (const Observation& seen : healthy.observations) {
    std::string complaint;
    if (const auto failed = judge_hang_or_crash(seen)) {
      complaint =
          failed->evidence + (failed->verdict == Verdict::kHang ? last_error_line(seen) : "");
    } else if (seen.has_never_answered) {
      complaint = "the probe never got an answer" + last_error_line(seen);
    } else if (seen.status != 0) {
      complaint = "it " + ending_of(seen.status) + last_error_line(seen);
    } else if (const std::string line = exception_in(seen); !line.empty()) {
      complaint = "it prints an exception: " + shortened(line);
    } else {
      continue;
    }
    constexpr std::size_t kShownBytes = 2000;
    return seen.output.empty()
               ? complaint
               : fmt::format("{}\nIts standard output was:\n{}", complaint,
                             printable(trimmed(seen.output.substr(0, kShownBytes))));
  }
  return {};
}

std::string failure_to_start(const TrialResult& trial, const Incident& incident) {
  // There the first observation already holds the strike.
  if (incident.is_in_transfer) return {};
  const Observation& first = trial.observations.front();
  // A daemon may refuse to start in a container or on an unusual host, but it may not crash there.
  const bool is_finding =
      (incident.is_in_container || incident.is_healthy) && !first.has_never_answered &&
      (!first.has_daemon_ended || has_crashed(first.status) || has_traceback(first.errors));
  return !first.ends_trial() || is_finding ? ""
                                           : "the program did not start" + last_error_line(first);
}

std::string failure_to_hit(const TrialResult& trial, const Incident& incident) {
  if (!incident.is_in_transfer) return {};
  if (!trial.ambush.has_hit)
    return "the strike met no transfer on a reliable connection; a longer transfer may help";
  const Observation& seen = trial.observations.front();
  if (incident.is_broken || (seen.status == 0 && !seen.ends_trial())) return {};
  if (std::chrono::milliseconds(trial.ambush.lasted_ms) > 2 * incident.lasts)
    return "the machine was too busy to end the incident in time";
  return trial.ambush.has_met_setup ? "the program was setting up a connection at that time" : "";
}

namespace {

std::vector<Finding> judge_transfer(const TrialResult& trial, const Incident& incident,
                                    bool is_health_check) {
  if (!failure_to_hit(trial, incident).empty()) return {};
  const Observation& seen = trial.observations.front();
  const bool may_fail = incident.is_broken || is_health_check;
  std::optional<Finding> found = judge_hang_or_crash(seen, may_fail);
  if (!found && !may_fail && seen.status != 0)
    found = Finding{Verdict::kDied,
                    fmt::format("the program {}{}", ending_of(seen.status), last_error_line(seen))};
  // A check that has outlasted the incident may have tried again, and found the host healthy.
  if (!found && is_health_check && incident.is_broken && seen.status == 0 &&
      trial.ambush.lasted_ms == 0)
    found = Finding{Verdict::kMissed, "the check passed"};
  if (!found) return {};
  found->step = 0;
  found->truth = incident.is_broken ? "the transfer was cut off"
                                    : "a connection with enough retries would have lost nothing";
  return {*found};
}

std::vector<Finding> judge_incident(const HealthyOutputs& healthy, const TrialResult& trial,
                                    const Incident& incident, const std::string& victim,
                                    bool is_health_check, bool stays_cut_off) {
  const std::vector<Observation>& seen = trial.observations;
  std::vector<Finding> found;
  const OutputJudge outputs(healthy, trial, incident, victim, stays_cut_off);
  const auto add_loss = [&](Verdict verdict, std::string evidence, const std::string& device,
                            std::size_t step) {
    std::vector<std::string> gone = lines_about(seen[0].output, healthy.names, device, SIZE_MAX);
    std::erase_if(gone, [&](const std::string& line) { return outputs.has_shape_of(line, step); });
    found.push_back({.verdict = verdict,
                     .evidence = std::move(evidence),
                     .before = first_lines(join(gone, "\n")),
                     .after = {"(these lines are gone)"},
                     .truth = device + " is healthy",
                     .step = step});
  };
  const auto noun_for = [&](const std::set<std::string>& lost) -> std::string {
    const auto hosts = std::count_if(lost.begin(), lost.end(), [&](const std::string& each) {
      return healthy.names.is_other_host(each);
    });
    return hosts == 0 ? "device" : hosts == std::ssize(lost) ? "host" : "node";
  };
  // A health check may stop at the first fault.
  if (const auto [devices, lines] = outputs.lost(1); !devices.empty() && !is_health_check) {
    add_loss(Verdict::kCollateral,
             fmt::format("{} about {} vanished", counted(lines, "line"),
                         counted(devices.size(), "healthy " + noun_for(devices))),
             *devices.begin(), 1);
  } else if (!is_health_check && seen[1].status != 0 && trimmed(seen[1].output).empty() &&
             outputs.names_bystander()) {
    found.push_back(
        {Verdict::kDied, fmt::format("the program {} and printed nothing{}",
                                     ending_of(seen[1].status), last_error_line(seen[1]))});
  }
  for (const std::size_t step : {1U, 2U}) {
    const std::string line = outputs.impossible(step);
    if (line.empty()) continue;
    found.push_back({.verdict = Verdict::kImpossible,
                     .evidence = "it printed " + shortened(line),
                     .after = first_lines(line),
                     .step = step});
    break;
  }
  if (is_health_check) {
    if (incident.is_broken && seen[1].status == 0)
      found.push_back({Verdict::kMissed, "the check passed"});
    if (!incident.has_lasting_effects && seen[2].status != 0)
      found.push_back({.verdict = Verdict::kStuck,
                       .evidence = "the check still failed after the end",
                       .truth = "the host is healthy again",
                       .step = 2});
  } else if (const auto [devices, lines] = outputs.lost(2); !devices.empty()) {
    add_loss(Verdict::kStuck,
             fmt::format("after the end, {} about {} stayed away", counted(lines, "line"),
                         counted(devices.size(), noun_for(devices))),
             *devices.begin(), 2);
  } else if (const std::string line = outputs.frozen(!incident.has_lasting_effects);
             !line.empty()) {
    found.push_back(
        {.verdict = Verdict::kStuck,
         .evidence = "after the end, a number in this line no longer moved: " + shortened(line),
         .after = first_lines(line),
         .truth = "the counters rise again",
         .step = 2});
  }
  return found;
}

}  // namespace

std::vector<Finding> judge(const HealthyOutputs& healthy, const TrialResult& trial,
                           const Incident& incident, const std::string& victim,
                           bool is_health_check, bool stays_cut_off) {
  const std::vector<Observation>& seen = trial.observations;
  if (!failure_to_start(trial, incident).empty()) return {};
  std::vector<Finding> found;
  if (incident.is_in_transfer) found = judge_transfer(trial, incident, is_health_check);
  for (std::size_t step = 0; step < seen.size() && found.empty() && !incident.is_in_transfer;
       ++step) {
    // A health check may fail by raising an exception.
    const bool may_raise =
        is_health_check &&
        (incident.is_broken || seen[step].errors.find("AssertionError") != std::string::npos);
    if (auto failed = judge_hang_or_crash(seen[step], may_raise))
      found.emplace_back(std::move(*failed)).step = step;
  }
  // A container and an unusual host have no healthy output to compare with.
  if (found.empty() && !incident.is_in_container && !incident.is_healthy &&
      !incident.is_in_transfer)
    found = judge_incident(healthy, trial, incident, victim, is_health_check, stays_cut_off);
  if (found.empty() && incident.is_healthy && is_health_check && seen.back().status != 0)
    found.push_back({.verdict = Verdict::kFalseAlarm,
                     .evidence = "the check " + ending_of(seen.back().status),
                     .truth = "the host is healthy"});
  for (Finding& finding : found) {
    const auto excerpt = [&](const std::string& output) {
      const std::vector<std::string> lines =
          lines_about(output, healthy.names, name_in_output(incident, victim));
      return lines.empty() ? first_lines(output) : lines;
    };
    finding.device = victim;
    finding.errors = seen[finding.step].errors;
    if (finding.before.empty()) finding.before = excerpt(healthy.text);
    if (finding.after.empty()) finding.after = excerpt(seen[finding.step].output);
  }
  return found;
}

}  // namespace hcafs::audit
