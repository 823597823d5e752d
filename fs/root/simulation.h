#pragma once

#include <memory>
#include <vector>

#include "fs/control/controller.h"
#include "fs/dev/linked_stand_ins.h"
#include "fs/log/kernel_log.h"
#include "fs/root/supervision_file.h"
#include "fs/vfs/file_system.h"
#include "hw/fabric/fabric.h"
#include "hw/host/host.h"
#include "hw/topology/topology.h"

namespace hcafs::fs {

// A host, the whole tree that shows it, and the controller that changes it.
class Simulation : public FileSystem {
 public:
  // Checks the setup and the scenario whole, then applies them. The clock stays paused.
  static Result<std::unique_ptr<Simulation>> create(const hw::Topology& topology,
                                                    const std::vector<SourceLine>& scenario = {});

  explicit Simulation(const hw::Topology& topology);

  // Lets the clock run, unless a line of the setup or the scenario has paused or resumed it.
  void start_clock();
  // Empties the file at once, and writes to it from start_trace on.
  Status open_trace(const std::string& path);
  void start_trace();
  // From now on, warns when a netdev gets the name of one of the machine's own.
  void warn_of_name_clashes();

  [[nodiscard]] hw::Host& host() { return host_; }
  [[nodiscard]] hw::Fabric& fabric() { return fabric_; }
  [[nodiscard]] KernelLog& kernel_log() { return kernel_log_; }
  [[nodiscard]] const LinkedStandIns& linked_stand_ins() const { return linked_stand_ins_; }
  void set_listener_taker(ListenerTaker taker) { listener_taker_ = std::move(taker); }
  [[nodiscard]] Controller& controller() { return controller_; }

  [[nodiscard]] Vfs& vfs() override { return vfs_; }
  [[nodiscard]] Generation generation() override;
  [[nodiscard]] std::optional<Duration> time_to_next() override;
  void run_due() override;

 private:
  DirectoryPtr make_root();
  Status populate(const hw::Topology& topology);
  Status restore(const hw::Topology& topology, const std::vector<SourceLine>& lines);

  hw::Host host_;
  hw::Fabric fabric_{host_};
  std::shared_ptr<hw::Catalogue> catalogue_;
  KernelLog kernel_log_{host_.world()};
  hw::World::Subscription log_writer_;
  hw::World::Subscription clash_warner_;
  LinkedStandIns linked_stand_ins_{host_};
  ListenerTaker listener_taker_;
  Vfs vfs_;
  Controller controller_;
  std::unique_ptr<Trace> unstarted_trace_;
  // Since when more has been due than a slice can run.
  std::optional<RealTime> behind_since_;
  bool has_held_back_ = false;
  bool has_real_clock_ = false;
};

}  // namespace hcafs::fs
