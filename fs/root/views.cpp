#include "fs/root/views.h"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "fs/vfs/builders.h"
#include "fs/vfs/quota.h"
#include "hw/base/guarded.h"
#include "hw/base/numbers.h"
#include "hw/base/text.h"

namespace hcafs::fs {
namespace {

// This limits all views together. Containers with identical entries share one view.
constexpr std::size_t kMaxViewBytes = 32 << 20;

// A letter for each of the ViewOptions comes before the entries.
constexpr std::size_t kOptionBytes = 2;

struct ForeignTree {
  Kind kind = Kind::kDirectory;
  std::string link_target;
  bool is_filter = false;
  std::map<std::string, std::shared_ptr<ForeignTree>, std::less<>> children;
};

using ForeignTreePtr = std::shared_ptr<const ForeignTree>;

constexpr char kFilterMark = 'f';

// Each entry is a digit for its kind or that mark, the path, a NUL, the link's target, and another
// NUL.
Result<ForeignTreePtr> decode_entries(std::string_view bytes) {
  constexpr std::size_t kDeepest = 16;
  auto root = std::make_shared<ForeignTree>();
  while (!bytes.empty()) {
    const std::size_t middle = bytes.find('\0');
    const std::size_t end = bytes.find('\0', middle + 1);
    const bool is_filter = bytes.front() == kFilterMark;
    const int kind = is_filter ? static_cast<int>(Kind::kDirectory) : bytes.front() - '0';
    if (middle == std::string_view::npos || end == std::string_view::npos || kind < 0 ||
        kind > static_cast<int>(Kind::kLink))
      return invalid("not a list of entries");
    const std::vector<std::string> names = split(bytes.substr(1, middle - 1), '/');
    if (names.empty() || names.size() > kDeepest) return invalid("not a path");
    ForeignTree* tree = root.get();
    for (const std::string& name : names) {
      auto& child = tree->children[name];
      if (!child) child = std::make_shared<ForeignTree>();
      tree = child.get();
    }
    tree->kind = static_cast<Kind>(kind);
    tree->is_filter = is_filter;
    tree->link_target = bytes.substr(middle + 1, end - middle - 1);
    bytes.remove_prefix(end + 1);
  }
  return root;
}

// Stands for a directory of ours that may come later, such as devices/virtual/net. With mounts
// below it, the kernel never looks its name up again.
DirectoryPtr once_there(const std::function<NodePtr()>& look_up, NetworkView network) {
  const auto now = [look_up] { return std::dynamic_pointer_cast<Directory>(look_up()); };
  DirectoryPtr directory = recomputed(now);
  directory->in_container = [now, network](const Entry& entry) {
    const DirectoryPtr found = now();
    return found && found->shows(entry, network);
  };
  return directory;
}

// Merges two directories as a union mount does. `ours` may be null. Where both have a name, ours
// shadows the other, unless both are directories that no hardware owns.
DirectoryPtr union_of(const DirectoryPtr& ours, const ForeignTreePtr& foreign,
                      NetworkView network) {
  const auto find_own = [ours, network](std::string_view name) {
    NodePtr own = ours ? ours->find(name) : nullptr;
    return own && ours->shows({std::string(name), own->kind}, network) ? own : nullptr;
  };
  const auto find = [find_own, foreign, network](std::string_view name) -> NodePtr {
    NodePtr own = find_own(name);
    const auto other = foreign->children.find(name);
    if (other == foreign->children.end()) return foreign->is_filter ? nullptr : own;
    if (foreign->is_filter) return own;
    const ForeignTreePtr tree = other->second;
    if (own && (own->owner || own->kind != Kind::kDirectory || tree->kind != Kind::kDirectory))
      return own;
    if (tree->kind == Kind::kDirectory)
      return union_of(
          own ? std::static_pointer_cast<Directory>(own)
              : once_there([find_own, kept = std::string(name)] { return find_own(kept); },
                           network),
          tree, network);
    return tree->kind == Kind::kLink ? link_to(tree->link_target) : constant("");
  };
  const auto list = [ours, find_own, foreign, network] {
    std::vector<Entry> entries = ours ? ours->list() : std::vector<Entry>();
    std::erase_if(entries, [&](const Entry& entry) {
      return !ours->shows(entry, network) ||
             (foreign->is_filter && !foreign->children.contains(entry.name));
    });
    for (const auto& [name, tree] : foreign->children) {
      if (!foreign->is_filter && !find_own(name)) entries.push_back({name, tree->kind});
    }
    return entries;
  };
  return directory_of(list, find);
}

struct View {
  ViewOptions options;
  ForeignTreePtr tree;
  std::shared_ptr<Quota::Share> share = std::make_shared<Quota::Share>();
};

struct ViewTable {
  std::map<std::string, View, std::less<>> by_name;
  // Of the owner's views. Those of other users count against the quota.
  std::size_t bytes = 0;
  std::shared_ptr<Quota> quota = std::make_shared<Quota>(kMaxViewBytes / 32, kMaxViewBytes / 4);
};

using ViewTablePtr = std::shared_ptr<Guarded<ViewTable, Rank::kHost>>;

class OpenNewView : public OpenFile {
 public:
  explicit OpenNewView(ViewTablePtr table) : table_(std::move(table)) {}

