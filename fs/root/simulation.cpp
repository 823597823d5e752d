#include "fs/root/simulation.h"

#include <fcntl.h>

#include <algorithm>

#include "fs/control/control_file.h"
#include "fs/dev/dev.h"
#include "fs/root/debug_files.h"
#include "fs/root/events_file.h"
#include "fs/root/status_report.h"
#include "fs/root/views.h"
#include "fs/sysfs/sysfs.h"
#include "fs/vfs/builders.h"
#include "hw/ice/ice_driver.h"

namespace hcafs::fs {
namespace {

constexpr hw::DriverTable::value_type kDrivers[] = {{"ice", hw::make_ice_driver}};

bool is_scheduled(const SourceLine& line) {
  const auto words = split_words(line.text);
  return words && !words->empty() &&
         (same_word(words->front(), "at") || same_word(words->front(), "every"));
}

}  // namespace

Simulation::Simulation(const hw::Topology& topology)
    : host_(topology.host, kDrivers),
      catalogue_(topology.catalogue),
      vfs_(with_views(make_root()), host_.world().gate),
      controller_({host_, vfs_, *catalogue_}) {}

DirectoryPtr Simulation::make_root() {
  const NodePtr status =
      report([this]() -> TextResult { return status_report(host_, vfs_.gate().faults()); });
  return directory_of(
      {{"sys", sys_directory(host_)},
       {"dev", dev_directory(host_)},
       {"control", control_file(controller_)},
       {"events", events_file(host_.world().journal())},
       {"debug", merged({directory_of({{"status.json", status}}), debug_directories(host_)})}});
}

Result<std::unique_ptr<Simulation>> Simulation::create(const hw::Topology& topology,
                                                       const std::vector<SourceLine>& scenario) {
  std::vector<SourceLine> lines = topology.setup;
  lines.insert(lines.end(), scenario.begin(), scenario.end());
  if (std::any_of(lines.begin(), lines.end(), is_scheduled)) {
    Simulation trial(topology);
    TRY(topology.populate(trial.host_));
    TRY(trial.controller_.rehearse(lines));
  }
  auto simulation = std::make_unique<Simulation>(topology);
  TRY(topology.populate(simulation->host_));
  TRY(simulation->controller_.execute(lines));
  return simulation;
}

void Simulation::start_clock() {
  if (!controller_.clock_chosen()) host_.world().clock.resume();
}

Status Simulation::open_trace(const std::string& path) {
  unstarted_trace_ =
      std::make_unique<Trace>(host_.world().clock, TRY(LineFile::open(path, O_TRUNC)));
  return {};
}

void Simulation::start_trace() { vfs_.gate().set_trace(std::move(unstarted_trace_)); }

FileSystem::Generation Simulation::generation() {
  const Faults& faults = vfs_.gate().faults();
  return {host_.world().generation() + faults.open_generation(), faults.generation()};
}

std::optional<Duration> Simulation::time_to_next() {
  const auto due = host_.world().agenda.next_due();
  return due ? host_.world().clock.real_time_until(*due) : std::nullopt;
}

void Simulation::run_due() {
  static_cast<void>(host_.change([] { return Status(); }));
}

}  // namespace hcafs::fs
