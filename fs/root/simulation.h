#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fs/root/hosts.h"
#include "fs/vfs/file_system.h"

namespace hcafs::fs {

// The clock, the fabric and any number of hosts. As a file system it shows one host, with the
// others below `hosts`.
class Simulation : public FileSystem {
 public:
  // Checks the whole setup and scenario, and then applies them. The clock stays paused.
  static Result<std::unique_ptr<Simulation>> create(const hw::Topology& topology,
                                                    const std::vector<SourceLine>& scenario = {});
  // The scenario runs on the host that is shown. A topology with hosts must have been planned.
  Simulation(const hw::Topology& topology, std::vector<SourceLine> scenario);
  ~Simulation() override;

  // Lets the clock run, unless a line of the setup or the scenario has paused or resumed it.
  void start_clock();
  // Empties the file at once, and writes to it from start_trace on.
  Status open_trace(const std::string& path);
  void start_trace();

  [[nodiscard]] hw::World& world() { return world_; }
  [[nodiscard]] hw::Fabric& fabric() { return fabric_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] Hosts& hosts() { return hosts_; }
  // These three belong to the host that is shown.
  [[nodiscard]] HostTree& tree() { return hosts_.shown(); }
  [[nodiscard]] hw::Host& host() { return tree().host; }
  [[nodiscard]] Controller& controller() { return tree().controller; }
  [[nodiscard]] Vfs& vfs() override { return vfs_; }

  [[nodiscard]] Generation generation() override;
  [[nodiscard]] std::optional<Duration> time_to_next() override;
  void run_due() override;

 private:
  // How far the start has got. `restore` does the same work in slices.
  struct StartProgress {
    Hosts::Progress hosts;
    std::size_t lines_run = 0;
  };

  Status start(Rehearsal* rehearsal);
  Status continue_start(StartProgress& progress, RealTime deadline, Rehearsal* rehearsal);
  Status restore(std::optional<StartProgress>& progress, RealTime deadline);

  std::vector<SourceLine> scenario_;
  hw::World world_;
  hw::Fabric fabric_{world_};
  Timeline timeline_;
  Hosts hosts_;
  Vfs vfs_;
  hw::Subscription cache_expirer_;
  std::unique_ptr<Trace> unstarted_trace_;
  // Since when more has been due than a slice can run.
  std::optional<RealTime> behind_since_;
  bool has_held_back_ = false;
  bool has_real_clock_ = false;
};

}  // namespace hcafs::fs
