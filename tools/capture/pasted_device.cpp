#include "tools/capture/pasted_device.h"

#include "hw/util/numbers.h"
#include "tools/capture/paste_values.h"

namespace hcafs::capture {
namespace {

void put_file(hw::Files& files, const std::string& path, const std::string& value,
              int read_error = 0) {
  files.try_emplace(
      path, hw::FileSpec{.text = read_error != 0 ? "" : value + '\n', .read_error = read_error});
  for (std::string parent = above(path); !parent.empty(); parent = above(parent))
    files[parent] = {.kind = FileKind::kDirectory};
}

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

void complete_port(SurveyedDevice& device, hw::PortNumber port, const SurveyWatcher& watcher) {
  const std::string top = fmt::format("ports/{}/", port);
  const auto hint = [&](const char* name) {
    return value_in(device.hints, top + name).value_or("");
  };
  // rdma link gives a LID for InfiniBand, and else only a netdev.
  if (!hint("subnet_prefix").empty()) put_file(device.files, top + "link_layer", "InfiniBand");
  if (!hint("netdev").empty()) {
    if (!device.files.contains(top + "lid")) put_file(device.files, top + "link_layer", "Ethernet");
    put_file(device.netdevs[hint("netdev")], "dev_port", std::to_string(port - 1));
  }
  if (const auto rate = rate_text(hint("gigabits"), hint("lanes"), hint("speed"));
      rate && !device.files.contains(top + "rate")) {
    put_file(device.files, top + "rate", *rate);
    if (hint("lanes").empty())
      watcher.note(
          fmt::format("{}/{}: its rate is taken to be {}", as_word(device.name), port, *rate));
  }
  if (!hint("guid").empty()) {
    const bool is_empty = hint("guid").find_first_not_of("0:") == std::string::npos &&
                          value_in(device.files, top + "link_layer") == "Ethernet";
    const std::string prefix = is_empty                        ? hint("guid")
                               : hint("subnet_prefix").empty() ? "fe80:0000:0000:0000"
                                                               : hint("subnet_prefix");
    put_file(device.files, top + "gids/0", prefix + ':' + hint("guid"));
  }
}

}  // namespace

SurveyedDevice PastedDevice::surveyed(const SurveyWatcher& watcher) const {
  SurveyedDevice device{.name = name, .has_modes = false, .is_partial = true};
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
  if (was_masked) watcher.note(as_word(name) + ": its masked digits are made up");
  // Verbs cut a version to three numbers, and give a vendor that need not be PCI's.
  for (const char* weak : {"fw_ver", "node_type"}) {
    if (const auto value = value_in(device.hints, weak)) put_file(device.files, weak, *value);
  }
  if (!device.pci.contains("vendor")) device.pci.erase("device");

  std::set<hw::PortNumber> all = ports;
  const auto count =
      std::max(number_in(device.hints, "ports"), number_in(device.hints, "phys_port_cnt"));
  if (!all.contains(0))
    all.insert(static_cast<hw::PortNumber>(std::max<std::uint64_t>(1, count.value_or(1))));
  device.files["ports"] = {.kind = FileKind::kDirectory};
  for (const hw::PortNumber port : all) {
    device.files[fmt::format("ports/{}", port)] = {.kind = FileKind::kDirectory};
    complete_port(device, port, watcher);
  }
  return device;
}

}  // namespace hcafs::capture
