#include "hw/topology/cluster_wiring.h"

#include "hw/host/identity.h"
#include "hw/host/lid_pool.h"

namespace hcafs::hw {
namespace {

// One port of each switch is kept for its aggregation node.
constexpr std::uint32_t kMostSwitchPorts = kMaxNodePorts - 1;

// These are the ports to which Cabling gives a cable, apart from that of a managed switch. A device
// with no verbs at a stated address is a second device of an earlier function.
bool gets_generated_cable(const DeviceSpec& device, std::size_t index) {
  return device.ports[index]->link_layer == LinkLayer::kInfiniBand && index < kMaxNodePorts &&
         device.node_type != NodeType::kSwitch && !device.sfnum && !device.shares_function &&
         (device.verbs_abi || !device.pci || !device.pci->address);
}

struct CabledPort {
  const DeviceSpec& device;
  const PortSpec& port;
};

std::vector<CabledPort> cabled_ports_of(const Topology& host) {
  std::vector<CabledPort> ports;
  for (const Topology::Group& group : host.devices) {
    for (std::size_t copy = 0; copy < group.count; ++copy) {
      for (std::size_t at = 0; at < group.spec->ports.size(); ++at) {
        if (gets_generated_cable(*group.spec, at))
          ports.push_back({*group.spec, *group.spec->ports[at]});
      }
    }
  }
  return ports;
}

// A port of a host, and the node that stands in for it.
struct Socket {
  std::size_t member;
  // Its position among the member's nodes.
  std::size_t place;
  const PortSpec* port;
  Guid guid;
  // 0 if the topology states none.
  Lid lid;
};

using Rail = std::vector<Socket>;
using Leaves = std::vector<std::vector<const Socket*>>;

// Each rail gets a leaf, and further leaves if it has more than `hosts_per_leaf` ports.
Leaves leaves_for_rails(const std::vector<Rail>& rails, std::size_t hosts_per_leaf) {
  Leaves leaves;
  for (const Rail& rail : rails) {
    for (std::size_t at = 0; at < rail.size(); ++at) {
      if (at % hosts_per_leaf == 0) leaves.emplace_back();
      leaves.back().push_back(&rail[at]);
    }
  }
  return leaves;
}

// With fewer leaves than rails, several rails share a leaf. With more, the hosts form groups that
// each have a leaf for each rail.
Leaves spread_over_leaves(const std::vector<Rail>& rails, std::size_t count) {
  Leaves leaves(count);
  const std::size_t groups = std::max<std::size_t>(1, count / rails.size());
  for (std::size_t rail = 0; rail < rails.size(); ++rail) {
    for (std::size_t at = 0; at < rails[rail].size(); ++at) {
      const std::size_t group = at * groups / rails[rail].size();
      leaves[(group * rails.size() + rail) % count].push_back(&rails[rail][at]);
    }
  }
  return leaves;
}

class WiringMaker {
 public:
  WiringMaker(const Topology& topology, std::vector<ClusterMember>& members)
      : topology_(topology), members_(members) {
    std::vector<std::vector<CabledPort>> by_entry;
    by_entry.reserve(topology.hosts.size());
    for (const HostEntry& entry : topology.hosts) by_entry.push_back(cabled_ports_of(*entry.kind));
    for (std::size_t index = 0; index < members.size(); ++index)
      add_sockets(index, by_entry[members[index].entry.value()]);
  }

  Result<Wiring> make(std::map<std::string, Lid>& managers) && {
    for (const auto& [subnet, rails] : subnets_) managers[subnet] = TRY(add_subnet(subnet, rails));
    return std::move(wiring_);
  }

