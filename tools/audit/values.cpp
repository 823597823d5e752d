#include "tools/audit/values.h"

#include <cmath>

#include "tools/audit/series.h"

namespace hcafs::audit {
namespace {

using Kind = Quantity::Kind;

std::string name_of(const Quantity& quantity) {
  if (quantity.kind != Kind::kThroughput)
    return fmt::format("{}{} of {}", quantity.is_counter() ? "" : "the ", quantity.name,
                       quantity.port_label());
  return fmt::format("the traffic that {} {}", quantity.port_label(),
                     quantity.direction == Direction::kSent ? "sends" : "receives");
}

// An amount of data or a rate, in the same unit wherever it comes from.
std::string amount(const Quantity& quantity, double bits) {
  return quantity.is_counter() ? fmt::format("{:.0f} bytes", bits / 8)
                               : fmt::format("{:.4g} Gb/s", bits / 1e9);
}

std::string true_value(const Quantity& quantity, std::size_t step) {
  const double value = quantity.values[std::min(step, kValueSteps)];
  return fmt::format(
      "{} is {}", name_of(quantity),
      quantity.is_counter() ? fmt::format("{:.0f}", value) : amount(quantity, value));
}

Finding wrong_number(const Series& series, const Quantity& quantity, std::string evidence,
                     std::size_t step = kValueSteps) {
  const Sample& sample = series.at(step);
  Finding finding{.verdict = Verdict::kWrong,
                  .evidence = std::move(evidence),
                  .device = sample.device.empty() ? quantity.device : sample.device,
                  .topic = quantity.kind == Kind::kThroughput ? "traffic" : quantity.name,
                  .after = {sample.line},
                  .truth = true_value(quantity, step),
                  .step = step};
  if (const auto& earlier = series.steps[step - 1]) finding.before = {earlier->line};
  return finding;
}

// Compares a number's words with one quantity that it follows.
class WordJudge {
 public:
  WordJudge(const Series& series, const Quantity* named, const std::vector<hw::DevicePort>& ports)
      : series_(series),
        sample_(series.at(kValueSteps)),
        claims_(sample_.label),
        named_(named),
        ports_(ports) {}

  [[nodiscard]] bool is_about(const Quantity& quantity) const {
    const auto has_port = [&](const hw::DevicePort& port) {
      return port.device->name() == sample_.device && port.number == sample_.port;
    };
    return sample_.device.empty() || (sample_.device == quantity.device &&
                                      (sample_.port == quantity.port ||
                                       std::none_of(ports_.begin(), ports_.end(), has_port)));
  }

