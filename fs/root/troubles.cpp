#include "fs/root/troubles.h"

#include <algorithm>
#include <iterator>

#include "hw/host/pcie.h"
#include "hw/host/transceiver.h"

namespace hcafs::fs {
namespace {

using Troubles = std::vector<Trouble>;

// Says what keeps an adapter from having its RDMA device. It is empty if nothing does.
std::string outage_of(const hw::Adapter& adapter) {
  const hw::Resets& resets = adapter.resets();
  const hw::Binding& binding = adapter.binding();
  if (resets.has_crashed()) return "its firmware has crashed";
  if (resets.state() == hw::Resets::State::kPending) return "it is in a reset";
  if (resets.state() == hw::Resets::State::kFailed) return "its reset failed";
  if (!binding.has_driver()) return "no driver is bound to it";
  if (!binding.is_bound()) return binding.driver_name() + " holds it";
  if (!adapter.device() && adapter.offers_rdma() && !adapter.former_name().empty())
    return fmt::format("its RDMA device {} is gone", adapter.former_name());
  return {};
}

void add_card_troubles(Troubles& all, const hw::Adapter& adapter) {
  const auto add = [&](std::string text) { all.push_back({adapter.label(), std::move(text)}); };
  for (const hw::AdapterPtr& leg : adapter.legs()) {
    if (leg->port(1).link() != hw::LinkState::kUp)
      add(fmt::format("its leg {} is down", leg->netdev(1)->name()));
  }
  if (adapter.kind() == hw::AdapterKind::kBond && adapter.bond()->is_split() && adapter.netdev(1))
    add(fmt::format("{} is split, so it has no RDMA device", adapter.netdev(1)->name()));
  if (!adapter.function()) return;
  if (adapter.bond() != nullptr && !adapter.is_leg()) add("it has left its bond");
  const hw::PciFunction& function = *adapter.function();
  if (std::string outage = outage_of(adapter); !outage.empty()) add(std::move(outage));
  if (const auto slowest = bottleneck(function))
    add(fmt::format("it is limited by a {} x{} link", speed_name(slowest->link),
                    slowest->link.width));
  if (const int celsius = function.card().temperature;
      celsius >= hw::kCriticalTemperature && !function.is_virtual())
    add(fmt::format("it is at {} C, and {} C is critical", celsius, hw::kCriticalTemperature));
  if (const std::uint64_t count = function.unread_fatal_errors(); count > 0)
    add(fmt::format("it has had fatal PCIe errors: {}", count));
  for (const auto& [error, count] : function.aer_counts()) {
    if (count > 0)
      add(fmt::format("it has had {} PCIe errors: {} {}", word_for(hw::kAerSeverities, error.first),
                      count, error.second->name));
  }
}

// Only pause frames lower the capacity of a port below the limits that have other causes.
bool is_paused(const hw::Port& port) {
  const hw::PortTraffic::Limits& limits = port.traffic().limits();
  if (port.link() != hw::LinkState::kUp || limits.legs) return false;
  const std::uint64_t line_rate = port.rate().bits_per_second();
  const std::uint64_t rx = std::min(line_rate, limits.bus.value_or(line_rate));
  const std::uint64_t tx = limits.vf_tx != 0 ? std::min(rx, limits.vf_tx) : rx;
  return port.traffic().capacity().tx < tx || port.traffic().capacity().rx < rx;
}

void add_port_troubles(Troubles& all, const hw::Port& port, Time now) {
  const auto add = [&](std::string text) { all.push_back({port.label(), std::move(text)}); };
  if (port.causes().module == hw::ModuleState::kOut) add("its module is unplugged");
  if (port.causes().module == hw::ModuleState::kHot) add("its module has overheated");
  // An Ethernet port goes down with its netdev, but an InfiniBand port stays ACTIVE.
  if (const hw::NetdevPtr netdev = port.adapter().netdev(port.number());
      netdev && !netdev->is_up() && port.link() == hw::LinkState::kUp)
    add(fmt::format("its interface {} is down", netdev->name()));
  if (is_paused(port)) add("pause frames hold back its traffic");
  for (const auto& [meter, error] : port.traffic().recurring) {
    if (error.first.at(now + std::chrono::hours(24)) > error.first.at(now))
      add(fmt::format("the error {} keeps happening", hw::kMeterNames[meter]));
  }
}

void add_queue_troubles(Troubles& all, hw::Device& device) {
  const hw::ResourcesPtr queues = device.resources();
  if (!queues) return;
  for (std::uint32_t index = 0; const auto slice = queues->slice(index); ++index) {
    if (slice->failed_qps == 0) continue;
    all.push_back({device.adapter()->port(slice->port).label(),
                   fmt::format("{} of its {} queue pairs {} failed", slice->failed_qps, slice->qps,
                               slice->failed_qps == 1 ? "has" : "have")});
  }
}

// A fabric file may have a link that was narrow already when the file was made.
bool has_wider_cable(const hw::FabricNode& node) {
  return std::any_of(node.ports.begin(), node.ports.end(),
                     [](const hw::FabricPort& port) { return port.peer && port.rate.lanes > 1; });
}

std::string link_trouble(hw::LinkState link, hw::Rate rate, hw::Rate expected) {
  if (link <= hw::LinkState::kDown) return "is down";
  if (link != hw::LinkState::kUp)
    return fmt::format("stays in the state {}", word_for(hw::kLinkStates, link));
  if (rate.bits_per_second() < expected.bits_per_second())
    return fmt::format("runs at {} instead of {}", to_string(rate), to_string(expected));
  return {};
}

void add_cable_troubles(Troubles& all, const hw::Host& host, const hw::Fabric& fabric) {
  // The host's own cables show in its ports, and a placeholder's cable leads nowhere.
  const auto is_remote = [&](hw::PortRef end) {
    const hw::FabricNode& node = fabric.node(end);
    return !node.is_placeholder && (!node.adapter || &node.adapter->host() != &host);
  };
  const std::vector<hw::FabricNode>& nodes = fabric.wiring().nodes;
  for (hw::PortRef end{0}; end.node < nodes.size(); ++end.node) {
    for (end.port = 1; end.port < nodes[end.node].ports.size(); ++end.port) {
      const hw::PortRef peer = fabric.wiring().port(end).peer;
      if (!peer || peer < end || !is_remote(end) || !is_remote(peer)) continue;
      if (const std::string trouble = cable_trouble(fabric, end); !trouble.empty())
        all.push_back({fabric.lids().label(end),
                       fmt::format("its link to {} {}", fabric.lids().label(peer), trouble)});
    }
  }
}

}  // namespace

std::string link_trouble(const hw::Port& port) {
  // A port that uses its parent's cable also takes its rate from that parent.
  return link_trouble(port.link(), port.rate(),
                      port.leader() != nullptr ? port.rate() : port.spec().rate);
}

std::string cable_trouble(const hw::Fabric& fabric, hw::PortRef end) {
  const hw::FabricPort& port = fabric.wiring().port(end);
  const hw::Rate rate = port.present_rate();
  std::string trouble = link_trouble(port.present_link(), rate, port.rate);
  if (trouble.empty() && rate.lanes == 1 &&
      (has_wider_cable(fabric.node(end)) || has_wider_cable(fabric.node(port.peer))))
    return fmt::format("runs at only {}", to_string(rate));
  return trouble;
}

std::vector<Trouble> troubles_of(const hw::Adapter& adapter) {
  Troubles all;
  add_card_troubles(all, adapter);
  for (const auto& port : adapter.ports())
    add_port_troubles(all, *port, adapter.world().clock.now());
  if (const hw::DevicePtr device = adapter.device()) add_queue_troubles(all, *device);
  return all;
}

std::vector<Trouble> manager_troubles(hw::World& world) {
  Troubles all;
  for (const std::string& subnet : world.subnets()) {
    if (!world.subnet_manager(subnet).running)
      all.push_back({hw::manager_label(subnet),
                     "the subnet manager is down, so no InfiniBand link can become active"});
  }
  return all;
}

std::vector<Trouble> fabric_troubles(const hw::Host& host, const hw::Fabric& fabric) {
  Troubles all = manager_troubles(fabric.world());
  add_cable_troubles(all, host, fabric);
  return all;
}

std::vector<Trouble> troubles_of(const hw::Host& host, const hw::Fabric& fabric) {
  Troubles all;
  for (const hw::AdapterPtr& adapter : host.adapters())
    std::ranges::move(troubles_of(*adapter), std::back_inserter(all));
  std::ranges::move(fabric_troubles(host, fabric), std::back_inserter(all));
  return all;
}

}  // namespace hcafs::fs