  Status write(Call& /*call*/, std::string_view bytes) override {
    if (written_.size() + bytes.size() > kMaxViewBytes) return failure(ENOSPC, "too many entries");
    written_ += bytes;
    return {};
  }

  TextResult read(Call& call, std::uint64_t /*offset*/, std::size_t /*size*/) override {
    if (written_.size() < kOptionBytes) return "";
    const std::string encoded = std::exchange(written_, {});
    // The hash is no secret, so one user must not be able to make the view that another will get.
    const std::string name = fmt::format(
        "{:016x}{}", mix(0, encoded), call.other_user ? fmt::format("-{}", *call.other_user) : "");
    View view{.tree = TRY(decode_entries(std::string_view(encoded).substr(kOptionBytes)))};
    view.options = {encoded[0] == 'c' ? NetworkView::kContainer : NetworkView::kHost,
                    encoded[1] == 'l'};
    return table_->with([&](ViewTable& table) -> TextResult {
      if (table.by_name.contains(name)) return name;
      const std::size_t owners_bytes = table.bytes + (call.other_user ? 0 : encoded.size());
      view.share->open(table.quota, call.other_user);
      if (owners_bytes > kMaxViewBytes || !view.share->set(encoded.size()))
        return failure(ENOSPC, "too many views");
      table.bytes = owners_bytes;
      table.by_name[name] = view;
      return name;
    });
  }

  [[nodiscard]] std::size_t held_bytes() const override { return written_.size(); }

 private:
  ViewTablePtr table_;
  std::string written_;
};

NodePtr new_view_file(const ViewTablePtr& table) {
  const auto file =
      stream(0666, [table](Call&, int) -> Opened { return std::make_unique<OpenNewView>(table); });
  file->immune = true;
  return file;
}

}  // namespace

std::string encode_view(const ViewOptions& options, const std::vector<ForeignEntry>& entries) {
  std::string bytes = {options.network == NetworkView::kContainer ? 'c' : 'h',
                       options.linked_stand_ins ? 'l' : 'n'};
  for (const ForeignEntry& entry : entries)
    bytes += fmt::format(
        "{}{}{}{}{}",
        entry.is_filter ? kFilterMark : static_cast<char>('0' + static_cast<int>(entry.kind)),
        entry.path, '\0', entry.link_target, '\0');
  return bytes;
}

DirectoryPtr with_views(const DirectoryPtr& root, const DirectoryPtr& linked_root) {
  const DirectoryPtr views =
      unlisted([root, linked_root, table = std::make_shared<Guarded<ViewTable, Rank::kHost>>()](
                   std::string_view name) -> NodePtr {
        if (name == kNewViewName) return new_view_file(table);
        const auto stored = table->with([&](const ViewTable& all) {
          const auto found = all.by_name.find(name);
          return found == all.by_name.end() ? std::nullopt : std::optional(found->second);
        });
        if (!stored) return nullptr;
        DirectoryPtr view = union_of(stored->options.linked_stand_ins ? linked_root : root,
                                     stored->tree, stored->options.network);
        view->is_view = true;
        view->view = stored->options.network;
        return view;
      });
  return merged({root, unlisted([views](std::string_view name) {
                   return name == kViewsName ? views : nullptr;
                 })});
}

}  // namespace hcafs::fs