  // Returns nullopt if the words agree with the quantity, or say too little.
  [[nodiscard]] std::optional<Finding> contradiction(const Match& match) const {
    const Quantity& quantity = *match.quantity;
    const bool has_direction = claims_.direction != Direction::kNone;
    const bool is_traffic = quantity.kind == Kind::kData || quantity.kind == Kind::kPackets ||
                            quantity.kind == Kind::kThroughput;
    const bool is_reversed = is_traffic && has_direction &&
                             quantity.direction != Direction::kNone &&
                             quantity.direction != claims_.direction;
    const auto wrong = [&](const std::string& evidence) {
      return wrong_number(series_, quantity, evidence);
    };
    // A sum of several quantities may look like one of them, unless it has many digits.
    const bool may_be_sum = !match.is_precise || quantity.kind == Kind::kThroughput;
    if (may_be_sum && (!has_direction || sample_.device.empty())) return std::nullopt;
    if (!match.is_precise && (!is_about(quantity) || is_reversed)) return std::nullopt;

    if (!is_about(quantity))
      return wrong(fmt::format("a number that is shown for {}{} is {}", sample_.device,
                               sample_.port ? fmt::format("/{}", *sample_.port) : "",
                               name_of(quantity)));
    if (is_reversed)
      return wrong(fmt::format("{} is shown as {}", name_of(quantity),
                               claims_.direction == Direction::kSent ? "sent" : "received"));
    if (match.is_precise && named_ != nullptr && quantity.is_counter() &&
        quantity.directory == named_->directory &&
        quantity.name.find(named_->name) == std::string::npos)
      return wrong(fmt::format("{} is shown as {}", name_of(quantity), named_->name));
    if (match.is_precise && quantity.kind == Kind::kPackets && !claims_.units.empty() &&
        !claims_.counts_packets)
      return wrong(fmt::format("{} counts packets, and is shown as {}", name_of(quantity),
                               claims_.units.front().word));
    if (match.is_precise && quantity.kind == Kind::kData && claims_.counts_packets &&
        claims_.units.empty())
      return wrong(fmt::format("{} counts data, and is shown as packets", name_of(quantity)));
    if (auto finding = wrong_unit(match)) return finding;
    return quantity.kind == Kind::kLinkRate ? wrong_rounding(match) : std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<Finding> wrong_unit(const Match& match) const {
    const Quantity& quantity = *match.quantity;
    // The unit of a rise or of a rate is known only if the words give its span of time.
    const bool has_unit = quantity.kind == Kind::kLinkRate ||
                          (quantity.kind == Kind::kData
                               ? !match.is_rise && !claims_.is_per_second
                               : quantity.kind == Kind::kThroughput && claims_.is_per_second);
    if (!has_unit || claims_.units.empty() || claims_.counts_packets) return std::nullopt;
    const auto excess = [&](const DataUnit& unit) {
      return match.factor * unit.bits / quantity.bits;
    };
    const DataUnit& nearest = *std::min_element(
        claims_.units.begin(), claims_.units.end(), [&](const DataUnit& a, const DataUnit& b) {
          return std::abs(std::log(excess(a))) < std::abs(std::log(excess(b)));
        });
    // This allows for binary prefixes, for the 8b/10b encoding, and for the timing of a rate.
    const double times = excess(nearest);
    if (std::abs(std::log(times)) < std::log(quantity.kind == Kind::kThroughput ? 1.6 : 1.3))
      return std::nullopt;
    const double bits = quantity.values[kValueSteps] * quantity.bits;
    std::string cause = times > 1 ? fmt::format("{:.3g} times too much", times)
                                  : fmt::format("{:.3g} times too little", 1 / times);
    if (quantity.bits == 32 && std::abs(times - 0.25) < 0.01)
      cause += ", since the file counts words of 4 bytes";
    for (const hw::DevicePort& port : ports_) {
      if (port.port().label() == quantity.port_label() && quantity.kind == Kind::kThroughput &&
          std::abs(times / port.status().rate.lanes - 1) < 0.2)
        cause += ", as if it were multiplied by the link's width";
    }
    return wrong_number(series_, quantity,
                        fmt::format("{} is shown as {}, and is {}: that is {}", name_of(quantity),
                                    amount(quantity, bits * times), amount(quantity, bits), cause));
  }

  [[nodiscard]] std::optional<Finding> wrong_rounding(const Match& match) const {
    const Quantity& rate = *match.quantity;
    for (std::size_t step = 1; step <= kValueSteps; ++step) {
      const double shown = comparable_value(series_, step) / match.factor;
      if (std::abs(shown / rate.values[step] - 1) > 0.15)
        return wrong_number(
            series_, rate,
            fmt::format("{} is shown as {}, and is {}: the fraction is lost", name_of(rate),
                        amount(rate, shown), amount(rate, rate.values[step])),
            step);
    }
    return std::nullopt;
  }

  const Series& series_;
  const Sample& sample_;
  Claims claims_;
  // The counter whose file's name is among the words, if there is one.
  const Quantity* named_;
  const std::vector<hw::DevicePort>& ports_;
};

// One try of both experiments.
class ValueJudge {
 public:
  ValueJudge(const Stage& stage, const Experiment& counters, Experiment& throughput)
      : stage_(stage),
        counters_(counters),
        throughput_(throughput),
        ports_(measured_ports(stage)),
        names_(stage.baseline()[0].observations[0].host) {}

