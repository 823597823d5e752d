#include <rdma/rdma_netlink.h>

#include "fs/abi/nldev.h"
#include "fs/abi/rdma_netlink.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {
namespace {

// enum rdma_nl_notify_event_type. Linux 6.12 brought it and the numbers below, and 6.13 the
// renames.
enum class MonitorEvent : std::uint8_t {
  kRegister,
  kUnregister,
  kNetdevAttach,
  kNetdevDetach,
  kRename,
  kNetdevRename
};

Notification monitor_message(NetlinkAttributes attributes, MonitorEvent type) {
  constexpr unsigned kNotifyGroup = 4;
  constexpr unsigned kMonitorCommand = 28;
  constexpr unsigned kEventTypeAttribute = 102;
  return {kNotifyGroup,
          netlink_message(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, kMonitorCommand), 0,
                          attributes.number<MonitorEvent>(kEventTypeAttribute, type).encoded())};
}

NetlinkAttributes with_netdev(NetlinkAttributes attributes, const hw::Netdev& netdev) {
  return attributes.number<std::uint32_t>(RDMA_NLDEV_ATTR_NDEV_INDEX, netdev.ifindex())
      .text(RDMA_NLDEV_ATTR_NDEV_NAME, netdev.name());
}

// Says which netdev the port has now. IPoIB's netdevs are not associated with a port.
std::vector<Notification> association(const hw::DevicePort& port) {
  if (port.spec().link_layer == hw::LinkLayer::kInfiniBand) return {};
  const hw::NetdevPtr netdev = nldev::associated_netdev(port);
  if (!netdev) return {};
  return {
      monitor_message(with_netdev(nldev::handle_of(port), *netdev), MonitorEvent::kNetdevAttach)};
}

// The port whose driver knows of the netdev. It has no device if there is no such port.
hw::DevicePort port_behind(const hw::Netdev& netdev) {
  return {netdev.is_ipoib() ? nullptr : netdev.adapter()->rdma_owner()->device(),
          netdev.port().number()};
}

// As ib_device_notify_register.
std::vector<Notification> registration(const hw::DevicePtr& device) {
  std::vector messages = {monitor_message(nldev::handle_of(*device), MonitorEvent::kRegister)};
  for (const hw::PortNumber port : device->spec().port_numbers()) {
    for (Notification& each : association({device, port})) messages.push_back(std::move(each));
  }
  return messages;
}

}  // namespace

std::vector<Notification> rdma_notifications(const hw::Event& event) {
  using namespace hw::event;
  if (const auto* added = event.as<DeviceAdded>()) return registration(added->device);
  if (const auto* removed = event.as<DeviceRemoved>())
    return {monitor_message(nldev::handle_of(*removed->device), MonitorEvent::kUnregister)};
  if (const auto* renamed = event.as<DeviceRenamed>())
    return {monitor_message(nldev::handle_of(renamed->device), MonitorEvent::kRename)};
  if (const auto* renamed = event.as<NetdevRenamed>()) {
    const hw::DevicePort port = port_behind(renamed->netdev);
    if (port.device && nldev::associated_netdev(port).get() == &renamed->netdev)
      return {monitor_message(with_netdev({}, renamed->netdev), MonitorEvent::kNetdevRename)};
  } else if (const auto* added = event.as<NetdevAdded>()) {
    const hw::DevicePort port = port_behind(added->netdev);
    if (port.device && nldev::associated_netdev(port).get() == &added->netdev)
      return association(port);
  } else if (const auto* removed = event.as<NetdevRemoved>()) {
    const hw::DevicePort port = port_behind(removed->netdev);
    if (port.device && !nldev::associated_netdev(port))
      return {monitor_message(nldev::handle_of(port), MonitorEvent::kNetdevDetach)};
  } else if (const auto* change = event.as<ActiveLegChanged>()) {
    if (const hw::DevicePort port = port_behind(change->leg); port.device) return association(port);
  }
  return {};
}

}  // namespace hcafs::fs
