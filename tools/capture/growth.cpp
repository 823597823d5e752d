#include "tools/capture/growth.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <string_view>

#include "hw/counters/flow.h"

namespace hcafs::capture {
namespace {

class Growth {
 public:
  Growth(const SurveyedDevice& earlier, const SurveyedDevice& later)
      : earlier_(earlier),
        later_(later),
        milliseconds_(static_cast<std::uint64_t>(std::max<std::int64_t>(
            1,
            std::chrono::round<std::chrono::milliseconds>(later.surveyed_at - earlier.surveyed_at)
                .count()))) {}

  // Returns the growth of each traffic meter. Every other counter that grew gets a `counter ...
  // rate` command.
  std::map<hw::Meter, UInt128> read(const std::string& top,
                                    const hw::CounterDirectories& directories) {
    std::map<hw::Meter, UInt128> meters;
    for (const auto& [directory, set] : directories) {
      for (const hw::CounterSpec& counter : set->counters()) {
        const std::string path = below(below(top, directory), counter.name);
        const std::uint64_t steps = steps_of(path, counter);
        const bool is_traffic =
            counter.counts.size() == 1 && counter.counts.front() <= hw::meter("seconds");
        if (is_traffic)
          meters[counter.counts.front()] =
              std::max(meters[counter.counts.front()], UInt128{steps} * counter.unit);
        if (!is_traffic && steps > 0 && steps < kMostSteps)
          commands.push_back(fmt::format("counter {} rate {}/{}ms",
                                         as_word(below(later_.name, path)), steps, milliseconds_));
      }
    }
    return meters;
  }

  void add_traffic(hw::PortNumber port, std::map<hw::Meter, UInt128> meters,
                   std::string_view direction, hw::Meter first) {
    constexpr UInt128 kFastest = 1'000'000'000'000'000;
    const UInt128 bytes = meters[first];
    const UInt128 packets = meters[static_cast<hw::Meter>(first + 1)];
    if (bytes == 0) return;
    const auto size = static_cast<std::uint64_t>(
        packets == 0 ? 4096 : std::clamp<UInt128>((bytes + packets / 2) / packets, 1, 1U << 31));
    commands.push_back(fmt::format(
        "traffic {} {}={}b/s size={} op={}", as_word(fmt::format("{}/{}", later_.name, port)),
        direction, static_cast<std::uint64_t>(std::min(kFastest, bytes * 8000 / milliseconds_)),
        size, operation_in(meters, first)));
  }

  std::vector<std::string> commands;
  bool was_reset = false;

 private:
  // Picks the operation whose counters grew most or, if none grew, one that has no counter.
  static std::string_view operation_in(const std::map<hw::Meter, UInt128>& meters,
                                       hw::Meter first) {
    const auto likelihood = [&](const Word<hw::Operation>& operation) -> UInt128 {
      const auto requests =
          meters.find(static_cast<hw::Meter>(first + 3 + 2 * static_cast<int>(operation.value)));
      return requests == meters.end() ? 1 : 2 * requests->second;
    };
    return std::max_element(
               std::begin(hw::kOperations), std::end(hw::kOperations),
               [&](const auto& a, const auto& b) { return likelihood(a) < likelihood(b); })
        ->name;
  }
  static constexpr std::uint64_t kMostSteps = 1ULL << 48;

  std::uint64_t steps_of(const std::string& path, const hw::CounterSpec& counter) {
    const auto before = number_in(earlier_.files, path);
    const auto after = number_in(later_.files, path);
    if (!before || !after) return 0;
    // A narrow counter that decreased has wrapped. One that is tied to no meter may be a gauge.
    if (*after >= *before || (!counter.sticks && counter.bits < 64))
      return (*after - *before) & counter.top();
    was_reset = was_reset || !counter.counts.empty();
    return 0;
  }

  const SurveyedDevice& earlier_;
  const SurveyedDevice& later_;
  std::uint64_t milliseconds_;
};

}  // namespace

std::vector<std::string> growth_commands(const SurveyedDevice& earlier, const SurveyedDevice& later,
                                         const hw::DeviceSpec& spec, const SurveyWatcher& watcher) {
  Growth growth(earlier, later);
  growth.read("", spec.counters);
  for (const hw::PortNumber port : spec.port_numbers()) {
    const auto meters = growth.read(fmt::format("ports/{}", port), spec.port(port).counters);
    growth.add_traffic(port, meters, "tx", hw::meter("tx_bytes"));
    growth.add_traffic(port, meters, "rx", hw::meter("rx_bytes"));
  }
  if (!growth.was_reset) return std::move(growth.commands);
  watcher.warn(as_word(later.name) +
               ": its counters ran backwards, as after a reset, so it gets no rates");
  return {};
}

}  // namespace hcafs::capture
