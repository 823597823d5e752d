#include "tests/bench/contest.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "hw/util/numbers.h"

namespace hcafs::test {

void contest(const std::string& title, const std::string& unit,
             const std::vector<Contender>& contenders, int round_count) {
  std::vector<std::vector<double>> samples(contenders.size());
  std::vector<std::size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  // The first round warms the caches, and does not count.
  for (int round = 0; round <= round_count; ++round) {
    std::sort(order.begin(), order.end(),
              [seed = static_cast<std::uint64_t>(round)](std::size_t a, std::size_t b) {
                return mix(seed, a) < mix(seed, b);
              });
    for (const std::size_t at : order) {
      const double sample = contenders[at].measure();
      if (round > 0) samples[at].push_back(sample);
    }
  }
  const auto quartile = [](std::vector<double> values, std::size_t which) {
    std::sort(values.begin(), values.end());
    return values[(values.size() - 1) * which / 4];
  };
  // A machine's speed drifts, so each sample is compared with the first contender's of its round.
  const auto ratios = [&](std::vector<double> values) {
    std::transform(values.begin(), values.end(), samples[0].begin(), values.begin(),
                   std::divides());
    return values;
  };
  fmt::print("\n| {} | Median, {} | Quartiles | Ratio |\n|---|---|---|---|\n", title, unit);
  for (std::size_t at = 0; at < contenders.size(); ++at)
    fmt::print("| {} | {:.4g} | {:.4g} to {:.4g} | {:.2f} |\n", contenders[at].name,
               quartile(samples[at], 2), quartile(samples[at], 1), quartile(samples[at], 3),
               quartile(ratios(samples[at]), 2));
  static_cast<void>(fflush(stdout));
}

double milliseconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double wall_time(const std::string& script) {
  return std::stod(output_of("a=${EPOCHREALTIME/.}; { " + script +
                                 "; } > /dev/null; echo $((${EPOCHREALTIME/.} - a))",
                             600)) /
         1000;
}

}  // namespace hcafs::test
