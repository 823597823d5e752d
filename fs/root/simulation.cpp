#include "fs/root/simulation.h"

#include <fcntl.h>

#include "hw/util/log.h"

namespace hcafs::fs {

Simulation::Simulation(const hw::Topology& topology, std::vector<SourceLine> scenario)
    : scenario_(std::move(scenario)),
      world_(topology.host.seed, topology.host.node ? first_lid_of(*topology.host.node) : 0),
      hosts_(topology, fabric_, vfs_, timeline_),
      vfs_(hosts_.top(), world_.gate, [this](const auto& work) { return world_.change(work); }) {
  cache_expirer_ = world_.subscribe([this](const hw::Event& event) {
    if (event.port_event() != nullptr || !event.invalidates(hw::event::kCounters)) return;
    for (const hw::DevicePtr& device : fabric_.host_devices()) device->expire_caches();
  });
}

// Parked calls may hold parts of the model.
Simulation::~Simulation() { world_.gate.parking().clear(); }

Result<std::unique_ptr<Simulation>> Simulation::create(const hw::Topology& topology,
                                                       const std::vector<SourceLine>& scenario) {
  if (!topology.hosts.empty() && !topology.cluster) {
    hw::Topology planned = topology;
    TRY(hw::plan_cluster(planned, std::nullopt, std::nullopt));
    return create(planned, scenario);
  }
  // The constructor cannot fail, so it must not be the first to plan the host that is shown.
  if (!topology.hosts.empty()) TRY(topology.cluster->plan_of(topology.host.index, topology));
  auto simulation = std::make_unique<Simulation>(topology, scenario);
  std::size_t line_count = 0;
  bool has_schedule = false;
  const auto survey = [&](const std::vector<SourceLine>& lines, std::size_t times) {
    line_count += lines.size() * times;
    for (const SourceLine& line : lines) has_schedule = has_schedule || is_scheduled(line.text);
  };
  survey(topology.setup, 1);
  survey(scenario, 1);
  for (const hw::HostEntry& entry : topology.hosts) survey(entry.kind->setup, entry.names.size());
  if (has_schedule) {
    Rehearsal rehearsal(line_count);
    Simulation trial(topology, scenario);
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
  StartProgress progress;
  return continue_start(progress, RealTime::max(), rehearsal);
}

Status Simulation::continue_start(StartProgress& progress, RealTime deadline,
                                  Rehearsal* rehearsal) {
  TRY(hosts_.start(progress.hosts, deadline, rehearsal));
  // The setup of a whole cluster runs on its first host, whichever host is shown.
  const hw::Topology& topology = hosts_.topology();
  const std::size_t of_cluster = topology.hosts.empty() ? 0 : topology.setup.size();
  while (progress.lines_run < of_cluster + scenario_.size()) {
    const std::size_t at = progress.lines_run++;
    Controller& runner = at < of_cluster ? TRY(hosts_.enter(0))->controller : controller();
    TRY(runner.execute_at_start(at < of_cluster ? topology.setup[at] : scenario_[at - of_cluster],
                                rehearsal));
    if (RealTime::clock::now() >= deadline) return Error::parked();
  }
  return hosts_.refill(deadline);
}

Status Simulation::restore(std::optional<StartProgress>& progress, RealTime deadline) {
  if (!progress) {
    // What was scheduled will never run, so it must not wake the event loop.
    world_.agenda.clear();
    TRY(hosts_.empty(deadline));
    world_.start_over();
    timeline_.is_clock_chosen = false;
    timeline_.setup_notes.clear();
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
  return {world_.generation() + faults.open_generation(), faults.generation()};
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
