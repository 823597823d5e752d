#include "tools/capture/pasted_device.h"

#include <algorithm>

#include "hw/drivers/driver_abi.h"
#include "hw/util/numbers.h"
#include "tools/capture/known_parts.h"
#include "tools/capture/pasted_port.h"

namespace hcafs::capture {
namespace {

// The same digit of each GUID of a device gets the same value, so those that were equal stay so.
std::string unmasked(std::string value, const std::string& device) {
  const std::string digits = fmt::format("{:016x}", mix(0, device));
  std::size_t from_end = 0;
  for (std::size_t at = value.size(); at-- > 0;) {
    if (value[at] == 'x') value[at] = digits[from_end % digits.size()];
    if (value[at] != ':') ++from_end;
  }
  return value;
}

// Verbs and hca_type each give a part's PCI ids in their own way.
void complete_ids(SurveyedDevice& device) {
  constexpr std::uint64_t kIntelFabricOui = 0x1175;
  if (!device.pci.contains("vendor")) device.pci.erase("device");
  if (number_in(device.pci, "vendor") == kIntelFabricOui) {
    const bool is_omni_path =
        device.name.starts_with("hfi") ||
        part_with_ids(0x8086, number_in(device.pci, "device").value_or(0)) != nullptr;
    device.pci.at("vendor").text = is_omni_path ? "0x8086\n" : "0x1077\n";
  }
  // Mellanox's hca_type has the device id in decimal. A number below these was cut short.
  const auto id = parse_index(lower_case(value_in(device.files, "hca_type").value_or("")), "mt");
  if (id && *id >= 0x1000 && *id <= 0xffff &&
      number_in(device.pci, "vendor").value_or(kMellanoxVendor) == kMellanoxVendor) {
    put_file(device.pci, "vendor", fmt::format("0x{:04x}", kMellanoxVendor));
    put_file(device.pci, "device", fmt::format("0x{:04x}", *id));
  }
  if (const auto address =
          hw::parse_pci_address(value_in(device.hints, "pci_address").value_or("")))
    device.pci_path = {*address};
}

// udev adds "v" and a number to the name of the parent, as in enp59s0f0v0 and ibs1v12.
bool names_virtual_function(std::string_view name) {
  constexpr std::string_view kStems[] = {"en", "ib", "roce", "iw"};
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t at = name.rfind('v');
  return std::any_of(std::begin(kStems), std::end(kStems),
                     [&](std::string_view stem) { return name.starts_with(stem); }) &&
         at != std::string_view::npos && at + 1 < name.size() && is_one_of(kDigits, name[at - 1]) &&
         is_one_of(kDigits, name[at + 1]);
}

// Most drivers give the PCI revision as hw_ver, and some give the subsystem's id.
void settle_hardware_version(SurveyedDevice& device, const std::string& driver,
                             const SurveyWatcher& watcher) {
  const auto version = number_in(device.hints, "hw_ver");
  if (hw::driver_abi(driver).hw_ver_is_subsystem) {
    if (const auto id = version ? version : number_in(device.pci, "device"); id && *id <= 0xffff)
      return put_file(device.pci, "subsystem_device", fmt::format("0x{:04x}", *id));
  } else if (version && *version <= 0xff && (*version != 0 || device.pci.contains("vendor"))) {
    device.pci.erase("revision");
    return put_file(device.pci, "revision", fmt::format("0x{:02x}", *version));
  }
  if (version > 0U)
    watcher.warn(fmt::format("{}: the replay cannot have the hw_ver {:#x}, and has the model's",
                             as_word(device.name), *version));
}

}  // namespace

void put_file(hw::Files& files, const std::string& path, const std::string& value, int read_error) {
  files.try_emplace(
      path, hw::FileSpec{.text = read_error != 0 ? "" : value + '\n', .read_error = read_error});
  for (std::string parent = above(path); !parent.empty(); parent = above(parent))
    files[parent] = {.kind = FileKind::kDirectory};
}

void settle_pasted_device(SurveyedDevice& device, const SurveyWatcher& watcher) {
  const std::string driver = driver_of(device);
  if (const auto id = number_in(device.pci, "device");
      id && number_in(device.pci, "vendor") == kMellanoxVendor && driver.starts_with("mlx") &&
      !device.lacks.contains("hca_type"))
    put_file(device.files, "hca_type", fmt::format("MT{}", *id));
  settle_hardware_version(device, driver, watcher);
  // Only ibstat and ibv_devinfo give the node type. Without them it follows from the driver.
  const ModellessDriver* modelless = modelless_driver(driver);
  const KnownPart* part = part_of(device);
  if (driver == "efa") put_file(device.files, "node_type", "7: unspecified");
  if (driver == "siw" || (modelless != nullptr && modelless->is_iwarp) ||
      (part != nullptr && part->model == "x722") || device.name.starts_with("iw") ||
      device.name.starts_with("i40iw"))
    put_file(device.files, "node_type", "4: RNIC");
  for (const std::string& name : names_below(device.files, "ports")) {
    if (const auto port = parse_index(name)) settle_pasted_port(device, *port, watcher);
  }
}

SurveyedDevice PastedDevice::surveyed(const SurveyWatcher& watcher) const {
  SurveyedDevice device{.name = name, .has_modes = false, .is_partial = true, .lacks = lacks};
  bool was_masked = false;
  for (const auto& [path, fact] : facts) {
    const bool is_masked = (path.ends_with("guid") || path.ends_with("prefix") ||
                            path.find("/gids/") != std::string::npos) &&
                           fact.value.find('x') != std::string::npos;
    was_masked = was_masked || is_masked;
    const std::string value = is_masked ? unmasked(fact.value, name) : fact.value;
    if (last_name(path).starts_with('?')) {
      put_file(device.hints, below(above(path), last_name(path).substr(1)), value);
    } else if (path.starts_with("device/")) {
      put_file(device.pci, last_name(path), value, fact.read_error);
    } else {
      put_file(device.files, path, value, fact.read_error);
    }
  }
  if (was_masked) {
    watcher.note(as_word(name) + ": its masked digits are made up");
    put_file(device.hints, "masked", "yes");
  }
  // Verbs cut a version to three numbers, so what another tool says comes first.
  for (const char* weak : {"fw_ver", "node_type"}) {
    if (const auto value = value_in(device.hints, weak)) put_file(device.files, weak, *value);
  }
  if (device.hints.contains("no_fw_ver")) put_file(device.files, "fw_ver", "");
  complete_ids(device);

  std::set<hw::PortNumber> all = ports;
  const auto count =
      std::max(number_in(device.hints, "ports"), number_in(device.hints, "phys_port_cnt"));
  if (!all.contains(0))
    all.insert(static_cast<hw::PortNumber>(std::max<std::uint64_t>(1, count.value_or(1))));
  device.files["ports"] = {.kind = FileKind::kDirectory};
  for (const hw::PortNumber port : all) {
    device.files[fmt::format("ports/{}", port)] = {.kind = FileKind::kDirectory};
    complete_pasted_port(device, port, watcher);
  }
  if (names_virtual_function(name) ||
      std::any_of(device.netdevs.begin(), device.netdevs.end(),
                  [](const auto& netdev) { return names_virtual_function(netdev.first); }))
    put_file(device.hints, "virtual", "yes");
  return device;
}

}  // namespace hcafs::capture
