#include "hw/topology/node_identity.h"

#include <map>

#include "hw/base/bit_fields.h"
#include "hw/base/bytes.h"
#include "hw/base/numbers.h"
#include "hw/topology/quantities.h"

namespace hcafs::hw {
namespace {

std::uint32_t slot_of(std::string_view node) {
  const std::string name = lower_case(node.substr(0, node.find('.')));
  const std::size_t stem = name.find_last_not_of("0123456789") + 1;
  const std::uint64_t number = parse_digits(name.substr(stem)).value_or(0);
  return static_cast<std::uint32_t>(
      (mix(0, name.substr(0, stem)) % kNodeSlots + number % kNodeSlots) % kNodeSlots + 1);
}

// Each node's addresses follow the last node's, inside their subnets.
class AddressMover {
 public:
  explicit AddressMover(std::uint32_t slot) : slot_(slot) {}

  void note(const Address& address) {
    const auto [subnet, host] = parts_of(address);
    auto& [least, most] = spans_.try_emplace(subnet, host, host).first->second;
    least = std::min(least, host);
    most = std::max(most, host);
  }

  [[nodiscard]] Address moved(Address address) const {
    const auto [subnet, host] = parts_of(address);
    const auto [least, most] = spans_.at(subnet);
    // Less the subnet's own address, and its broadcast address.
    const std::uint64_t usable = (1ULL << host_bits(address)) - 2;
    const std::uint64_t step = slot_ * (most - least + 1);
    const std::uint64_t moved = host_bits(address) < 2
                                    ? host + (std::uint64_t{slot_} << host_bits(address))
                                    : (host + usable - 1 + step) % usable + 1;
    std::uint64_t value = low_bits(subnet) + moved;
    for (std::size_t at = address.ip.size(); at-- > address.ip.size() - 4; value >>= 8)
      address.ip.at(at) = static_cast<std::uint8_t>(value);
    return address;
  }

 private:
  static unsigned host_bits(const Address& address) {
    return std::min(32U, (is_ipv4(address.ip) ? 32U : 128U) - address.prefix_length());
  }
  static std::uint64_t low_bits(const Gid& ip) { return Field{"", 96, 32}.read(to_bytes(ip)); }
  static std::pair<Gid, std::uint64_t> parts_of(const Address& address) {
    const std::uint64_t mask = (1ULL << host_bits(address)) - 1;
    Gid subnet = address.ip;
    for (unsigned at = 0; at < 4; ++at)
      subnet.at(15 - at) &= static_cast<std::uint8_t>(~(mask >> 8 * at));
    return {subnet, low_bits(address.ip) & mask};
  }

  std::uint32_t slot_;
  std::map<Gid, std::pair<std::uint64_t, std::uint64_t>> spans_;
};

template <typename Id>
void move_id(std::optional<Id>& id, std::uint32_t slot) {
  constexpr std::uint64_t kSerial = 0xffffff;
  if (id && id->value != 0)
    id->value =
        (id->value & ~kSerial) | ((id->value + std::uint64_t{slot} * kSerialsOfANode) & kSerial);
}

template <typename Edit>
DeviceSpecPtr with_each_port(const DeviceSpec& given, const Edit& edit) {
  auto spec = std::make_shared<DeviceSpec>(given);
  for (PortSpecPtr& each : spec->ports) {
    auto port = std::make_shared<PortSpec>(*each);
    edit(*port);
    each = port;
  }
  for (auto& [role, variant] : spec->variants) variant = with_each_port(*variant, edit);
  return spec;
}

// Calls `edit` for the address of each line such as `address mlx5_0/1 add 192.0.2.10`.
template <typename Edit>
void edit_added_addresses(std::vector<SourceLine>& lines, const Edit& edit) {
  for (SourceLine& line : lines) {
    const std::vector<std::string> words = split(line.text, ' ');
    for (std::size_t at = 0; at + 3 < words.size(); ++at) {
      Result<Address> address = parse_address(words[at + 3]);
      if (!same_word(words[at], "address") || !same_word(words[at + 2], "add") || !address)
        continue;
      edit(*address);
      const std::string& given = words[at + 3];
      line.text.replace(line.text.find(' ' + given) + 1, std::min(given.find('/'), given.size()),
                        to_ip_string(address->ip));
    }
  }
}

}  // namespace

void identify_as(Topology& topology, std::string_view node) {
  const std::uint32_t slot = topology.host.node_slot = slot_of(node);
  AddressMover mover(slot);
  edit_added_addresses(topology.setup, [&](const Address& address) { mover.note(address); });
  for (const Topology::Group& group : topology.devices) {
    with_each_port(*group.spec, [&](const PortSpec& port) {
      for (const Address& address : port.addresses) mover.note(address);
    });
  }
  edit_added_addresses(topology.setup, [&](Address& address) { address = mover.moved(address); });
  for (Topology::Group& group : topology.devices) {
    DeviceSpec spec = *group.spec;
    move_id(spec.node_guid, slot);
    move_id(spec.sys_image_guid, slot);
    group.spec = with_each_port(spec, [&](PortSpec& port) {
      move_id(port.guid, slot);
      move_id(port.mac, slot);
      if (port.lid && is_unicast(*port.lid))
        port.lid = std::max<Lid>(
            2, static_cast<Lid>((*port.lid + slot * kLidsOfANode) % (kLastUnicastLid + 1U)));
      for (Address& address : port.addresses) address = mover.moved(address);
    });
  }
}

}  // namespace hcafs::hw
