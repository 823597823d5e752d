#include "fs/root/host_tree.h"

#include "fs/control/control_file.h"
#include "fs/dev/dev.h"
#include "fs/log/kmsg_node.h"
#include "fs/log/log_writer.h"
#include "fs/net/proc_net.h"
#include "fs/root/debug_files.h"
#include "fs/root/events_file.h"
#include "fs/root/name_clash.h"
#include "fs/root/status_report.h"
#include "fs/root/views.h"
#include "fs/sysfs/bond_files.h"
#include "fs/sysfs/modules.h"
#include "fs/sysfs/sysfs.h"
#include "fs/vfs/builders.h"
#include "hw/ice/ice_driver.h"

namespace hcafs::fs {
namespace {

constexpr hw::DriverTable::value_type kDrivers[] = {{"ice", hw::make_ice_driver}};

}  // namespace

HostTree::HostTree(const hw::Topology& topology, std::size_t index, hw::Fabric& fabric,
                   Timeline& timeline)
    : host(fabric.world(), topology.host, kDrivers),
      vfs(
          make_root(fabric), fabric.world().gate,
          [this](const auto& work) { return host.world().change(work); }, index + 1),
      controller({host, fabric, vfs, *topology.catalogue, timeline}),
      log_writer_(
          host.subscribe([this](const hw::Event& event) { write_log_lines(kernel_log, event); })) {}

DirectoryPtr HostTree::make_root(hw::Fabric& fabric) {
  const NodePtr status = report([this, &fabric](const Call&) -> TextResult {
    return status_report(host, fabric, vfs.gate().faults());
  });
  const NodePtr modules = report([this](const Call&) -> TextResult { return module_list(host); });
  const auto dev = [&](LinkedStandIns* links) {
    return merged(
        {dev_directory(host, fabric, links), directory_of({{"kmsg", kmsg_node(kernel_log)}})});
  };
  const DirectoryPtr root = directory_of(
      {{"sys", sys_directory(host)},
       {"dev", dev(nullptr)},
       {"proc", directory_of({{"net", merged({proc_net_directory(host), proc_bonding(host)})},
                              {"modules", modules}})},
       {"syslog", events_file(kernel_log.file())},
       {"control", control_file(controller, host.world().gate.parking().pacer())},
       {"events", events_file(host.world().journal())},
       {"debug",
        merged({directory_of({{"status.json", status}, {"ethtool", ethtool_directories(host)}}),
                debug_directories(host)})}});
  const DirectoryPtr linked = merged({directory_of({{"dev", dev(&linked_stand_ins)}}), root});
  const DirectoryPtr for_grafts = directory_of(
      {{std::string(kSupervisionName), supervision_file(listener_taker, host.spec().netlink)},
       {std::string(kNetworkName), report([this](const Call&) -> TextResult {
          return own_network ? own_network->text() : "";
        })},
       {std::string(kRealDevName), directory_of({})}});
  const auto is_reserved = [this](std::string_view name) {
    return host.inventory().has_used_netdev_name(name);
  };
  return merged({with_views({root, linked, is_reserved, [this] { ++view_generation; }}),
                 unlisted([for_grafts](std::string_view name) { return for_grafts->find(name); })});
}

void HostTree::warn_of_name_clashes() {
  clash_warner_ = host.subscribe([this](const hw::Event& event) {
    const auto* added = event.as<hw::event::NetdevAdded>();
    const auto* renamed = event.as<hw::event::NetdevRenamed>();
    const std::string name = added != nullptr     ? added->netdev.name()
                             : renamed != nullptr ? renamed->netdev.name()
                                                  : "";
    if (host.spec().machine.interfaces.contains(name)) warn_of_name_clash(name);
  });
}

}  // namespace hcafs::fs
