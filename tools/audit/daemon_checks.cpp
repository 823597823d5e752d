#include "tools/audit/daemon_checks.h"

#include "tools/audit/samples.h"
#include "tools/audit/truth.h"

namespace hcafs::audit {
namespace {

struct Change {
  enum class Kind : std::uint8_t { kState, kRemoval, kArrival };
  Kind kind;
  std::string device;
  std::string line;
  // What is true after the change.
  std::string truth;
};

// What an output says about one device. Each fact leads to the line that has it.
struct Facts {
  Facts(const Observation& seen, const DeviceNames& names, const std::string& device) {
    for (const Sample& sample : samples_in(seen.output, names)) {
      if (sample.device != device || Claims(sample.label).is_qualified) continue;
      numbers.insert(sample.key);
      all.emplace(fmt::format("{}={}", sample.key, sample.value), sample.line);
    }
    for (const std::string& line : lines_about(seen.output, names, device, SIZE_MAX)) {
      for (const std::string& word : Claims(line).words) {
        if (word.find_first_of("0123456789") == std::string::npos) all.emplace(word, line);
      }
    }
  }

  std::set<std::string> numbers;
  std::map<std::string, std::string> all;
};

std::optional<Finding> compare(const Stage& stage, const Change& change, const TrialResult& running,
                               const TrialResult& fresh) {
  if (running.observations.size() < 2 || running.observations[1].ends_trial() ||
      fresh.observations.back().ends_trial())
    return std::nullopt;
  const Observation& earlier = running.observations[0];
  const Observation& later = running.observations[1];
  // A probe that prints a growing log always has the past in it.
  if (later.output.size() > earlier.output.size() && later.output.starts_with(earlier.output) &&
      change.kind != Change::Kind::kArrival)
    return std::nullopt;
  DeviceNames names(earlier.host);
  names.add(later.host);
  const Facts before(earlier, names, change.device);
  const Facts now(later, names, change.device);
  const Facts anew(fresh.observations.back(), names, change.device);
  Finding finding{.verdict = Verdict::kStale,
                  .device = change.device,
                  .topic = change.line.substr(0, change.line.find(' ')),
                  .before = lines_about(earlier.output, names, change.device),
                  .after = lines_about(later.output, names, change.device),
                  .truth = change.truth,
                  .errors = later.errors};
  if (change.kind == Change::Kind::kArrival) {
    finding.evidence = fmt::format(
        "a running daemon never shows the new device {}, and a fresh one does", change.device);
    return now.all.empty() && !anew.all.empty() ? std::optional(finding) : std::nullopt;
  }

  // Only a fact that never changes on the healthy host can be out of date.
  std::map<std::string, std::string> steady = before.all;
  for (const TrialResult& healthy : stage.baseline()) {
    for (const Observation& seen : healthy.observations) {
      const Facts usual(seen, names, change.device);
      std::erase_if(steady, [&](const auto& fact) { return !usual.all.contains(fact.first); });
    }
  }
  if (change.kind == Change::Kind::kRemoval) {
    // A daemon may keep a device in order to say that it has gone.
    const bool says_the_same =
        now.numbers == before.numbers &&
        std::all_of(steady.begin(), steady.end(),
                    [&](const auto& fact) { return now.all.contains(fact.first); }) &&
        std::all_of(now.all.begin(), now.all.end(), [&](const auto& fact) {
          return before.all.contains(fact.first) || fact.first.find('=') != std::string::npos;
        });
    finding.evidence = fmt::format(
        "a running daemon still shows {} as before it was removed, and a fresh one does not",
        change.device);
    return says_the_same && !now.all.empty() && anew.all.empty() ? std::optional(finding)
                                                                 : std::nullopt;
  }
  for (const auto& [fact, line] : steady) {
    // The fresh daemon must say something else in its place, and not just less.
    const std::string key = fact.substr(0, fact.rfind('='));
    const bool is_replaced =
        key != fact ? anew.numbers.contains(key)
                    : anew.numbers == now.numbers &&
                          std::any_of(anew.all.begin(), anew.all.end(), [&](const auto& other) {
                            return other.first.find('=') == std::string::npos &&
                                   !now.all.contains(other.first);
                          });
    if (!now.all.contains(fact) || anew.all.contains(fact) || !is_replaced) continue;
    finding.evidence = fmt::format(
        "after \"{}\" a running daemon prints an old state of {}, and a fresh one does not",
        change.line, change.device);
    finding.before = {line};
    finding.after = {now.all.at(fact)};
    return finding;
  }
  return std::nullopt;
}

// The changes strike the first port that the output names.
std::vector<Change> changes_for(const Stage& stage) {
  const Observation& healthy = stage.baseline()[0].observations[0];
  const DeviceNames names(healthy.host);
  for (const hw::DevicePort& port : measured_ports(stage)) {
    const std::string device = port.device->name();
    const std::string label = as_word(port.port().label());
    if (lines_about(healthy.output, names, device).empty() ||
        port.status().link != hw::LinkState::kUp)
      continue;
    std::vector<Change> changes = {
        {Change::Kind::kState, device, fmt::format("link {} down", label), label + " is down"},
        {Change::Kind::kState, device, fmt::format("rate {} 4X QDR", label),
         label + " has a rate of 40 Gb/s"},
        {Change::Kind::kRemoval, device, "unplug " + as_word(device), device + " has been removed"},
        {Change::Kind::kArrival, "mlx5_77",
         fmt::format("plug {} name=mlx5_77", port.spec().link_layer == hw::LinkLayer::kEthernet
                                                 ? "connectx-6dx"
                                                 : "connectx-7"),
         "mlx5_77 has been plugged in"}};
    std::erase_if(changes, [&](const Change& each) { return !stage.simulate({each.line}); });
    return changes;
  }
  return {};
}

Result<std::vector<Finding>> find_stale(const Stage& stage, std::vector<Change>& changes,
                                        bool is_second_try) {
  std::vector<TrialPlan> plans;
  for (const Change& change : changes) {
    Step changed = stage.next_step({change.line});
    changed.is_patient = is_second_try;
    plans.push_back(stage.plan({stage.first_step(), changed}));
    // The fresh daemon sees a host with the same history.
    Step start = stage.first_step(changed.lines);
    start.counter_rise += changed.counter_rise;
    plans.push_back(stage.plan({start}));
  }
  std::vector<TrialResult> trials(plans.size());
  TRY(stage.run_all(
      plans, is_second_try ? 1 : stage.jobs(),
      [&](std::size_t index, TrialResult trial) { trials[index] = std::move(trial); }));
  std::vector<Finding> findings;
  std::vector<Change> suspects;
  for (std::size_t at = 0; at < changes.size(); ++at) {
    if (auto finding = compare(stage, changes[at], trials[2 * at], trials[2 * at + 1])) {
      findings.push_back(std::move(*finding));
      suspects.push_back(changes[at]);
    }
  }
  changes = std::move(suspects);
  return findings;
}

// Observes `count` times on the healthy host, and as often while the counters cannot be read.
Result<std::vector<Finding>> find_leaks(const Stage& stage, std::size_t count) {
  static constexpr Word<std::size_t Holdings::*> kHoldings[] = {
      {"descriptors", &Holdings::descriptors},
      {"processes", &Holdings::processes},
      {"threads", &Holdings::threads}};
  std::vector<Step> steps(count, stage.next_step({}));
  steps[0] = stage.first_step();
  if (const std::string fault = "fault */ports/*/*counters/* errno=EINVAL";
      stage.simulate({fault})) {
    steps.resize(2 * count);
    steps[count].lines = {fault};
  }
  const std::vector<Observation> seen = TRY(stage.run(stage.plan(steps))).observations;
  std::vector<Finding> findings;
  for (const auto& [name, member] : kHoldings) {
    for (std::size_t first = 0; first + count <= seen.size(); first += count) {
      const auto part = std::span(seen).subspan(first, count);
      const auto does_not_grow = [&, member = member](const Observation& a, const Observation& b) {
        return a.holdings.*member >= b.holdings.*member;
      };
      if (std::adjacent_find(part.begin(), part.end(), does_not_grow) != part.end()) continue;
      findings.push_back({.verdict = Verdict::kLeak,
                          .evidence = fmt::format(
                              "the daemon's {} grew with each of {} observations{}, from {} to {}",
                              name, count, first == 0 ? "" : " while reads failed",
                              part.front().holdings.*member, part.back().holdings.*member),
                          .topic = std::string(name),
                          .errors = part.back().errors});
      // Each leaked process also has descriptors and a thread.
      return findings;
    }
  }
  return findings;
}

}  // namespace

Result<CheckResult> check_fresh_start(const Stage& stage) {
  CheckResult result;
  std::vector<Change> changes = changes_for(stage);
  if (changes.empty())
    result.doubt = stage.hides_own_devices() ? kOnlyRemoteDevices : "the output names no device";
  TRY(find_stale(stage, changes, false));
  result.findings = TRY(find_stale(stage, changes, true));
  // A pool of threads or connections may grow for a while, so the second try is longer.
  if (!TRY(find_leaks(stage, 4)).empty()) {
    for (Finding& leak : TRY(find_leaks(stage, 16))) result.findings.push_back(std::move(leak));
  }
  return result;
}

}  // namespace hcafs::audit
