#include <rdma/rdma_netlink.h>

#include "fs/abi/nldev.h"
#include "fs/abi/rdma_netlink.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {
namespace {

// enum rdma_nl_notify_event_type. Linux 6.12 brought it, and the numbers below.
enum class MonitorEvent : std::uint8_t { kRegister, kUnregister, kNetdevAttach };

Notification monitor_message(NetlinkAttributes attributes, MonitorEvent type) {
  constexpr unsigned kNotifyGroup = 4;
  constexpr unsigned kMonitorCommand = 28;
  constexpr unsigned kEventTypeAttribute = 102;
  return {kNotifyGroup,
          netlink_message(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, kMonitorCommand), 0,
                          attributes.number<MonitorEvent>(kEventTypeAttribute, type).encoded())};
}

}  // namespace

// As ib_device_notify_register and ib_unregister_device.
std::vector<Notification> rdma_notifications(const hw::Event& event) {
  if (const auto* removed = event.as<hw::event::DeviceRemoved>())
    return {monitor_message(nldev::handle_of(*removed->device), MonitorEvent::kUnregister)};
  const auto* added = event.as<hw::event::DeviceAdded>();
  if (added == nullptr) return {};
  const hw::DevicePtr& device = added->device;
  std::vector messages = {monitor_message(nldev::handle_of(*device), MonitorEvent::kRegister)};
  for (const hw::PortNumber port : device->spec().port_numbers()) {
    const hw::NetdevPtr netdev = nldev::associated_netdev({device, port});
    if (!netdev || netdev->is_ipoib()) continue;
    messages.push_back(
        monitor_message(nldev::handle_of({device, port})
                            .number<std::uint32_t>(RDMA_NLDEV_ATTR_NDEV_INDEX, netdev->ifindex())
                            .text(RDMA_NLDEV_ATTR_NDEV_NAME, netdev->name()),
                        MonitorEvent::kNetdevAttach));
  }
  return messages;
}

}  // namespace hcafs::fs
