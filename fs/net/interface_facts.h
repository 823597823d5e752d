#pragma once

#include <linux/if_link.h>

#include <cstdint>
#include <string>

#include "hw/host/netdev.h"
#include "hw/sim/subject.h"

namespace hcafs::fs {

// What netlink, the ioctls and /proc all say of a netdev in the same way.

// As dev_get_flags, which adds IFF_RUNNING and IFF_LOWER_UP.
std::uint32_t visible_flags(const hw::Netdev& netdev);

// The IFA_F_ bits of one of its addresses.
std::uint32_t visible_flags(const hw::Netdev& netdev, const hw::Address& address);

// A label in the form of Address::label, so that ib0:1 follows a rename of ib0.
std::string stored_label(const hw::Netdev& netdev, const std::string& label);

// The 4 or 16 bytes of an address, and back.
std::string ip_bytes(const hw::Gid& ip);
hw::Gid ip_from_bytes(std::string_view bytes);
// In host order.
std::uint32_t ipv4_mask(const hw::Address& address);
// The four bytes of its broadcast address; empty if it has none.
std::string ipv4_broadcast(const hw::Address& address);
bool is_link_local(const hw::Gid& ip);

// What a request about the netdev meets at the gate: its RDMA device, if it has one.
ComponentSubject subject_of(const hw::Netdev& netdev);

// Returns the counters of the netdev's statistics directory, as dev_get_stats() does.
rtnl_link_stats64 link_stats(hw::Netdev& netdev);

}  // namespace hcafs::fs
