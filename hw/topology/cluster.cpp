#include "hw/topology/cluster.h"

#include "hw/topology/cluster_wiring.h"
#include "hw/topology/fabric_host.h"
#include "hw/util/bit_fields.h"
#include "hw/util/bytes.h"

namespace hcafs::hw {
namespace {

constexpr std::uint32_t kManagementNetwork = 198U << 24 | 18U << 16;
constexpr Field kIpv4InGid{"", 96, 32};

std::string first_label_of(std::string_view name) {
  return lower_case(name.substr(0, name.find('.')));
}

// Gives each member the adapters that the file has under its name.
Status find_in_file(std::vector<ClusterMember>& members, const Topology& topology,
                    const std::shared_ptr<const Wiring>& wiring, const std::string& file_name) {
  const Cluster in_file({}, {}, wiring);
  std::map<std::size_t, std::string> claimed;
  for (ClusterMember& member : members) {
    const HostEntry& entry = topology.hosts[member.entry.value()];
    if (cabled_port_count(*entry.kind) == 0) continue;
    const std::size_t found = TRY(in_file.require(member.name).at(file_name).at(entry.origin));
    if (const auto [other, is_new] = claimed.emplace(found, member.name); !is_new)
      return invalid("{} and {} are the same host in {}", other->second, member.name, file_name)
          .at(entry.origin);
    member.nodes = in_file.members()[found].nodes;
  }
  return {};
}

}  // namespace

Cluster::Cluster(std::shared_ptr<const Wiring> file, Adapters own) : file_(std::move(file)) {
  directory_.members.push_back({.nodes = std::move(own)});
}

Cluster::Cluster(std::vector<HostEntry> entries, std::vector<ClusterMember> members,
                 std::shared_ptr<const Wiring> file)
    : entries_(std::move(entries)), file_(std::move(file)), directory_{std::move(members)} {}

const Cluster::Directory& Cluster::directory() const {
  if (!directory_.names.empty()) return directory_;
  std::vector<ClusterMember>& members = directory_.members;
  std::map<std::uint32_t, std::size_t> by_node;
  for (std::size_t index = 0; index < members.size(); ++index) {
    for (const std::uint32_t node : members[index].nodes) by_node[node] = index;
  }
  for (FileHost& host : file_ ? hosts_in(*file_) : std::vector<FileHost>()) {
    const auto known = std::find_if(host.adapters.begin(), host.adapters.end(),
                                    [&](std::uint32_t node) { return by_node.contains(node); });
    if (known == host.adapters.end()) {
      members.push_back({std::move(host.name), std::move(host.adapters)});
    } else if (std::string& name = members[by_node[*known]].name; name.empty()) {
      name = std::move(host.name);
    }
  }
  std::map<std::string, std::vector<std::size_t>> by_label;
  for (std::size_t index = 0; index < members.size(); ++index) {
    directory_.names.push_back(members[index].name);
    directory_.indexes.emplace(lower_case(members[index].name), index);
    by_label[first_label_of(members[index].name)].push_back(index);
    for (const auto& [stated, own] : members[index].renumbering.ips) directory_.owners[own] = index;
  }
  for (const auto& [label, indexes] : by_label) {
    if (indexes.size() == 1) directory_.indexes.emplace(label, indexes.front());
  }
  return directory_;
}

const std::vector<ClusterMember>& Cluster::members() const { return directory().members; }

const std::vector<std::string>& Cluster::names() const { return directory().names; }

std::optional<std::size_t> Cluster::find(std::string_view name) const {
  const auto& indexes = directory().indexes;
  auto found = indexes.find(lower_case(name));
  if (found == indexes.end()) found = indexes.find(first_label_of(name));
  return found != indexes.end() ? std::optional(found->second) : std::nullopt;
}

Result<std::size_t> Cluster::require(const std::string& name) const {
  if (const auto index = find(name)) return *index;
  const Result<std::uint32_t> node = file_ ? named_adapter(*file_, name) : Error{ENOENT, {}};
  if (!node && node.code() != ENOENT) return node.error();
  for (std::size_t index = 0; node && index < members().size(); ++index) {
    if (is_one_of(members()[index].nodes, *node)) return index;
  }
  return unknown("node", name, names(), ENOENT);
}

Address Cluster::management_address(std::size_t index) {
  Address address{.ip = parse_ip("0.0.0.0").value(), .prefix = 15};
  kIpv4InGid.write(reinterpret_cast<char*>(address.ip.data()), kManagementNetwork + 1 + index);
  return address;
}

std::optional<std::size_t> Cluster::host_with(const Gid& ip) const {
  if (const auto found = directory().owners.find(ip); found != directory().owners.end())
    return found->second;
  const std::uint64_t index = kIpv4InGid.read(to_bytes(ip)) - kManagementNetwork - 1;
  return is_ipv4(ip) && index < members().size() ? std::optional(index) : std::nullopt;
}

Result<Cluster::Plan> Cluster::plan_of(std::size_t index, const Topology& whole) const {
  const ClusterMember& member = members().at(index);
  Plan plan{member.entry ? *entries_[*member.entry].kind : Topology{.catalogue = whole.catalogue}};
  HostSpec& host = plan.topology.host;
  host.name = member.name;
  host.index = index;
  host.node = NodeKey{.ordinal = index};
  host.seed = whole.host.seed;
  host.supervised = whole.host.supervised;
  host.machine = whole.host.machine;
  // Only the host that the mount shows can share the machine's network.
  if (index != whole.host.index || !host.machine.shares_network) {
    host.machine.shares_network = false;
    host.machine.interfaces = {"eth0"};
  }
  if (member.entry) member.renumbering.apply_to(plan.topology);
  if (file_) {
    plan.nodes =
        TRY(take_cables(plan.topology, *file_, member.nodes, !member.entry, "the fabric file"))
            .nodes;
  } else if (whole.fabric.wiring) {
    take_generated_cables(plan.topology, whole.fabric, plan.nodes = member.nodes);
  }
  return plan;
}

Result<std::vector<std::string>> plan_cluster(Topology& topology, std::optional<FabricFile> file,
                                              const std::optional<std::string>& node) {
  std::vector<Renumbering> renumberings = TRY(renumber_hosts(topology.hosts));
  std::vector<ClusterMember> members;
  for (std::size_t entry = 0; entry < topology.hosts.size(); ++entry) {
    for (const std::string& name : topology.hosts[entry].names)
      members.push_back({name, {}, entry, std::move(renumberings[members.size()])});
  }
  FabricSpec& fabric = topology.fabric;
  fabric.tree.reset();
  std::shared_ptr<Wiring> wiring;
  if (file) {
    wiring = std::make_shared<Wiring>(std::move(file->wiring));
    TRY(find_in_file(members, topology, wiring, file->name));
    fabric.is_present = true;
    fabric.managers[""] = manager_lid_in(*wiring);
  } else if (fabric.is_present) {
    wiring = std::make_shared<Wiring>(TRY(generate_wiring(topology, members, fabric.managers)));
    fabric.is_generated = true;
  }
  for (std::uint32_t index = 0; index < members.size(); ++index) {
    for (const std::uint32_t each : members[index].nodes) wiring->nodes[each].sleeping_host = index;
  }
  fabric.wiring = wiring;
  topology.cluster =
      std::make_shared<Cluster>(topology.hosts, std::move(members), file ? wiring : nullptr);
  if (node) topology.host.index = TRY(topology.cluster->require(*node).at("--node"));
  return file ? std::move(file->notes) : std::vector<std::string>();
}

}  // namespace hcafs::hw
