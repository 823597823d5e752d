#include "fs/root/host_tree.h"

#include "fs/control/control_file.h"
#include "fs/dev/dev.h"
#include "fs/log/kmsg_node.h"
#include "fs/log/log_writer.h"
#include "fs/net/proc_net.h"
#include "fs/root/debug_files.h"
#include "fs/root/events_file.h"
#include "fs/root/fabric_report.h"
#include "fs/root/identity_file.h"
#include "fs/root/name_clash.h"
#include "fs/root/status_report.h"
#include "fs/root/tree_report.h"
#include "fs/root/views.h"
#include "fs/sysfs/bond_files.h"
#include "fs/sysfs/modules.h"
#include "fs/sysfs/sysfs.h"
#include "fs/verbs/data_path.h"
#include "fs/vfs/builders.h"
#include "hw/ice/ice_driver.h"

namespace hcafs::fs {
namespace {

constexpr hw::DriverTable::value_type kDrivers[] = {{"ice", hw::make_ice_driver}};

}  // namespace

HostTree::HostTree(const hw::Topology& topology, const Surroundings& surroundings)
    : data_path(surroundings.data_path),
      host(surroundings.fabric.world(), topology.host, kDrivers),
      directory(make_root(surroundings)),
      controller({host, surroundings.fabric, surroundings.vfs, std::make_shared<Dentry>(directory),
                  surroundings.hosts, *topology.catalogue, surroundings.timeline}),
      log_writer_(
          host.subscribe([this](const hw::Event& event) { write_log_lines(kernel_log, event); })) {}

DirectoryPtr HostTree::files_for_grafts(const Surroundings& surroundings) {
  const DaemonServices& services = surroundings.services;
  const hw::Cluster* cluster = surroundings.hosts.cluster();
  const auto network = [this, &services](const Call& call) -> TextResult {
    if (!own_network && services.make_network && !host.spec().machine.shares_network) {
      if (call.other_user) return failure(EPERM, "only the mount's owner can enter the network");
      TRY(services.make_network(*this));
    }
    return own_network ? own_network->text() : "";
  };
  // The filter of a cluster's process must suit every host that the process may move to.
  const bool traps_netlink = host.spec().netlink || cluster != nullptr;
  return directory_of(
      {{std::string(kSupervisionName),
        supervision_file(services.listener_taker, host.spec().index, traps_netlink)},
       {std::string(kNetworkName), report(network)},
       {std::string(kIndexName), constant(std::to_string(host.spec().index))},
       {std::string(kIdentityName), identity_file(cluster, host.spec())},
       {std::string(kPrivateName), data_path.directory()},
       {std::string(kRealDevName), directory_of({})}});
}

DirectoryPtr HostTree::make_root(const Surroundings& surroundings) {
  hw::Fabric& fabric = surroundings.fabric;
  const NodePtr status = report([this, &fabric](const Call&) -> TextResult {
    return status_report(host, fabric, host.world().gate.faults());
  });
  const NodePtr tree =
      report([this, &fabric](const Call&) -> TextResult { return tree_report(host, fabric); });
  const NodePtr cables = report([&fabric, &hosts = surroundings.hosts](const Call&) -> TextResult {
    return fabric_report(fabric, hosts.cluster());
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
       {"events", events_file(host.journal())},
       {"debug", merged({directory_of({{"status.json", status},
                                       {"tree.json", tree},
                                       {"fabric.json", cables},
                                       {"ethtool", ethtool_directories(host)}}),
                         debug_directories(host)})}});
  const DirectoryPtr linked = merged({directory_of({{"dev", dev(&linked_stand_ins)}}), root});
  root->root_key = host.spec().index + 1;
  root->host_name = host.spec().name;
  const auto hidden = [for_grafts = files_for_grafts(surroundings),
                       hosts = surroundings.directory_of_hosts](std::string_view name) {
    return name == kHostsName ? hosts : for_grafts->find(name);
  };
  const auto is_reserved = [this](std::string_view name) {
    return host.inventory().has_used_netdev_name(name);
  };
  DirectoryPtr whole =
      merged({with_views({root, linked, is_reserved, [this] { host.world().note_freed_names(); }}),
              unlisted(hidden)});
  whole->root_key = root->root_key;
  whole->host_name = root->host_name;
  return whole;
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