  Result<CheckResult> run(std::size_t jobs) {
    std::array<TrialResult, 2> trials;
    TRY(stage_.run_all(
        {stage_.plan(counters_.steps), stage_.plan(throughput_.steps)}, jobs,
        [&](std::size_t index, TrialResult trial) { trials.at(index) = std::move(trial); }));
    if (lags(trials[1])) {
      for (Step& step : throughput_.steps) step.is_patient = step.measures_rates;
      throughput_.steps.insert(throughput_.steps.end(), 3, throughput_.steps.back());
      trials[1] = TRY(stage_.run(stage_.plan(throughput_.steps)));
    }
    const std::map<std::string, Series> of_counters = series_in(trials[0], names_);
    const std::map<std::string, Series> of_traffic = series_in(trials[1], names_);
    for (const auto& [key, series] : of_counters) {
      if (const auto match = judge(series, counters_, trials[0])) {
        following_.insert(key);
        followed_.insert(match->quantity);
        judge_failed_read(series, *match);
      }
    }
    for (const auto& [key, series] : of_counters) {
      const auto under_traffic = of_traffic.find(key);
      if (series.is_constant() && under_traffic != of_traffic.end() &&
          under_traffic->second.is_constant())
        judge_constant(series);
    }
    for (const auto& [key, series] : of_traffic) {
      if (!following_.contains(key)) {
        if (const auto match = judge(series, throughput_, trials[1])) judge_spike(series, *match);
        continue;
      }
      // The rise of a counter follows the traffic too. Its words have been judged already.
      for (const Match& match : matches_of(series, throughput_.quantities)) {
        if (match.quantity->device == series.at(kValueSteps).device) judge_spike(series, match);
      }
    }
    // A health check may name only the first port that has errors.
    if (stage_.discovers_devices() && !stage_.request().is_health_check) find_unseen(trials[0]);
    if (trials[0].observations.size() <= kValueSteps) {
      result_.doubt = "the program did not get through the changes of the counters";
    } else if (shown_.empty() && maybe_shown_.empty() && result_.findings.empty()) {
      result_.doubt =
          stage_.hides_own_devices()
              ? kOnlyRemoteDevices
              : fmt::format("no number {} follows a counter, a link rate or the traffic",
                            stage_.looks_at_fabric()
                                ? "that the output gives for the program's own host"
                                : "in the output");
    }
    return std::move(result_);
  }

 private:
  // Whether a daemon with a timer prints rates that move, but that follow nothing. It may show them
  // some seconds late.
  [[nodiscard]] bool lags(const TrialResult& trial) const {
    if (stage_.reading() != Reading::kPeriodically || throughput_.steps[0].is_patient) return false;
    bool has_rates = false;
    for (const auto& [key, series] : series_in(trial, names_)) {
      const Sample& sample = series.at(kValueSteps);
      if (sample.device.empty() || series.is_constant() || !Claims(sample.label).is_per_second)
        continue;
      const auto matches = matches_of(series, throughput_.quantities);
      if (std::any_of(matches.begin(), matches.end(),
                      [&](const Match& each) { return each.quantity->device == sample.device; }))
        return false;
      has_rates = true;
    }
    return has_rates;
  }

  void add(Finding finding) {
    std::vector<Finding>& all = result_.findings;
    if (std::none_of(all.begin(), all.end(),
                     [&](const Finding& each) { return each.is_same_as(finding); }))
      all.push_back(std::move(finding));
  }

  // The counter of the sample's port that has the longest name among the sample's words.
  [[nodiscard]] const Quantity* counter_named_by(const Sample& sample) const {
    const std::string words = ' ' + join(Claims(sample.label).words, " ") + ' ';
    const Quantity* best = nullptr;
    for (const Quantity& each : counters_.quantities) {
      if (each.device == sample.device && sample.port.value_or(each.port) == each.port &&
          each.directory.ends_with("/counters") &&
          (best == nullptr || each.name.size() > best->name.size()) &&
          words.find(' ' + join(Claims(each.name).words, " ") + ' ') != std::string::npos)
        best = &each;
    }
    return best;
  }

