#include <rdma/rdma_user_cm.h>
#include <sys/sysmacros.h>

#include "fs/abi/nldev.h"
#include "hw/drivers/driver_abi.h"
#include "hw/host/char_device.h"
#include "hw/host/codes.h"

namespace hcafs::fs::nldev {
namespace {

// RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE and _MONITOR_MODE, which older kernel headers lack.
constexpr unsigned kPrivilegedQkeyAttribute = RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC + 1;
constexpr unsigned kMonitorModeAttribute = 103;

NetlinkAttributes describe_device(hw::Device& device) {
  constexpr Word<hw::Transport> kProtocols[] = {{"ib", hw::Transport::kInfiniBand},
                                                {"roce", hw::Transport::kRoce},
                                                {"iw", hw::Transport::kIwarp}};
  const hw::DeviceSpec& spec = device.spec();
  const hw::Identity& identity = device.adapter()->identity();
  NetlinkAttributes attributes;
  attributes.number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, device.netlink_port_count())
      .number<U64>(RDMA_NLDEV_ATTR_CAP_FLAGS, driver_abi(spec).capabilities(spec))
      .number<U64>(RDMA_NLDEV_ATTR_NODE_GUID, identity.node_guid.value)
      .number<U64>(RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, identity.sys_image_guid.value)
      .number<U8>(RDMA_NLDEV_ATTR_DEV_NODE_TYPE, static_cast<U8>(spec.node_type))
      .number<U8>(
          RDMA_NLDEV_ATTR_DEV_DIM,
          device.adaptive_moderation().value_or(driver_abi(spec).adaptive_moderation) ? 1 : 0);
  if (const std::string version = device.adapter()->fw_ver(); !version.empty())
    attributes.text(RDMA_NLDEV_ATTR_FW_VERSION, version.substr(0, 31));
  std::string_view protocol = driver_abi(spec).protocol;
  if (protocol.empty()) protocol = word_for(kProtocols, spec.transport(spec.first_port()));
  if (!protocol.empty()) attributes.text(RDMA_NLDEV_ATTR_DEV_PROTOCOL, protocol);
  return attributes;
}

NetlinkAttributes describe_port(const NetlinkQuery& query, const hw::DevicePort& port) {
  const hw::PortStatus status = port.status();
  NetlinkAttributes attributes = handle_of(port);
  if (port.transport() == hw::Transport::kInfiniBand) {
    const U64 second_mask = hw::cap_mask2(status.cap_mask, status.rate, port.spec().rate);
    attributes.number<U64>(RDMA_NLDEV_ATTR_CAP_FLAGS, second_mask << 32 | status.cap_mask)
        .number<U64>(RDMA_NLDEV_ATTR_SUBNET_PREFIX, port.spec().subnet_prefix)
        .number<U32>(RDMA_NLDEV_ATTR_LID, status.lid)
        .number<U32>(RDMA_NLDEV_ATTR_SM_LID, status.sm_lid)
        .number<U8>(RDMA_NLDEV_ATTR_LMC, port.spec().lid_mask_count);
  } else if (const hw::NetdevPtr netdev = associated_netdev(port); netdev && !query.in_container) {
    attributes.number<U32>(RDMA_NLDEV_ATTR_NDEV_INDEX, netdev->ifindex())
        .text(RDMA_NLDEV_ATTR_NDEV_NAME, netdev->name());
  }
  return attributes.number<U8>(RDMA_NLDEV_ATTR_PORT_STATE, static_cast<U8>(status.state))
      .number<U8>(RDMA_NLDEV_ATTR_PORT_PHYS_STATE, static_cast<U8>(status.phys_state));
}

NetlinkAttributes describe_node(std::string_view name, hw::DeviceNumber dev, U64 abi) {
  return NetlinkAttributes()
      .number<U64>(RDMA_NLDEV_ATTR_CHARDEV, makedev(dev.major, dev.minor))
      .number<U64>(RDMA_NLDEV_ATTR_CHARDEV_ABI, abi)
      .text(RDMA_NLDEV_ATTR_CHARDEV_NAME, name);
}

Result<Messages> get_verbs_node(const NetlinkQuery& query, const hw::Device& device) {
  const auto number = device.numbers().verbs;
  if (!number) return failure(EOPNOTSUPP, "the device has no verbs node");
  if (query.request.has(RDMA_NLDEV_ATTR_PORT_INDEX)) return invalid("a verbs node has no port");
  return Messages{
      describe_node(fmt::format("uverbs{}", *number), hw::kStandInDev,
                    device.spec().verbs_abi.value_or(0))
          .number<U32>(RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, driver_abi(device.spec()).driver_id)};
}

Result<Messages> get_mad_node(const NetlinkQuery& query, hw::CharDevice::Type type) {
  constexpr U64 kMadAbi = 5;  // IB_USER_MAD_ABI_VERSION
  const hw::DevicePort port = TRY(port_asked_for(query));
  for (const hw::CharDevice& node : hw::char_devices_of(port.device)) {
    if (node.type == type && node.port.number == port.number)
      return Messages{describe_node(node.name(), node.dev(), kMadAbi)
                          .number<U32>(RDMA_NLDEV_ATTR_PORT_INDEX, port.number)};
  }
  return failure(EOPNOTSUPP, "the port has no such node");
}

}  // namespace

