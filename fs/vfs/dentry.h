#pragma once

#include <memory>
#include <string>

#include "fs/vfs/node.h"

namespace hcafs::fs {

struct Dentry;
using DentryPtr = std::shared_ptr<const Dentry>;

// A node, and how it was reached.
struct Dentry {
  // Null at the root.
  DentryPtr parent;
  std::string name;
  NodePtr node;
  // The node's own, or the nearest above it; null for what lasts as long as the host.
  ComponentPtr owner;
  // Stands for the node across lookups and renames, and is its inode number. A device that comes
  // back under the same name has other keys.
  std::uint64_t key = 1;

  // From the root of the mount, with no link in it.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] bool is_gone() const { return owner && owner->is_gone(); }
  // Null unless it is one.
  [[nodiscard]] const Directory* directory() const;
  [[nodiscard]] const Symlink* link() const;
  [[nodiscard]] const Stream* stream() const;
};

// Whatever faults may hide; null if there is no such name.
DentryPtr child_of(const DentryPtr& parent, std::string_view name);
std::uint64_t child_key(const Dentry& parent, std::string_view name, const Node& node);

// Follows links, in the last place too. A path that starts with a slash starts at the root of the
// mount.
Result<DentryPtr> resolve(DentryPtr from, std::string_view path);
// The same for a shell pattern, giving each node once; a link in the last place is kept. ENOENT if
// nothing matches.
Result<std::vector<DentryPtr>> expand(const DentryPtr& from, std::string_view pattern);
// A link's target; any other place as it is.
Result<DentryPtr> followed(const DentryPtr& dentry);

}  // namespace hcafs::fs
