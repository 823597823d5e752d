#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fs/root/simulation.h"
#include "tools/capture/survey.h"

namespace hcafs::capture {

// The survey of a simulated topology, for comparison with the source.
class Replay {
 public:
  // Whether to look into a directory of the device at that position, so that the time follows the
  // size of the source and not of the model.
  using Guide = std::function<bool(std::size_t, const std::string&)>;

  static Result<std::unique_ptr<fs::Simulation>> simulate(const std::string& topology);
  static Result<Replay> of(
      fs::Simulation& simulation, const Guide& guide,
      const std::function<void(std::size_t)>& progress = SurveyWatcher().progress);

  // `index` is the device's position in the topology.
  [[nodiscard]] const SurveyedDevice& surveyed(std::size_t index) const {
    return survey_.at(index);
  }
  [[nodiscard]] const hw::DeviceSpec& spec(std::size_t index) const { return *specs_.at(index); }

 private:
  Survey survey_;
  std::vector<hw::DeviceSpecPtr> specs_;
};

}  // namespace hcafs::capture
