#pragma once

#include <set>

#include "fs/root/views.h"
#include "hw/os/descriptor.h"
#include "mount/graft/name_clashes.h"

namespace hcafs::mount {

// Where a graft puts the whole mount.
constexpr const char* kGraftedMount = "/dev/.hcafs";
// What a graft remembers, a line each: its view's name, "supervised" if it is, and the directories
// that hide something real.
constexpr const char* kGraftRecord = "/dev/.hcafs-graft";
// The directories of /dev that hold only our nodes.
constexpr std::string_view kOurDeviceDirectories[] = {"infiniband", "rsc_dump"};

// What a process gets beside the RDMA devices.
struct Surfaces {
  // Our netdevs in netlink, the ioctls and /proc/net.
  bool interfaces = true;
  // Our kernel log, in place of the machine's.
  bool log = true;
  // Where to show the mount's syslog file.
  std::optional<std::string> syslog;
  // Whether to show that file in a temporary /var/log too.
  bool has_var_log = false;
};

struct GraftOptions {
  fs::ViewOptions view;
  Surfaces surfaces;
  // Every process there will get its verbs and netlink from this mount.
  bool supervised = false;
  // It is a container's, whose runtime may yet mask parts of /proc.
  bool is_container = false;
  // Further mounts of sysfs to add to, such as a pod's hostPath.
  std::set<std::string> other_sysfs;
  // If any are named, /dev/infiniband has no others.
  std::vector<std::string> only_nodes;
  // The network namespace that has the simulated interfaces, as namespace_of gives it.
  std::uint64_t network = 0;
  // The process has entered the host's own network, so /sys must show that and not the machine's.
  bool has_own_network = false;
  NameClashes clashes;

  [[nodiscard]] bool shows_interfaces() const {
    return surfaces.interfaces && view.network == fs::NetworkView::kHost;
  }
};

// Merges our entries into the calling process's /sys, /dev and /proc, and hides the real RDMA
// devices. `tree` is a detached hcafs mount. The caller must be in a mount namespace other than the
// host's, and must not be the process that serves the tree.
Status graft(const Descriptor& tree, const GraftOptions& options);

// The mount points of whole sysfs mounts, other than /sys.
std::set<std::string> other_sysfs_mounts(std::string_view mountinfo);

// A graft that this process has already. Empty if it has none.
struct EarlierGraft {
  std::string mountinfo;
  // The mounts of sysfs, other than /sys, that it covers. A new graft must cover them too, or they
  // would not show the new host.
  std::set<std::string> other_sysfs;
};
Result<EarlierGraft> earlier_graft();

// A detached, private copy of the mount at `directory`, for graft().
Result<Descriptor> clone_mount(const std::string& directory);

// The view that this process's /sys was grafted with, if that was from the mount at `directory`.
std::optional<fs::NetworkView> grafted_view_of(const std::string& directory);

// Undoes graft(), even if the daemon has died. ENOENT if there is none, and EBUSY while its
// supervisor would go on answering. `mountinfo` is that of a process in this namespace.
Status ungraft(std::string_view mountinfo);

// Replaces this process's graft with one of another host of the same mount. The new graft has the
// same surfaces and the same further mounts of sysfs as the former one.
Status regraft(const Descriptor& tree, GraftOptions options);

}  // namespace hcafs::mount
