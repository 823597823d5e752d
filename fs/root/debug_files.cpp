#include "fs/root/debug_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fs/sysfs/counter_files.h"
#include "fs/sysfs/device_tree.h"
#include "fs/sysfs/formats.h"
#include "hw/host/driver.h"
#include "hw/host/netdev.h"
#include "hw/ice/ice_driver.h"
#include "hw/ice/irdma.h"

namespace hcafs::fs {
namespace {

using hw::AdapterPtr;

// An adapter that the ice driver has.
struct E810 {
  AdapterPtr adapter;

  [[nodiscard]] const hw::Ice& ice() const { return *hw::ice_of(*adapter); }
  [[nodiscard]] hw::Ice::State state() const { return ice().state(); }
  [[nodiscard]] auto irdma() const { return ice().irdma().state(); }
};

TextResult show_reset(const AdapterPtr& adapter) {
  using State = hw::Resets::State;
  constexpr Word<State> kStates[] = {
      {"idle", State::kIdle}, {"pending", State::kPending}, {"failed", State::kFailed}};
  return line("{}", word_for(kStates, adapter->resets().state()));
}

TextResult show_qsets(const E810& card) {
  std::string rows = "teid tc handle vport\n";
  for (const auto& [teid, qset] : card.state().qsets)
    rows += fmt::format("{:#x} {} {} {}\n", teid, qset.tc, qset.handle, qset.vport_id);
  return rows;
}

TextResult show_step_faults(const E810& card) {
  std::string rows = "step errno times\n";
  for (const auto& [step, fault] : card.state().faults) {
    rows += fmt::format("{} {} {}\n", word_for(hw::kIceSteps, step), errno_name(fault.code),
                        fault.times ? std::to_string(*fault.times) : "-");
  }
  return rows;
}

template <typename Values>
TextResult list_line(const Values& values) {
  return line("{}", fmt::join(values, ","));
}

constexpr Row<AdapterPtr> kAdapterRows[] = {
    {.name = "model",
     .show = [](const AdapterPtr& adapter) { return line("{}", adapter->spec().model); }},
    {.name = "device",
     .show =
         [](const AdapterPtr& adapter) {
           return line("{}", adapter->device() ? adapter->label() : "");
         }},
    {.name = "reset", .show = show_reset},
};

constexpr Row<E810> kIceRows[] = {
    {.name = "rdma",
     .show = [](const E810& card) { return line("{}", card.state().rdma ? "on" : "off"); }},
    {.name = "protocol",
     .show =
         [](const E810& card) {
           return line("{}", word_for(hw::kProtocols, card.state().protocol));
         }},
    {.name = "aux_id",
     .show = [](const E810& card) { return line("{}", card.state().id.value_or(0)); }},
    {.name = "rdma_vectors",
     .show = [](const E810& card) { return line("{}", card.state().reserved_vectors); }},
    {.name = "lan_vectors",
     .show =
         [](const E810& card) {
           return line("{}", card.adapter->binding().is_bound() ? card.ice().lan_vectors() : 0);
         }},
    {.name = "vsi", .show = [](const E810& card) { return line("{}", card.ice().vsi()); }},
    {.name = "filter",
     .show = [](const E810& card) { return line("{}", card.state().filter ? "on" : "off"); }},
    {.name = "qsets", .show = show_qsets},
    {.name = "qset_handles",
     .show = [](const E810& card) { return list_line(card.state().handles); }},
    {.name = "num_tc",
     .show = [](const E810& card) { return line("{}", card.state().qos.num_tc()); }},
    {.name = "up2tc", .show = [](const E810& card) { return list_line(card.state().qos.up2tc); }},
    {.name = "rel_bw", .show = [](const E810& card) { return list_line(card.state().qos.rel_bw); }},
    {.name = "pfc_mode",
     .show =
         [](const E810& card) { return line("{}", card.state().qos.dscp_mode ? "dscp" : "vlan"); }},
    {.name = "dscp_map",
     .show = [](const E810& card) { return list_line(card.state().qos.dscp_map); }},
    {.name = "faults", .show = show_step_faults},
    {.name = "irdma_bound",
     .show = [](const E810& card) { return line("{:d}", card.irdma().bound); }},
    {.name = "irdma_mtu", .show = [](const E810& card) { return line("{}", card.irdma().mtu); }},
    {.name = "irdma_num_tc",
     .show = [](const E810& card) { return line("{}", card.irdma().qos.num_tc()); }},
    {.name = "irdma_tc_change",
     .show = [](const E810& card) { return line("{:d}", card.irdma().tc_change_pending); }},
    {.name = "irdma_events",
     .show = [](const E810& card) { return line("{}", card.irdma().events_handled); }},
};

}  // namespace

DirectoryPtr debug_directories(hw::Host& host) {
  const auto names = [&host] {
    auto functions = host.pci_bus().functions();
    std::erase_if(functions,
                  [](const hw::PciFunctionPtr& function) { return function->is_bridge(); });
    return names_of(functions);
  };
  return directory_of(Kind::kDirectory, names, [&host](std::string_view name) -> NodePtr {
    const hw::PciFunctionPtr function = function_named(host, name);
    if (!function || function->is_bridge()) return nullptr;
    const AdapterPtr adapter = function->adapter();
    std::vector parts = {table(kAdapterRows, adapter)};
    if (hw::ice_of(*adapter) != nullptr) parts.push_back(table(kIceRows, E810{adapter}));
    return owned_by(function, fixed(merged(std::move(parts))));
  });
}

DirectoryPtr ethtool_directories(hw::Host& host) {
  const auto names = [&host] {
    std::vector<std::string> all;
    for (const hw::NetdevPtr& netdev : host.inventory().netdevs()) {
      if (netdev->spec().ethtool_counters) all.push_back(netdev->name());
    }
    return all;
  };
  return directory_of(Kind::kDirectory, names, [&host](std::string_view name) -> NodePtr {
    const hw::NetdevPtr netdev = host.inventory().netdev(name);
    const NodePtr counters = netdev ? counter_directory(netdev->ethtool_counters()) : nullptr;
    if (!counters) return nullptr;
    counters->renamable = true;
    return owned_by(netdev, counters);
  });
}

}  // namespace hcafs::fs
