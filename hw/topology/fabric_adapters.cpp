#include "hw/topology/fabric_adapters.h"

#include <algorithm>
#include <set>

#include "hw/topology/host_names.h"

namespace hcafs::hw {
namespace {

bool is_adapter(const FabricNode& node) {
  constexpr std::uint16_t kAggregationNode = 0xcf09;
  // Not every format gives the device id.
  const bool aggregates = node.device != 0 ? node.device == kAggregationNode
                                           : node.description.ends_with("Aggregation Node");
  return node.type == NodeType::kCa && !aggregates;
}

template <typename Matches>
Adapters adapters_where(const Wiring& wiring, Matches matches) {
  Adapters found;
  for (std::uint32_t node = 0; node < wiring.nodes.size(); ++node) {
    if (is_adapter(wiring.nodes[node]) && matches(wiring.nodes[node])) found.push_back(node);
  }
  return found;
}

// Several hosts may have one name, as fresh installs do. Their adapters' names then repeat.
bool are_of_one_host(const Wiring& wiring, const Adapters& adapters) {
  std::set<std::string> hosts;
  std::set<std::string> names;
  for (const std::uint32_t each : adapters) {
    const Described described(wiring.nodes[each]);
    hosts.insert(described.host);
    names.insert(described.adapter);
  }
  return hosts.size() == 1 && names.size() == adapters.size();
}

void sort_by_name(const Wiring& wiring, Adapters& found) {
  const auto rank = [&](std::uint32_t node) {
    const Described described(wiring.nodes[node]);
    return std::tuple(described.number(), described.adapter, wiring.nodes[node].guid);
  };
  std::sort(found.begin(), found.end(),
            [&](auto one, auto other) { return rank(one) < rank(other); });
}

std::string name_by_guid(Guid guid) { return fmt::format("host-{:016x}", guid.value); }

// Returns the adapters that have the same host name as `adapter`. If the name does not identify one
// host, returns the adapters of the same card.
Adapters host_of(const Wiring& wiring, const FabricNode& adapter) {
  const std::string host = Described(adapter).host;
  Adapters found =
      adapters_where(wiring, [&](const FabricNode& each) { return Described(each).host == host; });
  if (host.empty() || !are_of_one_host(wiring, found)) {
    found = adapters_where(wiring, [&](const FabricNode& each) {
      return each.guid == adapter.guid ||
             (each.sys_image_guid == adapter.sys_image_guid && each.sys_image_guid != Guid());
    });
  }
  sort_by_name(wiring, found);
  return found;
}

Result<std::uint32_t> default_adapter(FabricFile& file) {
  const Wiring& wiring = file.wiring;
  if (file.origin != kNoNode && is_adapter(wiring.nodes[file.origin])) return file.origin;
  const Adapters all = adapters_where(wiring, [](const FabricNode&) { return true; });
  if (all.empty()) return invalid("{} has no adapter, so no host can be in it", file.name);
  file.notes.push_back(
      fmt::format("{} does not say which host ran the tool, so hcafs simulates the host of {}; "
                  "--node chooses another host",
                  file.name, in_quotes(wiring.nodes[all.front()].description)));
  return all.front();
}

}  // namespace

Result<std::uint32_t> named_adapter(const Wiring& wiring, const std::string& name) {
  const std::string wanted = lower_case(trimmed(name));
  const auto lid = wanted.starts_with("lid:") ? parse_digits(wanted.substr(4)) : std::nullopt;
  const auto guid = parse_guid(wanted);
  const auto is_named = [&](const FabricNode& node) {
    return same_word(trimmed(node.description), wanted) || node.guid == guid ||
           std::any_of(node.ports.begin(), node.ports.end(), [&](const FabricPort& port) {
             return (is_unicast(port.lid) && port.lid == lid) || (port.peer && port.guid == guid);
           });
  };
  const auto first_label = [](const std::string& host) { return host.substr(0, host.find('.')); };
  Adapters found = adapters_where(wiring, is_named);
  bool is_one = found.size() == 1;
  for (const bool is_short : {false, true}) {
    if (!found.empty() || wanted.empty()) break;
    found = adapters_where(wiring, [&](const FabricNode& each) {
      const std::string host = Described(each).host;
      return is_short ? !host.empty() && first_label(host) == first_label(wanted) : host == wanted;
    });
    is_one = are_of_one_host(wiring, found);
  }
  if (is_one) return found.front();
  if (!found.empty())
    return invalid("{} names {} adapters of several hosts: choose one as lid:N",
                   quoted_excerpt(name), found.size());
  if (std::any_of(wiring.nodes.begin(), wiring.nodes.end(), is_named))
    return invalid("{} is not an adapter of any host", quoted_excerpt(name));
  std::set<std::string> hosts;
  for (const FabricNode& node : wiring.nodes) hosts.insert(Described(node).host);
  hosts.erase("");
  return unknown("node", name, std::vector(hosts.begin(), hosts.end()), ENOENT);
}

std::vector<FileHost> hosts_in(const Wiring& wiring) {
  std::map<std::string, Adapters> by_name;
  for (const std::uint32_t node : adapters_where(wiring, [](const FabricNode&) { return true; }))
    by_name[Described(wiring.nodes[node]).host].push_back(node);
  std::vector<FileHost> hosts;
  std::map<Guid, Adapters> by_card;
  for (auto& [name, adapters] : by_name) {
    if (!name.empty() && are_of_one_host(wiring, adapters)) {
      const Guid guid = wiring.nodes[adapters.front()].guid;
      hosts.push_back({check_host_name(name) ? name : name_by_guid(guid), std::move(adapters)});
      continue;
    }
    for (const std::uint32_t each : adapters) {
      const FabricNode& node = wiring.nodes[each];
      by_card[node.sys_image_guid != Guid() ? node.sys_image_guid : node.guid].push_back(each);
    }
  }
  for (auto& [guid, adapters] : by_card) hosts.push_back({name_by_guid(guid), std::move(adapters)});
  for (FileHost& host : hosts) sort_by_name(wiring, host.adapters);
  return hosts;
}

Result<Adapters> adapters_of_host(FabricFile& file, const std::optional<std::string>& node) {
  const std::uint32_t chosen =
      TRY(node ? named_adapter(file.wiring, *node).at(file.name) : default_adapter(file));
  return host_of(file.wiring, file.wiring.nodes[chosen]);
}

}  // namespace hcafs::hw
