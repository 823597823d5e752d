#include "fs/verbs/verbs_gids.h"

#include <cstring>
#include <optional>
#include <string>

#include "hw/host/netdev.h"

namespace hcafs::fs {
namespace {

std::optional<hw::Gid> gid_in_text(std::string_view text) { return hw::parse_ip(trimmed(text)); }

// A capture states as files the GIDs that the model cannot derive. Verbs must show what sysfs does.
hw::GidEntry shown_entry(const hw::DevicePort& port, std::uint32_t slot) {
  const std::optional<hw::GidEntry> live = port.device->gid(port.number, slot);
  hw::GidEntry entry = live.value_or(hw::GidEntry());
  const hw::FileSpec* gid = port.device->stated_file(port.number, fmt::format("gids/{}", slot));
  if (gid != nullptr && (!gid->in_place_of || gid_in_text(*gid->in_place_of) == entry.gid))
    entry.gid = gid_in_text(gid->text).value_or(entry.gid);
  const hw::FileSpec* type =
      port.device->stated_file(port.number, fmt::format("gid_attrs/types/{}", slot));
  if (type == nullptr || type->read_error != 0) return entry;
  const auto type_in = [](std::string_view text) -> std::optional<hw::GidType> {
    for (const auto& [name, known] : hw::kGidTypes) {
      if (trimmed(text) == name) return known;
    }
    return std::nullopt;
  };
  if (!type->in_place_of ||
      type_in(*type->in_place_of) == (live ? std::optional(live->type) : std::nullopt))
    entry.type = type_in(type->text).value_or(entry.type);
  return entry;
}

std::optional<ib_uverbs_gid_entry> filled_entry(const hw::DevicePort& port, std::uint32_t slot) {
  const hw::GidEntry shown = shown_entry(port, slot);
  if (shown.gid == hw::Gid{}) return std::nullopt;
  ib_uverbs_gid_entry entry{
      .gid_index = slot, .port_num = port.number, .gid_type = IB_UVERBS_GID_TYPE_IB};
  std::memcpy(entry.gid, shown.gid.data(), sizeof(entry.gid));
  if (port.transport() == hw::Transport::kRoce)
    entry.gid_type =
        shown.type == hw::GidType::kV2 ? IB_UVERBS_GID_TYPE_ROCE_V2 : IB_UVERBS_GID_TYPE_ROCE_V1;
  // A VLAN or bond above the port is only a name in the model, so its entries have the port's
  // index.
  const hw::NetdevPtr netdev = port.port().upper().adapter().netdev(port.number);
  if (netdev && port.spec().link_layer == hw::LinkLayer::kEthernet)
    entry.netdev_ifindex = netdev->ifindex();
  return entry;
}

}  // namespace

Result<ib_uverbs_gid_entry> query_gid_entry(const hw::DevicePtr& device, std::uint64_t port,
                                            std::uint64_t slot) {
  const hw::DevicePort asked{device, static_cast<hw::PortNumber>(port)};
  if (asked.number != port || !device->spec().has_port(asked.number))
    return invalid("no such port");
  if (slot >= asked.spec().gid_table) return invalid("no such slot");
  const auto entry = filled_entry(asked, static_cast<std::uint32_t>(slot));
  if (!entry) return failure(ENODATA, "the slot is empty");
  return *entry;
}

Result<std::vector<ib_uverbs_gid_entry>> query_gid_table(const hw::DevicePtr& device,
                                                         std::size_t room) {
  std::vector<ib_uverbs_gid_entry> entries;
  for (const hw::PortNumber number : device->spec().port_numbers()) {
    const hw::DevicePort port{device, number};
    for (std::uint32_t slot = 0; slot < port.spec().gid_table; ++slot) {
      if (const auto entry = filled_entry(port, slot)) entries.push_back(*entry);
      if (entries.size() > room) return invalid("no room for all entries");
    }
  }
  return entries;
}

}  // namespace hcafs::fs
