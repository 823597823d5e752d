#include "fs/sysfs/kobject.h"

#include <syslog.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "fs/sysfs/formats.h"

namespace hcafs::fs {
namespace {

using KobjectPtr = std::shared_ptr<const Kobject>;

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

TextResult accept_power_control(const bool& /*powered*/, std::string_view text) {
  const std::string_view word = written_word(text);
  if (word != "auto" && word != "on") return invalid("auto or on");
  return line("{}", word);
}

// The variables that "ACTION [UUID [KEY=VALUE...]]" adds, as kobject_action_args has them.
TextResult synthetic_variables(const std::vector<std::string>& words) {
  constexpr std::string_view kActions[] = {"add",    "remove",  "change", "move",
                                           "online", "offline", "bind",   "unbind"};
  constexpr std::size_t kUuidBytes = 36;
  if (words.empty() || !is_one_of(kActions, words.front()))
    return invalid("unknown uevent action string");
  const Error malformed = invalid("incorrect uevent action arguments");
  if (words.size() > 1 &&
      (words[1].size() != kUuidBytes ||
       words[1].find_first_not_of("0123456789abcdefABCDEF-") != std::string::npos))
    return malformed;
  std::string variables = fmt::format("SYNTH_UUID={}\n", words.size() > 1 ? words[1] : "0");
  for (std::size_t at = 2; at < words.size(); ++at) {
    const auto is_plain = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '=';
    };
    if (split(words[at], '=').size() != 2 ||
        !std::all_of(words[at].begin(), words[at].end(), is_plain))
      return malformed;
    variables += fmt::format("SYNTH_ARG_{}\n", words[at]);
  }
  return variables;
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
         [](const KobjectPtr& object) {
           return attribute(0644, object->uevent, [object](std::string_view text) {
             return store_uevent(*object, text);
           });
         }},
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

const hw::Adapter* holder_of(const hw::Adapter& adapter) {
  const bool has_directory = adapter.function() || adapter.kind() == hw::AdapterKind::kSubfunction;
  return has_directory ? &adapter : adapter.parent().get();
}

const hw::Adapter* holder_of(const hw::Netdev& netdev) {
  return netdev.is_bond() || netdev.is_child() ? nullptr : holder_of(*netdev.adapter());
}

std::string function_path(const hw::PciFunction& function) {
  const std::string above = function.bridge() ? function_path(*function.bridge())
                                              : "devices/" + root_name(function.address());
  return above + '/' + to_string(function.address());
}

DirectoryPtr kobject_files(Kobject kobject) {
  return table(kKobjectRows, std::make_shared<const Kobject>(std::move(kobject)));
}

Kobject class_device(hw::Host& host, const hw::Adapter* holder, std::string_view class_name,
                     std::string_view name, Show uevent) {
  std::string parent =
      holder != nullptr ? function_path(*holder->underlying_function()) : "devices/virtual";
  if (holder != nullptr && !holder->function()) parent += '/' + holder->subfunction_name();
  return {.host = &host,
          .path = fmt::format("{}/{}/{}", parent, class_name, name),
          .subsystem = fmt::format("class/{}", class_name),
          .parent = holder != nullptr ? parent : "",
          .uevent = std::move(uevent)};
}

std::string uevent_variables(const Kobject& kobject, std::string_view extra) {
  const TextResult own = kobject.uevent ? kobject.uevent() : "";
  return fmt::format("SUBSYSTEM={}\n{}{}", last_part(kobject.subsystem), extra, own ? *own : "");
}

Status store_uevent(const Kobject& kobject, std::string_view text) {
  const std::vector<std::string> words = split(written_word(text), ' ');
  const TextResult added = synthetic_variables(words);
  if (!added) {
    kobject.host->emit({hw::event::KernelMessage{
        LOG_WARNING, fmt::format("synth uevent: /{}: {}", kobject.path, added.error().reason)}});
    kobject.host->emit({hw::event::KernelMessage{
        LOG_ERR, fmt::format("{} {}: uevent: failed to send synthetic uevent: {}",
                             last_part(kobject.subsystem), last_part(kobject.path), -EINVAL)}});
    return added.error();
  }
  // As dev_uevent_filter, which passes only a device of a bus or a class.
  if (!kobject.subsystem.empty())
    kobject.host->emit({hw::event::UeventRequested{words.front(), kobject.path,
                                                   uevent_variables(kobject, *added)}});
  return {};
}

}  // namespace hcafs::fs
