#pragma once

#include <functional>
#include <span>

#include "fs/vfs/node.h"

// The pieces that trees are put together from.

namespace hcafs::fs {

using Show = std::function<TextResult()>;
using Store = std::function<Status(std::string_view)>;
// Checks what was written, and gives the text that the file then reads as.
using Accept = std::function<TextResult(std::string_view)>;

// Either function may be empty.
NodePtr attribute(mode_t mode, Show show, Store store = {});
NodePtr constant(std::string text);
// Makes an attribute that reads back what was written, and has no side effect.
NodePtr setting(mode_t mode, Show initial, Accept accept);
// Makes a file of any length, like a seq_file of /proc: each read at offset 0 calls `render`.
using Render = std::function<TextResult(const Call&)>;
NodePtr report(Render render);
using Opened = Result<std::unique_ptr<OpenFile>>;
std::shared_ptr<Stream> stream(mode_t mode, std::function<Opened(Call&, int flags)> open);

NodePtr link_to(std::string target);
// Makes a symlink from `directory` to `target`, spelled as kernfs_get_target_path() would. Both
// paths are relative to the same root.
NodePtr relative_link(std::string_view directory, std::string_view target);

DirectoryPtr directory_of(std::function<std::vector<Entry>()> list,
                          std::function<NodePtr(std::string_view)> find);
DirectoryPtr directory_of(Kind kind, std::function<std::vector<std::string>()> names,
                          std::function<NodePtr(std::string_view)> find);
DirectoryPtr directory_of(std::vector<std::pair<std::string, NodePtr>> children);
// Makes a directory whose children are numbered from `first`. It keeps no object per child.
DirectoryPtr numbered(Kind kind, std::uint32_t first, std::uint32_t count,
                      std::function<NodePtr(std::uint32_t)> make);
// Makes a directory that calls `make` for each listing and lookup. Null counts as empty.
DirectoryPtr recomputed(const std::function<DirectoryPtr()>& make);
// Merges directories. If several have the same name, the earliest part wins.
DirectoryPtr merged(std::vector<DirectoryPtr> parts);

// Its names can be looked up, but no listing shows them.
DirectoryPtr unlisted(std::function<NodePtr(std::string_view)> find);

// Returns the name that `name_of` gives for each item, for use in a listing.
template <typename Items, typename NameOf>
std::vector<std::string> names_from(const Items& items, NameOf name_of) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.push_back(std::invoke(name_of, item));
  return names;
}

template <typename Map>
std::vector<std::string> key_names(const Map& map) {
  return names_from(map, &Map::value_type::first);
}

NodePtr owned_by(ComponentPtr owner, NodePtr node);
DirectoryPtr fixed(DirectoryPtr directory);

// One name in a directory about a Subject. It sets `text`, `error` or `show` for an attribute, or
// else one of `link`, `directory` and `file`.
template <typename Subject>
struct Row {
  std::string_view name;
  mode_t mode = 0444;
  std::string_view text;
  // The errno of every read.
  int error = 0;
  TextResult (*show)(const Subject&) = nullptr;
  Status (*store)(const Subject&, std::string_view) = nullptr;
  // In place of `store`, for a plain setting.
  TextResult (*accept)(const Subject&, std::string_view) = nullptr;
  NodePtr (*link)(const Subject&) = nullptr;
  DirectoryPtr (*directory)(const Subject&) = nullptr;
  NodePtr (*file)(const Subject&) = nullptr;
  // If this is null, the entry is always present.
  bool (*present)(const Subject&) = nullptr;
};

template <typename Subject>
class Table : public Directory {
 public:
  Table(std::span<const Row<Subject>> rows, Subject subject)
      : rows_(rows), subject_(std::move(subject)) {}

  [[nodiscard]] NodePtr find(std::string_view name) const override {
    for (const Row<Subject>& row : rows_) {
      if (row.name == name && is_present(row)) return make(row);
    }
    return nullptr;
  }

  [[nodiscard]] std::vector<Entry> list() const override {
    std::vector<Entry> entries;
    for (const Row<Subject>& row : rows_) {
      const Kind row_kind = row.link        ? Kind::kLink
                            : row.directory ? Kind::kDirectory
                                            : Kind::kAttribute;
      if (is_present(row)) entries.push_back({std::string(row.name), row_kind});
    }
    return entries;
  }

 private:
  [[nodiscard]] bool is_present(const Row<Subject>& row) const {
    return !row.present || row.present(subject_);
  }

  [[nodiscard]] NodePtr make(const Row<Subject>& row) const {
    if (row.link) return row.link(subject_);
    if (row.directory) return row.directory(subject_);
    if (row.file) return row.file(subject_);
    Show show = [&row, subject = subject_]() -> TextResult {
      if (row.error != 0) return Error{row.error, {}};
      return row.show ? row.show(subject) : TextResult(std::string(row.text));
    };
    if (row.accept) {
      return setting(row.mode, std::move(show), [&row, subject = subject_](std::string_view text) {
        return row.accept(subject, text);
      });
    }
    Store store;
    if (row.store)
      store = [&row, subject = subject_](std::string_view text) {
        return row.store(subject, text);
      };
    return attribute(row.mode, (row.mode & 0444) != 0 ? std::move(show) : Show(), std::move(store));
  }

  std::span<const Row<Subject>> rows_;
  Subject subject_;
};

template <typename Subject, std::size_t kCount>
DirectoryPtr table(const Row<Subject> (&rows)[kCount], std::type_identity_t<Subject> subject) {
  return std::make_shared<Table<Subject>>(rows, std::move(subject));
}

}  // namespace hcafs::fs
