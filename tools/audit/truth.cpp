#include "tools/audit/truth.h"

#include "fs/vfs/reader.h"

namespace hcafs::audit {
namespace {

Quantity counter_quantity(const hw::DevicePort& port, std::string directory,
                          const std::string& name, std::uint8_t width) {
  const Claims claims(name);
  Quantity counter{.device = port.device->name(),
                   .port = port.number,
                   .directory = std::move(directory),
                   .name = name,
                   .direction = claims.direction,
                   .width = width};
  if (name.starts_with("port_xmit_data") || name.starts_with("port_rcv_data")) {
    counter.kind = Quantity::Kind::kData;
    counter.bits = 32;
  } else if (claims.units.size() == 1) {
    counter.kind = Quantity::Kind::kData;
    counter.bits = claims.units.front().bits;
  } else if (claims.counts_packets && claims.direction != Direction::kNone) {
    counter.kind = Quantity::Kind::kPackets;
  }
  return counter;
}

std::vector<Quantity> counters_of(const hw::DevicePort& port) {
  std::vector<Quantity> all;
  for (const auto& [directory, set] : port.spec().counters) {
    const std::string path = fmt::format("/sys/class/infiniband/{}/ports/{}/{}",
                                         port.device->name(), port.number, directory);
    for (const hw::CounterSpec& counter : set->counters())
      all.push_back(counter_quantity(port, path, counter.name, counter.bits));
  }
  if (const hw::NetdevPtr netdev = port.device->adapter()->netdev(port.number)) {
    for (const char* name : {"rx_bytes", "tx_bytes", "rx_packets", "tx_packets"})
      all.push_back(counter_quantity(
          port, fmt::format("/sys/class/net/{}/statistics", netdev->name()), name, 64));
  }
  return all;
}

// The values grow about fourfold with each step, by a share that is the counter's own. A wide
// counter passes 32 bits. A narrow counter has room only for small steps.
std::uint64_t value_at(const Quantity& counter, std::size_t step) {
  const std::uint64_t own = mix(mix(mix(0, counter.directory), counter.name), step);
  if (counter.width < 16) return 3 * step + 1 + own % 2;
  const std::uint64_t least =
      1ULL << (std::min<unsigned>(counter.width, 48) - 2 * (kValueSteps + 1) + 2 * step);
  return least + own % least;
}

bool has_own_cable(const hw::DevicePort& port) {
  return port.port().parent() == nullptr && port.device->adapter()->underlying_function();
}

}  // namespace

std::vector<hw::DevicePort> measured_ports(const Stage& stage) {
  constexpr std::size_t kMostPorts = 64;
  std::vector<hw::DevicePort> ports;
  for (const hw::DevicePtr& device : stage.model().host().inventory().devices()) {
    if (device->name().find_first_of("*?[\\") != std::string::npos) continue;
    for (const hw::PortNumber number : device->spec().port_numbers()) {
      if (ports.size() < kMostPorts) ports.push_back({device, number});
    }
  }
  return ports;
}

Result<Experiment> counter_experiment(const Stage& stage) {
  constexpr const char* kRates[kValueSteps] = {"4X EDR", "1X SDR", "4X HDR", "4X QDR"};
  const std::vector<hw::DevicePort> ports = measured_ports(stage);
  const auto model = TRY(stage.simulate({}));
  Experiment experiment;
  for (const hw::DevicePort& port : ports) {
    for (Quantity& counter : counters_of(port)) experiment.quantities.push_back(std::move(counter));
    experiment.quantities.push_back(
        {Quantity::Kind::kLinkRate, port.device->name(), port.number, "", "link rate"});
  }
  for (std::size_t step = 0; step <= kValueSteps; ++step) {
    std::vector<std::string>& lines = experiment.steps.emplace_back().lines;
    if (step == 0) lines.emplace_back(kWarmUp);
    // The trial gets only the lines that the host accepts.
    const auto attempt = [&](std::string line) {
      if (model->controller().execute(line)) lines.push_back(std::move(line));
    };
    for (std::size_t at = 0; at < ports.size(); ++at) {
      const std::string label = as_word(ports[at].port().label());
      if (step == 0) attempt(fmt::format("traffic {} off", label));
      if (has_own_cable(ports[at]))
        attempt(fmt::format("rate {} {}", label, kRates[(step + at) % kValueSteps]));
    }
    for (const Quantity& each : experiment.quantities) {
      if (each.is_counter())
        attempt(fmt::format("counter {} set {}", as_word(each.directory + '/' + each.name),
                            value_at(each, step)));
    }
    attempt(kLetTimePass);
    for (Quantity& each : experiment.quantities) {
      if (!each.is_counter()) {
        const hw::DevicePort port{model->host().inventory().device(each.device), each.port};
        each.values.push_back(
            port.device ? static_cast<double>(port.status().rate.bits_per_second()) : 0);
        continue;
      }
      const auto file =
          fs::resolve(model->vfs().root(), each.directory.substr(1) + '/' + each.name);
      const TextResult text = file ? fs::read_whole(model->vfs(), *file) : file.error();
      each.values.push_back(
          static_cast<double>(parse_digits(trimmed(text ? *text : "")).value_or(0)));
    }
  }
  // A counter that cannot be read, or that the host does not let change, proves nothing.
  std::erase_if(experiment.quantities, [](const Quantity& each) {
    return each.is_counter() && each.values[1] >= each.values[kValueSteps];
  });
  if (const std::string fault = "fault */ports/*/*counters/* errno=EINVAL";
      model->controller().execute(fault))
    experiment.steps.push_back({{fault, kLetTimePass}});
  return experiment;
}

Experiment throughput_experiment(const Stage& stage) {
  // Shares of the link in percent. No row rises or falls throughout, as a counter or an average
  // would, and no two rows are in proportion.
  constexpr double kShares[][kValueSteps] = {
      {20, 80, 5, 40}, {40, 5, 80, 20}, {5, 40, 20, 80}, {80, 20, 40, 5}, {20, 5, 80, 40},
      {40, 80, 5, 20}, {5, 80, 40, 20}, {80, 5, 20, 40}, {5, 20, 80, 40}, {5, 40, 80, 20},
      {5, 80, 20, 40}, {20, 5, 40, 80}, {20, 40, 5, 80}, {20, 40, 80, 5}, {20, 80, 40, 5},
      {40, 5, 20, 80}, {40, 20, 5, 80}, {40, 20, 80, 5}, {40, 80, 20, 5}, {80, 5, 40, 20},
      {80, 20, 5, 40}, {80, 40, 5, 20}};
  Experiment experiment{.steps = std::vector<Step>(kValueSteps + 1, {.measures_rates = true})};
  std::vector<std::string>& start = experiment.steps[0].lines;
  std::vector<std::string> clearing;
  start.emplace_back(kWarmUp);
  std::size_t row = 0;
  for (const hw::DevicePort& port : measured_ports(stage)) {
    if (!has_own_cable(port) || port.status().link != hw::LinkState::kUp) continue;
    const std::string label = as_word(port.port().label());
    for (const Direction direction : {Direction::kSent, Direction::kReceived}) {
      Quantity traffic{
          Quantity::Kind::kThroughput, port.device->name(), port.number, "", "traffic", direction};
      for (std::size_t step = 0; step <= kValueSteps; ++step) {
        const double share = kShares[row % std::size(kShares)][std::max<std::size_t>(step, 1) - 1];
        traffic.values.push_back(share / 100 *
                                 static_cast<double>(port.status().rate.bits_per_second()));
        experiment.steps[step].lines.push_back(fmt::format(
            "traffic {} {}={}%", label, direction == Direction::kSent ? "tx" : "rx", share));
      }
      experiment.quantities.push_back(std::move(traffic));
      ++row;
    }
    // The counters start high, so that a difference across the clearing is a spike.
    for (const Quantity& counter : counters_of(port)) {
      if (counter.kind != Quantity::Kind::kData || counter.width < 64) continue;
      const std::string path = as_word(counter.directory + '/' + counter.name);
      start.push_back(fmt::format("counter {} set {}", path, 1ULL << 50));
      clearing.push_back(fmt::format("counter {} set 0", path));
    }
  }
  start.emplace_back("clock resume");
  experiment.steps.push_back({.lines = clearing, .is_hasty = true});
  experiment.steps.push_back({.is_hasty = true});
  return experiment;
}

}  // namespace hcafs::audit
