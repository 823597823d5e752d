#pragma once

#include <netinet/in.h>
#include <rdma/ib_user_sa.h>
#include <rdma/ib_user_verbs.h>

#include "hw/fabric/fabric.h"

namespace hcafs::fs {

// An IP address and a port of rdma_cm.
struct CmAddress {
  // It is AF_UNSPEC for no address.
  sa_family_t family = AF_UNSPEC;
  // An IPv4 address is mapped, as in a GID.
  hw::Gid ip{};
  std::uint16_t port = 0;
  std::uint32_t scope = 0;

  // The commands have room for a struct sockaddr_in6, which may hold a struct sockaddr_in.
  static CmAddress from(const sockaddr_in6& stored);
  [[nodiscard]] sockaddr_in6 stored() const;
  [[nodiscard]] bool is_ip() const { return family == AF_INET || family == AF_INET6; }
  [[nodiscard]] bool is_wildcard() const;
  [[nodiscard]] bool is_loopback() const;
};

// The port that has an IP address.
struct CmPort {
  hw::DevicePort port;
  // It is null for a loopback address, which belongs to no RDMA netdev.
  hw::NetdevPtr netdev;
  hw::Gid ip{};

  [[nodiscard]] hw::Host& host() const { return port.device->adapter()->host(); }
  [[nodiscard]] bool is_ethernet() const {
    return port.spec().link_layer == hw::LinkLayer::kEthernet;
  }
  [[nodiscard]] std::uint32_t gid_index() const;
  [[nodiscard]] hw::Gid gid() const;
  [[nodiscard]] std::uint16_t pkey_index() const;
};

// These return nullopt if the host has no such port.
std::optional<CmPort> port_with_address(hw::Host& host, const CmAddress& address);
// The port through which the host sends to that address.
std::optional<CmPort> port_towards(hw::Host& host, const CmAddress& destination);

// The port that has the address, among those that IP reaches from `from`.
std::optional<CmPort> neighbour_of(hw::Fabric& fabric, const CmPort& from,
                                   const CmAddress& address);
// Whether the messages of the connection manager get from the one to the other.
bool cm_reaches(hw::Fabric& fabric, const CmPort& from, const CmPort& to);

// These describe the way from `from` to `to`.
ib_user_path_rec path_record(const CmPort& from, const CmPort& to, std::uint8_t traffic_class);
ib_uverbs_ah_attr address_vector(const CmPort& from, const CmPort& to, std::uint8_t traffic_class);
ib_uverbs_ah_attr group_address_vector(const CmPort& from, const CmAddress& group);

}  // namespace hcafs::fs
