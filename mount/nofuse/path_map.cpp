#include "mount/nofuse/path_map.h"

#include <unistd.h>

#include "hw/os/descriptor.h"
#include "hw/util/numbers.h"
#include "hw/util/text.h"

namespace hcafs::mount {

void PathMap::show(const std::string& path, fs::DentryPtr directory, std::string name) {
  mounts_[path] = {std::move(directory), std::move(name)};
}

void PathMap::show_real(const std::string& path, const std::string& real) {
  mounts_[path] = {.real = real};
}

void PathMap::hide(const std::string& path) { mounts_[path] = {}; }

Place PathMap::step(const Place& from, std::string_view name) const {
  Place next{.path = fmt::format("{}/{}", from.path, name), .is_detour = from.is_detour};
  if (const auto found = mounts_.find(next.path); found != mounts_.end()) {
    const Mount& mount = found->second;
    // The view hides a real interface whose name the simulation has used.
    if (mount.real == next.path && from.dentry && !vfs_.lookup(from.dentry, name)) {
      next.is_missing = true;
      return next;
    }
    if (!mount.real.empty())
      return {.path = mount.real, .is_detour = from.is_detour || mount.real != next.path};
    next.dentry = mount.name.empty() ? mount.directory : vfs_.lookup(mount.directory, mount.name);
    next.is_missing = !next.dentry;
  } else if (from.dentry) {
    next.dentry = vfs_.lookup(from.dentry, name);
    next.is_missing = !next.dentry;
  }
  return next;
}

Place PathMap::locate(std::string_view path) const {
  Place place;
  for (const std::string& name : split(path, '/')) place = step(place, name);
  return place;
}

struct PathMap::Walk {
  const PathMap& map;
  Call& call;
  Place at;
  int links_left = 40;
  // The links that were followed, with their targets, and the directories that ".." has left. The
  // kernel takes the same way only if the machine has all of them too.
  std::vector<std::pair<std::string, std::string>> crossed;

  Status follow(std::string_view path, bool follows_last) {
    if (path.starts_with('/')) at = {.is_detour = at.is_detour};
    const std::vector<std::string> names = split(path, '/');
    for (const std::string& name : names) {
      if (at.is_missing) return Error{ENOENT, {}};
      if (at.dentry && at.dentry->directory() == nullptr) return Error{ENOTDIR, {}};
      if (name == "..") {
        leave();
      } else if (name != ".") {
        TRY(enter(name, follows_last || &name != &names.back()));
      }
    }
    return {};
  }

  void leave() {
    if (at.dentry) crossed.emplace_back(at.path, "");
    const bool is_detour = at.is_detour;
    at = map.locate(std::string_view(at.path).substr(0, at.path.rfind('/')));
    at.is_detour = is_detour;
  }

  Status enter(const std::string& name, bool follows) {
    Place next = map.step(at, name);
    if (next.is_missing && at.dentry) map.vfs_.record_miss(call, *at.dentry, name);
    const std::string target = follows && !next.is_missing ? target_of(next) : "";
    if (target.empty()) {
      at = std::move(next);
      return {};
    }
    if (--links_left < 0) return Error{ELOOP, {}};
    if (next.dentry) crossed.emplace_back(next.path, target);
    return follow(target, true);
  }

  // The machine's sysfs has links into the parts that are ours. Its other links matter only where
  // the daemon, and not the kernel, will open the file for the caller.
  [[nodiscard]] std::string target_of(const Place& place) const {
    if (place.dentry) return place.dentry->link() != nullptr ? place.dentry->link()->target : "";
    if (!place.path.starts_with("/sys/") && !place.is_detour && crossed.empty()) return "";
    if (place.path == "/proc/self" || place.path == "/proc/thread-self")
      return std::to_string(call.pid());
    // A link below /proc/PID leads to an open file, whatever its text says.
    return place.path.starts_with("/proc/") ? "" : real_link_at(place.path);
  }

  [[nodiscard]] bool has_left_the_kernels_way() const {
    return at.is_detour || std::ranges::any_of(crossed, [](const auto& each) {
             return each.second.empty() ? access(each.first.c_str(), F_OK) != 0
                                        : real_link_at(each.first) != each.second;
           });
  }
};

Result<Place> PathMap::resolve(Call& call, Place base, std::string_view path,
                               bool follows_last) const {
  constexpr std::size_t kMostResolved = 1 << 16;
  const bool may_keep = follows_last && path.starts_with('/');
  if (const auto known = may_keep ? resolved_.find(std::string(path)) : resolved_.end();
      known != resolved_.end() && !known->second.dentry->is_gone())
    return known->second;
  Walk walk{*this, call, std::move(base)};
  TRY(walk.follow(path, follows_last || path.ends_with('/')));
  Place& place = walk.at;
  if (path.ends_with('/') && place.dentry && place.dentry->directory() == nullptr)
    return Error{ENOTDIR, {}};
  place.is_detour = place.dentry || place.is_missing || walk.has_left_the_kernels_way();
  if (resolved_.size() == kMostResolved) resolved_.clear();
  if (may_keep && place.dentry && place.dentry->owner) resolved_[std::string(path)] = place;
  return std::move(place);
}

std::vector<fs::Listing::Name> PathMap::merged_listing(const Place& place) const {
  const std::string prefix = place.path + '/';
  std::set<std::string> names;
  for (std::string& name : names_in(prefix)) names.insert(std::move(name));
  for (auto mount = mounts_.lower_bound(prefix);
       mount != mounts_.end() && mount->first.starts_with(prefix); ++mount) {
    if (mount->first.rfind('/') == place.path.size())
      names.insert(mount->first.substr(prefix.size()));
  }
  std::vector<fs::Listing::Name> listing = {{{".", fs::Kind::kDirectory}, 1},
                                            {{"..", fs::Kind::kDirectory}, 1}};
  // A stream has no type in a listing, so the program asks stat(2) about each of these.
  for (const std::string& name : names) {
    if (!step(place, name).is_missing) listing.push_back({{name, fs::Kind::kStream}, mix(0, name)});
  }
  return listing;
}

}  // namespace hcafs::mount
