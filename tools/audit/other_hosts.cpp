#include "tools/audit/other_hosts.h"

namespace hcafs::audit {
namespace {

bool has_access(const Stage& stage, const std::string& start) {
  const std::vector<std::string>& sorted = stage.fabric_accesses();
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), start);
  return found != sorted.end() && found->starts_with(start);
}

std::vector<hw::DevicePort> ports_of(hw::Host& host) {
  std::vector<hw::DevicePort> ports;
  for (const hw::DevicePtr& device : host.inventory().devices()) {
    for (const hw::PortNumber number : device->spec().port_numbers())
      ports.push_back({device, number});
  }
  return ports;
}

// The ports of the program's own host through which it has sent MADs.
std::vector<hw::DevicePort> sending_ports(const Stage& stage) {
  std::vector<hw::DevicePort> ports = ports_of(stage.model().host());
  std::erase_if(ports, [&](const hw::DevicePort& port) {
    const auto node = port.device->numbers().mad.find(port.number);
    return node == port.device->numbers().mad.end() ||
           !stage.accesses().contains(
               fmt::format("mad {} /dev/infiniband/umad{}", port.device->name(), node->second));
  });
  return ports;
}

std::string kind_of_host(hw::Host& host) {
  std::set<std::string> parts;
  for (const hw::DevicePort& port : ports_of(host))
    parts.insert(fmt::format("{} {} {} {}", port.port().label(), port.device->spec().model,
                             word_for(hw::kLinkLayers, port.spec().link_layer),
                             port.port().cable().subnet));
  return join(std::vector(parts.begin(), parts.end()), ", ");
}

// The indexes of a few hosts of each entry of `hosts`, since building a thousand hosts would be
// slow. One host is not enough, because the user's commands may have taken its links down.
std::vector<std::size_t> sample_of_hosts(const Stage& stage, bool asks_switches) {
  constexpr std::size_t kMostOfAnEntry = 4;
  const std::vector<hw::ClusterMember>& members = stage.model().hosts().cluster()->members();
  // The hosts that only a fabric file has are grouped by their number of adapters.
  std::map<std::pair<std::optional<std::size_t>, std::size_t>, std::size_t> taken;
  std::vector<std::size_t> indexes;
  for (const bool wants_asked : {true, false}) {
    for (std::size_t index = 0; index < members.size() && (wants_asked || asks_switches); ++index) {
      const hw::ClusterMember& member = members[index];
      if (index != stage.model().host().spec().index &&
          has_access(stage, fmt::format("mad {}:", member.name)) == wants_asked &&
          taken[{member.entry, member.nodes.size()}]++ < kMostOfAnEntry)
        indexes.push_back(index);
    }
  }
  return indexes;
}

// Returns the ports of other hosts that `sender` reaches, each as its node and its number.
// This does not build those hosts.
std::set<std::pair<std::uint32_t, std::uint32_t>> reached_ports(fs::Simulation& cluster,
                                                                const hw::DevicePort& sender) {
  hw::Fabric& fabric = cluster.fabric();
  const hw::MadTarget from = fabric.target_of(sender);
  const std::vector<hw::ClusterMember>& members = cluster.hosts().cluster()->members();
  std::set<std::pair<std::uint32_t, std::uint32_t>> reached;
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (index == cluster.host().spec().index) continue;
    for (const std::uint32_t node : members[index].nodes) {
      for (std::uint32_t port = 1; port <= fabric.wiring().nodes[node].last_port(); ++port) {
        if (fabric.reaches(from, fabric.target_of(hw::PortRef{node, port}), hw::LinkState::kUp))
          reached.emplace(node, port);
      }
    }
  }
  return reached;
}

}  // namespace

bool is_cut_off(const Stage& stage, fs::Simulation& changed) {
  const std::vector<hw::DevicePort> senders = sending_ports(stage);
  const std::vector<hw::DevicePort> ports = ports_of(changed.host());
  return std::any_of(senders.begin(), senders.end(), [&](const hw::DevicePort& sender) {
    const auto same = std::find_if(ports.begin(), ports.end(), [&](const hw::DevicePort& each) {
      return each.port().label() == sender.port().label();
    });
    if (same == ports.end()) return true;
    const auto before = reached_ports(stage.model(), sender);
    const auto after = reached_ports(changed, *same);
    return !std::includes(after.begin(), after.end(), before.begin(), before.end());
  });
}

std::vector<RemoteVictim> remote_victims(const Stage& stage) {
  if (!stage.is_in_cluster()) return {};
  fs::Simulation& model = stage.model();
  hw::Fabric& fabric = model.fabric();
  const std::vector<hw::DevicePort> senders = sending_ports(stage);
  // A program can learn of any host from the switches, or from the subnet administrator.
  const bool asks_switches = has_access(stage, "mad - lid:");
  std::vector<RemoteVictim> asked;
  std::vector<RemoteVictim> others;
  for (const std::size_t index : sample_of_hosts(stage, asks_switches)) {
    const Result<fs::HostTree*> tree = model.hosts().enter(index);
    if (!tree) continue;
    const std::string& name = model.hosts().cluster()->members()[index].name;
    const std::string kind = kind_of_host((*tree)->host);
    for (const hw::DevicePort& port : ports_of((*tree)->host)) {
      const bool is_reached =
          std::any_of(senders.begin(), senders.end(), [&](const hw::DevicePort& sender) {
            return fabric.reaches(fabric.target_of(sender), fabric.target_of(port),
                                  hw::LinkState::kUp);
          });
      // The loss of a switch would cut off further hosts. A virtual function has no cable.
      if (!is_reached || port.device->spec().node_type == hw::NodeType::kSwitch ||
          port.port().parent() != nullptr)
        continue;
      if (has_access(stage, fmt::format("mad {}:{} ", name, port.device->name()))) {
        asked.push_back({port, name, kind});
      } else if (asks_switches) {
        others.push_back({port, name, kind});
      }
    }
  }
  asked.insert(asked.end(), others.begin(), others.end());
  return asked;
}

std::string why_no_remote_victim(const Stage& stage) {
  if (!stage.is_in_cluster()) return "the topology has no other host";
  return stage.looks_at_fabric() ? "the program reaches no other host"
                                 : "the program does not look there";
}

}  // namespace hcafs::audit
