#include "fs/root/status_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "fs/sysfs/formats.h"
#include "hw/host/pcie.h"

namespace hcafs::fs {
namespace {

using Json = nlohmann::ordered_json;

Json port_report(const hw::DevicePort& port) {
  const hw::PciFunction& function = *port.device->function();
  // Under one lock, so that a port that is down never shows traffic.
  const auto [status, tx_rate,
              rx_rate] = function.with_port(port.number, [&](const hw::Port& state) {
    const Time now = function.world().clock.now();
    return std::tuple(state.status(), state.tx.bits_per_second(now), state.rx.bits_per_second(now));
  });
  const hw::Meters meters = port.device->meters(port.number);
  const hw::NetdevPtr netdev = function.netdev(port.number);
  return {{"port", port.number},
          {"state", word_for(hw::kPortStates, status.state)},
          {"phys_state", word_for(hw::kPhysStates, status.phys_state)},
          {"link_layer", word_for(hw::kLinkLayers, port.spec().link_layer)},
          {"rate", format_rate(status.rate)},
          {"lid", status.lid},
          {"sm_lid", status.sm_lid},
          {"netdev", netdev ? Json(netdev->name()) : Json()},
          {"tx_bits_per_second", tx_rate},
          {"rx_bits_per_second", rx_rate},
          {"tx_bytes", static_cast<std::uint64_t>(meters.values[hw::meter("tx_bytes")])},
          {"rx_bytes", static_cast<std::uint64_t>(meters.values[hw::meter("rx_bytes")])}};
}

Json device_report(const hw::DevicePtr& device) {
  const hw::DeviceSpec& spec = device->spec();
  const auto& location = device->function()->hosting_function().pci();
  Json ports = Json::array();
  for (const hw::PortNumber port : spec.port_numbers())
    ports.push_back(port_report({device, port}));
  return {{"name", device->name()},
          {"model", spec.model},
          {"node_type", word_for(hw::kNodeTypes, spec.node_type)},
          {"node_guid", to_string(device->function()->node_guid())},
          {"fw_ver", device->function()->fw_ver()},
          {"pci_address", location ? Json(to_string(location->address)) : Json()},
          {"numa_node", spec.numa_node},
          {"phys_port_cnt", device->phys_port_cnt()},
          {"phys_port_cnt_ex", device->phys_port_cnt_ex()},
          {"ports", std::move(ports)}};
}

// What keeps a function from having its RDMA device; empty if nothing does.
std::string outage_of(const hw::PciFunction& function) {
  if (function.has_crashed()) return "its firmware has crashed";
  if (function.reset_state() == hw::PciFunction::ResetState::kPending) return "it is in a reset";
  if (function.reset_state() == hw::PciFunction::ResetState::kFailed) return "its reset failed";
  if (!function.has_driver()) return "no driver is bound to it";
  if (!function.is_bound()) return function.bound_driver() + " holds it";
  if (!function.device() && !function.master() && !function.former_name().empty())
    return fmt::format("its RDMA device {} is gone", function.former_name());
  return {};
}

// What is wrong with the hardware that no port's state shows.
Json troubles_report(const hw::Inventory& inventory) {
  Json troubles = Json::array();
  const auto add = [&](const std::string& subject, const std::string& trouble) {
    troubles.push_back({{"subject", subject}, {"trouble", trouble}});
  };
  for (const hw::PciFunctionPtr& function : inventory.adapters()) {
    if (function->pci()) {
      if (const std::string outage = outage_of(*function); !outage.empty())
        add(function->label(), outage);
    }
    if (const auto slowest = bottleneck(*function))
      add(function->label(), fmt::format("it is limited by a {} x{} link",
                                         speed_name(slowest->link), slowest->link.width));
    for (const hw::PciFunctionPtr& leg : function->legs()) {
      const hw::NetdevPtr netdev = leg->netdev(1);
      if (netdev && leg->status(1).link != hw::LinkState::kUp)
        add(function->label(), fmt::format("its leg {} is down", netdev->name()));
    }
  }
  return troubles;
}

}  // namespace

std::string status_report(hw::Host& host, const Faults& faults) {
  const Clock& clock = host.world().clock;
  Json report = {{"time", std::chrono::duration<double>(clock.now()).count()},
                 {"clock", clock.is_paused() ? "paused" : "running"},
                 {"speed", static_cast<double>(clock.speed()) / kMillion},
                 {"devices", Json::array()},
                 {"troubles", troubles_report(host.inventory())},
                 {"faults", Json::array()}};
  // By hardware, so that a device keeps its place through a reset.
  std::vector<hw::DevicePtr> devices = host.inventory().devices();
  std::stable_sort(devices.begin(), devices.end(), [](const auto& a, const auto& b) {
    return a->function()->id() < b->function()->id();
  });
  for (const hw::DevicePtr& device : devices) report["devices"].push_back(device_report(device));
  for (const ArmedFaultPtr& armed : faults.all()) {
    // A hang that is spent may still hold readers.
    if (armed->is_spent() && !armed->fault.hang) continue;
    report["faults"].push_back({{"path", armed->subject->path()},
                                {"fault", to_string(armed->fault)},
                                {"hits", armed->hits.load()}});
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace hcafs::fs
