#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fs/root/host_tree.h"
#include "fs/vfs/file_system.h"

namespace hcafs::fs {

// The clock, the fabric and any number of hosts. As a file system it shows the first host.
class Simulation : public FileSystem {
 public:
  // Checks the whole setup and scenario, and then applies them. The clock stays paused.
  static Result<std::unique_ptr<Simulation>> create(const hw::Topology& topology,
                                                    const std::vector<SourceLine>& scenario = {});
  // The first topology also gives the fabric and the seed, and the scenario runs on its host.
  static Result<std::unique_ptr<Simulation>> create(const std::vector<hw::Topology>& hosts,
                                                    const std::vector<SourceLine>& scenario);

  Simulation(std::vector<hw::Topology> hosts, const std::vector<SourceLine>& scenario);
  ~Simulation() override;

  // Lets the clock run, unless a line of the setup or the scenario has paused or resumed it.
  void start_clock();
  // Empties the file at once, and writes to it from start_trace on.
  Status open_trace(const std::string& path);
  void start_trace();

  [[nodiscard]] hw::World& world() { return world_; }
  [[nodiscard]] hw::Fabric& fabric() { return fabric_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] HostTree& tree(std::size_t index = 0) { return *trees_.at(index); }
  // These three belong to the first host.
  [[nodiscard]] hw::Host& host() { return tree().host; }
  [[nodiscard]] Controller& controller() { return tree().controller; }
  [[nodiscard]] Vfs& vfs() override { return tree().vfs; }

  [[nodiscard]] Generation generation() override;
  [[nodiscard]] std::optional<Duration> time_to_next() override;
  void run_due() override;

 private:
  // A line of a setup or of the scenario.
  struct StartLine {
    std::size_t host;
    SourceLine line;
  };

  // How far the start has got. `restore` does the same work in slices.
  struct StartProgress {
    std::size_t populated_hosts = 0;
    hw::Topology::Progress of_host;
    std::size_t lines_run = 0;
  };

  Status start(Rehearsal* rehearsal);
  Status continue_start(StartProgress& progress, RealTime deadline, Rehearsal* rehearsal);
  Status restore(std::optional<StartProgress>& progress, RealTime deadline);

  std::vector<hw::Topology> topologies_;
  std::vector<StartLine> lines_;
  hw::World world_;
  hw::Fabric fabric_{world_};
  Timeline timeline_;
  std::vector<std::unique_ptr<HostTree>> trees_;
  hw::Subscription cache_expirer_;
  std::unique_ptr<Trace> unstarted_trace_;
  // Since when more has been due than a slice can run.
  std::optional<RealTime> behind_since_;
  bool has_held_back_ = false;
  bool has_real_clock_ = false;
};

}  // namespace hcafs::fs
