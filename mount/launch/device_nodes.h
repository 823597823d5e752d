#pragma once

#include <memory>
#include <string>

#include "hw/host/host.h"
#include "hw/os/descriptor.h"

namespace hcafs::mount {

// Whether it is the character device that stands in for one of ours.
bool is_stand_in(const std::string& path);

// Keeps a character device in a node's /dev/infiniband for each of ours. A container runtime
// refuses a device that is not one there. They are /dev/zero, and hcafs-runtime puts ours in their
// place.
class DeviceNodes {
 public:
  // `dev` is the node's /dev. Refuses a node that has real adapters.
  static Result<std::unique_ptr<DeviceNodes>> make(hw::Host& host, const std::string& dev);

  DeviceNodes(std::string directory, Descriptor lock)
      : directory_(std::move(directory)), lock_(std::move(lock)) {}
  ~DeviceNodes();
  DeviceNodes(const DeviceNodes&) = delete;
  DeviceNodes& operator=(const DeviceNodes&) = delete;

 private:
  [[nodiscard]] Status add(const std::string& name, mode_t mode) const;
  [[nodiscard]] Status add(const hw::DevicePtr& device) const;
  void remove_all() const;

  std::string directory_;
  Descriptor lock_;
  hw::Subscription follower_;
};

}  // namespace hcafs::mount
