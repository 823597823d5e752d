#include "tools/capture/find_devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>

namespace hcafs::capture {
namespace {

bool has_numbered_ports(SourceTree& source, const std::string& directory) {
  const auto names = source.names_or_none(below(directory, "ports"));
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    // The configfs of rdma_cm has a folder like a device's, with only such settings in it.
    const auto files = source.names_or_none(below(directory, "ports/" + name));
    return parse_index(name) &&
           (files.empty() || !std::all_of(files.begin(), files.end(), [](const std::string& file) {
              return file.starts_with("default_roce_");
            }));
  });
}

void add_class_members(SourceTree& source, const std::string& sys, FoundDevices& found,
                       const SurveyWatcher& watcher) {
  found = {.sys = sys};
  const std::string directory = below(sys, "class/infiniband");
  for (const std::string& name : source.names_or_none(directory)) {
    const auto path = source.resolve(below(directory, name), sys);
    if (!path)
      watcher.warn(fmt::format("{}: the link leads to nothing in the source",
                               as_word(below(directory, name))));
    if (path && source.inspect(*path).kind == FileKind::kDirectory)
      found.devices.emplace_back(name, *path);
  }
}

// Searches breadth first, and follows no symlink.
FoundDevices search(SourceTree& source, const SurveyWatcher& watcher) {
  constexpr std::size_t kMostDirectories = 500'000;
  const auto is_directory = [&](const std::string& path) {
    return source.inspect(path).kind == FileKind::kDirectory;
  };
  FoundDevices found;
  std::size_t seen = 0;
  for (std::vector<std::string> level = {""}; !level.empty() && seen < kMostDirectories;) {
    for (const std::string& directory : level) {
      if (!is_directory(below(directory, "class")) ||
          !is_directory(below(directory, "class/infiniband")))
        continue;
      if (!found.sys) {
        add_class_members(source, directory, found, watcher);
      } else {
        watcher.warn(fmt::format("{} is another host's, and is left out", as_word(directory)));
      }
    }
    if (found.sys) break;
    for (const std::string& directory : std::exchange(level, {})) {
      watcher.progress(++seen);
      if (has_numbered_ports(source, directory)) {
        found.devices.emplace_back(directory.empty() ? source.own_name() : last_name(directory),
                                   directory);
        continue;
      }
      for (const std::string& name : source.names_or_none(directory)) {
        if (is_directory(below(directory, name))) level.push_back(below(directory, name));
      }
    }
  }
  return found;
}

}  // namespace

FoundDevices find_devices(SourceTree& source, const SurveyWatcher& watcher) {
  FoundDevices found = search(source, watcher);
  std::map<std::string, std::uint32_t> verbs_numbers;
  const auto verbs = found.sys
                         ? source.resolve(below(*found.sys, "class/infiniband_verbs"), found.sys)
                         : std::nullopt;
  for (const std::string& name :
       verbs ? source.names_or_none(*verbs) : std::vector<std::string>()) {
    const auto number = parse_index(name, "uverbs");
    const auto file = source.resolve(below(*verbs, name + "/ibdev"), found.sys);
    const TextResult device = number && file ? source.read(*file) : Error();
    if (device) verbs_numbers.emplace(trimmed(device->substr(0, device->find('\0'))), *number);
  }
  for (const auto& [name, number] : verbs_numbers) found.with_verbs.insert(name);
  const auto order = [&](const std::string& name) {
    const auto number = verbs_numbers.find(name);
    // This is a natural sort, so that mlx5_10 follows mlx5_9.
    const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    return std::tuple(number == verbs_numbers.end() ? ~0U : number->second, stem, name.size(),
                      name);
  };
  std::stable_sort(found.devices.begin(), found.devices.end(),
                   [&](const auto& a, const auto& b) { return order(a.first) < order(b.first); });
  return found;
}

std::map<hw::PciAddress, std::string> find_functions(SourceTree& source, const std::string& sys) {
  std::map<hw::PciAddress, std::string> found;
  std::vector<std::string> ahead;
  for (const std::string& name : source.names_or_none(below(sys, "devices"))) {
    if (name.starts_with("pci")) ahead.push_back(below(sys, "devices/" + name));
  }
  while (!ahead.empty()) {
    const std::string directory = std::move(ahead.back());
    ahead.pop_back();
    for (const std::string& name : source.names_or_none(directory)) {
      const auto address = hw::parse_pci_address(name);
      if (address && source.inspect(below(directory, name)).kind == FileKind::kDirectory)
        ahead.push_back(found[*address] = below(directory, name));
    }
  }
  // A hypervisor's root buses hang elsewhere.
  for (const std::string& name : source.names_or_none(below(sys, "bus/pci/devices"))) {
    const auto address = hw::parse_pci_address(name);
    if (!address || found.contains(*address)) continue;
    if (const auto directory = source.resolve(below(sys, "bus/pci/devices/" + name), sys))
      found[*address] = *directory;
  }
  return found;
}

}  // namespace hcafs::capture
