#include "fs/sysfs/uevents.h"

#include <algorithm>

#include "fs/sysfs/char_devices.h"
#include "fs/sysfs/device_files.h"
#include "fs/sysfs/device_tree.h"
#include "fs/sysfs/netdev_files.h"
#include "fs/sysfs/pci_files.h"
#include "fs/sysfs/sensor_files.h"

namespace hcafs::fs {
namespace {

using Uevents = std::vector<std::string>;
using hw::event::Action;

constexpr Word<Action> kUeventActions[] = {{"add", Action::kAdd},
                                           {"remove", Action::kRemove},
                                           {"bind", Action::kBind},
                                           {"unbind", Action::kUnbind}};

std::string encode_uevent(std::string_view action, std::string_view path,
                          std::string_view variables) {
  std::string datagram =
      fmt::format("{0}@/{1}\nACTION={0}\nDEVPATH=/{1}\n{2}", action, path, variables);
  std::replace(datagram.begin(), datagram.end(), '\n', '\0');
  return datagram;
}

std::string uevent_of(Action action, const Kobject& kobject) {
  std::string variables = uevent_variables(kobject);
  // The kernel strips MODALIAS from an unbind, so that udev does not load the module again.
  if (const std::size_t alias = variables.find("MODALIAS=");
      action == Action::kUnbind && alias != std::string::npos)
    variables.erase(alias, variables.find('\n', alias) - alias + 1);
  return encode_uevent(word_for(kUeventActions, action), kobject.path, variables);
}

std::string moved(const Kobject& kobject, std::string_view former_name) {
  const std::string former = fmt::format(
      "DEVPATH_OLD=/{}/{}\n", kobject.path.substr(0, kobject.path.rfind('/')), former_name);
  return encode_uevent("move", kobject.path, uevent_variables(kobject, former));
}

// ib_register_device() delays the device's uevent until its clients have added their nodes. The
// clients remove their nodes in reverse order.
Uevents registration(Action action, const hw::DevicePtr& device) {
  Uevents all;
  for (const hw::CharDevice& node : char_devices_of(device))
    all.push_back(uevent_of(action, kobject_of(node)));
  if (action == Action::kRemove) std::reverse(all.begin(), all.end());
  all.push_back(uevent_of(action, kobject_of(*device)));
  return all;
}

}  // namespace

std::vector<std::string> uevents_for(hw::Host& host, const hw::Event& event) {
  using namespace hw::event;
  if (const auto* added = event.as<DeviceAdded>()) return registration(Action::kAdd, added->device);
  if (const auto* removed = event.as<DeviceRemoved>())
    return registration(Action::kRemove, removed->device);
  if (const auto* renamed = event.as<DeviceRenamed>())
    return {moved(kobject_of(renamed->device), renamed->former_name)};
  if (const auto* added = event.as<NetdevAdded>())
    return {uevent_of(Action::kAdd, kobject_of(added->netdev))};
  if (const auto* removed = event.as<NetdevRemoved>())
    return {uevent_of(Action::kRemove, kobject_of(removed->netdev))};
  if (const auto* renamed = event.as<NetdevRenamed>())
    return {moved(kobject_of(renamed->netdev), renamed->former_name)};
  if (const auto* change = event.as<SensorsChanged>())
    return {uevent_of(change->action, kobject_of(change->sensors))};
  if (const auto* asked = event.as<UeventRequested>())
    return {encode_uevent(asked->action, asked->path, asked->variables)};
  if (const auto* change = event.as<FunctionChanged>())
    return {uevent_of(change->action, kobject_of(change->function))};
  if (const auto* change = event.as<AuxiliaryChanged>()) {
    if (const hw::PciFunctionPtr parent = host.pci_bus().find(change->device.parent()))
      return {uevent_of(change->action, kobject_of(*parent, change->device))};
  }
  return {};
}

}  // namespace hcafs::fs
