#include "fs/abi/nldev.h"

namespace hcafs::fs::nldev {
namespace {

// As rdma_dev_access_netns().
bool sees_devices(const NetlinkQuery& query) {
  return !query.in_container || query.host.core_settings().shares_devices;
}

}  // namespace

Result<hw::DevicePtr> device_asked_for(const NetlinkQuery& query) {
  hw::DevicePtr device =
      query.host.inventory().indexed_device(TRY(query.request.number(RDMA_NLDEV_ATTR_DEV_INDEX)));
  if (!device || !sees_devices(query)) return invalid("no such device");
  return device;
}

Result<hw::DevicePort> port_asked_for(const NetlinkQuery& query) {
  const hw::PortNumber number = TRY(query.request.number(RDMA_NLDEV_ATTR_PORT_INDEX));
  hw::DevicePort port{TRY(device_asked_for(query)), number};
  if (!port.device->spec().has_port(port.number)) return invalid("no such port");
  return port;
}

NetlinkAttributes handle_of(const hw::Device& device) {
  return NetlinkAttributes()
      .number<U32>(RDMA_NLDEV_ATTR_DEV_INDEX, device.numbers().index)
      .text(RDMA_NLDEV_ATTR_DEV_NAME, device.name());
}

NetlinkAttributes handle_of(const hw::DevicePort& port) {
  return handle_of(*port.device).number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, port.number);
}

Result<Messages> for_devices(const NetlinkQuery& query,
                             NetlinkAttributes (*describe)(hw::Device&)) {
  Messages messages;
  if (query.request.is_dump() && !sees_devices(query)) return messages;
  for (const hw::DevicePtr& device : query.request.is_dump()
                                         ? query.host.inventory().devices()
                                         : std::vector{TRY(device_asked_for(query))}) {
    messages.push_back(handle_of(*device).append(describe(*device)));
  }
  return messages;
}

}  // namespace hcafs::fs::nldev
