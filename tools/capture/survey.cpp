#include "tools/capture/survey.h"

#include <fmt/format.h>
#include <net/if_arp.h>

#include <algorithm>
#include <set>

#include "hw/host/netdev.h"
#include "hw/topology/quantities.h"
#include "hw/util/text.h"
#include "tools/capture/attributes.h"
#include "tools/capture/find_devices.h"
#include "tools/capture/known_models.h"
#include "tools/capture/stored_tree.h"

namespace hcafs::capture {
namespace {

// Whether a topology can express this entry. An archive allows paths that a topology does not.
bool can_be_stated(const std::string& path, const hw::FileSpec& file) {
  // Escaping its braces may double it.
  const auto is_path = [](const std::string& text) {
    return !text.empty() && text.size() <= hw::kMaxPathBytes / 2 && is_utf8(text) &&
           text.find('\0') == std::string::npos;
  };
  return file.kind != FileKind::kAbsent && is_path(path) && last_name(path).size() <= NAME_MAX &&
         (file.kind != FileKind::kLink || is_path(file.text));
}

class Surveyor {
 public:
  Surveyor(SourceTree& source, std::optional<std::string> sys, const SurveyWatcher& watcher,
           SurveyGuide guide)
      : source_(source), sys_(std::move(sys)), watcher_(watcher), guide_(std::move(guide)) {
    read_recorded_errors();
  }

  SurveyedDevice survey_device(const std::string& name, const std::string& directory) {
    SurveyedDevice device{.name = usable_name(name), .surveyed_at = RealTime::clock::now()};
    walk(name, directory, "", device.files);
    device.has_modes = std::any_of(device.files.begin(), device.files.end(), [](const auto& file) {
      return file.second.kind == FileKind::kFile && (file.second.mode & 0222) == 0;
    });
    device.is_software =
        ('/' + directory).find("/devices/virtual/infiniband/") != std::string::npos;
    device.shows_netdevs = sys_ && source_.resolve(below(*sys_, "class/net"), sys_);
    survey_parent(directory, device);
    std::set<std::string> named = {value_in(device.files, "parent").value_or("")};
    for (const std::string& port : names_below(device.files, "ports"))
      named.insert(
          value_in(device.files, fmt::format("ports/{}/gid_attrs/ndevs/0", port)).value_or(""));
    for (const std::string& netdev : named) {
      if (sys_ && hw::check_netdev_name(netdev))
        survey_netdev(below(*sys_, "class/net/" + netdev), device);
    }
    survey_children(device);
    return device;
  }

  // Returns nullopt unless the PCI function is an RDMA adapter.
  std::optional<SurveyedDevice> survey_bare_function(const std::string& directory) {
    hw::Files ids;
    for (const char* name : {"vendor", "device", "class"}) take_into(ids, directory, name);
    if (!KnownModels::built_in().is_adapter(ids)) return std::nullopt;
    SurveyedDevice function{.shows_netdevs = true, .surveyed_at = RealTime::clock::now()};
    survey_function(directory, function);
    return function;
  }

 private:
  void warn(const std::string& path, std::string_view what) const {
    watcher_.warn(fmt::format("{}: {}", as_word(path), what));
  }

  // hcafs-collect lists the reads that failed, each as a path, a tab, and what cat said.
  void read_recorded_errors() {
    const std::string top = above(sys_.value_or(""));
    const std::string path = below(top, "hcafs-errors");
    const TextResult text =
        source_.inspect(path).kind == FileKind::kFile ? source_.read(path) : Error();
    for (const std::string& line : split(text ? *text : "", '\n')) {
      const std::string file = below(top, line.substr(0, line.rfind('\t')));
      if (line.ends_with(": write-only")) write_only_.insert(file);
      recorded_errors_[file] = errno_ending(line).value_or(EIO);
    }
  }

  std::string usable_name(const std::string& name) {
    std::string usable = hw::check_device_name(name) && is_utf8(name) ? name : "";
    for (int number = 0; usable.empty() || !names_.insert(usable).second; ++number)
      usable = fmt::format("captured{}", number);
    if (usable != name) warn(name, "a device cannot have this name here, so it becomes " + usable);
    return usable;
  }

