#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "fs/vfs/vfs.h"

namespace hcafs::mount {

// Where a path leads.
struct Place {
  // It is absolute, and has no links or dots. The root is "".
  std::string path;
  // It is null for a file of the machine.
  fs::DentryPtr dentry;
  // The path's last name is missing from a directory of ours.
  bool is_missing = false;
  // The kernel would not arrive here by itself, because the way leads through our tree.
  bool is_detour = false;

  [[nodiscard]] std::string real_path() const { return path.empty() ? "/" : path; }
};

// Stands in for the mount table: it says which paths lead into our tree, and resolves a path as the
// kernel would if our tree were mounted there.
class PathMap {
 public:
  explicit PathMap(fs::Vfs& vfs) : vfs_(vfs) {}

  // Shows the entry `name` of `directory` at `path`. An empty name means the directory itself.
  void show(const std::string& path, fs::DentryPtr directory, std::string name = "");
  // Shows the machine's directory `real` at `path`, inside a part that is ours.
  void show_real(const std::string& path, const std::string& real);
  void hide(const std::string& path);
  // Has listings of the machine's directory `path` include what is shown in it.
  void add_to_listings_of(const std::string& path) { listed_.insert(path); }

  // A relative path starts at `base`. The call is for the trace of a name that is missing.
  Result<Place> resolve(Call& call, Place base, std::string_view path, bool follows_last) const;
  // Call it when names may have come or gone.
  void forget_paths() { resolved_.clear(); }
  // Finds a path that has no links in it, such as a working directory.
  [[nodiscard]] Place locate(std::string_view path) const;

  [[nodiscard]] bool adds_to_listing_of(const Place& place) const {
    return listed_.contains(place.path);
  }
  [[nodiscard]] std::vector<fs::Listing::Name> merged_listing(const Place& place) const;

 private:
  struct Mount {
    fs::DentryPtr directory;
    std::string name;
    std::string real;
  };
  struct Walk;

  [[nodiscard]] Place step(const Place& from, std::string_view name) const;

  fs::Vfs& vfs_;
  std::map<std::string, Mount, std::less<>> mounts_;
  std::set<std::string, std::less<>> listed_;
  // Absolute paths that lead to files of the hardware. This stands in for the dentry cache.
  mutable std::unordered_map<std::string, Place> resolved_;
};

}  // namespace hcafs::mount