  // A number is right if its words suit any quantity that it follows. Returns that match.
  std::optional<Match> judge(const Series& series, const Experiment& experiment,
                             const TrialResult& trial) {
    std::vector<Match> matches = matches_of(series, experiment.quantities);
    if (matches.empty()) return std::nullopt;
    const WordJudge words(series, counter_named_by(series.at(kValueSteps)), ports_);
    const auto others =
        std::stable_partition(matches.begin(), matches.end(),
                              [&](const Match& each) { return words.is_about(*each.quantity); });
    if (others != matches.begin()) matches.erase(others, matches.end());
    note_shown(series.at(kValueSteps), matches);
    for (const Match& each : matches) {
      if (!words.contradiction(each)) return each;
    }
    Finding finding = words.contradiction(matches.front()).value();
    if (!words.is_about(*matches.front().quantity) && has_several_ports(matches))
      finding.evidence += ", or the same of another port";
    finding.errors = trial.observations[finding.step].errors;
    add(std::move(finding));
    return matches.front();
  }

  static bool has_several_ports(const std::vector<Match>& matches) {
    return std::ranges::any_of(matches, [&](const Match& each) {
      return each.quantity->port_label() != matches.front().quantity->port_label();
    });
  }

  void note_shown(const Sample& sample, const std::vector<Match>& matches) {
    // A narrow counter has few values, so those of two ports may agree.
    const bool is_vague = !sample.port && has_several_ports(matches) &&
                          std::ranges::none_of(matches, &Match::is_precise);
    for (const Match& each : matches) {
      (is_vague ? maybe_shown_ : shown_).insert(each.quantity->port_label());
      if (each.is_precise) precisely_shown_.insert(each.quantity->device);
    }
  }

  [[nodiscard]] bool is_shown(const hw::DevicePort& port) const {
    const std::string label = port.port().label();
    return shown_.contains(label) ||
           (maybe_shown_.contains(label) && !precisely_shown_.contains(port.device->name()));
  }

  void judge_constant(const Series& series) {
    const Sample& sample = series.at(kValueSteps);
    const Claims claims(sample.label);
    const Quantity* named = counter_named_by(sample);
    // A rate or a threshold of a counter may rightly stand still.
    if (named != nullptr && !claims.are_only(named->name)) named = nullptr;
    for (const Quantity& each : counters_.quantities) {
      if (named == nullptr && claims.is_plain_traffic && each.device == sample.device &&
          each.direction == claims.direction &&
          each.kind == (claims.counts_packets ? Kind::kPackets : Kind::kData) &&
          each.name.starts_with("port_"))
        named = &each;
    }
    // The rise of a counter over a short time is 0, even if the counter rises between the steps.
    const bool is_idle_rise = sample.value == 0 && !is_one_of(claims.words, "total") &&
                              (stage_.reading() == Reading::kPeriodically || !stage_.is_daemon()) &&
                              named != nullptr && named->kind == Kind::kOtherCounter;
    if (named != nullptr && !followed_.contains(named) && !sample.is_of_netdev && !is_idle_rise)
      add(wrong_number(
          series, *named,
          fmt::format("a number stays at {:g} while {} rises", sample.value, name_of(*named))));
  }

  // A program that gets the counter by MAD or netlink has no read that fails.
  [[nodiscard]] bool reads_file_of(const Quantity& counter) const {
    return std::ranges::any_of(stage_.accesses(), [&](const std::string& access) {
      return access.starts_with(fmt::format("read {} ", counter.device)) &&
             access.ends_with('/' + counter.name);
    });
  }

