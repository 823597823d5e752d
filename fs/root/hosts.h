#pragma once

#include <deque>
#include <map>

#include "fs/root/host_tree.h"

namespace hcafs::fs {

// The hosts of a simulation. A host of a cluster is built when something first needs it, and then
// looks as if it had been there from the start.
class Hosts : public HostDirectory {
 public:
  // How far the building of the hosts has got. `restore` does that work in slices.
  struct Progress {
    bool has_begun = false;
    hw::Topology::Progress of_host;
    // The next line of the setup of the first host in the queue.
    std::size_t line = 0;
  };

  // This keeps references, and does not use `vfs` yet.
  Hosts(hw::Topology topology, hw::Fabric& fabric, Vfs& vfs, Timeline& timeline);
  ~Hosts() override;

  [[nodiscard]] const hw::Topology& topology() const { return topology_; }
  [[nodiscard]] const hw::Cluster* cluster() const override { return topology_.cluster.get(); }
  Result<const CommandTarget*> target(std::size_t index) override;
  [[nodiscard]] std::vector<DentryPtr> roots() const override;

  // The host that the top of the mount shows.
  [[nodiscard]] HostTree& shown() const { return *shown_; }
  // Builds the host if need be. During a restore, the host stays empty until the restore ends.
  Result<HostTree*> enter(std::size_t index);
  // The hosts that exist so far.
  [[nodiscard]] std::vector<HostTree*> trees() const;

  // The top of the mount.
  [[nodiscard]] DirectoryPtr top();

  // Builds the hosts that must exist from the start, and runs their setups. It parks if it has more
  // to do at `deadline`.
  Status start(Progress& progress, RealTime deadline, Rehearsal* rehearsal);
  // Takes the hardware out of every host. It may park likewise.
  Status empty(RealTime deadline);
  // After a start, builds the other hosts that had existed before. It may park likewise.
  Status refill(RealTime deadline);

  DaemonServices services;

 private:
  struct Slot {
    hw::Cluster::Plan plan;
    std::unique_ptr<HostTree> tree;
    bool is_built = false;
  };
  // What the setup of an entry's first host has shown.
  enum class Manner : std::uint8_t {
    kUnknown,
    // It affects nothing but that host, so the entry's other hosts can wait until they are needed.
    kQuiet,
    kLoud
  };
  // The state of the world that a quiet setup leaves alone.
  using Outside =
      std::tuple<Time, std::size_t, std::size_t, std::size_t, std::uint64_t, std::uint64_t>;

  Result<Slot*> slot(std::size_t index);
  [[nodiscard]] DirectoryPtr directory_of_hosts();
  [[nodiscard]] Outside outside() const;
  Status populate(Slot& slot, hw::Topology::Progress& progress, RealTime deadline);
  Status build(Slot& slot);
  void judge(const Slot& slot);

  hw::Topology topology_;
  hw::Fabric& fabric_;
  Vfs& vfs_;
  Timeline& timeline_;
  std::map<std::size_t, Slot> slots_;
  // It comes after the hosts, since it holds their devices.
  std::unique_ptr<DataPath> data_path_;
  HostTree* shown_ = nullptr;
  std::vector<Manner> manners_;
  // The hosts whose setups have yet to run as a part of the start.
  std::deque<std::size_t> queue_;
  std::set<std::size_t> queued_;
  // As of the beginning of the setup that is running.
  Outside before_setup_;
  // How often a command has named a host other than the one whose setup is running.
  std::uint64_t visits_ = 0;
};

}  // namespace hcafs::fs
