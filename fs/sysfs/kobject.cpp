#include "fs/sysfs/kobject.h"

#include "fs/sysfs/formats.h"

namespace hcafs::fs {
namespace {

using KobjectPtr = std::shared_ptr<const Kobject>;

TextResult accept_power_control(const bool& /*powered*/, std::string_view text) {
  const std::string_view word = written_word(text);
  if (word != "auto" && word != "on") return invalid("auto or on");
  return line("{}", word);
}

constexpr Row<bool> kPowerRows[] = {
    {.name = "autosuspend_delay_ms", .mode = 0644, .error = EIO},
    {.name = "control",
     .mode = 0644,
     .show = [](const bool& powered) { return line("{}", powered ? "on" : "auto"); },
     .accept = accept_power_control},
    {.name = "runtime_status",
     .show = [](const bool& powered) { return line("{}", powered ? "active" : "unsupported"); }},
    {.name = "runtime_active_time", .text = "0\n"},
    {.name = "runtime_suspended_time", .text = "0\n"},
};

constexpr Row<KobjectPtr> kKobjectRows[] = {
    {.name = "uevent",
     .file =
         [](const KobjectPtr& object) { return attribute(0644, object->uevent, store_uevent); }},
    {.name = "power",
     .directory =
         [](const KobjectPtr& object) { return fixed(table(kPowerRows, object->powered)); }},
    {.name = "subsystem",
     .link =
         [](const KobjectPtr& object) { return relative_link(object->path, object->subsystem); },
     .present = [](const KobjectPtr& object) { return !object->subsystem.empty(); }},
    {.name = "device",
     .link = [](const KobjectPtr& object) { return relative_link(object->path, object->parent); },
     .present = [](const KobjectPtr& object) { return !object->parent.empty(); }},
};

}  // namespace

std::string root_name(hw::PciAddress root) {
  return fmt::format("pci{:04x}:{:02x}", root.domain, root.bus);
}

std::string function_path(const hw::PciFunction& function) {
  const auto& location = function.pci();
  if (!location) return "devices/virtual";
  const std::string above = location->bridge ? function_path(*location->bridge)
                                             : "devices/" + root_name(location->address);
  return above + '/' + to_string(location->address);
}

DirectoryPtr kobject_files(Kobject kobject) {
  return table(kKobjectRows, std::make_shared<const Kobject>(std::move(kobject)));
}

DirectoryPtr class_device_files(const hw::PciFunction& function, std::string_view class_name,
                                std::string_view name, Show uevent) {
  const std::string parent = function_path(function);
  return kobject_files({.path = fmt::format("{}/{}/{}", parent, class_name, name),
                        .subsystem = fmt::format("class/{}", class_name),
                        .parent = function.pci() ? parent : "",
                        .uevent = std::move(uevent)});
}

Status store_uevent(std::string_view text) {
  const std::string_view word = written_word(text);
  for (const std::string_view action :
       {"add", "remove", "change", "move", "online", "offline", "bind", "unbind"}) {
    if (word.substr(0, word.find(' ')) == action) return {};
  }
  return invalid("not a uevent action");
}

}  // namespace hcafs::fs
