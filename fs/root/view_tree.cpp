#include "fs/root/view_tree.h"

#include <climits>
#include <set>

#include "fs/vfs/builders.h"
#include "hw/util/numbers.h"
#include "hw/util/text.h"

namespace hcafs::fs {
namespace {

// An encoded entry is a digit for its kind or one of these marks, the path, a NUL, the link's
// target or the descriptor's number, and another NUL.
constexpr char kFilterMark = 'f';
constexpr char kLinksMark = 'n';

Result<ForeignTree*> add_path(ForeignTree& root, std::string_view path) {
  constexpr std::size_t kDeepest = 16;
  const std::vector<std::string> names = split(path, '/');
  if (names.empty() || names.size() > kDeepest) return invalid("not a path");
  ForeignTree* tree = &root;
  for (const std::string& name : names) {
    auto& child = tree->children[name];
    if (!child) child = std::make_shared<ForeignTree>();
    tree = child.get();
  }
  return tree;
}

// The foreign entry of that name as it is now, or null.
ForeignTreePtr foreign_child(const ForeignTree& directory, const std::string& name) {
  const auto known = directory.children.find(name);
  ForeignTreePtr child = known != directory.children.end() ? known->second : nullptr;
  if (!directory.real) return child;
  const std::optional<RealDirectory::Member> member = directory.real->find(name);
  if (!member) return nullptr;
  if (child && child->inode == member->inode) return child;
  if (!member->is_directory && member->link_target.empty()) return nullptr;
  auto later = std::make_shared<ForeignTree>();
  later->kind = Kind::kLink;
  later->link_target =
      member->is_directory ? fmt::format("../{}/{}", kRealLinks, name) : member->link_target;
  return later;
}

// A graft makes hundreds of these for each host that is entered, so it is kept small.
class Union : public Directory, public std::enable_shared_from_this<Union> {
 public:
  struct Rules {
    NetworkView network;
    IsReserved is_reserved;
  };

  Union(DirectoryPtr ours, ForeignTreePtr foreign, std::shared_ptr<const Rules> rules)
      : ours_(std::move(ours)), foreign_(std::move(foreign)), rules_(std::move(rules)) {
    changes_unannounced = foreign_->real.has_value();
  }

  [[nodiscard]] NodePtr find(std::string_view wanted) const override {
    std::string name(wanted);
    NodePtr own = find_own(name);
    const ForeignTreePtr other = find_foreign(name);
    if (!other) return foreign_->is_filter ? nullptr : own;
    if (foreign_->is_filter) return own;
    if (own && (own->owner || own->kind != Kind::kDirectory || other->kind != Kind::kDirectory))
      return own;
    if (other->kind != Kind::kDirectory)
      return other->kind == Kind::kLink ? link_to(other->link_target) : constant("");
    auto child = std::make_shared<Union>(std::static_pointer_cast<Directory>(own), other, rules_);
    if (!own) {
      child->parent_ = shared_from_this();
      child->name_ = std::move(name);
    }
    return child;
  }

  [[nodiscard]] std::vector<Entry> list() const override {
    const DirectoryPtr own = ours();
    std::vector<Entry> entries = own ? own->list() : std::vector<Entry>();
    std::erase_if(entries, [&](const Entry& entry) {
      return !own->shows(entry, rules_->network) ||
             (foreign_->is_filter && !foreign_->children.contains(entry.name));
    });
    if (foreign_->is_filter) return entries;
    std::set<std::string> shadowing;
    for (const Entry& entry : entries) shadowing.insert(entry.name);
    const auto add = [&](const std::string& name) {
      if (name.starts_with('.') || shadowing.contains(name)) return;
      if (const ForeignTreePtr other = find_foreign(name)) entries.push_back({name, other->kind});
    };
    if (foreign_->real) {
      for (const std::string& name : foreign_->real->names()) add(name);
    } else {
      for (const auto& [name, tree] : foreign_->children) add(name);
    }
    return entries;
  }

 private:
  [[nodiscard]] DirectoryPtr ours() const {
    return parent_ ? std::dynamic_pointer_cast<Directory>(parent_->find_own(name_)) : ours_;
  }

