#include "fs/sysfs/char_devices.h"

#include "fs/sysfs/formats.h"

namespace hcafs::fs {
namespace {

using Type = hw::CharDevice::Type;

TextResult node_uevent(hw::DeviceNumber dev, std::string_view name, mode_t mode) {
  return line("MAJOR={}\nMINOR={}\nDEVNAME=infiniband/{}{}", dev.major, dev.minor, name,
              mode == 0666 ? "\nDEVMODE=0666" : "");
}

// libibverbs opens a node only if it has the expected device number. Without netlink, libibverbs
// reads that number from this file.
TextResult show_device_number(const hw::CharDevice& node) {
  const hw::Host& host = node.port.device->adapter()->host();
  const bool is_stand_in =
      node.type == Type::kVerbs && host.has_stand_ins() && !host.spec().netlink;
  return line("{}", to_string(is_stand_in ? hw::kStandInDev : node.dev()));
}

constexpr Row<hw::CharDevice> kCharDeviceRows[] = {
    {.name = "ibdev",
     .show = [](const hw::CharDevice& node) { return line("{}", node.port.device->name()); }},
    {.name = "dev", .show = show_device_number},
    {.name = "abi_version",
     .show =
         [](const hw::CharDevice& node) {
           return line("{}", node.port.device->spec().verbs_abi.value_or(0));
         },
     .present = [](const hw::CharDevice& node) { return node.type == Type::kVerbs; }},
    {.name = "port",
     .show = [](const hw::CharDevice& node) { return line("{}", node.port.number); },
     .present = [](const hw::CharDevice& node) { return node.type != Type::kVerbs; }},
};

}  // namespace

Kobject kobject_of(const hw::CharDevice& node) {
  const hw::Adapter& adapter = *node.port.device->adapter();
  return class_device(adapter.host(), holder_of(adapter), node.class_name(), node.name(),
                      [node] { return node_uevent(node.dev(), node.name(), node.mode()); });
}

DirectoryPtr char_device_directory(const hw::CharDevice& node) {
  return fixed(merged({table(kCharDeviceRows, node), kobject_files(kobject_of(node))}));
}

DirectoryPtr rdma_cm_directory(hw::Host& host) {
  return fixed(merged(
      {directory_of(
           {{"abi_version", constant("4\n")}, {"dev", constant(to_string(hw::kRdmaCmDev) + '\n')}}),
       kobject_files({.host = &host,
                      .path = std::string(kRdmaCmPath),
                      .subsystem = "class/misc",
                      .uevent = [] { return node_uevent(hw::kRdmaCmDev, "rdma_cm", 0666); }})}));
}

}  // namespace hcafs::fs
