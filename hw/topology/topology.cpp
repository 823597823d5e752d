#include "hw/topology/topology.h"

#include "hw/data/built_in.h"
#include "hw/host/host.h"
#include "hw/topology/footprint.h"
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

Status read_topology(Topology& topology, const Yaml& root) {
  if (const YamlPtr base = root.find("base")) {
    const Source preset =
        TRY(base->parsed([](std::string_view name) { return built_in_source("presets", name); }));
    TRY(read_topology(topology, *TRY(parse_yaml(preset))));
  }
  if (const YamlPtr models = root.find("models")) TRY(read_models(topology, *models));
  return read_keys(topology, root, kTopologyKeys);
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
  TRY(read_topology(topology, *root));
  if (!root->find("devices") && !root->find("base"))
    return root->located(invalid("a topology needs devices, even if that is an empty list"));

  HostSpec& host = topology.host;
  if (!root->find("numa_nodes")) {
    for (const Topology::Group& group : topology.devices)
      host.numa_nodes =
          std::max(host.numa_nodes, static_cast<std::uint32_t>(group.spec->numa_node + 1));
  }
  const YamlPtr cpus = root->find("cpus");
  if (cpus && host.cpus < host.numa_nodes)
    return cpus->located(invalid("{} NUMA nodes need as many cpus", host.numa_nodes));
  host.cpus = std::max(host.cpus, host.numa_nodes);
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
