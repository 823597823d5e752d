#include "fs/vfs/dentry.h"

#include <algorithm>
#include <unordered_set>

#include "hw/util/numbers.h"
#include "hw/util/text.h"

namespace hcafs::fs {
namespace {

constexpr std::size_t kMaxMatches = 250'000;

DentryPtr start_of(DentryPtr from, std::string_view path) {
  while (path.starts_with('/') && from->parent) from = from->parent;
  return from;
}

DentryPtr step(const DentryPtr& from, std::string_view name) {
  if (name == ".") return from;
  if (name == "..") return from->parent ? from->parent : from;
  return child_of(from, name);
}

Result<DentryPtr> resolve_within(DentryPtr from, std::string_view path, int& links_left) {
  DentryPtr dentry = start_of(std::move(from), path);
  for (const std::string& name : split(path, '/')) {
    if (dentry->directory() == nullptr)
      return failure(ENOTDIR, "{} is not a directory", dentry->path());
    dentry = step(dentry, name);
    if (!dentry) return failure(ENOENT, "{} does not exist", quoted_excerpt(path));
    if (dentry->link() == nullptr) continue;
    if (--links_left < 0) return failure(ELOOP, "too many links in {}", quoted_excerpt(path));
    dentry = TRY(resolve_within(dentry->parent, dentry->link()->target, links_left));
  }
  return dentry;
}

std::vector<std::string> names_in(const Dentry& dentry) {
  std::vector<std::string> names;
  for (Entry& entry : dentry.directory()->list()) names.push_back(std::move(entry.name));
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<DentryPtr> children_matching(const DentryPtr& directory, const std::string& pattern) {
  if (DentryPtr exact = step(directory, pattern)) return {std::move(exact)};
  std::vector<DentryPtr> children;
  for (const std::string& name : matching(pattern, names_in(*directory))) {
    if (DentryPtr child = child_of(directory, name)) children.push_back(std::move(child));
  }
  return children;
}

}  // namespace

Dentry::Dentry(DentryPtr directory, std::string_view child_name, NodePtr child)
    : Subject(child->owner ? child->owner : directory->owner,
              child_key(*directory, child_name, *child)),
      parent(std::move(directory)),
      name(child_name),
      node(std::move(child)),
      view(parent->view) {}

std::string Dentry::path() const {
  if (!parent) return "/";
  return (parent->parent ? parent->path() : "") + '/' + (node->renamable ? owner->name() : name);
}

const Directory* Dentry::directory() const {
  return node->kind == Kind::kDirectory ? static_cast<const Directory*>(node.get()) : nullptr;
}

const Symlink* Dentry::link() const {
  return node->kind == Kind::kLink ? static_cast<const Symlink*>(node.get()) : nullptr;
}

const Stream* Dentry::stream() const {
  return node->kind == Kind::kStream ? static_cast<const Stream*>(node.get()) : nullptr;
}

std::uint64_t child_key(const Dentry& parent, std::string_view name, const Node& node) {
  std::uint64_t key = mix(parent.key, node.renamable ? "" : name);
  if (node.owner) key = mix(key, node.owner->id());
  if (node.kind == Kind::kLink && !node.renamable && !node.on_lookup)
    key = mix(key, static_cast<const Symlink&>(node).target);
  return key;
}

DentryPtr child_of(const DentryPtr& parent, std::string_view name) {
  if (parent->directory() == nullptr || parent->is_gone()) return nullptr;
  NodePtr node = parent->directory()->find(name);
  if (!node || (parent->view != NetworkView::kHost &&
                !parent->directory()->shows({std::string(name), node->kind}, parent->view)))
    return nullptr;
  if (node->kind == Kind::kDirectory && static_cast<const Directory&>(*node).root_key != 0) {
    return std::make_shared<Dentry>(std::move(node), std::string(name));
  }
  return std::make_shared<Dentry>(parent, name, std::move(node));
}

Result<DentryPtr> resolve(DentryPtr from, std::string_view path) {
  int links_left = 40;
  return resolve_within(std::move(from), path, links_left);
}

Result<DentryPtr> followed(const DentryPtr& dentry) {
  return dentry->link() != nullptr ? resolve(dentry->parent, dentry->link()->target) : dentry;
}

Result<std::vector<DentryPtr>> expand(const DentryPtr& from, std::string_view pattern) {
  std::vector<DentryPtr> matches = {start_of(from, pattern)};
  for (const std::string& name : split(pattern, '/')) {
    std::vector<DentryPtr> next;
    std::unordered_set<std::uint64_t> searched;
    DentryPtr last_searched;
    for (const DentryPtr& match : matches) {
      const auto directory = followed(match);
      if (!directory || (*directory)->directory() == nullptr ||
          !searched.insert((*directory)->key).second)
        continue;
      last_searched = *directory;
      for (DentryPtr& child : children_matching(*directory, name)) next.push_back(std::move(child));
      if (next.size() > kMaxMatches)
        return failure(E2BIG, "{} matches more than {} paths", quoted_excerpt(pattern),
                       kMaxMatches);
    }
    if (next.empty()) {
      const auto choices = last_searched ? names_in(*last_searched) : std::vector<std::string>();
      return unknown("name", name, choices, ENOENT)
          .at("nothing matches " + quoted_excerpt(pattern));
    }
    matches = std::move(next);
  }
  return matches;
}

}  // namespace hcafs::fs
