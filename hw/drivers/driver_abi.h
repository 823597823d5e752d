#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "hw/drivers/driver_log.h"
#include "hw/host/codes.h"
#include "hw/host/spec.h"
#include "hw/queues/resources.h"

namespace hcafs::hw {

// The limits of struct ib_device_attr. The defaults are mlx5's.
struct DeviceLimits {
  std::uint64_t mr_size = ~0ULL;
  std::uint64_t page_sizes = ~0xfffULL;
  std::uint32_t qp = kMaxQps;
  std::uint32_t qp_wr = 32768;
  std::uint32_t sge = 30;
  std::uint32_t sge_rd = 30;
  std::uint32_t cq = 1 << 24;
  std::uint32_t cqe = 4194303;
  std::uint32_t mr = 1 << 24;
  std::uint32_t pd = 1 << 23;
  std::uint32_t qp_rd_atom = kResponderResources;
  std::uint32_t res_rd_atom = kResponderResources * kMaxQps;
  std::uint32_t qp_init_rd_atom = kResponderResources;
  // enum ib_atomic_cap.
  std::uint32_t atomic_cap = 1;
  std::uint32_t mw = 1 << 24;
  std::uint32_t mcast_grp = 1 << 21;
  std::uint32_t mcast_qp_attach = 240;
  std::uint32_t ah = 0x7fffffff;
  std::uint32_t srq = 1 << 23;
  std::uint32_t srq_wr = 32767;
  std::uint32_t srq_sge = 31;
  // This is set if the limit is not the length of a port's table.
  std::optional<std::uint16_t> pkeys;
  std::uint8_t ack_delay = 16;
  std::uint32_t message_size = 1 << 30;
};

// A counter with IB_STAT_FLAG_OPTIONAL. While enabled, it counts the same as `source`, which
// is a counter of hw_counters or else a meter.
struct OptionalCounter {
  std::string name;
  std::string source;
};

// What verbs and netlink say differently from one RDMA driver to the next. It comes from a file of
// hw/data/drivers/rdma, whose keys have the names of these members.
struct DriverAbi {
  // The kernel module that the driver is in.
  std::string module;
  // If the RDMA driver has no model, a capture names only this PCI driver.
  std::string pci_driver;
  // enum rdma_driver_id, by which libibverbs chooses its provider.
  std::uint32_t driver_id = 0;
  // RDMA_NLDEV_ATTR_DEV_PROTOCOL, where it does not follow from the transport.
  std::string protocol;
  // Where each dotted part of fw_ver goes in the 64 bits that verbs give, and how wide it is there.
  // A part with -1, which is null in the file, is left out.
  std::array<int, 4> fw_ver_shifts = {32, 16, 0, -1};
  unsigned fw_ver_bits = 16;
  // The encoder in fs/verbs/context_replies.cpp that makes the driver's part of the reply to
  // GET_CONTEXT. It is empty if the provider needs nothing there.
  std::string context;
  // Programs can make queue pairs and move data. Only the queues of mlx5 are simulated.
  bool has_data_path = false;
  // Its provider opens no context without a protection domain of its own.
  bool needs_pd = false;
  // enum ib_device_cap_flags, and the same where the first port is InfiniBand, if that differs.
  // With neither, the flags are those that most drivers of the transport have.
  std::optional<std::uint64_t> flags;
  std::optional<std::uint64_t> infiniband_flags;
  DeviceLimits limits;
  // This is set if the id is neither the PCI vendor nor the vendor's OUI.
  std::optional<std::uint32_t> vendor_id;
  // hw_ver is the PCI subsystem id, and not the PCI revision.
  bool hw_ver_is_subsystem = false;
  // What it takes off a netdev's MTU for active_mtu.
  std::uint32_t header_bytes = kRoceHeaderBytes;
  // ib_port_attr.ip_gids, on a RoCE port.
  bool reports_ip_gids = true;
  // max_vl_num on a port that is not InfiniBand.
  std::uint8_t virtual_lanes = 0;
  // It has disassociate_ucontext, so its removal ends open contexts with IB_EVENT_DEVICE_FATAL.
  bool ends_contexts = true;
  // ib_device.use_cq_dim, as it is registered.
  bool adaptive_moderation = false;
  std::vector<OptionalCounter> optional_counters;
  // The lines of a software device. A device on the PCI bus has those of its PCI driver's module.
  DriverLog log;

  [[nodiscard]] std::uint64_t packed_fw_ver(const std::string& fw_ver) const;
  [[nodiscard]] std::uint64_t capabilities(const DeviceSpec& spec) const;
};

// A driver that has no file gets the defaults.
const DriverAbi& driver_abi(std::string_view name);
// The same, but it also tries the spec's PCI driver.
const DriverAbi& driver_abi(const DeviceSpec& spec);

}  // namespace hcafs::hw
