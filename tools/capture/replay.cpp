#include "tools/capture/replay.h"

#include <map>

namespace hcafs::capture {

Result<std::unique_ptr<fs::Simulation>> Replay::simulate(const std::string& topology) {
  return fs::Simulation::create(TRY(hw::parse_topology({"the capture", topology})));
}

Result<Replay> Replay::of(fs::Simulation& simulation, const Guide& guide,
                          const std::function<void(std::size_t)>& progress) {
  std::map<std::string, std::size_t> positions;
  for (const hw::DevicePtr& device : simulation.host().inventory().devices())
    positions.emplace(device->name(), positions.size());
  const auto by_position = [&](const std::string& name, const std::string& directory) {
    return guide(positions[name], directory);
  };
  std::map<std::string, SurveyedDevice> by_name;
  for (SurveyedDevice& device :
       TRY(survey(*simulated_source(simulation.vfs()), {.progress = progress}, by_position))) {
    const std::string name = device.name;
    by_name[name] = std::move(device);
  }
  Replay replay;
  for (const hw::DevicePtr& device : simulation.host().inventory().devices()) {
    replay.survey_.push_back(std::move(by_name[device->name()]));
    replay.specs_.push_back(device->adapter()->shared_spec());
  }
  return replay;
}

}  // namespace hcafs::capture
