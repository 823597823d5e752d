#include "fs/root/status_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "fs/sysfs/formats.h"
#include "hw/host/pcie.h"
#include "hw/util/json_text.h"

namespace hcafs::fs {
namespace {

using Json = nlohmann::ordered_json;

Json port_report(const hw::DevicePort& port) {
  const hw::PortStatus status = port.status();
  const hw::PortTraffic& traffic = port.port().traffic();
  const hw::Meters meters = port.device->meters(port.number);
  const hw::NetdevPtr netdev = port.device->adapter()->netdev(port.number);
  return {{"port", port.number},
          {"state", word_for(hw::kPortStates, status.state)},
          {"phys_state", word_for(hw::kPhysStates, status.phys_state)},
          {"link_layer", word_for(hw::kLinkLayers, port.spec().link_layer)},
          {"rate", format_rate(status.rate)},
          {"lid", status.lid},
          {"sm_lid", status.sm_lid},
          {"netdev", netdev ? Json(netdev->name()) : Json()},
          {"tx_bits_per_second", traffic.tx.bits_per_second(meters.time)},
          {"rx_bits_per_second", traffic.rx.bits_per_second(meters.time)},
          {"tx_bytes", static_cast<std::uint64_t>(meters.values[hw::meter("tx_bytes")])},
          {"rx_bytes", static_cast<std::uint64_t>(meters.values[hw::meter("rx_bytes")])}};
}

Json device_report(const hw::DevicePtr& device) {
  const hw::DeviceSpec& spec = device->spec();
  const hw::PciFunctionPtr& function = device->adapter()->underlying_function();
  Json ports = Json::array();
  for (const hw::PortNumber port : spec.port_numbers())
    ports.push_back(port_report({device, port}));
  return {{"name", device->name()},
          {"model", spec.model},
          {"node_type", word_for(hw::kNodeTypes, spec.node_type)},
          {"node_guid", to_string(device->adapter()->identity().node_guid)},
          {"fw_ver", device->adapter()->fw_ver()},
          {"pci_address", function ? Json(to_string(function->address())) : Json()},
          {"numa_node", spec.numa_node},
          {"phys_port_cnt", device->phys_port_cnt()},
          {"phys_port_cnt_ex", device->phys_port_cnt_ex()},
          {"ports", std::move(ports)}};
}

// Says what keeps an adapter from having its RDMA device. It is empty if nothing does.
std::string outage_of(const hw::Adapter& adapter) {
  const hw::Resets& resets = adapter.resets();
  const hw::Binding& binding = adapter.binding();
  if (resets.has_crashed()) return "its firmware has crashed";
  if (resets.state() == hw::Resets::State::kPending) return "it is in a reset";
  if (resets.state() == hw::Resets::State::kFailed) return "its reset failed";
  if (!binding.has_driver()) return "no driver is bound to it";
  if (!binding.is_bound()) return binding.driver_name() + " holds it";
  if (!adapter.device() && !adapter.master() && !adapter.former_name().empty())
    return fmt::format("its RDMA device {} is gone", adapter.former_name());
  return {};
}

// What is wrong with the hardware that no port's state shows.
Json troubles_report(const hw::Host& host) {
  Json troubles = Json::array();
  for (const hw::AdapterPtr& adapter : host.adapters()) {
    const auto add = [&](const std::string& trouble) {
      troubles.push_back({{"subject", adapter->label()}, {"trouble", trouble}});
    };
    for (const hw::AdapterPtr& leg : adapter->legs()) {
      if (leg->port(1).link() != hw::LinkState::kUp)
        add(fmt::format("its leg {} is down", leg->netdev(1)->name()));
    }
    if (!adapter->function()) continue;
    if (const std::string outage = outage_of(*adapter); !outage.empty()) add(outage);
    if (const auto slowest = bottleneck(*adapter->function()))
      add(fmt::format("it is limited by a {} x{} link", speed_name(slowest->link),
                      slowest->link.width));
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
                 {"troubles", troubles_report(host)},
                 {"faults", Json::array()}};
  // By hardware, so that a device keeps its place through a reset.
  std::vector<hw::DevicePtr> devices = host.inventory().devices();
  std::stable_sort(devices.begin(), devices.end(), [](const auto& a, const auto& b) {
    return a->adapter()->id() < b->adapter()->id();
  });
  for (const hw::DevicePtr& device : devices) report["devices"].push_back(device_report(device));
  for (const ArmedFaultPtr& armed : faults.all()) {
    // A hang that is spent may still hold readers.
    if (armed->is_spent() && !armed->fault.hang) continue;
    report["faults"].push_back({{"path", armed->subject->path()},
                                {"fault", to_string(armed->fault)},
                                {"hits", armed->hits}});
  }
  return json_text(report, 2) + '\n';
}

}  // namespace hcafs::fs
