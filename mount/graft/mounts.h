#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/root/views.h"
#include "hw/util/result.h"

namespace hcafs::mount {

// The steps that grafts are made of.

// `directory` is relative to the root. Returns the entries sorted, or nullopt if it cannot be read.
std::optional<std::vector<fs::ForeignEntry>> entries_of(const std::string& directory);
inline std::vector<fs::ForeignEntry> entries_if_any(const std::string& directory) {
  return entries_of(directory).value_or(std::vector<fs::ForeignEntry>());
}
std::string name_in(const fs::ForeignEntry& entry);

// Keeps mounts made at or below `path` from propagating to other namespaces. Sets errno if it
// fails.
bool make_slave(const std::string& path);

Status attach_mount(const Descriptor& mount, const std::string& path);
// Makes a recursive bind mount. `from` is relative to the descriptor `directory`, which still works
// after something is mounted over it. Neither is followed if it is a link.
Status bind(int directory, const std::string& from, const std::string& to);
// Like bind, but ignores ENOENT. An entry may be removed after listing, or hidden by a fault.
Status bind_if_there(int directory, const std::string& from, const std::string& to);
// Makes a file to mount something of that type on, such as S_IFCHR. Listings give the type of the
// mount point, not of what is mounted there, and programs such as find(1) believe them.
Status make_mount_point(const std::string& path, mode_t type);
// Makes the entry anew in a tmpfs that covers its directory: a copy of a link, or else a bind
// mount.
Status bring_back(int covered, const fs::ForeignEntry& entry);
Status cover_with_tmpfs(const std::string& path, unsigned long flags);
Status uncover(const std::string& path);

struct MountRow {
  // The directory of the file system that is mounted at `path`.
  std::string root;
  std::string path;
  std::string type;
};

// The text of /proc/PID/mountinfo.
std::vector<MountRow> parse_mountinfo(std::string_view text);

// Returns the device of the path's file system. It reads cached data, so a dead mount works too.
std::optional<dev_t> device_of(const std::string& path);

// A view that the daemon at kGraftedMount has made. The daemon keeps it while this object lasts,
// and while it is pinned.
class RequestedView {
 public:
  static Result<RequestedView> make(const fs::ViewOptions& options,
                                    const std::vector<fs::ForeignEntry>& entries);

  [[nodiscard]] const std::string& path() const { return path_; }
  // Mounts the view's pin on the file `place`. The view then lasts as long as that mount.
  [[nodiscard]] Status pin_at(const std::string& place) const;

 private:
  Descriptor request_;
  std::string path_;
  std::string pin_;
};

}  // namespace hcafs::mount