  hw::FileSpec take(const std::string& path) {
    watcher_.progress(++files_);
    hw::FileSpec file = source_.inspect(path);
    if (write_only_.contains(path)) file.mode = 0200;
    if (file.kind != FileKind::kFile || (file.mode & 0444) == 0) return file;
    const auto recorded = recorded_errors_.find(path);
    TextResult text =
        recorded == recorded_errors_.end() ? source_.read(path) : Error{recorded->second, {}};
    if (text && is_padded(*text)) {
      text->resize(text->find('\0'));
      // The file is all padding: tar could not read it, and did not record the errno.
      if (text->empty() && last_name(path) != "uevent")
        text = Error{last_name(above(path)) == "power" ? EIO : EINVAL, {}};
    }
    file.read_error = text.code();
    if (text) file.text = std::move(*text);
    // These reads fail on every host, for an interface that is down, or for a sensor that is out.
    const bool is_usual =
        (text.code() == EINVAL && path.find("/gid_attrs/") != std::string::npos) ||
        path.ends_with("/autosuspend_delay_ms") || path.ends_with("/speed") ||
        path.ends_with("_input");
    if (!text && !is_usual)
      warn(path, text.code() == ETIMEDOUT
                     ? "no answer, so it is kept as ETIMEDOUT"
                     : "the read fails, and is kept as " + errno_name(text.code()));
    return file;
  }

  void walk(const std::string& device, const std::string& top, const std::string& directory,
            hw::Files& into) {
    const std::string listed = directory.empty() ? top : below(top, directory);
    const auto recorded = recorded_errors_.find(listed);
    const auto names =
        recorded == recorded_errors_.end() ? source_.list(listed) : Error{recorded->second, {}};
    if (!names) {
      warn(listed, "it cannot be listed: " + errno_name(names.code()));
      if (!directory.empty()) into[directory].read_error = names.code();
      return;
    }
    for (const std::string& name : *names) {
      const std::string path = below(directory, name);
      const std::string whole = below(top, path);
      hw::FileSpec file = take(whole);
      if (!can_be_stated(path, file)) {
        warn(whole, "left out, as sysfs has no such name or kind of file");
        continue;
      }
      if (file.kind == FileKind::kLink && !source_.resolve(whole, sys_))
        warn(whole, "the link leads to nothing in the source");
      // A copy that followed links has directories here.
      if (file.kind == FileKind::kDirectory && (path == "device" || path == "subsystem"))
        file = {.kind = FileKind::kLink};
      if ((into[path] = std::move(file)).kind == FileKind::kDirectory &&
          (!guide_ || guide_(device, path)))
        walk(device, top, path, into);
    }
  }

  void take_into(hw::Files& files, const std::string& directory, const std::string& name) {
    if (hw::FileSpec file = take(below(directory, name));
        file.kind == FileKind::kFile || file.kind == FileKind::kLink)
      files[name] = std::move(file);
  }

  void survey_parent(const std::string& directory, SurveyedDevice& device) {
    if (device.is_software) return;
    const auto link = device.files.find("device");
    const bool is_in_place = last_name(above(directory)) == "infiniband" &&
                             last_name(above(above(directory))) != "class";
    const auto parent = link != device.files.end()
                            ? source_.resolve(below(directory, "device"), sys_)
                        : is_in_place ? std::optional(above(above(directory)))
                                      : std::nullopt;
    if (parent && source_.inspect(*parent).kind == FileKind::kDirectory)
      return survey_function(*parent, device);
    // In a bare copy the link dangles, but still names the function.
    for (const std::string& step :
         split(parent.value_or(link != device.files.end() ? link->second.text : ""), '/')) {
      if (const auto address = hw::parse_pci_address(step)) device.pci_path.push_back(*address);
    }
  }

  void take_aer(hw::Files& files, const std::string& directory) {
    for (const auto& [name, severity] : hw::kAerSeverities)
      take_into(files, directory, fmt::format("aer_dev_{}", name));
  }

