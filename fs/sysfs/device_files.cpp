#include "fs/sysfs/device_files.h"

#include <algorithm>

#include "fs/sysfs/counter_files.h"
#include "fs/sysfs/formats.h"
#include "fs/sysfs/stated_files.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {
namespace {

using hw::DevicePort;
using hw::DevicePtr;

DirectoryPtr counter_directories(const DevicePtr& device, std::optional<hw::PortNumber> port) {
  const auto names = [device, port] {
    return key_names(port ? device->spec().port(*port).counters : device->spec().counters);
  };
  return directory_of(Kind::kDirectory, names, [device, port](std::string_view name) -> NodePtr {
    return counter_directory(device->counters(port, name));
  });
}

DirectoryPtr slot_files(const DevicePort& port, std::uint32_t count,
                        TextResult (*show)(const DevicePort&, std::uint32_t)) {
  return numbered(Kind::kAttribute, 0, count, [port, show](std::uint32_t slot) {
    return attribute(0444, [port, show, slot] { return show(port, slot); });
  });
}

TextResult show_gid(const DevicePort& port, std::uint32_t slot) {
  return line("{}",
              hw::to_string(port.device->gid(port.number, slot).value_or(hw::GidEntry()).gid));
}

TextResult show_gid_type(const DevicePort& port, std::uint32_t slot) {
  const auto entry = port.device->gid(port.number, slot);
  if (!entry) return invalid("the slot is empty");
  return line("{}", word_for(hw::kGidTypes, entry->type));
}

TextResult show_gid_netdev(const DevicePort& port, std::uint32_t slot) {
  const auto netdev = port.device->gid(port.number, slot).value_or(hw::GidEntry()).netdev;
  if (!netdev) return invalid("the slot has no netdev");
  return line("{}", *netdev);
}

TextResult show_pkey(const DevicePort& port, std::uint32_t slot) {
  return line("0x{:04x}", port.device->pkey(port.number, slot));
}

DirectoryPtr gid_attributes(const DevicePort& port) {
  return directory_of({{"types", slot_files(port, port.spec().gid_table, show_gid_type)},
                       {"ndevs", slot_files(port, port.spec().gid_table, show_gid_netdev)}});
}

constexpr Row<DevicePort> kPortRows[] = {
    {.name = "state",
     .show =
         [](const DevicePort& port) {
           return numbered_line(hw::kPortStates, port.status().state);
         }},
    {.name = "phys_state",
     .show =
         [](const DevicePort& port) {
           return numbered_line(hw::kPhysStates, port.status().phys_state);
         }},
    {.name = "link_layer",
     .show =
         [](const DevicePort& port) {
           return line("{}", word_for(hw::kLinkLayers, port.spec().link_layer));
         }},
    {.name = "lid",
     .show = [](const DevicePort& port) { return line("0x{:x}", port.status().lid); }},
    {.name = "sm_lid",
     .show = [](const DevicePort& port) { return line("0x{:x}", port.status().sm_lid); }},
    {.name = "lid_mask_count",
     .show = [](const DevicePort& port) { return line("{}", port.spec().lid_mask_count); }},
    {.name = "sm_sl", .show = [](const DevicePort& port) { return line("{}", port.spec().sm_sl); }},
    {.name = "cap_mask",
     .show = [](const DevicePort& port) { return line("0x{:08x}", port.status().cap_mask); }},
    {.name = "rate",
     .show = [](const DevicePort& port) { return line("{}", format_rate(port.status().rate)); }},
    {.name = "gids",
     .directory =
         [](const DevicePort& port) { return slot_files(port, port.spec().gid_table, show_gid); }},
    {.name = "gid_attrs", .directory = gid_attributes},
    {.name = "pkeys",
     .directory =
         [](const DevicePort& port) { return slot_files(port, port.spec().pkey_table, show_pkey); },
     .present = [](const DevicePort& port) { return port.spec().pkey_table > 0; }},
};

DirectoryPtr as_spelled(const DevicePtr& device, const DirectoryPtr& live) {
  return device->spec().newlines ? live : without_newlines(live);
}

DirectoryPtr ports_directory(const DevicePtr& device) {
  const hw::DeviceSpec& spec = device->spec();
  return numbered(Kind::kDirectory, spec.first_port(), spec.end_port() - spec.first_port(),
                  [device](hw::PortNumber number) {
                    const DevicePort port{device, number};
                    DirectoryPtr directory = with_stated_files(
                        as_spelled(device, merged({table(kPortRows, port),
                                                   counter_directories(device, number)})),
                        port.spec().files, device);
                    // As setup_port with is_full_dev false: no counters, and none of the driver's
                    // or ib_cm's groups.
                    directory->in_container = [](const Entry& entry) {
                      return std::any_of(std::begin(kPortRows), std::end(kPortRows),
                                         [&](const auto& row) { return row.name == entry.name; });
                    };
                    return directory;
                  });
}

TextResult show_parent(const DevicePtr& device) {
  const hw::NetdevPtr netdev = device->adapter()->netdev(device->spec().first_port());
  return line("{}", netdev ? netdev->name() : "");
}

template <hw::Guid hw::Identity::*kGuid>
TextResult show_guid(const DevicePtr& device) {
  return line("{}", to_string(device->adapter()->identity().*kGuid));
}

constexpr Row<DevicePtr> kDeviceRows[] = {
    {.name = "node_type",
     .show =
         [](const DevicePtr& device) {
           return numbered_line(hw::kNodeTypes, device->spec().node_type);
         }},
    {.name = "node_guid", .show = show_guid<&hw::Identity::node_guid>},
    {.name = "sys_image_guid", .show = show_guid<&hw::Identity::sys_image_guid>},
    {.name = "fw_ver",
     .show = [](const DevicePtr& device) { return line("{}", device->adapter()->fw_ver()); }},
    {.name = "node_desc",
     .mode = 0644,
     .show = [](const DevicePtr& device) { return line("{}", device->node_desc()); },
     .store = [](const DevicePtr& device,
                 std::string_view text) { return device->set_node_desc(text); }},
    // The interface that a software device runs on.
    {.name = "parent",
     .show = show_parent,
     .present =
         [](const DevicePtr& device) {
           return !device->spec().pci && !device->spec().ports.front()->netdev.empty();
         }},

};

}  // namespace

Kobject kobject_of(const hw::Device& device) {
  return class_device(device.adapter()->host(), holder_of(*device.adapter()), "infiniband",
                      device.name(), [&device] { return line("NAME={}", device.name()); });
}

DirectoryPtr device_directory(const hw::DevicePtr& device) {
  const DirectoryPtr own = as_spelled(
      device, merged({table(kDeviceRows, device), counter_directories(device, std::nullopt),
                      kobject_files(kobject_of(*device))}));
  DirectoryPtr directory =
      with_stated_files(fixed(merged({directory_of({{"ports", ports_directory(device)}}), own})),
                        device->spec().files, device);
  directory->renamable = true;
  directory->in_container = [](const Entry& entry) {
    return entry.kind != Kind::kDirectory || entry.name == "ports" || entry.name == "power";
  };
  return directory;
}

}  // namespace hcafs::fs
