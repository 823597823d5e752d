#include "hw/topology/node_identity.h"

#include <map>
#include <set>

#include "hw/base/bit_fields.h"
#include "hw/base/bytes.h"
#include "hw/base/numbers.h"
#include "hw/base/words.h"
#include "hw/topology/quantities.h"

namespace hcafs::hw {
namespace {

std::uint32_t slot_of(std::string_view node) {
  // The domain is left off a numbered host, but not off 10.0.0.5 or gpu.rack1.
  const std::string_view label = node.substr(0, node.find('.'));
  const bool is_numbered =
      !parse_digits(label) && !label.empty() && parse_digits(label.substr(label.size() - 1));
  const std::string name = lower_case(is_numbered ? label : node);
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
    if (!noted_.emplace(address.ip, address).second) return;
    subnets_[subnet_of(address)].insert(address.ip);
  }

  [[nodiscard]] Gid moved(const Gid& ip) const {
    const auto found = noted_.find(ip);
    if (found == noted_.end()) return ip;
    const Address& address = found->second;
    const std::set<Gid>& all = subnets_.at(subnet_of(address));
    const std::uint64_t place =
        slot_ * all.size() + static_cast<std::uint64_t>(std::distance(all.begin(), all.find(ip)));
    // A subnet's first and last address are no host's. One of two addresses or fewer moves as a
    // whole.
    const unsigned bits = host_bits(address);
    std::uint64_t value = bits < 2
                              ? low_bits(ip) + (std::uint64_t{slot_} << bits)
                              : low_bits(subnet_of(address)) + place % ((1ULL << bits) - 2) + 1;
    Gid moved = ip;
    for (std::size_t at = moved.size(); at-- > moved.size() - 4; value >>= 8)
      moved.at(at) = static_cast<std::uint8_t>(value);
    return moved;
  }

 private:
  static unsigned host_bits(const Address& address) {
    return std::min(32U, (is_ipv4(address.ip) ? 32U : 128U) - address.prefix_length());
  }
  static std::uint64_t low_bits(const Gid& ip) { return Field{"", 96, 32}.read(to_bytes(ip)); }
  static Gid subnet_of(const Address& address) {
    const std::uint64_t mask = (1ULL << host_bits(address)) - 1;
    Gid subnet = address.ip;
    for (unsigned at = 0; at < 4; ++at)
      subnet.at(15 - at) &= static_cast<std::uint8_t>(~(mask >> 8 * at));
    return subnet;
  }

  std::uint32_t slot_;
  std::map<Gid, Address> noted_;
  std::map<Gid, std::set<Gid>> subnets_;
};

template <typename Id>
void move_id(std::optional<Id>& id, std::uint32_t slot) {
  constexpr std::uint64_t kSerial = 0xffffff;
  if (id && id->value != 0)
    id->value =
        (id->value & ~kSerial) | ((id->value + std::uint64_t{slot} * kSerialsOfANode) & kSerial);
}

// Calls `edit` for the address of each line such as `address mlx5_0/1 add 192.0.2.10`.
template <typename Edit>
void edit_addresses(std::vector<SourceLine>& lines, const Edit& edit) {
  for (SourceLine& line : lines) {
    Result<std::vector<std::string>> words = split_words(line.text);
    for (std::size_t at = 0; words && at + 3 < words->size(); ++at) {
      std::string& given = (*words)[at + 3];
      Result<Address> address = parse_address(given);
      if (!same_word((*words)[at], "address") || !address) continue;
      edit(*address);
      given.replace(0, given.find('/'), to_ip_string(address->ip));
      line.text.clear();
      for (const std::string& word : *words) line.text += as_word(word) + ' ';
    }
  }
}

}  // namespace

void identify_as(Topology& topology, std::string_view node) {
  const std::uint32_t slot = topology.host.node_slot = slot_of(node);
  AddressMover mover(slot);
  // Stated LIDs go to the top of the node's range, and made ones start at its bottom.
  std::map<Lid, Lid> lids;
  std::uint32_t top = (slot + 1) * kLidsOfANode + kLastUnicastLid + 1;
  for (const Topology::Group& group : topology.devices) {
    with_each_port(*group.spec, [&](const PortSpec& port) {
      for (const Address& address : port.addresses) mover.note(address);
      if (!port.lid || !is_unicast(*port.lid) || lids.contains(*port.lid)) return;
      top = (top - 1) >> port.lid_mask_count << port.lid_mask_count;
      lids[*port.lid] = std::max<Lid>(2, static_cast<Lid>(top % (kLastUnicastLid + 1U)));
    });
  }
  edit_addresses(topology.setup, [&](const Address& address) { mover.note(address); });
  edit_addresses(topology.setup, [&](Address& address) { address.ip = mover.moved(address.ip); });
  for (Topology::Group& group : topology.devices) {
    DeviceSpec spec = *group.spec;
    move_id(spec.node_guid, slot);
    move_id(spec.sys_image_guid, slot);
    group.spec = with_each_port(spec, [&](PortSpec& port) {
      move_id(port.guid, slot);
      move_id(port.mac, slot);
      if (port.lid && lids.contains(*port.lid)) port.lid = lids.at(*port.lid);
      if (lids.contains(port.sm_lid)) port.sm_lid = lids.at(port.sm_lid);
      for (Address& address : port.addresses) address.ip = mover.moved(address.ip);
    });
  }
}

}  // namespace hcafs::hw