  void survey_function(const std::string& directory, SurveyedDevice& device) {
    std::string reached;
    for (const std::string& step : split(directory, '/')) {
      reached = below(reached, step);
      const auto address = hw::parse_pci_address(step);
      if (!address) continue;
      device.pci_path.push_back(*address);
      if (reached == directory) break;
      for (const std::string_view name : kBridgeAttributes)
        take_into(device.bridges[*address], reached, std::string(name));
      take_aer(device.bridges[*address], reached);
    }
    for (const std::string& name : source_.names_or_none(directory)) {
      if (is_pci_attribute(name)) take_into(device.pci, directory, name);
      // Such as mlx5_core.rdma.0.
      const std::string inner = below(directory, name);
      if (std::count(name.begin(), name.end(), '.') == 2 && !guide_ &&
          source_.inspect(inner).kind == FileKind::kDirectory &&
          source_.inspect(below(inner, "uevent")).kind == FileKind::kFile &&
          source_.inspect(below(inner, "driver")).kind == FileKind::kAbsent) {
        device.has_unbound_auxiliary = true;
        warn(name, "an auxiliary device with no driver is left out");
      }
    }
    take_aer(device.health, directory);
    for (const std::string& chip : source_.names_or_none(below(directory, "hwmon"))) {
      if (source_.inspect(below(directory, "hwmon/" + chip)).kind != FileKind::kDirectory) continue;
      for (const char* name : {"name", "temp1_input", "temp2_input"})
        take_into(device.health, below(directory, "hwmon/" + chip), name);
    }
    for (const std::string& line : split(value_in(device.pci, "uevent").value_or(""), '\n')) {
      const auto address = line.starts_with("PCI_SLOT_NAME=")
                               ? hw::parse_pci_address(line.substr(line.find('=') + 1))
                               : std::nullopt;
      if (address && device.pci_path.empty()) device.pci_path = {*address};
    }
    for (const std::string& name : source_.names_or_none(below(directory, "net"))) {
      hw::Files port;
      if (guide_) take_into(port, below(directory, "net/" + name), "dev_port");
      if (const auto index = number_in(port, "dev_port");
          index > 0U && !guide_(device.name, fmt::format("ports/{}", *index + 1)))
        continue;
      survey_netdev(below(directory, "net/" + name), device);
    }
  }

  void survey_children(SurveyedDevice& device) {
    if (!sys_ || guide_) return;
    if (!virtual_netdevs_) {
      virtual_netdevs_.emplace();
      const std::string top = below(*sys_, "devices/virtual/net");
      for (const std::string& name : source_.names_or_none(top)) {
        if (source_.inspect(below(top, name)).kind == FileKind::kDirectory)
          take_into((*virtual_netdevs_)[name], below(top, name), "iflink");
      }
    }
    std::set<std::uint64_t> parents;
    for (const auto& [name, files] : device.netdevs) {
      if (const auto index = number_in(files, "ifindex");
          index && number_in(files, "type") == ARPHRD_INFINIBAND)
        parents.insert(*index);
    }
    for (const auto& [name, files] : *virtual_netdevs_) {
      if (parents.contains(number_in(files, "iflink").value_or(0)))
        survey_netdev(below(*sys_, "devices/virtual/net/" + name), device);
    }
  }

  void survey_netdev(const std::string& path, SurveyedDevice& device) {
    const auto directory = source_.resolve(path, sys_);
    if (!directory || device.netdevs.contains(last_name(path))) return;
    hw::Files& files = device.netdevs[last_name(path)];
    for (const std::string_view name : kNetdevAttributes) {
      if (above(std::string(name)).empty() ||
          source_.inspect(below(*directory, above(std::string(name)))).kind == FileKind::kDirectory)
        take_into(files, *directory, std::string(name));
    }
    const auto master = source_.resolve(below(*directory, "master"), sys_);
    if (master) {
      files["master"].text = last_name(*master);
      survey_netdev(*master, device);
    }
    for (const std::string& name :
         guide_ ? std::vector<std::string>() : source_.names_or_none(*directory)) {
      if (name.starts_with("upper_") && !(master && name == "upper_" + last_name(*master)))
        warn(last_name(path), fmt::format("{} on top of it is left out, but for its GIDs",
                                          as_word(name.substr(name.find('_') + 1))));
    }
    if (source_.inspect(below(*directory, "statistics")).kind != FileKind::kDirectory) return;
    for (const hw::CounterSpec& counter : hw::netdev_statistics()->counters())
      take_into(files, *directory, "statistics/" + counter.name);
  }

