#pragma once

#include <memory>
#include <string>

#include "fs/vfs/node.h"
#include "hw/sim/subject.h"

namespace hcafs::fs {

struct Dentry;
using DentryPtr = std::shared_ptr<const Dentry>;

// A node, and how it was reached. Its key gives its inode number, and its owner is the node's own
// or the nearest above it.
struct Dentry : Subject {
  // A root.
  explicit Dentry(NodePtr root, std::string root_name = "")
      : Subject(nullptr, static_cast<const Directory&>(*root).root_key),
        name(std::move(root_name)),
        node(std::move(root)),
        view(directory()->view) {}
  Dentry(DentryPtr directory, std::string_view child_name, NodePtr child);

  // Null at the root.
  const DentryPtr parent;
  const std::string name;
  const NodePtr node;
  const NetworkView view;

  [[nodiscard]] const Dentry& root() const { return parent ? parent->root() : *this; }
  [[nodiscard]] std::string path() const override;
  [[nodiscard]] std::string_view host_name() const override {
    return root().directory()->host_name;
  }
  [[nodiscard]] const Subject* container() const override { return parent.get(); }
  [[nodiscard]] std::uint64_t fault_key() const override {
    return node->fault_key != 0 ? node->fault_key : key;
  }
  // Each returns null if the node is of another kind.
  [[nodiscard]] const Directory* directory() const;
  [[nodiscard]] const Symlink* link() const;
  [[nodiscard]] const Stream* stream() const;
};

// Ignores faults that hide a name. Null if there is no such name.
DentryPtr child_of(const DentryPtr& parent, std::string_view name);
std::uint64_t child_key(const Dentry& parent, std::string_view name, const Node& node);

// Follows links, in the last place too. A path that starts with a slash starts at the root of the
// mount.
Result<DentryPtr> resolve(DentryPtr from, std::string_view path);
// The same for a shell pattern, giving each node once; a link in the last place is kept. ENOENT if
// nothing matches.
Result<std::vector<DentryPtr>> expand(const DentryPtr& from, std::string_view pattern);
// A link's target; any other dentry as it is.
Result<DentryPtr> followed(const DentryPtr& dentry);

}  // namespace hcafs::fs
