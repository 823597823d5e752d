#include "hw/topology/renumbering.h"

#include "hw/topology/cluster.h"
#include "hw/topology/node_identity.h"
#include "hw/util/numbers.h"

namespace hcafs::hw {
namespace {

UInt128 number_of(const Gid& ip) {
  UInt128 number = 0;
  for (const std::uint8_t byte : ip) number = number << 8 | byte;
  return number;
}

Gid ip_numbered(UInt128 number) {
  Gid ip{};
  for (std::size_t at = ip.size(); at-- > 0; number >>= 8)
    ip.at(at) = static_cast<std::uint8_t>(number);
  return ip;
}

unsigned host_bits_of(const Address& address) {
  return std::min(127U, (is_ipv4(address.ip) ? 32U : 128U) - address.prefix_length());
}

// The values that one entry states. Zero means that a port has none, so it is left out.
struct Stated {
  std::set<Guid> guids;
  std::set<Mac> macs;
  // Each with the number of LIDs in its range.
  std::map<Lid, unsigned> lids;
  std::map<Gid, Address> addresses;

  explicit Stated(const Topology& kind) {
    for (const Topology::Group& group : kind.devices) {
      guids.insert(
          {group.spec->node_guid.value_or(Guid()), group.spec->sys_image_guid.value_or(Guid())});
      with_each_port(*group.spec, [&](const PortSpec& port) {
        guids.insert(port.guid.value_or(Guid()));
        macs.insert(port.mac.value_or(Mac()));
        if (port.lid && is_unicast(*port.lid)) lids[*port.lid] = 1U << port.lid_mask_count;
        for (const Address& address : port.addresses) addresses.emplace(address.ip, address);
      });
    }
    std::vector<SourceLine> lines = kind.setup;
    edit_addresses(lines, [&](const Address& address) { addresses.emplace(address.ip, address); });
    guids.erase(Guid());
    macs.erase(Mac());
  }
};

// Hands out the values of one kind. A value may stand for an aligned range of `size`.
class Stepper {
 public:
  void reserve(UInt128 value, unsigned size = 1) {
    for (unsigned at = 0; at < size; ++at) taken_.insert(value + at);
  }

  UInt128 next(UInt128 stated, unsigned size = 1) {
    const auto [last, is_first] = last_.try_emplace(stated, stated);
    if (is_first) return stated;
    UInt128& value = last->second;
    const auto is_taken = [&] {
      const auto above = taken_.lower_bound(value);
      return above != taken_.end() && *above < value + size;
    };
    while (is_taken()) value += size;
    reserve(value, size);
    return value;
  }

 private:
  std::set<UInt128> taken_;
  std::map<UInt128, UInt128> last_;
};

class Renumberer {
 public:
  void reserve(const Stated& stated) {
    for (const Guid guid : stated.guids) guids_.reserve(guid.value);
    for (const Mac mac : stated.macs) macs_.reserve(mac.value);
    for (const auto& [lid, size] : stated.lids) lids_.reserve(lid, size);
    for (const auto& [ip, address] : stated.addresses) ips_.reserve(number_of(ip));
  }

  Result<Renumbering> next_host(const Stated& stated, const std::string& name) {
    Renumbering host;
    for (const Guid guid : stated.guids)
      host.guids[guid] = {static_cast<std::uint64_t>(guids_.next(guid.value))};
    for (const Mac mac : stated.macs)
      host.macs[mac] = {static_cast<std::uint64_t>(macs_.next(mac.value)) & 0xffff'ffff'ffff};
    for (const auto& [lid, size] : stated.lids) {
      const UInt128 own = lids_.next(lid, size);
      if (own > kLastUnicastLid)
        return invalid("no LID after {} is left for {}, since the last is {}", lid, name,
                       kLastUnicastLid);
      host.lids[lid] = static_cast<Lid>(own);
    }
    for (const auto& [ip, address] : stated.addresses) {
      const Gid own = host.ips[ip] = TRY(next_ip(address, name));
      const Address management = Cluster::management_address(0);
      if (number_of(own) >> host_bits_of(management) ==
          number_of(management.ip) >> host_bits_of(management))
        return invalid("{} would have {}, which is on the management network 198.18.0.0/15", name,
                       to_ip_string(own));
    }
    return host;
  }

