#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "hw/host/spec.h"

namespace hcafs::fs {

constexpr std::uint32_t kMaxWorkRequests = 32768;
constexpr std::uint32_t kMaxCompletions = 4194303;

// All that verbs and netlink say differently from one RDMA driver to the next.
struct DriverAbi {
  std::string_view name;
  // enum rdma_driver_id, by which libibverbs chooses its provider.
  std::uint32_t id = 0;
  // RDMA_NLDEV_ATTR_DEV_PROTOCOL, where it does not follow from the transport.
  std::string_view protocol;
  // Where each dotted part of fw_ver goes in the verbs' 64 bits, or -1; and how wide it is there.
  std::array<int, 4> fw_ver_shifts = {32, 16, 0, -1};
  unsigned fw_ver_bits = 16;
  // The driver's part of the reply to GET_CONTEXT: the least that its provider needs.
  std::string (*context)(const hw::DeviceSpec&) = [](const hw::DeviceSpec&) {
    return std::string();
  };
  // Its provider opens no context without a protection domain of its own.
  bool needs_pd = false;

  [[nodiscard]] std::uint64_t packed_fw_ver(const std::string& fw_ver) const;
};

// Plain defaults for a driver that is not in the table.
const DriverAbi& driver_abi(const hw::DeviceSpec& spec);

}  // namespace hcafs::fs
