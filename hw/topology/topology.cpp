#include "hw/topology/topology.h"

#include "hw/data/built_in.h"
#include "hw/host/host.h"
#include "hw/topology/footprint.h"
#include "hw/topology/host_names.h"
#include "hw/topology/read_contents.h"

namespace hcafs::hw {
namespace {

// Names a key that must be unique to one device and so rules out `count`; empty if there is none.
std::string_view unique_key(const DeviceSpec& spec, std::size_t count) {
  if (spec.name.find("%d") == std::string::npos) return "name without %d";
  if (spec.pci && spec.pci->address && count > spec.functions) return "PCI address";
  if (spec.node_guid.value_or(Guid()) != Guid()) return "node_guid";
  for (const PortSpecPtr& port : spec.ports) {
    if (port->guid || port->mac || port->lid) return "guid, mac or lid";
  }
  return {};
}

Status read_devices(Topology& topology, const Yaml& list) {
  if (list.kind != Yaml::Kind::kNull) TRY(list.expect(Yaml::Kind::kList));
  std::size_t devices = 0;
  std::size_t ports = 0;
  for (const Topology::Group& group : topology.devices) {
    devices += group.count;
    ports += group.count * group.spec->ports.size();
  }
  Footprint footprint;
  for (const YamlPtr& keys : list.items) {
    Topology::Group group{.origin = keys->origin()};
    group.spec = TRY(topology.catalogue->device(*keys));
    TRY(footprint.add(*group.spec).at(group.origin));
    const YamlPtr count = keys->find("count");
    group.count = count ? TRY(count->number(0, kMaxDevices)) : group.spec->functions;
    if (const std::string_view key = unique_key(*group.spec, group.count);
        group.count > 1 && !key.empty()) {
      return keys->located(invalid("{} devices cannot share one {}", group.count, key));
    }
    devices += group.count;
    ports += group.count * group.spec->ports.size();
    if (devices > kMaxDevices || ports > kMaxPorts) {
      return keys->located(invalid("more than the limit of {} devices or {} ports on a host",
                                   kMaxDevices, kMaxPorts));
    }
    topology.devices.push_back(std::move(group));
  }
  return {};
}

Status read_models(Topology& topology, const Yaml& map) {
  TRY(map.expect(Yaml::Kind::kMap));
  Footprint footprint;
  for (const auto& [name, keys] : map.members) {
    TRY(topology.catalogue->define(*name, *keys));
    TRY(footprint.add(*TRY(topology.catalogue->model(name->text))).at(name->origin()));
  }
  return {};
}

Status read_setup(Topology& topology, const Yaml& list) {
  for (const YamlPtr& item : list.one_or_many()) {
    if (item->kind == Yaml::Kind::kMap)
      return item->located(invalid("put a command that holds \": \" in quotes"));
    for (std::string& text : split(TRY(item->string()), '\n'))
      topology.setup.push_back({item->origin(), std::move(text)});
  }
  return {};
}

constexpr Key<FatTree> kFatTreeKeys[] = {
    {"leaves", number_key<&FatTree::leaves, 1, kMaxNodePorts>},
    {"spines", number_key<&FatTree::spines, 0, kMaxNodePorts - 1>},
    {"hosts_per_leaf", number_key<&FatTree::hosts_per_leaf, 1, kMaxNodePorts>},
};

Status read_fabric(Topology& topology, const Yaml& value) {
  FabricSpec& fabric = topology.fabric;
  fabric.tree.reset();
  topology.shape = {.origin = value.origin()};
  fabric.is_present = true;
  if (value.kind == Yaml::Kind::kScalar) return assign(fabric.is_present, value.boolean());
  FatTree tree;
  TRY(read_keys(tree, value, kFatTreeKeys));
  if (!value.find("spines") && tree.leaves > 1) tree.spines = 1;
  if (tree.leaves > 1 && tree.spines == 0)
    return value.located(invalid("several leaves need a spine"));
  if (tree.hosts_per_leaf + tree.spines > kMaxNodePorts)
    return value.located(
        invalid("a leaf has {} ports at most, for its hosts and the spines", kMaxNodePorts));
  if (tree.leaves * (tree.hosts_per_leaf + 1) + tree.spines > kLastUnicastLid)
    return value.located(invalid("more nodes than the {} LIDs of a subnet", kLastUnicastLid));
  fabric.tree = tree;
  if (value.find("leaves")) topology.shape.leaves = tree.leaves;
  if (value.find("spines")) topology.shape.spines = tree.spines;
  if (value.find("hosts_per_leaf")) topology.shape.hosts_per_leaf = tree.hosts_per_leaf;
  return {};
}

template <Status (*kRead)(HostSpec&, const Yaml&)>
Status host_key(Topology& topology, const Yaml& value) {
  return kRead(topology.host, value);
}

constexpr Key<Topology> kTopologyKeys[] = {
    {"version", nullptr},
    {"models", nullptr},
    {"base", nullptr},
    {"hosts", nullptr},
    {"kernel_hz", host_key<number_key<&HostSpec::kernel_hz, 10, 10000>>},
    {"netlink", host_key<flag_key<&HostSpec::netlink>>},
    {"cpus", host_key<number_key<&HostSpec::cpus, 1, kMaxCpus>>},
    {"numa_nodes", host_key<number_key<&HostSpec::numa_nodes, 1, kMaxNumaNodes>>},
    {"pci_domain",
     [](Topology& topology, const Yaml& value) {
       return value.read_number(topology.host.pci_domain.emplace(), 0, 0xffff);
     }},
    {"fabric", read_fabric},
    {"devices", read_devices},
    {"setup", read_setup},
};

// The entries of `hosts` are read last, since the other keys are their defaults.
Status read_topology(Topology& topology, const Yaml& root, std::vector<YamlPtr>& hosts) {
  if (const YamlPtr base = root.find("base")) {
    const Source preset =
        TRY(base->parsed([](std::string_view name) { return built_in_source("presets", name); }));
    TRY(read_topology(topology, *TRY(parse_yaml(preset)), hosts));
  }
  if (const YamlPtr models = root.find("models")) TRY(read_models(topology, *models));
  if (const YamlPtr list = root.find("hosts")) {
    TRY(list->expect(Yaml::Kind::kList));
    if (list->items.empty()) return list->located(invalid("hosts needs at least one host"));
    hosts.insert(hosts.end(), list->items.begin(), list->items.end());
  }
  return read_keys(topology, root, kTopologyKeys);
}

Status count_cpus(Topology& topology, const Yaml& root) {
  HostSpec& host = topology.host;
  if (!root.find("numa_nodes")) {
    for (const Topology::Group& group : topology.devices)
      host.numa_nodes =
          std::max(host.numa_nodes, static_cast<std::uint32_t>(group.spec->numa_node + 1));
  }
  const YamlPtr cpus = root.find("cpus");
  if (cpus && host.cpus < host.numa_nodes)
    return cpus->located(invalid("{} NUMA nodes need at least as many cpus", host.numa_nodes));
  host.cpus = std::max(host.cpus, host.numa_nodes);
  return {};
}

Result<HostEntry> read_host_entry(const Topology& cluster, const Yaml& entry) {
  HostEntry result{TRY(read_host_names(entry)), nullptr, entry.origin()};
  Yaml keys = entry;
  std::erase_if(keys.members, [](const Yaml::Member& member) {
    return same_word(member.key->text, "name") || same_word(member.key->text, "count");
  });
  if (const YamlPtr fabric = keys.find("fabric"))
    return fabric->located(invalid("fabric belongs to the whole cluster, beside hosts"));
  if (!keys.find("devices") && !keys.find("base"))
    return entry.located(invalid("a host needs devices or a base, such as base: gpu-node"));
  const bool may_define_models = keys.find("models") || keys.find("base");
  Topology kind{.host = cluster.host,
                .catalogue = may_define_models ? std::make_shared<Catalogue>(*cluster.catalogue)
                                               : cluster.catalogue};
  std::vector<YamlPtr> inner;
  TRY(read_topology(kind, keys, inner));
  if (!inner.empty()) return entry.located(invalid("a host cannot have hosts of its own"));
  TRY(count_cpus(kind, keys));
  result.kind = std::make_shared<Topology>(std::move(kind));
  return result;
}

Status read_hosts(Topology& topology, const std::vector<YamlPtr>& entries) {
  constexpr std::size_t kMaxClusterDevices = 131'072;
  if (!entries.empty() && !topology.devices.empty())
    return invalid("a cluster has no devices of its own: put them in an entry of hosts")
        .at(topology.devices.front().origin);
  std::map<std::string, std::string> origins;
  std::size_t devices = 0;
  for (const YamlPtr& keys : entries) {
    const HostEntry& entry = topology.hosts.emplace_back(TRY(read_host_entry(topology, *keys)));
    for (const std::string& name : entry.names) {
      if (const auto [earlier, is_new] = origins.emplace(lower_case(name), entry.origin); !is_new)
        return keys->located(invalid("duplicate host name {}, which {} has too",
                                     quoted_excerpt(name), earlier->second));
    }
    for (const Topology::Group& group : entry.kind->devices)
      devices += group.count * entry.names.size();
    if (origins.size() > kMaxHosts || devices > kMaxClusterDevices)
      return keys->located(invalid("more than the limit of {} hosts or {} devices in a cluster",
                                   kMaxHosts, kMaxClusterDevices));
  }
  return {};
}

}  // namespace

Result<Topology> parse_topology(const Source& source) {
  const YamlPtr root = TRY(parse_yaml(source));
  if (root->kind != Yaml::Kind::kMap)
    return root->located(invalid("not a topology, which has the keys version and devices"));
  // The version is checked first, since a newer file is likely to have unknown keys.
  if (const YamlPtr version = root->find("version");
      version && TRY(version->number(1, ~0U)) > kTopologyVersion) {
    return version->located(
        invalid("version {} is newer than this hcafs, which reads version {}: upgrade hcafs",
                version->text, kTopologyVersion));
  }
  Topology topology;
  topology.fabric.counters = [] { return *built_in_counters("pma-far"); };
  std::vector<YamlPtr> hosts;
  TRY(read_topology(topology, *root, hosts));
  if (!root->find("devices") && !root->find("base") && hosts.empty())
    return root->located(invalid("a topology needs devices, even if that is an empty list"));
  TRY(count_cpus(topology, *root));
  TRY(read_hosts(topology, hosts));
  return topology;
}

void Topology::edit_devices(const std::function<DeviceSpecPtr(const DeviceSpec&)>& edit) {
  for (Group& group : devices) {
    group.each.resize(group.count, group.spec);
    for (DeviceSpecPtr& each : group.each) each = edit(*each);
  }
}

Status Topology::populate(Host& into, Progress& progress, RealTime deadline) const {
  while (progress.reserved_groups < devices.size()) {
    const Group& group = devices[progress.reserved_groups++];
    if (group.each.empty()) into.chassis().reserve(*group.spec);
    for (const DeviceSpecPtr& each : group.each) into.chassis().reserve(*each);
    if (RealTime::clock::now() >= deadline) return Error::parked();
  }
  for (; progress.group < devices.size(); ++progress.group, progress.index = 0) {
    const Group& group = devices[progress.group];
    while (progress.index < group.count) {
      const std::size_t index = progress.index++;
      const Adapter* sibling = index % group.spec->functions == 0 ? nullptr : progress.last.get();
      progress.last = TRY(into.chassis()
                              .plug(group.each.empty() ? group.spec : group.each[index], sibling)
                              .at(group.origin));
      if (RealTime::clock::now() >= deadline) return Error::parked();
    }
  }
  into.inventory().end_reservations();
  return {};
}

Result<Source> built_in_source(std::string_view kind, std::string_view name) {
  const std::string_view singular = kind.substr(0, kind.size() - 1);
  const BuiltIn* file = find_built_in(kind, name);
  if (file == nullptr) return unknown(singular, name, built_in_names(kind), ENOENT);
  return Source{fmt::format("{} {}", singular, file->name), std::string(file->text)};
}

}  // namespace hcafs::hw