  void judge_failed_read(const Series& series, const Match& match) {
    constexpr std::size_t kFailedStep = kValueSteps + 1;
    if (series.steps.size() > kFailedStep && series.steps[kFailedStep] &&
        series.at(kFailedStep).value == 0 && !match.is_rise &&
        match.quantity->directory.ends_with("counters") && reads_file_of(*match.quantity)) {
      Finding finding = wrong_number(
          series, *match.quantity,
          fmt::format("{} is shown as 0 when its read fails", name_of(*match.quantity)),
          kFailedStep);
      finding.topic = "failed-read";
      add(std::move(finding));
    }
  }

  void judge_spike(const Series& series, const Match& match) {
    for (std::size_t step = kValueSteps + 1; step < series.steps.size(); ++step) {
      const double shown = series.steps[step] ? comparable_value(series, step) / match.factor : 0;
      if (shown < 1000 * match.quantity->values[kValueSteps]) continue;
      const bool has_turned = series.at(step).value * series.at(kValueSteps).value < 0;
      Finding finding = wrong_number(
          series, *match.quantity,
          fmt::format("after the counters are cleared, {} is shown as {}", name_of(*match.quantity),
                      amount(*match.quantity, has_turned ? -shown : shown)),
          step);
      finding.topic = "spike";
      add(std::move(finding));
    }
  }

  void find_unseen(const TrialResult& trial) {
    std::set<std::set<std::string>> named;
    for (std::size_t step = 1; step < std::min(trial.observations.size(), kValueSteps + 1);
         ++step) {
      std::set<std::string> devices;
      for (const DeviceNames::Mention& each : names_.find_in(trial.observations[step].output)) {
        if (!each.is_other_host) devices.insert(each.device);
      }
      named.insert(std::move(devices));
    }
    // A list of the busiest devices, for example, leaves out different ones each time.
    if (named.size() != 1) return;
    for (const hw::DevicePort& port : ports_) {
      const std::string device = port.device->name();
      const bool is_named = named.begin()->contains(device);
      const auto sibling =
          std::find_if(ports_.begin(), ports_.end(), [&](const hw::DevicePort& other) {
            return shown_.contains(other.port().label()) &&
                   named.begin()->contains(other.device->name()) && are_alike(port, other) &&
                   (!is_named || other.device == port.device);
          });
      if (is_shown(port) || sibling == ports_.end() || port.status().link != hw::LinkState::kUp)
        continue;
      add({.verdict = Verdict::kUnseen,
           .evidence = fmt::format("no number follows {}, although some follow {}",
                                   port.port().label(), sibling->port().label()),
           .device = device,
           .after = lines_about(trial.observations[1].output, names_, sibling->device->name()),
           .truth = fmt::format("{} is an active {} port", port.port().label(),
                                word_for(hw::kLinkLayers, port.spec().link_layer)),
           .errors = trial.observations[1].errors});
    }
  }

  const Stage& stage_;
  const Experiment& counters_;
  Experiment& throughput_;
  std::vector<hw::DevicePort> ports_;
  DeviceNames names_;
  // The keys of the numbers that follow a counter or a link rate.
  std::set<std::string> following_;
  // The counters that some number follows. A constant beside such a number is something else.
  std::set<const Quantity*> followed_;
  // The ports that some number follows.
  std::set<std::string> shown_;
  // The ports that a number follows which could as well be another port's.
  std::set<std::string> maybe_shown_;
  // The devices that a number with many digits follows.
  std::set<std::string> precisely_shown_;
  CheckResult result_;
};

}  // namespace

Result<CheckResult> check_values(const Stage& stage) {
  const Experiment counters = TRY(counter_experiment(stage));
  Experiment throughput = throughput_experiment(stage);
  CheckResult result = TRY(ValueJudge(stage, counters, throughput).run(stage.jobs()));
  if (!result.findings.empty())
    keep_confirmed(result.findings, TRY(ValueJudge(stage, counters, throughput).run(1)).findings);
  return result;
}

}  // namespace hcafs::audit