  [[nodiscard]] NodePtr find_own(const std::string& name) const {
    const DirectoryPtr directory = ours();
    NodePtr own = directory ? directory->find(name) : nullptr;
    return own && directory->shows({name, own->kind}, rules_->network) ? own : nullptr;
  }

  [[nodiscard]] ForeignTreePtr find_foreign(const std::string& name) const {
    if (foreign_->holds_links && rules_->network == NetworkView::kHost && rules_->is_reserved(name))
      return nullptr;
    return foreign_child(*foreign_, name);
  }

  DirectoryPtr ours_;
  ForeignTreePtr foreign_;
  std::shared_ptr<const Rules> rules_;
  // These two are set if our directory may come later, as devices/virtual/net does. With mounts
  // below it, the kernel never looks its name up again.
  std::shared_ptr<const Union> parent_;
  std::string name_;
};

}  // namespace

std::string encode_entries(const std::vector<ForeignEntry>& entries) {
  std::string bytes;
  for (const ForeignEntry& entry : entries) {
    bytes += entry.is_filter          ? kFilterMark
             : entry.links_descriptor ? kLinksMark
                                      : static_cast<char>('0' + static_cast<int>(entry.kind));
    bytes += entry.path + '\0';
    bytes += entry.links_descriptor ? std::to_string(*entry.links_descriptor) : entry.link_target;
    bytes += '\0';
  }
  return bytes;
}

Result<ForeignTreePtr> ForeignTree::decode(std::string_view bytes, pid_t sender) {
  auto root = std::make_shared<ForeignTree>();
  ForeignTree* links = nullptr;
  while (!bytes.empty()) {
    const std::size_t middle = bytes.find('\0');
    const std::size_t end = bytes.find('\0', middle + 1);
    const char mark = bytes.front();
    const int kind =
        mark == kFilterMark || mark == kLinksMark ? static_cast<int>(Kind::kDirectory) : mark - '0';
    if (middle == std::string_view::npos || end == std::string_view::npos || kind < 0 ||
        kind > static_cast<int>(Kind::kLink) || (mark == kLinksMark && links != nullptr))
      return invalid("not a list of entries");
    ForeignTree* tree = TRY(add_path(*root, bytes.substr(1, middle - 1)));
    const std::string_view detail = bytes.substr(middle + 1, end - middle - 1);
    tree->kind = static_cast<Kind>(kind);
    tree->is_filter = mark == kFilterMark;
    if (mark == kLinksMark) {
      links = tree;
      tree->holds_links = true;
      tree->real =
          RealDirectory::of(sender, static_cast<int>(TRY(parse_number(detail, 0, INT_MAX))));
    } else {
      tree->link_target = detail;
    }
    bytes.remove_prefix(end + 1);
  }
  if (links == nullptr || !links->real) return root;
  for (const auto& [name, child] : links->children)
    child->inode = links->real->find(name).value_or(RealDirectory::Member()).inode;
  return root;
}

std::uint64_t ForeignTree::hash() const {
  std::uint64_t sum =
      mix(mix(inode, link_target), fmt::format("{} {} {} {}", static_cast<int>(kind), is_filter,
                                               holds_links, real ? real->device() : 0));
  for (const auto& [name, child] : children) sum = mix(mix(sum, name), child->hash());
  return sum;
}

std::size_t ForeignTree::weight() const {
  // An open directory counts for much, since the daemon has only so many descriptors.
  std::size_t bytes = sizeof(ForeignTree) + link_target.size() + (real ? 32 << 10 : 0);
  for (const auto& [name, child] : children) bytes += name.size() + child->weight();
  return bytes;
}

DirectoryPtr union_of(const DirectoryPtr& ours, const ForeignTreePtr& foreign, NetworkView network,
                      const IsReserved& is_reserved) {
  return std::make_shared<Union>(
      ours, foreign, std::make_shared<const Union::Rules>(Union::Rules{network, is_reserved}));
}

}  // namespace hcafs::fs
