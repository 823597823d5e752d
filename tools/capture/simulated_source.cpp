#include "fs/vfs/reader.h"
#include "tools/capture/source_tree.h"

namespace hcafs::capture {
namespace {

class SimulatedSource : public SourceTree {
 public:
  explicit SimulatedSource(fs::Vfs& vfs) : vfs_(vfs), last_(vfs.root()) {}

  hw::FileSpec inspect(const std::string& path) override {
    const fs::DentryPtr dentry = find(path);
    if (!dentry) return {.kind = FileKind::kAbsent};
    if (dentry->link() != nullptr) return {.kind = FileKind::kLink, .text = dentry->link()->target};
    return {.kind = dentry->directory() != nullptr ? FileKind::kDirectory : FileKind::kFile,
            .mode = dentry->node->mode};
  }

  Result<std::vector<std::string>> list(const std::string& directory) override {
    const fs::DentryPtr dentry = find(directory);
    if (!dentry) return Error{ENOENT, {}};
    std::vector<std::string> names;
    for (const fs::DentryPtr& child : TRY(children_of(vfs_, dentry))) names.push_back(child->name);
    return names;
  }

  TextResult read(const std::string& file) override {
    const fs::DentryPtr dentry = find(file);
    return dentry ? read_whole(vfs_, dentry) : Error{ENOENT, {}};
  }

 private:
  // The lookup starts from the last dentry found, since a tree walk stays near it.
  fs::DentryPtr find(const std::string& path) {
    while (!last_path_.empty() && !(path + '/').starts_with(last_path_ + '/')) {
      last_ = last_->parent;
      last_path_ = above(last_path_);
    }
    for (const std::string& name : split(path.substr(last_path_.size()), '/')) {
      fs::DentryPtr next = vfs_.lookup(last_, name);
      if (!next || !next->parent) return nullptr;
      last_ = std::move(next);
      last_path_ = below(last_path_, name);
    }
    return last_;
  }

  fs::Vfs& vfs_;
  fs::DentryPtr last_;
  std::string last_path_;
};

}  // namespace

SourceTreePtr simulated_source(fs::Vfs& vfs) { return std::make_unique<SimulatedSource>(vfs); }

}  // namespace hcafs::capture
