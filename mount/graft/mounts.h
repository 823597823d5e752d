#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "fs/root/views.h"
#include "hw/base/result.h"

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

// Makes a recursive bind mount. `from` is relative to the descriptor `directory`, which still works
// after something is mounted over it. Neither is followed if it is a link.
Status bind(int directory, const std::string& from, const std::string& to);
// One of the host's entries may have gone since it was listed, or be hidden by a fault.
Status bind_if_there(int directory, const std::string& from, const std::string& to);
// Makes the entry anew in a tmpfs that covers its directory: a copy of a link, or else a bind
// mount.
Status bring_back(int covered, const fs::ForeignEntry& entry);
Status cover_with_tmpfs(const std::string& path, unsigned long flags);
Status uncover(const std::string& path);

// From the kernel's cache, so it works on a dead mount too.
std::optional<dev_t> device_of(const std::string& path);

// Asks the daemon at kGraftedMount for a view, and gives its path.
Result<std::string> make_view(const fs::ViewOptions& options,
                              const std::vector<fs::ForeignEntry>& entries);

}  // namespace hcafs::mount
