#include "hw/topology/node_identity.h"

#include <map>
#include <set>

#include "hw/host/identity.h"
#include "hw/topology/quantities.h"
#include "hw/util/bit_fields.h"
#include "hw/util/bytes.h"
#include "hw/util/numbers.h"
#include "hw/util/words.h"

namespace hcafs::hw {
namespace {

NodeKey key_of(std::string_view node) {
  // The domain is left off a numbered host, but not off 10.0.0.5 or gpu.rack1.
  const std::string_view label = node.substr(0, node.find('.'));
  const bool is_numbered =
      !parse_digits(label) && !label.empty() && parse_digits(label.substr(label.size() - 1));
  const std::string name = lower_case(is_numbered ? label : node);
  const std::size_t stem = name.find_last_not_of("0123456789") + 1;
  const std::uint64_t number = parse_digits(name.substr(stem)).value_or(0);
  // The shift leaves room to add the number.
  return {.hash = mix(0, name), .ordinal = (mix(0, name.substr(0, stem)) >> 1) + number};
}

// Each node's addresses follow the last node's, inside their subnets.
class AddressMover {
 public:
  explicit AddressMover(std::uint64_t ordinal) : ordinal_(ordinal) {}

  void note(const Address& address) {
    if (!noted_.emplace(address.ip, address).second) return;
    subnets_[subnet_of(address)].insert(address.ip);
  }

  [[nodiscard]] Gid moved(const Gid& ip) const {
    const auto found = noted_.find(ip);
    if (found == noted_.end()) return ip;
    const Address& address = found->second;
    std::uint64_t value =
        host_bits(address) < 2 ? moved_with_subnet(address) : moved_in_subnet(address);
    Gid moved = ip;
    for (std::size_t at = moved.size(); at-- > moved.size() - 4; value >>= 8)
      moved.at(at) = static_cast<std::uint8_t>(value);
    return moved;
  }

 private:
  // These two return the last 32 bits of the new address.
  [[nodiscard]] std::uint64_t moved_in_subnet(const Address& address) const {
    const std::set<Gid>& all = subnets_.at(subnet_of(address));
    const auto index = static_cast<std::uint64_t>(std::distance(all.begin(), all.find(address.ip)));
    // No host has the first or the last address of a subnet.
    const std::uint64_t room = (1ULL << host_bits(address)) - 2;
    return low_bits(subnet_of(address)) + (ordinal_ % room * all.size() + index) % room + 1;
  }

  // A subnet of one or two addresses moves as a whole, and only its last 16 bits change. The step
  // is large, so that one node does not get the next address of the node before it.
  [[nodiscard]] std::uint64_t moved_with_subnet(const Address& address) const {
    constexpr std::uint64_t kStep = 40503;
    constexpr std::uint64_t kMoved = 0xffff;
    const std::uint64_t old = low_bits(address.ip);
    return (old & ~kMoved) | ((old + (ordinal_ * kStep << host_bits(address))) & kMoved);
  }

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

  std::uint64_t ordinal_;
  std::map<Gid, Address> noted_;
  std::map<Gid, std::set<Gid>> subnets_;
};

template <typename Id>
void move_id(std::optional<Id>& id, const NodeKey& node) {
  if (id) id = on_node(*id, node);
}

}  // namespace

void edit_addresses(std::vector<SourceLine>& lines, const std::function<void(Address&)>& edit) {
  for (SourceLine& line : lines) {
    Result<std::vector<std::string>> words = split_words(line.text);
    for (std::size_t at = 0; words && at + 3 < words->size(); ++at) {
      std::string& given = (*words)[at + 3];
      Result<Address> address = parse_address(given);
      if (!same_word((*words)[at], "address") || !address) continue;
      edit(*address);
      given = to_ip_string(address->ip);
      if (address->prefix) given += fmt::format("/{}", address->prefix_length());
      line.text.clear();
      for (const std::string& word : *words) line.text += as_word(word) + ' ';
    }
  }
}

void identify_as(Topology& topology, std::string_view node) {
  const NodeKey key = topology.host.node.emplace(key_of(node));
  topology.host.name = node;
  AddressMover mover(key.ordinal);
  // Stated LIDs go to the top of the node's range, and made ones start at its bottom.
  constexpr std::uint32_t kLidSpace = kLastUnicastLid + 1;
  std::map<Lid, Lid> lids;
  std::uint32_t top = first_lid_of(key) + kLidsOfANode;
  for (const Topology::Group& group : topology.devices) {
    with_each_port(*group.spec, [&](const PortSpec& port) {
      for (const Address& address : port.addresses) mover.note(address);
      if (!port.lid || !is_unicast(*port.lid) || lids.contains(*port.lid)) return;
      // A range that wraps around must skip LID 0 and the subnet manager's LID 1.
      do {
        top = (top + kLidSpace - 1) % kLidSpace >> port.lid_mask_count << port.lid_mask_count;
      } while (top < 2);
      lids[*port.lid] = static_cast<Lid>(top);
    });
  }
  edit_addresses(topology.setup, [&](const Address& address) { mover.note(address); });
  edit_addresses(topology.setup, [&](Address& address) { address.ip = mover.moved(address.ip); });
  for (Topology::Group& group : topology.devices) {
    DeviceSpec spec = *group.spec;
    move_id(spec.node_guid, key);
    move_id(spec.sys_image_guid, key);
    group.spec = with_each_port(spec, [&](PortSpec& port) {
      move_id(port.guid, key);
      move_id(port.mac, key);
      if (port.lid && lids.contains(*port.lid)) port.lid = lids.at(*port.lid);
      if (lids.contains(port.sm_lid)) port.sm_lid = lids.at(port.sm_lid);
      for (Address& address : port.addresses) address.ip = mover.moved(address.ip);
    });
  }
}

}  // namespace hcafs::hw
