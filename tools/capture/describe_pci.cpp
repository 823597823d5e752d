
#include <algorithm>

#include "hw/host/aer.h"
#include "tools/capture/describe.h"
#include "tools/capture/known_parts.h"

namespace hcafs::capture {
namespace {

// `which` is "current" or "max". Both functions return nullopt if the source lacks the value.
std::optional<std::uint64_t> generation_in(const hw::Files& files, std::string_view which) {
  constexpr std::string_view kTransfers[] = {"Unknown", "2.5", "5", "8", "16", "32", "64"};
  const std::string speed = value_in(files, fmt::format("{}_link_speed", which)).value_or("");
  for (std::size_t generation = 0; generation < std::size(kTransfers); ++generation) {
    if (speed.starts_with(kTransfers[generation])) return generation;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> width_in(const hw::Files& files, std::string_view which) {
  const auto width = number_in(files, fmt::format("{}_link_width", which), hw::kMaxPcieWidth);
  return width > 0U ? width : std::nullopt;
}

constexpr Word<std::optional<std::uint64_t> (*)(const hw::Files&, std::string_view)> kLinkKeys[] = {
    {"generation", generation_in}, {"width", width_in}};

// `port` is the bridge at the other end. A link has trained low only if both ends could do more.
void describe_link(Keys& keys, const hw::Files& own, const hw::Files& port) {
  for (const auto& [key, read] : kLinkKeys) {
    const auto now = read(own, "current");
    const auto most = now == 0U ? now : std::max(now, read(own, "max"));
    put_number(keys, std::string(key).c_str(), most);
    if (now > 0U && now < most && now < read(port, "max").value_or(~0ULL))
      keys[fmt::format("trained_{}", key)] = *now;
  }
}

void describe_aer(Keys& keys, const hw::Files& files) {
  for (const auto& [name, severity] : hw::kAerSeverities) {
    for (const std::string& line :
         split(value_in(files, fmt::format("aer_dev_{}", name)).value_or(""), '\n')) {
      const std::size_t space = line.rfind(' ');
      const auto kind = row_named(hw::aer_kinds(), "", line.substr(0, space));
      const auto count = parse_digits(line.substr(space + 1));
      if (kind && (*kind)->can_be(severity) && count > 0U)
        keys["aer"][std::string(name)][std::string((*kind)->name)] = *count;
    }
  }
}

const hw::Files& bridge_files(const SurveyedDevice& device, std::size_t step) {
  static const hw::Files none;
  const auto found = step < device.pci_path.size() ? device.bridges.find(device.pci_path[step])
                                                   : device.bridges.end();
  return found != device.bridges.end() ? found->second : none;
}

// Returns only the bridge's address if all its other keys have their default values.
Keys describe_bridge(const SurveyedDevice& device, std::size_t step) {
  const hw::Files& files = bridge_files(device, step);
  Keys keys = {{"address", to_string(device.pci_path[step])}};
  if (number_in(files, "device") != (step == 0 ? hw::kRootPortId : hw::kSwitchPortId)) {
    for (const char* name : {"vendor", "device"})
      put_hex(keys, name, number_in(files, name, 0xffff));
  }
  for (const auto& [key, read] : kLinkKeys) {
    if (const auto most = read(files, "max"); most > 0U && most != read(device.pci, "max"))
      keys[std::string(key)] = *most;
  }
  // A switch's upstream port has a link of its own.
  Keys link;
  if (step % 2 == 1) describe_link(link, files, bridge_files(device, step - 1));
  if (link.contains("trained_generation") || link.contains("trained_width")) keys.update(link);
  describe_aer(keys, files);
  return keys.size() == 1 ? keys.at("address") : keys;
}

}  // namespace

Keys describe_pci(const SurveyedDevice& device) {
  Keys keys = Keys::object();
  if (!device.pci_path.empty() && device.pci_path.size() <= hw::kMaxBridges + 1) {
    keys["address"] = to_string(device.pci_path.back());
    keys["bridges"] = Keys::array();
    for (std::size_t at = 0; at + 1 < device.pci_path.size(); ++at)
      keys["bridges"].push_back(describe_bridge(device, at));
  }
  const std::string alias = value_in(device.pci, "modalias").value_or("");
  if (alias.starts_with("pci:v") && alias.size() > 22) {
    put_hex(keys, "vendor", parse_digits(alias.substr(9, 4), 16));
    put_hex(keys, "device", parse_digits(alias.substr(18, 4), 16));
  }
  for (const char* name : {"vendor", "device", "subsystem_vendor", "subsystem_device"})
    put_hex(keys, name, number_in(device.pci, name, 0xffff));
  put_hex(keys, "class", number_in(device.pci, "class", 0xffffff));
  put_hex(keys, "revision", number_in(device.pci, "revision", 0xff));
  // A subfunction's driver is an auxiliary one.
  if (device.pci.contains("sfnum")) return keys;
  const auto driver = device.pci.find("driver");
  if (driver != device.pci.end() && driver->second.kind == FileKind::kLink &&
      hw::check_device_name(last_name(driver->second.text)))
    keys["driver"] = last_name(driver->second.text);
  if (const auto wanted = value_in(device.pci, "driver_override");
      wanted && wanted != "(null)" && hw::check_device_name(*wanted))
    keys["driver_override"] = *wanted;
  if (value_in(device.pci, "sriov_drivers_autoprobe") == "0")
    keys["sriov_drivers_autoprobe"] = false;
  const bool is_virtual = is_virtual_function(device);
  if (is_virtual) {
    // A virtual function has its card's link capabilities, but no link status.
    put_number(keys, "generation", generation_in(device.pci, "max"));
    put_number(keys, "width", width_in(device.pci, "max"));
  } else {
    describe_link(keys, device.pci, bridge_files(device, device.pci_path.size() - 2));
  }
  describe_aer(keys, device.health);
  put_number(keys, "total_vfs",
             is_virtual ? 0 : number_in(device.pci, "sriov_totalvfs", hw::kMaxVfs));
  return keys;
}

void describe_card(const SurveyedDevice& device, Keys& keys) {
  if (value_in(device.pci, "numa_node") == "-1") keys["numa_node"] = -1;
  put_number(keys, "numa_node", number_in(device.pci, "numa_node", hw::kMaxNumaNodes - 1));
  const auto millidegrees = number_in(device.health, "temp1_input", 1'000'000);
  if (!millidegrees) return;
  if (const auto chip = value_in(device.health, "name"); chip && hw::check_device_name(*chip))
    keys["hwmon"] = *chip;
  keys["temperature"] = (*millidegrees + 500) / 1000;
}

}  // namespace hcafs::capture
