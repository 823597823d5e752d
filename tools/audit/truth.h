#pragma once

#include "tools/audit/claims.h"
#include "tools/audit/stage.h"

namespace hcafs::audit {

// Something that is true of one port, and that a number in the output may follow.
struct Quantity {
  enum class Kind : std::uint8_t { kData, kPackets, kOtherCounter, kLinkRate, kThroughput };

  Kind kind = Kind::kOtherCounter;
  std::string device;
  hw::PortNumber port = 1;
  // The directory of a counter, and its file's name. Other quantities have only a name.
  std::string directory;
  std::string name;
  Direction direction = Direction::kNone;
  // The bits in one unit of data, or of a rate.
  double bits = 1;
  // A counter's width.
  std::uint8_t width = 64;
  // The value at each step of the trial.
  std::vector<double> values;

  [[nodiscard]] bool is_counter() const { return !directory.empty(); }
  [[nodiscard]] std::string port_label() const { return fmt::format("{}/{}", device, port); }
};

// A trial in which each quantity takes values of its own.
struct Experiment {
  std::vector<Quantity> quantities;
  std::vector<Step> steps;
};

// How many steps of an experiment have values. One more step comes before them.
constexpr std::size_t kValueSteps = 4;

// The ports that experiments use. A large host gives only its first ones.
std::vector<hw::DevicePort> measured_ports(const Stage& stage);

// Sets every counter and every link rate, under the manual clock. In a last step, reads of the
// ports' counters fail.
Result<Experiment> counter_experiment(const Stage& stage);
// Sets the traffic of every port, under the real clock. In the last steps, the traffic counters
// have been cleared.
Experiment throughput_experiment(const Stage& stage);

}  // namespace hcafs::audit
