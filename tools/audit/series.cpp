#include "tools/audit/series.h"

#include <cmath>

namespace hcafs::audit {
namespace {

// The values of the steps that have them.
using Values = std::array<double, kValueSteps>;

double unit_scale(const Series& series, std::size_t step) {
  const Sample& last = series.at(kValueSteps);
  if (series.at(step).label == last.label) return 1;
  const Claims own(series.at(step).label);
  const Claims usual(last.label);
  return own.units.empty() || usual.units.empty() ? 1
                                                  : own.units.back().bits / usual.units.back().bits;
}

// Returns the factor if `shown` is in proportion to `truth`, within the slack and a relative error.
std::optional<double> factor_between(const Values& shown, const Values& slack, const Values& truth,
                                     double error) {
  const auto largest =
      static_cast<std::size_t>(std::max_element(truth.begin(), truth.end()) - truth.begin());
  if (truth[largest] <= 0 || *std::min_element(truth.begin(), truth.end()) == truth[largest])
    return std::nullopt;
  const double factor = shown[largest] / truth[largest];
  for (std::size_t at = 0; at < kValueSteps; ++at) {
    const double expected = factor * truth[at];
    if (std::abs(shown[at] - expected) >
        slack[at] + slack[largest] * truth[at] / truth[largest] + error * expected)
      return std::nullopt;
  }
  return factor;
}

}  // namespace

bool Series::is_constant() const {
  for (std::size_t step = 2; step <= kValueSteps; ++step) {
    if (at(step).value != at(1).value) return false;
  }
  return true;
}

std::map<std::string, Series> series_in(const TrialResult& trial, const DeviceNames& names) {
  std::map<std::string, Series> all;
  if (trial.observations.size() <= kValueSteps) return all;
  for (std::size_t step = 0; step < trial.observations.size(); ++step) {
    for (Sample& sample : samples_in(trial.observations[step].output, names)) {
      // An experiment changes only the program's own host.
      if (sample.is_of_other_host) continue;
      Series& series = all[sample.key];
      series.steps.resize(trial.observations.size());
      series.steps[step] = std::move(sample);
    }
  }
  // Where a line has come or gone among lines that look alike, a key may name another number.
  for (auto& [key, series] : all) {
    const std::size_t usual = series.steps[1] ? series.at(1).namesakes : 0;
    for (std::optional<Sample>& sample : series.steps) {
      if (sample && sample->namesakes != usual) sample.reset();
    }
  }
  std::erase_if(all, [](const auto& entry) {
    const auto first = entry.second.steps.begin() + 1;
    return std::any_of(first, first + kValueSteps, [](const auto& sample) { return !sample; });
  });
  return all;
}

// Some programs print what is sent as a negative number, to draw it below the axis.
double comparable_value(const Series& series, std::size_t step) {
  return std::abs(series.at(step).value) * unit_scale(series, step);
}

std::vector<Match> matches_of(const Series& series, const std::vector<Quantity>& quantities) {
  Values shown{};
  Values slack{};
  bool has_digits = true;
  for (std::size_t at = 0; at < kValueSteps; ++at) {
    shown[at] = comparable_value(series, at + 1);
    const double scale = unit_scale(series, at + 1);
    // A prefix may stand for 1000 or for 1024.
    slack[at] = series.at(at + 1).slack * scale + (scale == 1 ? 0 : 0.05 * shown[at]);
    has_digits &= slack[at] < 1e-3 * shown[at];
  }
  const auto [least, most] = std::minmax_element(shown.begin(), shown.end());
  if (*most - *least < 4 * slack[static_cast<std::size_t>(most - shown.begin())]) return {};

  std::vector<Match> matches;
  for (const Quantity& quantity : quantities) {
    const bool is_throughput = quantity.kind == Quantity::Kind::kThroughput;
    // A counter may be shown as it is, since the program's start, or since the last observation.
    for (int form = 0; form < (quantity.is_counter() ? 3 : 1); ++form) {
      Values truth{};
      for (std::size_t at = 0; at < kValueSteps; ++at)
        truth[at] = quantity.values[at + 1] - (form == 0 ? 0 : quantity.values[form == 1 ? 0 : at]);
      const auto factor = factor_between(shown, slack, truth, is_throughput ? 0.15 : 1e-5);
      if (!factor || (quantity.width < 16 && shown != truth)) continue;
      matches.push_back(
          {&quantity, *factor, form == 2,
           quantity.width >= 16 && (has_digits || shown == truth || !quantity.is_counter())});
      break;
    }
  }
  return matches;
}

}  // namespace hcafs::audit
