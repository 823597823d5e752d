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

using hw::PciFunctionPtr;

const hw::Ice& ice_of(const PciFunctionPtr& function) { return *hw::ice_of(*function); }

TextResult show_reset(const PciFunctionPtr& function) {
  using State = hw::PciFunction::ResetState;
  constexpr Word<State> kStates[] = {
      {"idle", State::kIdle}, {"pending", State::kPending}, {"failed", State::kFailed}};
  return line("{}", word_for(kStates, function->reset_state()));
}

TextResult show_qsets(const PciFunctionPtr& function) {
  std::string rows = "teid tc handle vport\n";
  for (const auto& [teid, qset] : ice_of(function).state().qsets)
    rows += fmt::format("{:#x} {} {} {}\n", teid, qset.tc, qset.handle, qset.vport_id);
  return rows;
}

TextResult show_step_faults(const PciFunctionPtr& function) {
  std::string rows = "step errno times\n";
  for (const auto& [step, fault] : ice_of(function).state().faults) {
    rows += fmt::format("{} {} {}\n", word_for(hw::kIceSteps, step), errno_name(fault.code),
                        fault.times ? std::to_string(*fault.times) : "-");
  }
  return rows;
}

template <typename Values>
TextResult list_line(const Values& values) {
  return line("{}", fmt::join(values, ","));
}

constexpr Row<PciFunctionPtr> kFunctionRows[] = {
    {.name = "model",
     .show = [](const PciFunctionPtr& function) { return line("{}", function->spec().model); }},
    {.name = "device",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", function->device() ? function->label() : "");
         }},
    {.name = "reset", .show = show_reset},
};

constexpr Row<PciFunctionPtr> kIceRows[] = {
    {.name = "rdma",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).state().rdma ? "on" : "off");
         }},
    {.name = "protocol",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", word_for(hw::kProtocols, ice_of(function).state().protocol));
         }},
    {.name = "aux_id",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).state().id.value_or(0));
         }},
    {.name = "rdma_vectors",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).state().reserved_vectors);
         }},
    {.name = "lan_vectors",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", function->is_bound() ? ice_of(function).lan_vectors() : 0);
         }},
    {.name = "vsi",
     .show = [](const PciFunctionPtr& function) { return line("{}", ice_of(function).vsi()); }},
    {.name = "filter",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).state().filter ? "on" : "off");
         }},
    {.name = "qsets", .show = show_qsets},
    {.name = "qset_handles",
     .show =
         [](const PciFunctionPtr& function) {
           return list_line(ice_of(function).state().handles);
         }},
    {.name = "num_tc",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).state().qos.num_tc());
         }},
    {.name = "up2tc",
     .show =
         [](const PciFunctionPtr& function) {
           return list_line(ice_of(function).state().qos.up2tc);
         }},
    {.name = "rel_bw",
     .show =
         [](const PciFunctionPtr& function) {
           return list_line(ice_of(function).state().qos.rel_bw);
         }},
    {.name = "pfc_mode",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).state().qos.dscp_mode ? "dscp" : "vlan");
         }},
    {.name = "dscp_map",
     .show =
         [](const PciFunctionPtr& function) {
           return list_line(ice_of(function).state().qos.dscp_map);
         }},
    {.name = "faults", .show = show_step_faults},
    {.name = "irdma_bound",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{:d}", ice_of(function).irdma().state().bound);
         }},
    {.name = "irdma_mtu",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).irdma().state().mtu);
         }},
    {.name = "irdma_num_tc",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).irdma().state().qos.num_tc());
         }},
    {.name = "irdma_tc_change",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{:d}", ice_of(function).irdma().state().tc_change_pending);
         }},
    {.name = "irdma_events",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{}", ice_of(function).irdma().state().events_handled);
         }},
};

}  // namespace

DirectoryPtr debug_directories(hw::Host& host) {
  const auto names = [&host] {
    auto functions = host.inventory().functions();
    std::erase_if(functions, [](const PciFunctionPtr& function) { return function->is_bridge(); });
    return names_of(functions);
  };
  return directory_of(Kind::kDirectory, names, [&host](std::string_view name) -> NodePtr {
    const PciFunctionPtr function = function_named(host, name);
    if (!function || function->is_bridge()) return nullptr;
    std::vector parts = {table(kFunctionRows, function)};
    if (hw::ice_of(*function) != nullptr) parts.push_back(table(kIceRows, function));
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
