#include "fs/sysfs/stated_files.h"

#include <map>

#include "fs/sysfs/counter_files.h"
#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

using FileKind = hw::FileSpec::Kind;

// Wraps a live attribute, and passes the result of each read through a function.
class FilteredAttribute : public Attribute {
 public:
  FilteredAttribute(const NodePtr& live, std::function<TextResult(TextResult)> filter)
      : Attribute(live->mode),
        live_(std::static_pointer_cast<Attribute>(live)),
        filter_(std::move(filter)) {}

  [[nodiscard]] TextResult show(const HardwareQuery& query) const override {
    return filter_(live_->show(query));
  }
  [[nodiscard]] Stored store(std::string_view text) const override { return live_->store(text); }
  [[nodiscard]] const Attribute& original() const override { return live_->original(); }

 private:
  std::shared_ptr<const Attribute> live_;
  std::function<TextResult(TextResult)> filter_;
};

// Null unless `live` is a lifespan that its cache has taken from the topology. The stated text
// shows until the first write, since the host that it came from may have rounded to other jiffies.
NodePtr stated_lifespan(const hw::FileSpec& file, const NodePtr& live) {
  using Origin = hw::StatsCache::LifespanOrigin;
  if (!live || live->kind != Kind::kAttribute) return nullptr;
  const auto* lifespan =
      dynamic_cast<const LifespanFile*>(&static_cast<const Attribute&>(*live).original());
  if (lifespan == nullptr || lifespan->cache().lifespan_origin() == Origin::kDefault)
    return nullptr;
  return std::make_shared<FilteredAttribute>(live, [lifespan, text = file.text](TextResult now) {
    return lifespan->cache().lifespan_origin() == Origin::kStated ? TextResult(text)
                                                                  : std::move(now);
  });
}

NodePtr stated_file(const hw::FileSpec& file, const NodePtr& live) {
  if (NodePtr lifespan = stated_lifespan(file, live)) return lifespan;
  const auto show = [file]() -> TextResult {
    if (file.read_error != 0) return Error{file.read_error, {}};
    return file.text;
  };
  if (file.in_place_of && live && live->kind == Kind::kAttribute) {
    return std::make_shared<FilteredAttribute>(
        live, [show, replaced = *file.in_place_of](TextResult now) {
          return (now ? *now : errno_name(now.code())) == replaced ? show() : std::move(now);
        });
  }
  if ((file.mode & 0222) == 0) return attribute(file.mode, show);
  return setting(file.mode, show, [code = file.write_error](std::string_view text) -> TextResult {
    if (code != 0) return Error{code, {}};
    return std::string(text);
  });
}

class Overlay : public Directory {
 public:
  Overlay(DirectoryPtr base, std::shared_ptr<const hw::Files> files, std::string prefix)
      : base_(std::move(base)), files_(std::move(files)), prefix_(std::move(prefix)) {
    fixed = !base_ || base_->fixed;
    queried = base_ && base_->queried;
    if (base_) owner = base_->owner;
    if (base_) in_container = base_->in_container;
    if (base_) fault_key = base_->fault_key;
  }

  [[nodiscard]] NodePtr find(std::string_view name) const override {
    const std::string path = prefix_ + std::string(name);
    const auto stated = files_->find(path);
    if (stated != files_->end()) {
      if (stated->second.kind == FileKind::kAbsent) return nullptr;
      if (stated->second.kind == FileKind::kLink) return link_to(stated->second.text);
    }
    NodePtr below = base_ ? base_->find(name) : nullptr;
    if (stated != files_->end() && stated->second.kind == FileKind::kFile)
      return stated_file(stated->second, below);
    const bool is_directory = below && below->kind == Kind::kDirectory;
    if (stated == files_->end() && !states_below(path + '/', is_directory)) return below;
    return std::make_shared<Overlay>(
        is_directory ? std::static_pointer_cast<Directory>(below) : nullptr, files_, path + '/');
  }

  [[nodiscard]] std::vector<Entry> list() const override {
    std::map<std::string, Kind> kinds;
    for (Entry& entry : base_ ? base_->list() : std::vector<Entry>())
      kinds.emplace(std::move(entry.name), entry.kind);
    std::string last;
    for (auto file = files_->lower_bound(prefix_);
         file != files_->end() && file->first.starts_with(prefix_); ++file) {
      const std::string name = file->first.substr(
          prefix_.size(), file->first.find('/', prefix_.size()) - prefix_.size());
      if (std::exchange(last, name) == name) continue;
      kinds.erase(name);
      if (const NodePtr node = find(name)) kinds[name] = node->kind;
    }
    std::vector<Entry> entries;
    entries.reserve(kinds.size());
    for (const auto& [name, entry_kind] : kinds) entries.push_back({name, entry_kind});
    return entries;
  }

 private:
  // An entry that marks a file as absent does not create its parent directories.
  [[nodiscard]] bool states_below(const std::string& prefix, bool count_absences) const {
    for (auto file = files_->lower_bound(prefix);
         file != files_->end() && file->first.starts_with(prefix); ++file) {
      if (count_absences || file->second.kind != FileKind::kAbsent) return true;
    }
    return false;
  }

  DirectoryPtr base_;
  std::shared_ptr<const hw::Files> files_;
  std::string prefix_;
};

}  // namespace

DirectoryPtr without_newlines(const DirectoryPtr& base) {
  const auto find = [base](std::string_view name) -> NodePtr {
    NodePtr node = base->find(name);
    if (node && node->kind == Kind::kDirectory)
      return without_newlines(std::static_pointer_cast<Directory>(node));
    if (!node || node->kind != Kind::kAttribute) return node;
    return std::make_shared<FilteredAttribute>(node, [](TextResult text) {
      if (text && text->ends_with('\n')) text->pop_back();
      return text;
    });
  };
  DirectoryPtr bare = directory_of([base] { return base->list(); }, find);
  bare->fixed = base->fixed;
  bare->queried = base->queried;
  bare->fault_key = base->fault_key;
  return bare;
}

DirectoryPtr with_stated_files(DirectoryPtr base, const hw::Files& files,
                               const std::shared_ptr<const void>& keep_alive) {
  if (files.empty()) return base;
  return std::make_shared<Overlay>(std::move(base),
                                   std::shared_ptr<const hw::Files>(keep_alive, &files), "");
}

}  // namespace hcafs::fs