  // Call it once all hosts have their addresses.
  void widen_prefixes(const Stated& stated, Renumbering& host) const {
    for (const auto& [ip, address] : stated.addresses) {
      if (const auto extra = extra_bits_.find(subnet_of(address));
          !address.prefix && extra != extra_bits_.end() && extra->second > 0)
        host.prefixes[ip] = static_cast<std::uint8_t>(address.prefix_length() - extra->second);
    }
  }

 private:
  static UInt128 subnet_of(const Address& address) {
    return number_of(address.ip) >> host_bits_of(address) << host_bits_of(address);
  }

  Result<Gid> next_ip(const Address& address, const std::string& name) {
    const UInt128 stated = number_of(address.ip);
    const UInt128 own = ips_.next(stated);
    // A subnet of one or two addresses moves as a whole.
    if (own == stated || host_bits_of(address) < 2) return ip_numbered(own);
    // The last address of a subnet is its broadcast address, so the one after `own` must fit too.
    unsigned bits = host_bits_of(address);
    while (bits < 127 && (own + 1) >> bits != stated >> bits) ++bits;
    const unsigned extra = bits - host_bits_of(address);
    if (extra > 0 && (address.prefix || extra >= address.prefix_length()))
      return invalid("the subnet of {}/{} has no address left for {}: state a shorter prefix",
                     to_ip_string(address.ip), address.prefix_length(), name);
    unsigned& most = extra_bits_[subnet_of(address)];
    most = std::max(most, extra);
    return ip_numbered(own);
  }

  Stepper guids_;
  Stepper macs_;
  Stepper lids_;
  Stepper ips_;
  // By how many bits each subnet with the default prefix has grown.
  std::map<UInt128, unsigned> extra_bits_;
};

template <typename T>
void renumber(std::optional<T>& value, const std::map<T, T>& own) {
  if (const auto found = value ? own.find(*value) : own.end(); found != own.end())
    value = found->second;
}

}  // namespace

void Renumbering::apply_to(Topology& topology) const {
  const auto move_address = [&](Address& address) {
    if (const auto prefix = prefixes.find(address.ip); prefix != prefixes.end())
      address.prefix = prefix->second;
    address.ip = ips.at(address.ip);
  };
  edit_addresses(topology.setup, move_address);
  for (Topology::Group& group : topology.devices) {
    DeviceSpec spec = *group.spec;
    renumber(spec.node_guid, guids);
    renumber(spec.sys_image_guid, guids);
    bool states_any = spec.node_guid || spec.sys_image_guid;
    const DeviceSpecPtr own = with_each_port(spec, [&](PortSpec& port) {
      states_any = states_any || port.guid || port.mac || port.lid || !port.addresses.empty();
      renumber(port.guid, guids);
      renumber(port.mac, macs);
      renumber(port.lid, lids);
      for (Address& address : port.addresses) move_address(address);
    });
    // Otherwise the hosts share one specification.
    if (states_any) group.spec = own;
  }
}

Result<std::vector<Renumbering>> renumber_hosts(const std::vector<HostEntry>& entries) {
  Renumberer renumberer;
  std::vector<Stated> stated;
  for (const HostEntry& entry : entries) renumberer.reserve(stated.emplace_back(*entry.kind));
  std::vector<Renumbering> hosts;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    for (const std::string& name : entries[at].names)
      hosts.push_back(TRY(renumberer.next_host(stated[at], name).at(entries[at].origin)));
  }
  auto host = hosts.begin();
  for (std::size_t at = 0; at < entries.size(); ++at) {
    for (std::size_t left = entries[at].names.size(); left > 0; --left)
      renumberer.widen_prefixes(stated[at], *host++);
  }
  return hosts;
}

}  // namespace hcafs::hw
