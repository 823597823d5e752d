#include "mount/launch/device_nodes.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "hw/host/char_device.h"
#include "hw/util/log.h"

namespace hcafs::mount {
namespace {

std::vector<std::string> paths_in(const std::string& directory) {
  std::vector<std::string> paths;
  for (const std::string& name : names_in(directory))
    paths.push_back(fmt::format("{}/{}", directory, name));
  return paths;
}

// A driver that was loaded later may own that name.
void remove_stand_in(const std::string& path) {
  if (is_stand_in(path)) unlink(path.c_str());
}

}  // namespace

bool is_stand_in(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISCHR(status.st_mode) &&
         status.st_rdev == makedev(hw::kStandInDev.major, hw::kStandInDev.minor);
}

Result<std::unique_ptr<DeviceNodes>> DeviceNodes::make(hw::Host& host, const std::string& dev) {
  const std::string directory = dev + "/infiniband";
  for (const std::string& place : {std::string("/sys/class/infiniband"), directory}) {
    for (const std::string& path : paths_in(place)) {
      if (!is_stand_in(path))
        return failure(
            EEXIST, "this node has RDMA of its own, as {} shows: leave out --device-nodes", path);
    }
  }
  if (mkdir(directory.c_str(), 0755) != 0 && errno != EEXIST) return system_failure(directory);
  Descriptor lock = TRY(Descriptor::open(directory, O_RDONLY));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    return failure(EBUSY, "another hcafs keeps its nodes in {}", directory);
  auto nodes = std::make_unique<DeviceNodes>(directory, std::move(lock));
  // Remove any nodes that a killed daemon has left behind.
  nodes->remove_all();
  TRY(nodes->add("rdma_cm", 0666));
  for (const hw::DevicePtr& device : host.inventory().devices()) TRY(nodes->add(device));
  nodes->follower_ = host.subscribe([self = nodes.get()](const hw::Event& event) {
    if (const auto* added = event.as<hw::event::DeviceAdded>()) {
      if (const Status made = self->add(added->device); !made) log_error("{}", made.error().reason);
    } else if (const auto* removed = event.as<hw::event::DeviceRemoved>()) {
      for (const hw::CharDevice& node : char_devices_of(removed->device))
        remove_stand_in(self->directory_ + '/' + node.name());
    }
  });
  return nodes;
}

DeviceNodes::~DeviceNodes() {
  remove_all();
  rmdir(directory_.c_str());
}

Status DeviceNodes::add(const std::string& name, mode_t mode) const {
  const std::string path = directory_ + '/' + name;
  if (mknod(path.c_str(), S_IFCHR, makedev(hw::kStandInDev.major, hw::kStandInDev.minor)) != 0 ||
      chmod(path.c_str(), mode) != 0)
    return system_failure("cannot make " + path);
  return {};
}

Status DeviceNodes::add(const hw::DevicePtr& device) const {
  for (const hw::CharDevice& node : char_devices_of(device)) TRY(add(node.name(), node.mode()));
  return {};
}

void DeviceNodes::remove_all() const {
  for (const std::string& path : paths_in(directory_)) remove_stand_in(path);
}

}  // namespace hcafs::mount
