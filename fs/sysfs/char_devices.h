#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// A node of /dev/infiniband that belongs to a device: uverbsN, umadN or issmN.
struct CharDevice {
  enum class Type : std::uint8_t { kVerbs, kMad, kSubnetManager };

  Type type = Type::kVerbs;
  std::uint32_t number = 0;
  // A verbs node has the device's first port here.
  hw::DevicePort port;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string_view class_name() const;
  // "231:192"
  [[nodiscard]] std::string dev() const;
  [[nodiscard]] mode_t mode() const { return type == Type::kVerbs ? 0666 : 0600; }
};

// The number that the misc device rdma_cm has here.
constexpr std::string_view kRdmaCmDev = "10:121";

// None for a null device.
std::vector<CharDevice> char_devices_of(const hw::DevicePtr& device);
std::optional<CharDevice> find_char_device(hw::Host& host, std::string_view name);
std::optional<CharDevice> find_char_device_by_dev(hw::Host& host, std::string_view dev);

// What the class link of each points to.
DirectoryPtr char_device_directory(const CharDevice& node);
DirectoryPtr rdma_cm_directory();

}  // namespace hcafs::fs
