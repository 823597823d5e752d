#include "fs/dev/verbs_links.h"

#include <algorithm>
#include <string>
#include <vector>

#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

struct LinkScheme {
  std::string_view directory;
  std::string_view prefix;
  // What follows the prefix; empty if the device has no such link.
  std::string (*key_of)(const hw::Device&);
  hw::DevicePtr (*find)(hw::Host&, std::string_view key);

  [[nodiscard]] std::string name_of(const hw::Device& device) const {
    const std::string key = device.numbers().verbs ? key_of(device) : "";
    return key.empty() ? key : std::string(prefix) + key;
  }
};

std::string pci_address_of(const hw::Device& device) {
  const hw::Adapter& adapter = *device.adapter();
  const bool is_bond = adapter.kind() == hw::AdapterKind::kBond;
  const hw::PciFunctionPtr& function = is_bond ? adapter.underlying_function() : adapter.function();
  return function ? to_string(function->address()) : "";
}

hw::DevicePtr device_at_address(hw::Host& host, std::string_view key) {
  const auto address = hw::parse_pci_address(key);
  const hw::PciFunctionPtr function = address ? host.pci_bus().find(*address) : nullptr;
  const hw::AdapterPtr adapter = function ? function->adapter() : nullptr;
  if (!adapter) return nullptr;
  const hw::AdapterPtr owner = adapter->rdma_owner();
  return (owner->parent() == adapter ? owner : adapter)->device();
}

constexpr LinkScheme kLinkSchemes[] = {
    {"by-ibdev", "uverbs-", [](const hw::Device& device) { return device.name(); },
     [](hw::Host& host, std::string_view key) { return host.inventory().device(key); }},
    {"by-path", "pci-", pci_address_of, device_at_address}};

// udev removes a directory with its last link.
bool has_links(hw::Host& host, const LinkScheme& scheme) {
  const auto devices = host.inventory().devices();
  return std::any_of(devices.begin(), devices.end(),
                     [&](const hw::DevicePtr& device) { return !scheme.name_of(*device).empty(); });
}

DirectoryPtr scheme_directory(hw::Host& host, const LinkScheme& scheme) {
  const auto names = [&host, &scheme] {
    std::vector<std::string> all;
    for (const hw::DevicePtr& device : host.inventory().devices()) {
      if (std::string name = scheme.name_of(*device); !name.empty()) all.push_back(std::move(name));
    }
    return all;
  };
  return directory_of(Kind::kLink, names, [&host, &scheme](std::string_view name) -> NodePtr {
    if (!name.starts_with(scheme.prefix)) return nullptr;
    const hw::DevicePtr device = scheme.find(host, name.substr(scheme.prefix.size()));
    if (!device || scheme.name_of(*device) != name) return nullptr;
    return owned_by(device,
                    link_to(fmt::format("../uverbs{}", device->numbers().verbs.value_or(0))));
  });
}

}  // namespace

DirectoryPtr verbs_links(hw::Host& host) {
  const auto names = [&host] {
    std::vector<std::string> present;
    for (const LinkScheme& scheme : kLinkSchemes) {
      if (has_links(host, scheme)) present.emplace_back(scheme.directory);
    }
    return present;
  };
  return directory_of(Kind::kDirectory, names, [&host](std::string_view name) -> NodePtr {
    for (const LinkScheme& scheme : kLinkSchemes) {
      if (scheme.directory == name && has_links(host, scheme))
        return scheme_directory(host, scheme);
    }
    return nullptr;
  });
}

}  // namespace hcafs::fs
