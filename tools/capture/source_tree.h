#pragma once

#include <fmt/format.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/vfs/vfs.h"
#include "hw/host/spec.h"

namespace hcafs::capture {

using FileKind = hw::FileSpec::Kind;

// Every real sysfs value is far smaller than this limit.
constexpr std::size_t kMaxCapturedFileBytes = 1 << 20;

// The files to capture a host from. Paths are relative to the root, "", and contain no symlink.
class SourceTree {
 public:
  SourceTree() = default;
  virtual ~SourceTree() = default;
  SourceTree(const SourceTree&) = delete;
  SourceTree& operator=(const SourceTree&) = delete;

  // Like lstat(2), gives the kind and mode, plus a symlink's target. A FIFO or a device node counts
  // as absent.
  virtual hw::FileSpec inspect(const std::string& path) = 0;
  // The names are sorted.
  virtual Result<std::vector<std::string>> list(const std::string& directory) = 0;
  virtual TextResult read(const std::string& file) = 0;
  // Names the device when the source is itself one device's directory.
  [[nodiscard]] virtual std::string own_name() const { return "rdma0"; }

  // Returns the whole source if it is plain text, such as a bug report. Otherwise returns null.
  [[nodiscard]] virtual const std::string* loose_text() const { return nullptr; }

  // Empty for what is no directory, or cannot be listed.
  std::vector<std::string> names_or_none(const std::string& directory);
  // Resolves symlinks inside the tree, and returns nullopt if one escapes or dangles. `sys` is
  // where an absolute symlink to /sys leads.
  std::optional<std::string> resolve(const std::string& path,
                                     const std::optional<std::string>& sys);
};

using SourceTreePtr = std::unique_ptr<SourceTree>;

inline std::string below(const std::string& directory, std::string_view name) {
  return directory.empty() ? std::string(name) : fmt::format("{}/{}", directory, name);
}
inline std::string above(const std::string& path) {
  return path.substr(0, path.rfind('/') == std::string::npos ? 0 : path.rfind('/'));
}
inline std::string last_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// A read or a listing that takes longer than `timeout` fails with ETIMEDOUT.
SourceTreePtr folder_source(const std::string& folder, Duration timeout);

// A tar or zip archive, compressed or not, a ttar, or any other text. `progress` gets the count of
// entries so far.
Result<SourceTreePtr> archive_source(int descriptor,
                                     const std::function<void(std::size_t)>& progress);

// A simulated host, with no mount.
SourceTreePtr simulated_source(fs::Vfs& vfs);

}  // namespace hcafs::capture
