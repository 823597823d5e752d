#pragma once

#include <rdma/rdma_netlink.h>

#include <cstdint>
#include <vector>

#include "fs/abi/netlink_message.h"
#include "hw/host/host.h"

namespace hcafs::fs::nldev {

// The answers to RDMA netlink's commands, as the kernel's nldev.c gives them.

using Messages = std::vector<NetlinkAttributes>;
using U8 = std::uint8_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

struct NetlinkQuery {
  hw::Host& host;
  const NetlinkRequest& request;
  Call& call;
  bool in_container = false;
  // These two are as in NetlinkSender.
  pid_t process = 0;
  const std::function<bool()>& has_net_admin;
};

// nldev.cpp: what all commands share.
Result<hw::DevicePtr> device_asked_for(const NetlinkQuery& query);
Result<hw::DevicePort> port_asked_for(const NetlinkQuery& query);
// As fill_nldev_handle, and the same with a port.
NetlinkAttributes handle_of(const hw::Device& device);
NetlinkAttributes handle_of(const hw::DevicePort& port);
// A message for each device in a dump, or else for the one that is named.
Result<Messages> for_devices(const NetlinkQuery& query, NetlinkAttributes (*describe)(hw::Device&));

// nldev_devices.cpp
Result<Messages> get_devices(const NetlinkQuery& query);
Result<Messages> set_device(const NetlinkQuery& query);
Result<Messages> get_ports(const NetlinkQuery& query);
Result<Messages> get_system(const NetlinkQuery& query);
Result<Messages> set_system(const NetlinkQuery& query);
Result<Messages> get_char_device(const NetlinkQuery& query);

// nldev_resources.cpp
Result<Messages> get_resource_summary(const NetlinkQuery& query);
Result<Messages> get_qps(const NetlinkQuery& query);
Result<Messages> get_cqs(const NetlinkQuery& query);
Result<Messages> get_pds(const NetlinkQuery& query);
Result<Messages> get_srqs(const NetlinkQuery& query);
Result<Messages> get_mrs(const NetlinkQuery& query);
Result<Messages> get_contexts(const NetlinkQuery& query);
Result<Messages> get_cm_ids(const NetlinkQuery& query);
Result<Messages> get_raw_qps(const NetlinkQuery& query);
Result<Messages> get_raw_cqs(const NetlinkQuery& query);
// For a kind of which the model has none: the hardware's contexts of memory regions, and bound
// counters.
Result<Messages> get_no_resources(const NetlinkQuery& query);

// nldev_statistics.cpp
Result<Messages> get_statistics(const NetlinkQuery& query);
Result<Messages> get_counter_status(const NetlinkQuery& query);
Result<Messages> set_statistics(const NetlinkQuery& query);

// mlx5 names a leg of a bond here, and not its master. Null if there is none.
hw::NetdevPtr associated_netdev(const hw::DevicePort& port);

}  // namespace hcafs::fs::nldev
