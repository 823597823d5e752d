#include "fs/vfs/reader.h"
#include "tools/capture/source_tree.h"

namespace hcafs::capture {
namespace {

class SimulatedSource : public SourceTree {
 public:
  explicit SimulatedSource(fs::Vfs& vfs) : vfs_(vfs), last_(vfs.root()) {}

  hw::FileSpec inspect(const std::string& path) override {
    const fs::PlacePtr place = find(path);
    if (!place) return {.kind = FileKind::kAbsent};
    if (place->link() != nullptr) return {.kind = FileKind::kLink, .text = place->link()->target};
    return {.kind = place->directory() != nullptr ? FileKind::kDirectory : FileKind::kFile,
            .mode = place->node->mode};
  }

  Result<std::vector<std::string>> list(const std::string& directory) override {
    const fs::PlacePtr place = find(directory);
    if (!place) return Error{ENOENT, {}};
    std::vector<std::string> names;
    for (const fs::PlacePtr& child : TRY(children_of(vfs_, place))) names.push_back(child->name);
    return names;
  }

  Text read(const std::string& file) override {
    const fs::PlacePtr place = find(file);
    return place ? read_whole(vfs_, place) : Error{ENOENT, {}};
  }

 private:
  // Starts from the last place found, since a walk stays near it.
  fs::PlacePtr find(const std::string& path) {
    while (!last_path_.empty() && !(path + '/').starts_with(last_path_ + '/')) {
      last_ = last_->parent;
      last_path_ = above(last_path_);
    }
    for (const std::string& name : split(path.substr(last_path_.size()), '/')) {
      fs::PlacePtr next = vfs_.lookup(last_, name);
      if (!next || !next->parent) return nullptr;
      last_ = std::move(next);
      last_path_ = below(last_path_, name);
    }
    return last_;
  }

  fs::Vfs& vfs_;
  fs::PlacePtr last_;
  std::string last_path_;
};

}  // namespace

SourceTreePtr simulated_source(fs::Vfs& vfs) { return std::make_unique<SimulatedSource>(vfs); }

}  // namespace hcafs::capture