 private:
  void add_sockets(std::size_t index, const std::vector<CabledPort>& ports) {
    ClusterMember& member = members_[index];
    member.nodes.resize(ports.size());
    std::map<std::string_view, std::size_t> next_rail;
    for (std::size_t place = 0; place < ports.size(); ++place) {
      const PortSpec& port = ports[place].port;
      const Lid lid =
          port.lid && is_unicast(*port.lid) ? member.renumbering.lids.at(*port.lid) : Lid{0};
      lids_.reserve(lid, port.lid_mask_count);
      has_lid_one_ = has_lid_one_ || lid == 1;
      std::vector<Rail>& rails = subnets_[port.subnet];
      const std::size_t rail = next_rail[port.subnet]++;
      rails.resize(std::max(rails.size(), rail + 1));
      rails[rail].push_back({index, place, &port, guid_of(index, place, ports[place]), lid});
    }
  }

  [[nodiscard]] Guid guid_of(std::size_t index, std::size_t place, const CabledPort& cabled) const {
    // The only port of a device shares its GUID.
    const Guid stated = cabled.port.guid.value_or(
        cabled.device.ports.size() == 1 ? cabled.device.node_guid.value_or(Guid()) : Guid());
    if (stated != Guid()) return members_[index].renumbering.guids.at(stated);
    // These lie half the range away from the serial numbers that the host makes itself.
    const std::uint64_t serial = (mix(topology_.host.seed, "serial") & 0xffff00) + 0x800000 + place;
    return on_node(
        Guid{std::uint64_t{cabled.device.oui} << 40 | 0x0300ULL << 24 | (serial & 0xffffff)},
        {.ordinal = index});
  }

  Result<Lid> take_lid(std::uint8_t lmc, const std::string& origin) {
    const Lid lid = lids_.take(lmc);
    if (lid != 0) return lid;
    return invalid("the ports and the switches need more than the {} LIDs that there are",
                   kLastUnicastLid)
        .at(origin);
  }

  [[nodiscard]] const std::string& shape_origin() const {
    return topology_.shape.origin.empty() ? topology_.hosts.back().origin : topology_.shape.origin;
  }

  [[nodiscard]] Result<Leaves> leaves_of(const std::vector<Rail>& rails) const {
    const FabricShape& shape = topology_.shape;
    const std::uint32_t room =
        kMostSwitchPorts - std::min(kMostSwitchPorts - 1, shape.spines.value_or(1));
    const std::uint32_t most = shape.hosts_per_leaf.value_or(room);
    Leaves leaves =
        shape.leaves ? spread_over_leaves(rails, *shape.leaves) : leaves_for_rails(rails, most);
    if (leaves.size() > kMaxNodePorts)
      return invalid("the hosts need {} leaves, and a spine has {} ports at most", leaves.size(),
                     kMaxNodePorts);
    for (const auto& leaf : leaves) {
      if (leaf.size() > most)
        return invalid("a leaf would need {} ports for hosts, but has room for {}: add leaves",
                       leaf.size(), most);
    }
    if (leaves.size() > 1 && shape.spines == 0U)
      return invalid("the hosts need {} leaves, and several leaves need a spine", leaves.size());
    return leaves;
  }

  // Returns the LID of the subnet's manager, which runs on its first switch.
  Result<Lid> add_subnet(const std::string& subnet, const std::vector<Rail>& rails) {
    const Leaves leaves = TRY(leaves_of(rails).at(shape_origin()));
    const std::uint32_t spines = topology_.shape.spines.value_or(leaves.size() > 1 ? 1 : 0);
    Speed speed = Speed::kSdr;
    for (const Rail& rail : rails) {
      for (const Socket& socket : rail) speed = std::max(speed, socket.port->rate.speed);
    }
    const auto first = static_cast<std::uint32_t>(wiring_.nodes.size());
    const auto add_switch = [&](const std::string& name,
                                std::size_t ports) -> Result<std::uint32_t> {
      const bool gets_lid_one = subnet.empty() && wiring_.nodes.size() == first && !has_lid_one_;
      const std::uint32_t node =
          wiring_.add_switch(subnet.empty() ? name : subnet + '-' + name, speed,
                             gets_lid_one ? Lid{1} : TRY(take_lid(0, shape_origin())),
                             topology_.host.seed, static_cast<PortNumber>(ports));
      wiring_.nodes[node].subnet = subnet;
      return node;
    };
    for (std::uint32_t spine = 1; spine <= spines; ++spine)
      TRY(add_switch(fmt::format("spine{}", spine), leaves.size()));
    for (std::uint32_t leaf = 0; leaf < leaves.size(); ++leaf) {
      const std::uint32_t node =
          TRY(add_switch(fmt::format("leaf{}", leaf + 1), leaves[leaf].size() + spines));
      const PortNumber first_uplink = wiring_.nodes[node].last_port() - spines + 1;
      for (std::uint32_t spine = 0; spine < spines; ++spine)
        wiring_.connect({node, first_uplink + spine}, {first + spine, leaf + 1}, {4, speed});
    }
    TRY(add_hosts(leaves, first + spines));
    return subnet.empty() ? Lid{1} : wiring_.port({first, 0}).lid;
  }

