#include "tools/capture/growth.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <string_view>

#include "hw/counters/flow.h"
#include "tools/capture/describe.h"

namespace hcafs::capture {
namespace {

struct Volume {
  UInt128 bytes = 0;
  UInt128 packets = 0;
};

// What has passed through one netdev in the direction "tx" or "rx".
Volume volume_of(const SurveyedDevice& earlier, const SurveyedDevice& later,
                 const std::string& netdev, std::string_view direction) {
  if (!earlier.netdevs.contains(netdev) || !later.netdevs.contains(netdev)) return {};
  const auto growth = [&](std::string_view unit) -> UInt128 {
    const std::string path = fmt::format("statistics/{}_{}", direction, unit);
    const auto before = number_in(earlier.netdevs.at(netdev), path);
    const auto after = number_in(later.netdevs.at(netdev), path);
    return before && after && *after > *before ? *after - *before : 0;
  };
  return {growth("bytes"), growth("packets")};
}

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

  // A direction carries one kind of traffic, so the larger of RDMA and IP is kept.
  void add_traffic(const hw::DeviceSpec& spec, hw::PortNumber port,
                   std::map<hw::Meter, UInt128> meters, std::string_view direction,
                   hw::Meter first) {
    Volume counted{meters[first], meters[static_cast<hw::Meter>(first + 1)]};
    Volume ip = netdev_volume(port, direction);
    // A software device sends its RDMA traffic through the netdev, and may count only packets.
    if (!spec.pci && counted.packets > 0) {
      if (counted.bytes == 0) counted = ip;
      ip = {};
    }
    // The counters of an InfiniBand port include IPoIB, and those of a RoCE port leave IP out.
    const bool counts_ip = spec.port(port).link_layer != hw::LinkLayer::kEthernet;
    if (counts_ip && counted.bytes > 0 && ip.bytes > counted.bytes) ip = counted;
    const UInt128 rdma_bytes = counted.bytes - (counts_ip ? std::min(ip.bytes, counted.bytes) : 0);
    const bool is_ip = ip.bytes > rdma_bytes;
    // Headers, and the time between two reads, make a port count somewhat more than its netdev.
    const bool is_all_ip = counts_ip && counted.bytes > 0 && rdma_bytes <= counted.bytes / 10;
    const Volume kept = is_ip && !is_all_ip ? ip : counted;
    if (kept.bytes == 0) return;

    const std::string name = as_word(fmt::format("{}/{}", later_.name, port));
    const auto size = static_cast<std::uint64_t>(
        kept.packets == 0
            ? 4096
            : std::clamp<UInt128>((kept.bytes + kept.packets / 2) / kept.packets, 1, 1U << 31));
    commands.push_back(fmt::format("traffic {} {}={}b/s size={} op={}", name, direction,
                                   bits_per_second(kept.bytes), size,
                                   is_ip ? "ip" : operation_in(meters, first)));
    if (const UInt128 lost = is_ip ? rdma_bytes : ip.bytes; lost > 0 && !is_all_ip)
      warnings.push_back(fmt::format(
          "{}: a direction carries one kind of traffic, so {} b/s of {} traffic in {} {}", name,
          bits_per_second(lost), is_ip ? "RDMA" : "IP", direction,
          !is_ip && counts_ip ? "become RDMA traffic" : "are left out"));
  }

  std::vector<std::string> warnings;
  std::vector<std::string> commands;
  bool was_reset = false;

 private:
  [[nodiscard]] std::uint64_t bits_per_second(UInt128 bytes) const {
    constexpr UInt128 kFastest = 1'000'000'000'000'000;
    return static_cast<std::uint64_t>(std::min(kFastest, bytes * 8000 / milliseconds_));
  }

  // The traffic of the port's netdev or bond, together with that of its IPoIB children.
  [[nodiscard]] Volume netdev_volume(hw::PortNumber port, std::string_view direction) const {
    const auto bond = bond_of(later_);
    const Keys own =
        bond ? Keys(bond->master) : describe_port(later_, port).value("netdev", Keys());
    if (!own.is_string() || !later_.netdevs.contains(own.get<std::string>())) return {};
    const std::string parent = own.get<std::string>();
    const auto index = value_in(later_.netdevs.at(parent), "ifindex");
    Volume sum;
    for (const auto& [name, files] : later_.netdevs) {
      if (name != parent && (!is_ipoib_child(files) || value_in(files, "iflink") != index))
        continue;
      const Volume each = volume_of(earlier_, later_, name, direction);
      sum = {sum.bytes + each.bytes, sum.packets + each.packets};
    }
    return sum;
  }

  // Picks the operation whose counters grew most or, if none grew, one that has no counter.
  static std::string_view operation_in(const std::map<hw::Meter, UInt128>& meters,
                                       hw::Meter first) {
    const auto likelihood = [&](const Word<hw::Operation>& operation) -> UInt128 {
      if (operation.value == hw::Operation::kIp) return 0;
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
    growth.add_traffic(spec, port, meters, "tx", hw::meter("tx_bytes"));
    growth.add_traffic(spec, port, meters, "rx", hw::meter("rx_bytes"));
  }
  if (!growth.was_reset) {
    for (const std::string& warning : growth.warnings) watcher.warn(warning);
    return std::move(growth.commands);
  }
  watcher.warn(as_word(later.name) +
               ": its counters ran backwards, as after a reset, so it gets no rates");
  return {};
}

void warn_of_lost_traffic(const SurveyedDevice& earlier, const SurveyedDevice& later,
                          const SurveyWatcher& watcher) {
  // The traffic of a leg is part of its bond's.
  if (bond_of(later)) return;
  for (const auto& [name, files] : later.netdevs) {
    if (volume_of(earlier, later, name, "tx").bytes + volume_of(earlier, later, name, "rx").bytes >
        0)
      watcher.warn(as_word(name) + ": it has no RDMA device, so its traffic is left out");
  }
}

}  // namespace hcafs::capture
