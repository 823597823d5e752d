#include "fs/control/select_host.h"

#include "fs/control/select_far.h"

namespace hcafs::fs {
namespace {

std::vector<std::size_t> hosts_matching(const hw::Cluster& cluster, const std::string& pattern) {
  if (pattern.find_first_of("*?[{") == std::string::npos) {
    const auto index = cluster.find(pattern);
    return index ? std::vector{*index} : std::vector<std::size_t>();
  }
  std::vector<std::size_t> indexes;
  for (const std::string& name : matching(pattern, cluster.names()))
    indexes.push_back(cluster.find(name).value());
  return indexes;
}

// Returns null unless the description is like "gpu03 mlx5_0", and that host has such a device.
Result<hw::DevicePtr> device_described_as(Context& context, const std::string& description) {
  const hw::Cluster* cluster = context.hosts.cluster();
  const std::size_t space = description.find(' ');
  const auto index = cluster != nullptr && space != std::string::npos
                         ? cluster->find(description.substr(0, space))
                         : std::nullopt;
  if (!index) return nullptr;
  for (const hw::DevicePtr& device :
       TRY(context.hosts.target(*index))->host.inventory().devices()) {
    if (same_word(trimmed(device->node_desc()), description)) return device;
  }
  return nullptr;
}

}  // namespace

TextResult with_device_name(Context& context, const std::string& pattern) {
  const std::string first = pattern.substr(0, pattern.find('/'));
  if (is_own_name(context, first)) return pattern;
  const hw::DevicePtr device = names_lid(first) ? TRY(place_at_lid(context, first)).own.device
                                                : TRY(device_described_as(context, first));
  if (!device && !names_lid(first)) return pattern;
  if (!device)
    return invalid(
        "{} is a remote node, which accepts only these commands: link, rate, traffic, counter, and "
        "fault with on=mad",
        first);
  const hw::Host& host = device->adapter()->host();
  const std::string prefix =
      &host == &context.host ? "" : context.hosts.cluster()->names()[host.spec().index] + ':';
  return prefix + device->name() + pattern.substr(first.size());
}

Result<HostPart> host_part_of(Context& context, const std::string& pattern, bool has_failed) {
  const hw::Cluster* cluster = context.hosts.cluster();
  const std::string first = pattern.substr(0, pattern.find('/'));
  // The hosts of a fabric file are not even looked for while the pattern names something else.
  if (cluster == nullptr || first.empty() || is_own_name(context, first) ||
      (!has_failed && !cluster->is_described()))
    return HostPart();
  const std::size_t colon = first.find(':');
  if (colon == std::string::npos) {
    // A glob such as * means devices, even on a host that has none left.
    if (!has_failed || first.find_first_of("*?[{") == 0) return HostPart();
    return HostPart{hosts_matching(*cluster, first), '*' + pattern.substr(first.size())};
  }
  const std::string name = first.substr(0, colon);
  HostPart part{hosts_matching(*cluster, name), pattern.substr(colon + 1)};
  part.comes_first = !part.hosts.empty();
  if (part.rest.empty()) part.rest = "*";
  const bool may_be_address =
      name.find_first_not_of("0123456789abcdefABCDEF*?[]-") == std::string::npos;
  if (has_failed && part.hosts.empty() && !may_be_address)
    return unknown("host", name, cluster->names(), ENOENT);
  return part;
}

Result<const CommandTarget*> select_host(Context& context, const std::optional<std::string>& node) {
  if (!node) return &context;
  const hw::Cluster* cluster = context.hosts.cluster();
  if (cluster == nullptr) return invalid("node= is for a cluster, and this is a single host");
  return context.hosts.target(TRY(cluster->require(*node)));
}

hw::Host& host_of(Context& context, const Dentry& dentry) {
  const std::uint64_t root_key = dentry.root().key;
  return root_key == context.root->key ? context.host : (*context.hosts.target(root_key - 1))->host;
}

}  // namespace hcafs::fs
