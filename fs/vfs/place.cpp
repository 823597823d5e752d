#include "fs/vfs/place.h"

#include <algorithm>
#include <unordered_set>

#include "hw/base/numbers.h"
#include "hw/base/text.h"

namespace hcafs::fs {
namespace {

constexpr std::size_t kMaxMatches = 250'000;

PlacePtr start_of(PlacePtr from, std::string_view path) {
  while (path.starts_with('/') && from->parent) from = from->parent;
  return from;
}

PlacePtr step(const PlacePtr& from, std::string_view name) {
  if (name == ".") return from;
  if (name == "..") return from->parent ? from->parent : from;
  return child_of(from, name);
}

Result<PlacePtr> resolve_within(PlacePtr from, std::string_view path, int& links_left) {
  PlacePtr place = start_of(std::move(from), path);
  for (const std::string& name : split(path, '/')) {
    if (place->directory() == nullptr)
      return failure(ENOTDIR, "{} is not a directory", place->path());
    place = step(place, name);
    if (!place) return failure(ENOENT, "{} does not exist", cited(path));
    if (place->link() == nullptr) continue;
    if (--links_left < 0) return failure(ELOOP, "too many links in {}", cited(path));
    place = TRY(resolve_within(place->parent, place->link()->target, links_left));
  }
  return place;
}

std::vector<std::string> names_in(const Place& place) {
  std::vector<std::string> names;
  for (Entry& entry : place.directory()->list()) names.push_back(std::move(entry.name));
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<PlacePtr> children_matching(const PlacePtr& directory, const std::string& pattern) {
  if (PlacePtr exact = step(directory, pattern)) return {std::move(exact)};
  std::vector<PlacePtr> children;
  for (const std::string& name : matching(pattern, names_in(*directory))) {
    if (PlacePtr child = child_of(directory, name)) children.push_back(std::move(child));
  }
  return children;
}

}  // namespace

std::string Place::path() const {
  if (!parent) return "/";
  return (parent->parent ? parent->path() : "") + '/' + name;
}

const Directory* Place::directory() const {
  return node->kind == Kind::kDirectory ? static_cast<const Directory*>(node.get()) : nullptr;
}

const Link* Place::link() const {
  return node->kind == Kind::kLink ? static_cast<const Link*>(node.get()) : nullptr;
}

const Stream* Place::stream() const {
  return node->kind == Kind::kStream ? static_cast<const Stream*>(node.get()) : nullptr;
}

std::uint64_t child_key(const Place& parent, std::string_view name, const Node& node) {
  std::uint64_t key = mix(parent.key, node.renamable ? "" : name);
  if (node.owner) key = mix(key, node.owner->id());
  if (node.kind == Kind::kLink) key = mix(key, static_cast<const Link&>(node).target);
  // Some programs keep inode numbers in signed variables.
  return key >> 1;
}

PlacePtr child_of(const PlacePtr& parent, std::string_view name) {
  if (parent->directory() == nullptr || parent->is_gone()) return nullptr;
  NodePtr node = parent->directory()->find(name);
  if (!node) return nullptr;
  if (node->kind == Kind::kDirectory && static_cast<const Directory&>(*node).is_view) {
    return std::make_shared<Place>(Place{.name = std::string(name), .node = std::move(node)});
  }
  const std::uint64_t key = child_key(*parent, name, *node);
  ComponentPtr owner = node->owner ? node->owner : parent->owner;
  return std::make_shared<Place>(
      Place{parent, std::string(name), std::move(node), std::move(owner), key});
}

Result<PlacePtr> resolve(PlacePtr from, std::string_view path) {
  int links_left = 40;
  return resolve_within(std::move(from), path, links_left);
}

Result<PlacePtr> followed(const PlacePtr& place) {
  return place->link() != nullptr ? resolve(place->parent, place->link()->target) : place;
}

Result<std::vector<PlacePtr>> expand(const PlacePtr& from, std::string_view pattern) {
  std::vector<PlacePtr> matches = {start_of(from, pattern)};
  for (const std::string& name : split(pattern, '/')) {
    std::vector<PlacePtr> next;
    std::unordered_set<std::uint64_t> searched;
    PlacePtr last_searched;
    for (const PlacePtr& match : matches) {
      const auto directory = followed(match);
      if (!directory || (*directory)->directory() == nullptr ||
          !searched.insert((*directory)->key).second)
        continue;
      last_searched = *directory;
      for (PlacePtr& child : children_matching(*directory, name)) next.push_back(std::move(child));
      if (next.size() > kMaxMatches)
        return failure(E2BIG, "{} matches more than {} paths", cited(pattern), kMaxMatches);
    }
    if (next.empty()) {
      const auto choices = last_searched ? names_in(*last_searched) : std::vector<std::string>();
      return unknown("name", name, choices, ENOENT).at("nothing matches " + cited(pattern));
    }
    matches = std::move(next);
  }
  return matches;
}

}  // namespace hcafs::fs
