#include "fs/root/simulation.h"

#include <fcntl.h>

#include "hw/util/log.h"

namespace hcafs::fs {

Simulation::Simulation(std::vector<hw::Topology> hosts, const std::vector<SourceLine>& scenario)
    : topologies_(std::move(hosts)),
      world_(topologies_.at(0).host.seed,
             topologies_[0].host.node ? first_lid_of(*topologies_[0].host.node) : 0) {
  for (std::size_t index = 0; index < topologies_.size(); ++index) {
    trees_.push_back(std::make_unique<HostTree>(topologies_[index], index, fabric_, timeline_));
    for (const SourceLine& line : topologies_[index].setup) lines_.push_back({index, line});
  }
  for (const SourceLine& line : scenario) lines_.push_back({0, line});
  cache_expirer_ = world_.subscribe([this](const hw::Event& event) {
    if (event.port_event() != nullptr || !event.invalidates(hw::event::kCounters)) return;
    for (const hw::DevicePtr& device : fabric_.host_devices()) device->expire_caches();
  });
}

// Parked calls may hold parts of the model.
Simulation::~Simulation() { world_.gate.parking().clear(); }

Result<std::unique_ptr<Simulation>> Simulation::create(const hw::Topology& topology,
                                                       const std::vector<SourceLine>& scenario) {
  return create(std::vector{topology}, scenario);
}

Result<std::unique_ptr<Simulation>> Simulation::create(const std::vector<hw::Topology>& hosts,
                                                       const std::vector<SourceLine>& scenario) {
  auto simulation = std::make_unique<Simulation>(hosts, scenario);
  const std::vector<StartLine>& lines = simulation->lines_;
  if (std::any_of(lines.begin(), lines.end(),
                  [](const StartLine& each) { return is_scheduled(each.line.text); })) {
    Rehearsal rehearsal(lines.size());
    Simulation trial(hosts, scenario);
    TRY(trial.start(&rehearsal));
    TRY(rehearsal.finish(trial.world_));
  }
  TRY(simulation->start(nullptr));
  simulation->timeline_.restore =
      [self = simulation.get(), progress = std::optional<StartProgress>()](
          RealTime deadline) mutable { return self->restore(progress, deadline); };
  return simulation;
}

Status Simulation::start(Rehearsal* rehearsal) {
  fabric_.prepare(topologies_.front().fabric);
  StartProgress progress;
  return continue_start(progress, RealTime::max(), rehearsal);
}

Status Simulation::continue_start(StartProgress& progress, RealTime deadline,
                                  Rehearsal* rehearsal) {
  while (progress.populated_hosts < trees_.size()) {
    HostTree& next = tree(progress.populated_hosts);
    TRY(topologies_[progress.populated_hosts].populate(next.host, progress.of_host, deadline));
    next.kernel_log.end_boot();
    progress.of_host = {};
    if (++progress.populated_hosts < trees_.size()) continue;
    std::vector<hw::Host*> hosts;
    hosts.reserve(trees_.size());
    for (const auto& each : trees_) hosts.push_back(&each->host);
    fabric_.start(std::move(hosts));
  }
  while (progress.lines_run < lines_.size()) {
    const auto& [index, line] = lines_[progress.lines_run++];
    TRY(tree(index).controller.execute_at_start(line, rehearsal));
    if (RealTime::clock::now() >= deadline) return Error::parked();
  }
  return {};
}

Status Simulation::restore(std::optional<StartProgress>& progress, RealTime deadline) {
  if (!progress) {
    // What was scheduled will never run, so it must not wake the event loop.
    world_.agenda.clear();
    for (const auto& each : trees_) TRY(each->host.start_over(deadline));
    world_.start_over();
    for (const auto& each : trees_) each->kernel_log.begin_boot();
    timeline_.is_clock_chosen = false;
    timeline_.setup_notes.clear();
    fabric_.prepare(topologies_.front().fabric);
    progress.emplace(StartProgress{});
  }
  TRY(continue_start(*progress, deadline, nullptr));
  if (has_real_clock_) start_clock();
  return {};
}

void Simulation::start_clock() {
  has_real_clock_ = true;
  if (!timeline_.is_clock_chosen) world_.clock.resume();
}

Status Simulation::open_trace(const std::string& path) {
  unstarted_trace_ = std::make_unique<Trace>(world_.clock, TRY(LineFile::open(path, O_TRUNC)));
  return {};
}

void Simulation::start_trace() { world_.gate.set_trace(std::move(unstarted_trace_)); }

FileSystem::Generation Simulation::generation() {
  const Faults& faults = world_.gate.faults();
  return {world_.generation() + faults.open_generation() + tree().view_generation,
          faults.generation()};
}

std::optional<Duration> Simulation::time_to_next() {
  const auto due = world_.agenda.next_due();
  const auto left = due ? world_.clock.real_time_until(*due) : std::nullopt;
  if (!left) return std::nullopt;
  return std::max(*left,
                  Duration(world_.gate.parking().pacer().next_slice() - RealTime::clock::now()));
}

void Simulation::run_due() {
  const bool kept_up = world_.gate.parking().pacer().run_slice([&](RealTime deadline) {
    // The clock is held at each item, so it may take many rounds to catch up with real time.
    while (world_.agenda.next_due().value_or(Time::max()) <= world_.clock.now()) {
      if (RealTime::clock::now() >= deadline) return false;
      static_cast<void>(world_.change([] { return Status(); }));
    }
    return true;
  });
  const RealTime now = RealTime::clock::now();
  if (kept_up || world_.clock.is_paused()) return behind_since_.reset();
  // A short backlog is made up for. One that only grows would end in a leap once the lines stop.
  if (now - behind_since_.value_or(now) < std::chrono::milliseconds(500)) {
    behind_since_ = behind_since_.value_or(now);
    return;
  }
  world_.clock.drop_backlog();
  behind_since_ = now;
  if (!std::exchange(has_held_back_, true))
    log_warning(
        "scheduled lines come faster than they can run, so the simulated clock is held back");
}

}  // namespace hcafs::fs