  // The ports of one host get consecutive LIDs.
  Status add_hosts(const Leaves& leaves, std::uint32_t first_leaf) {
    std::vector<std::pair<const Socket*, PortRef>> cables;
    for (std::uint32_t leaf = 0; leaf < leaves.size(); ++leaf) {
      for (PortNumber at = 0; at < leaves[leaf].size(); ++at)
        cables.push_back({leaves[leaf][at], {first_leaf + leaf, at + 1}});
    }
    std::sort(cables.begin(), cables.end(), [](const auto& one, const auto& other) {
      return std::pair(one.first->member, one.first->place) <
             std::pair(other.first->member, other.first->place);
    });
    for (const auto& [socket, leaf_port] : cables) {
      ClusterMember& member = members_[socket->member];
      const std::uint8_t lmc = socket->port->lid_mask_count;
      const Lid lid = socket->lid != 0
                          ? socket->lid
                          : TRY(take_lid(lmc, topology_.hosts[member.entry.value()].origin));
      const auto node = member.nodes[socket->place] =
          static_cast<std::uint32_t>(wiring_.nodes.size());
      wiring_.nodes.push_back({.guid = socket->guid,
                               .ports = {{}, {.guid = socket->guid, .lid = lid, .lmc = lmc}},
                               .subnet = socket->port->subnet});
      wiring_.connect({node, 1}, leaf_port, socket->port->rate);
    }
    return {};
  }

  const Topology& topology_;
  std::vector<ClusterMember>& members_;
  std::map<std::string, std::vector<Rail>> subnets_;
  LidPool lids_;
  // The default subnet's manager runs on that port instead of the first switch.
  bool has_lid_one_ = false;
  Wiring wiring_;
};

}  // namespace

std::size_t cabled_port_count(const Topology& host) { return cabled_ports_of(host).size(); }

Result<Wiring> generate_wiring(const Topology& topology, std::vector<ClusterMember>& members,
                               std::map<std::string, Lid>& managers) {
  return WiringMaker(topology, members).make(managers);
}

void take_generated_cables(Topology& host, const FabricSpec& fabric, const Adapters& nodes) {
  auto node = nodes.begin();
  host.edit_devices([&](const DeviceSpec& given) {
    auto spec = std::make_shared<DeviceSpec>(given);
    for (std::size_t at = 0; at < spec->ports.size(); ++at) {
      if (!gets_generated_cable(given, at)) continue;
      auto port = std::make_shared<PortSpec>(*given.ports[at]);
      const FabricPort& wired = fabric.wiring->port({*node++, 1});
      port->guid = wired.guid;
      port->lid = wired.lid;
      port->sm_lid = fabric.managers.at(port->subnet);
      // A port that starts with no link has no LID until it comes up.
      port->starts_with_lid = given.ports[at]->lid.has_value();
      spec->ports[at] = std::move(port);
    }
    return spec;
  });
}

}  // namespace hcafs::hw
