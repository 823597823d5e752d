#include "fs/root/tree_report.h"

#include <map>
#include <nlohmann/json.hpp>

#include "fs/root/troubles.h"
#include "fs/sysfs/formats.h"
#include "hw/host/netdev.h"
#include "hw/host/pcie.h"
#include "hw/util/json_text.h"

namespace hcafs::fs {
namespace {

using Json = nlohmann::ordered_json;
using Texts = std::vector<std::string>;

Json part(std::string_view kind, const std::string& name, Texts details = {}) {
  std::erase(details, "");
  return {{"kind", kind},
          {"name", name},
          {"details", details},
          {"troubles", Json::array()},
          {"parts", Json::array()}};
}

std::string pcie_link_of(const hw::PciFunction& function) {
  if (!function.is_physical()) return {};
  const hw::PcieLink link = current_link(function);
  return fmt::format("{} x{}", speed_name(link), link.width);
}

Json netdev_part(const hw::Netdev& netdev) {
  Texts details = {!netdev.is_up() ? "down" : netdev.has_carrier() ? "up" : "no carrier"};
  if (const hw::NetdevPtr master = netdev.master()) details.push_back("leg of " + master->name());
  if (const hw::NetdevPtr lower = netdev.lower()) details.push_back("child of " + lower->name());
  return part("netdev", netdev.name(), details);
}

class TreeMaker {
 public:
  explicit TreeMaker(hw::Host& host) {
    for (const hw::NetdevPtr& netdev : host.inventory().netdevs())
      netdevs_[&netdev->port()].push_back(netdev);
    for (const hw::PciFunctionPtr& function : host.pci_bus().functions()) {
      if (function->physical()) virtual_functions_[function->physical().get()].push_back(function);
    }
  }

  // A virtual function is left out here, because it stands below its physical function.
  void add_functions(Json& parent, const std::vector<hw::PciFunctionPtr>& functions) {
    for (const hw::PciFunctionPtr& function : functions) {
      if (!function->physical()) parent["parts"].push_back(function_part(*function));
    }
  }

  // Adds the adapter's troubles, RDMA device, ports and hosted adapters to `owner`.
  Json with_adapter(Json owner, const hw::Adapter& adapter) {
    std::map<std::string, Texts> troubles;
    for (const Trouble& each : troubles_of(adapter)) troubles[each.subject].push_back(each.text);
    owner["troubles"] = troubles[adapter.label()];
    Json ports = Json::array();
    for (const auto& port : adapter.ports())
      ports.push_back(port_part(*port, troubles[port->label()]));
    if (const hw::DevicePtr device = adapter.device()) {
      Json& added = owner["parts"].emplace_back(part("device", device->name()));
      added["parts"] = std::move(ports);
    } else if (!adapter.netdevs().empty()) {
      owner["parts"] = std::move(ports);
    }
    for (const hw::AdapterPtr& hosted : adapter.hosted())
      owner["parts"].push_back(with_adapter(hosted_part(*hosted), *hosted));
    return owner;
  }

 private:
  static Json hosted_part(const hw::Adapter& adapter) {
    if (adapter.kind() == hw::AdapterKind::kSubfunction)
      return part("subfunction", adapter.subfunction_name());
    if (adapter.kind() != hw::AdapterKind::kBond) return part("companion", adapter.label());
    const hw::NetdevPtr netdev = adapter.netdev(1);
    return part("bond", netdev ? netdev->name() : adapter.label());
  }

  Json function_part(const hw::PciFunction& function) {
    const std::string address = to_string(function.address());
    const hw::AdapterPtr adapter = function.adapter();
    if (!adapter) {
      Json bridge = part("bridge", address);
      add_functions(bridge, function.behind());
      return bridge;
    }
    Json endpoint =
        with_adapter(part(function.is_virtual() ? "virtual function" : "function", address,
                          {adapter->spec().model, function.bound_driver(), pcie_link_of(function)}),
                     *adapter);
    for (const hw::PciFunctionPtr& each : virtual_functions_[&function])
      endpoint["parts"].push_back(function_part(*each));
    return endpoint;
  }

  Json port_part(const hw::Port& port, Texts troubles) {
    const hw::PortStatus status = port.status();
    Json made =
        part("port", std::to_string(port.number()),
             {std::string(word_for(hw::kLinkLayers, port.spec().link_layer)),
              std::string(word_for(hw::kPortStates, status.state)), format_rate(status.rate)});
    if (const std::string trouble = link_trouble(port); !trouble.empty())
      troubles.insert(troubles.begin(), "its link " + trouble);
    made["troubles"] = troubles;
    for (const hw::NetdevPtr& netdev : netdevs_[&port])
      made["parts"].push_back(netdev_part(*netdev));
    return made;
  }

  std::map<const hw::Port*, std::vector<hw::NetdevPtr>> netdevs_;
  std::map<const hw::PciFunction*, std::vector<hw::PciFunctionPtr>> virtual_functions_;
};

}  // namespace

std::string tree_report(hw::Host& host, const hw::Fabric& fabric) {
  TreeMaker maker(host);
  Json top = part("host", host.spec().name);
  for (const hw::PciAddress root : host.pci_bus().roots()) {
    const std::string slot = to_string(root);
    Json& bus = top["parts"].emplace_back(part("PCI bus", slot.substr(0, slot.rfind(':'))));
    maker.add_functions(bus, host.pci_bus().on_root(root));
  }
  for (const hw::AdapterPtr& adapter : host.adapters()) {
    if (adapter->kind() == hw::AdapterKind::kSoftware)
      top["parts"].push_back(maker.with_adapter(part("software", adapter->spec().model), *adapter));
  }
  Json outside = part("fabric", "");
  for (const Trouble& trouble : fabric_troubles(host, fabric))
    outside["troubles"].push_back(trouble.subject + ": " + trouble.text);
  if (!outside["troubles"].empty()) top["parts"].push_back(std::move(outside));
  return json_text(top) + '\n';
}

}  // namespace hcafs::fs
