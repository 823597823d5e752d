#include "hw/host/address.h"

namespace hcafs::hw {

std::uint64_t Address::subnet_key() const {
  const Gid& network = peer ? *peer : ip;
  std::uint64_t bits = 0;
  for (std::size_t at = network.size() - 4; at < network.size(); ++at)
    bits = bits << 8 | network.at(at);
  return std::uint64_t{prefix_length()} << 32 | bits >> (32 - prefix_length());
}

bool Address::shares_subnet(const Address& other) const {
  return is_ipv4(ip) && is_ipv4(other.ip) && subnet_key() == other.subnet_key();
}

}  // namespace hcafs::hw
