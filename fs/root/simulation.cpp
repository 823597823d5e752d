#include "fs/root/simulation.h"

#include <fcntl.h>

#include <algorithm>

#include "fs/control/control_file.h"
#include "fs/dev/dev.h"
#include "fs/log/kmsg_node.h"
#include "fs/log/log_writer.h"
#include "fs/net/proc_net.h"
#include "fs/root/debug_files.h"
#include "fs/root/events_file.h"
#include "fs/root/name_clash.h"
#include "fs/root/status_report.h"
#include "fs/root/views.h"
#include "fs/sysfs/bond_files.h"
#include "fs/sysfs/modules.h"
#include "fs/sysfs/sysfs.h"
#include "fs/vfs/builders.h"
#include "hw/base/log.h"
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
      log_writer_(host_.world().subscribe(
          [this](const hw::Event& event) { write_log_lines(kernel_log_, event); })),
      vfs_(make_root(), host_.world().gate),
      controller_({host_, fabric_, vfs_, *catalogue_}) {}

DirectoryPtr Simulation::make_root() {
  const NodePtr status = report(
      [this](const Call&) -> TextResult { return status_report(host_, vfs_.gate().faults()); });
  const NodePtr modules = report([this](const Call&) -> TextResult { return module_list(host_); });
  const auto dev = [this](LinkedStandIns* links) {
    return merged(
        {dev_directory(fabric_, links), directory_of({{"kmsg", kmsg_node(kernel_log_)}})});
  };
  const DirectoryPtr root = directory_of(
      {{"sys", sys_directory(host_)},
       {"dev", dev(nullptr)},
       {"proc", directory_of({{"net", merged({proc_net_directory(host_), proc_bonding(host_)})},
                              {"modules", modules}})},
       {"syslog", events_file(kernel_log_.file())},
       {"control", control_file(controller_, host_.world().gate.parking().pacer())},
       {"events", events_file(host_.world().journal())},
       {"debug",
        merged({directory_of({{"status.json", status}, {"ethtool", ethtool_directories(host_)}}),
                debug_directories(host_)})}});
  const DirectoryPtr linked = merged({directory_of({{"dev", dev(&linked_stand_ins_)}}), root});
  const NodePtr supervision = supervision_file(listener_taker_, host_.world().spec.netlink);
  return merged({with_views(root, linked), unlisted([supervision](std::string_view name) {
                   return name == kSupervisionName ? supervision : nullptr;
                 })});
}

Result<std::unique_ptr<Simulation>> Simulation::create(const hw::Topology& topology,
                                                       const std::vector<SourceLine>& scenario) {
  std::vector<SourceLine> lines = topology.setup;
  lines.insert(lines.end(), scenario.begin(), scenario.end());
  if (std::any_of(lines.begin(), lines.end(), is_scheduled)) {
    Simulation trial(topology);
    TRY(trial.populate(topology));
    TRY(trial.controller_.rehearse(lines));
  }
  auto simulation = std::make_unique<Simulation>(topology);
  TRY(simulation->populate(topology));
  TRY(simulation->controller_.execute(lines));
  simulation->controller_.set_restorer(
      [self = simulation.get(), topology, lines] { return self->restore(topology, lines); });
  return simulation;
}

Status Simulation::populate(const hw::Topology& topology) {
  fabric_.prepare(topology.fabric);
  TRY(topology.populate(host_));
  fabric_.start();
  kernel_log_.end_boot();
  return {};
}

Status Simulation::restore(const hw::Topology& topology, const std::vector<SourceLine>& lines) {
  host_.start_over();
  kernel_log_.begin_boot();
  TRY(populate(topology));
  TRY(controller_.execute_anew(lines));
  if (has_real_clock_) start_clock();
  return {};
}

void Simulation::warn_of_name_clashes() {
  clash_warner_ = host_.world().subscribe([this](const hw::Event& event) {
    const auto* added = event.as<hw::event::NetdevAdded>();
    const auto* renamed = event.as<hw::event::NetdevRenamed>();
    const std::string name = added != nullptr     ? added->netdev.name()
                             : renamed != nullptr ? renamed->netdev.name()
                                                  : "";
    if (host_.world().spec.machine.interfaces.contains(name)) warn_of_name_clash(name);
  });
}

void Simulation::start_clock() {
  has_real_clock_ = true;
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
  hw::World& world = host_.world();
  const auto due = world.agenda.next_due();
  const auto left = due ? world.clock.real_time_until(*due) : std::nullopt;
  if (!left) return std::nullopt;
  return std::max(*left,
                  Duration(world.gate.parking().pacer().next_slice() - RealTime::clock::now()));
}

void Simulation::run_due() {
  hw::World& world = host_.world();
  const bool kept_up = world.gate.parking().pacer().run_slice([&](RealTime deadline) {
    // The clock is held at each item, so it may take many rounds to catch up with real time.
    while (world.agenda.next_due().value_or(Time::max()) <= world.clock.now()) {
      if (RealTime::clock::now() >= deadline) return false;
      static_cast<void>(host_.change([] { return Status(); }));
    }
    return true;
  });
  const RealTime now = RealTime::clock::now();
  if (kept_up || world.clock.is_paused()) return behind_since_.reset();
  // A short backlog is made up for. One that only grows would end in a leap once the lines stop.
  if (now - behind_since_.value_or(now) < std::chrono::milliseconds(500)) {
    behind_since_ = behind_since_.value_or(now);
    return;
  }
  world.clock.drop_backlog();
  behind_since_ = now;
  if (!std::exchange(has_held_back_, true))
    log_warning(
        "scheduled lines come faster than they can run, so the simulated clock is held back");
}

}  // namespace hcafs::fs