  SourceTree& source_;
  std::optional<std::string> sys_;
  const SurveyWatcher& watcher_;
  SurveyGuide guide_;
  // The netdevs that have no hardware, and may be IPoIB children.
  std::optional<std::map<std::string, hw::Files>> virtual_netdevs_;
  std::map<std::string, int> recorded_errors_;
  std::set<std::string> write_only_;
  std::set<std::string> names_;
  std::size_t files_ = 0;
};

}  // namespace

std::optional<std::string> value_in(const hw::Files& files, std::string_view path) {
  const auto found = files.find(path);
  if (found == files.end() || found->second.kind != hw::FileSpec::Kind::kFile ||
      found->second.read_error != 0 || !is_utf8(found->second.text))
    return std::nullopt;
  return std::string(trimmed(found->second.text));
}

std::optional<std::uint64_t> number_in(const hw::Files& files, std::string_view path,
                                       std::uint64_t most) {
  const auto text = value_in(files, path);
  const auto number = text ? parse_number(*text, 0, most) : Error();
  return number ? std::optional(*number) : std::nullopt;
}

std::vector<std::string> names_below(const hw::Files& files, const std::string& directory) {
  const std::string prefix = directory.empty() ? "" : directory + '/';
  std::vector<std::string> names;
  for (auto file = files.lower_bound(prefix);
       file != files.end() && file->first.starts_with(prefix);) {
    const std::size_t slash = file->first.find('/', prefix.size());
    if (slash == std::string::npos) names.push_back(file->first.substr(prefix.size()));
    // Skips the subtree: '0' is the character after '/', so every deeper path sorts before it.
    file = slash == std::string::npos ? std::next(file)
                                      : files.lower_bound(file->first.substr(0, slash) + '0');
  }
  return names;
}

bool is_pci_attribute(std::string_view name) {
  return is_one_of(kPciAttributes, name) || parse_index(name, "virtfn");
}

bool is_ipoib_child(const hw::Files& netdev) {
  return number_in(netdev, "type") == ARPHRD_INFINIBAND &&
         value_in(netdev, "iflink") != value_in(netdev, "ifindex");
}

Result<Survey> survey(SourceTree& source, const SurveyWatcher& watcher, const SurveyGuide& guide) {
  const FoundDevices found = find_devices(source, watcher);
  if (found.devices.size() > hw::kMaxDevices)
    return failure(EFBIG, "more than the limit of {} devices", hw::kMaxDevices);
  Surveyor surveyor(source, found.sys, watcher, guide);
  Survey devices;
  std::set<hw::PciAddress> taken;
  for (const auto& [name, directory] : found.devices) {
    SurveyedDevice& device = devices.emplace_back(surveyor.survey_device(name, directory));
    device.has_verbs = found.with_verbs.empty() || found.with_verbs.contains(name);
    // The netdevs of a function are those of its first device.
    if (!device.pci_path.empty() && taken.contains(device.pci_path.back()) &&
        !device.pci.contains("sfnum"))
      device.netdevs.clear();
    taken.insert(device.pci_path.begin(), device.pci_path.end());
  }
  if (found.sys && !guide) {
    for (const auto& [address, directory] : find_functions(source, *found.sys)) {
      if (taken.contains(address) || devices.size() == hw::kMaxDevices) continue;
      if (auto function = surveyor.survey_bare_function(directory))
        devices.push_back(std::move(*function));
    }
  }
  if (devices.empty() && !guide)
    return failure(ENODEV,
                   "there is no RDMA device in it: nothing under class/infiniband, and no folder "
                   "with ports/1. hcafs does not follow links that leave the folder, so use /sys "
                   "for a live host");
  return devices;
}

}  // namespace hcafs::capture
