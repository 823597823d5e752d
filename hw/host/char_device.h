#pragma once

#include <sys/types.h>

#include "hw/host/host.h"

namespace hcafs::hw {

// A node of /dev/infiniband that belongs to a device: uverbsN, umadN or issmN.
struct CharDevice {
  enum class Type : std::uint8_t { kVerbs, kMad, kSubnetManager };

  Type type = Type::kVerbs;
  std::uint32_t number = 0;
  // A verbs node has the device's first port here.
  DevicePort port;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string_view class_name() const;
  [[nodiscard]] DeviceNumber dev() const;
  [[nodiscard]] mode_t mode() const { return type == Type::kVerbs ? 0666 : 0600; }
};

// The number that the misc device rdma_cm has here.
constexpr DeviceNumber kRdmaCmDev = {10, 121};
// /dev/full, which stands in for rdma_cm until the supervisor has put a channel in its place.
constexpr DeviceNumber kCmStandInDev = {1, 7};

// None for a null device.
std::vector<CharDevice> char_devices_of(const DevicePtr& device);
std::optional<CharDevice> find_char_device(Host& host, std::string_view name);
std::optional<CharDevice> find_char_device_by_dev(Host& host, std::string_view dev);

}  // namespace hcafs::hw
