#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/root/real_directory.h"
#include "fs/vfs/node.h"

namespace hcafs::fs {

// A view is the union of our tree and another /sys's entries, for grafting onto that /sys. Symlinks
// are copied. Any other foreign entry is an empty mount point, onto which the real one is
// bind-mounted. No listing shows a foreign entry whose name starts with a dot.

struct ForeignEntry {
  // The path is relative to the root: "sys/class/net/lo".
  std::string path;
  Kind kind = Kind::kAttribute;
  std::string link_target;
  // Of a directory: it shows only those of our entries that are named below it.
  bool is_filter = false;
  // Of a directory of network links: the grafting process's descriptor of the real directory. The
  // view then follows the links that come and go there. Nobody is left to mount the directory of a
  // link that comes later, so that is a symlink into kRealLinks, beside its parent.
  std::optional<int> links_descriptor;
};

constexpr std::string_view kRealLinks = ".net";

std::string encode_entries(const std::vector<ForeignEntry>& entries);

struct ForeignTree {
  Kind kind = Kind::kDirectory;
  std::string link_target;
  bool is_filter = false;
  bool holds_links = false;
  // Of a directory of network links, if the daemon can open the real one.
  std::optional<RealDirectory> real;
  // Of an entry in such a directory: that of the real entry, when the view was made.
  std::uint64_t inode = 0;
  std::map<std::string, std::shared_ptr<ForeignTree>, std::less<>> children;

  // `sender` is the process that has encoded the entries.
  static Result<std::shared_ptr<const ForeignTree>> decode(std::string_view bytes, pid_t sender);
  // Two trees that give the same view have the same hash.
  [[nodiscard]] std::uint64_t hash() const;
  // Roughly the memory that it takes, in bytes.
  [[nodiscard]] std::size_t weight() const;
};

using ForeignTreePtr = std::shared_ptr<const ForeignTree>;
// Whether a real link of that name must be hidden, because the simulation has used the name.
using IsReserved = std::function<bool(std::string_view)>;

// Merges two directories as a union mount does. `ours` may be null. Where both have a name, ours
// shadows the other, unless both are directories that no hardware owns.
DirectoryPtr union_of(const DirectoryPtr& ours, const ForeignTreePtr& foreign, NetworkView network,
                      const IsReserved& is_reserved);

}  // namespace hcafs::fs
