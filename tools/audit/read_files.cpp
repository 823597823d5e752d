#include "tools/audit/read_files.h"

#include "fs/vfs/reader.h"
#include "tools/audit/truth.h"

namespace hcafs::audit {
namespace {

// Shortens a path to its part below a device, with N in place of each numbered name.
std::string general_path(const std::string& path) {
  std::vector<std::string> parts = split(path, '/');
  for (const char* owner : {"infiniband", "net"}) {
    const auto found = std::find(parts.begin(), parts.end(), owner);
    if (!path.starts_with("/sys/devices/") || parts.end() - found < 3) continue;
    parts.erase(parts.begin(), found + 1);
    parts[0] = owner == std::string_view("net") ? "NETDEV" : "DEVICE";
    std::replace_if(
        parts.begin(), parts.end(),
        [](const std::string& part) { return parse_digits(part).has_value(); }, "N");
    return join(parts, "/");
  }
  return path.starts_with("/sys/devices/pci") ? "PCI/" + parts.back() : path;
}

}  // namespace

void note_files_read(const Stage& stage, AuditResult& result) {
  for (const std::string& access : stage.accesses()) {
    const std::string operation = access.substr(0, access.find(' '));
    const std::string path = access.substr(access.find(' ', operation.size() + 1) + 1);
    if (operation == "read" && !path.starts_with("/control") && !path.starts_with("/debug/") &&
        !path.starts_with("/."))
      result.read.insert(general_path(path));
    if (is_one_of(std::array{"verbs", "netlink", "mad", "ethtool", "syslog"}, operation))
      result.read.insert(operation);
  }
  fs::Vfs& vfs = stage.model().vfs();
  for (const hw::DevicePort& port : measured_ports(stage)) {
    const std::string directory =
        fmt::format("/sys/class/infiniband/{}/ports/{}/", port.device->name(), port.number);
    for (const char* pattern : {"*", "*counters/*"}) {
      const auto files = fs::expand(vfs.root(), directory + pattern);
      for (const fs::DentryPtr& file : files ? *files : std::vector<fs::DentryPtr>()) {
        if (const std::string name = general_path(file->path());
            file->directory() == nullptr && !result.read.contains(name))
          result.never_read.insert(name);
      }
    }
  }
}

}  // namespace hcafs::audit