hw::NetdevPtr associated_netdev(const hw::DevicePort& port) {
  const hw::Adapter& adapter = *port.device->adapter();
  if (adapter.kind() != hw::AdapterKind::kBond) return adapter.netdev(port.number);
  const hw::AdapterPtr active = adapter.bond()->active_leg();
  return (active ? active : adapter.parent())->netdev(1);
}

Result<Messages> get_devices(const NetlinkQuery& query) {
  return for_devices(query, describe_device);
}

// As nldev_set_doit, which acts on the first attribute that it knows.
Result<Messages> set_device(const NetlinkQuery& query) {
  const hw::DevicePtr device = TRY(device_asked_for(query));
  TRY(query.host.world().change([&]() -> Status {
    if (const auto name = query.request.text(RDMA_NLDEV_ATTR_DEV_NAME))
      return device->rename(*name);
    if (query.request.has(RDMA_NLDEV_NET_NS_FD))
      return failure(EOPNOTSUPP, "a device cannot move to another network namespace");
    if (query.request.has(RDMA_NLDEV_ATTR_DEV_DIM))
      device->set_adaptive_moderation(TRY(query.request.flag(RDMA_NLDEV_ATTR_DEV_DIM)));
    return {};
  }));
  return Messages();
}

Result<Messages> get_ports(const NetlinkQuery& query) {
  if (!query.request.is_dump()) return Messages{describe_port(query, TRY(port_asked_for(query)))};
  const hw::DevicePtr device = TRY(device_asked_for(query));
  Messages messages;
  for (const hw::PortNumber port : device->spec().port_numbers())
    messages.push_back(describe_port(query, {device, port}));
  return messages;
}

Result<Messages> get_system(const NetlinkQuery& query) {
  const hw::CoreSettings settings = query.host.core_settings();
  return Messages{NetlinkAttributes()
                      .number<U8>(RDMA_NLDEV_SYS_ATTR_NETNS_MODE, settings.shares_devices ? 1 : 0)
                      .number<U8>(kPrivilegedQkeyAttribute, settings.privileged_qkey ? 1 : 0)
                      .number<U8>(kMonitorModeAttribute, 1)
                      .number<U8>(RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, 1)};
}

Result<Messages> set_system(const NetlinkQuery& query) {
  TRY(query.host.world().change([&]() -> Status {
    hw::CoreSettings settings = query.host.core_settings();
    if (query.request.has(RDMA_NLDEV_SYS_ATTR_NETNS_MODE)) {
      const bool shares = TRY(query.request.flag(RDMA_NLDEV_SYS_ATTR_NETNS_MODE));
      // As rdma_compatdev_set(): the sender's own namespace is a second one.
      if (query.in_container && shares != settings.shares_devices)
        return failure(EBUSY, "another network namespace exists");
      settings.shares_devices = shares;
    } else {
      settings.privileged_qkey = TRY(query.request.flag(kPrivilegedQkeyAttribute));
    }
    query.host.set_core_settings(settings);
    return {};
  }));
  return Messages();
}

Result<Messages> get_char_device(const NetlinkQuery& query) {
  const std::string type = TRY(query.request.text(RDMA_NLDEV_ATTR_CHARDEV_TYPE));
  if (query.request.has(RDMA_NLDEV_ATTR_DEV_INDEX)) {
    const hw::DevicePtr device = TRY(device_asked_for(query));
    if (type == "uverbs") return get_verbs_node(query, *device);
    if (type == "umad") return get_mad_node(query, hw::CharDevice::Type::kMad);
    if (type == "issm") return get_mad_node(query, hw::CharDevice::Type::kSubnetManager);
  } else if (query.request.has(RDMA_NLDEV_ATTR_PORT_INDEX)) {
    return invalid("a port needs a device");
  } else if (type == "rdma_cm") {
    return Messages{describe_node(type, hw::kCmStandInDev, RDMA_USER_CM_ABI_VERSION)};
  }
  return failure(EOPNOTSUPP, "no such node");
}

}  // namespace hcafs::fs::nldev
