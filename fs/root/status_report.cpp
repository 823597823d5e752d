#include "fs/root/status_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "fs/root/troubles.h"
#include "fs/sysfs/formats.h"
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
          {"tx_bits_per_second", traffic.tx.bits_per_second(meters.time) +
                                     traffic.streams_out.bits_per_second(meters.time)},
          {"rx_bits_per_second", traffic.rx.bits_per_second(meters.time) +
                                     traffic.streams_in.bits_per_second(meters.time)},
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

}  // namespace

std::string status_report(hw::Host& host, const hw::Fabric& fabric, const Faults& faults) {
  const Clock& clock = host.world().clock;
  Json report = {{"time", std::chrono::duration<double>(clock.now()).count()},
                 {"clock", clock.is_paused() ? "paused" : "running"},
                 {"speed", static_cast<double>(clock.speed()) / kMillion},
                 {"devices", Json::array()},
                 {"troubles", Json::array()},
                 {"faults", Json::array()}};
  if (!host.spec().name.empty()) report["node"] = host.spec().name;
  // By hardware, so that a device keeps its place through a reset.
  std::vector<hw::DevicePtr> devices = host.inventory().devices();
  std::stable_sort(devices.begin(), devices.end(), [](const auto& a, const auto& b) {
    return a->adapter()->id() < b->adapter()->id();
  });
  for (const hw::DevicePtr& device : devices) report["devices"].push_back(device_report(device));
  for (const Trouble& trouble : troubles_of(host, fabric))
    report["troubles"].push_back({{"subject", trouble.subject}, {"trouble", trouble.text}});
  for (const ArmedFaultPtr& armed : faults.all()) {
    // A fault on a remote node shows on every host.
    if (armed->subject->container() != nullptr && armed->subject->host_name() != host.spec().name)
      continue;
    // A hang that is spent may still hold readers.
    if (armed->is_spent() && !armed->fault.hang) continue;
    report["faults"].push_back({{"path", armed->subject->path()},
                                {"fault", to_string(armed->fault)},
                                {"hits", armed->hits}});
  }
  return json_text(report, 2) + '\n';
}

}  // namespace hcafs::fs
