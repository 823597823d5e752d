#include "fs/vfs/reader.h"

#include <fcntl.h>

#include <algorithm>
#include <string>
#include <utility>

namespace hcafs::fs {

TextResult read_whole(Vfs& vfs, const DentryPtr& file) {
  if (file->directory() != nullptr) return Error{EISDIR, {}};
  Call opening;
  const auto handle = TRY(vfs.open(opening, file, O_RDONLY));
  for (std::string text;;) {
    Call call;
    const std::string piece = TRY(vfs.read(call, *handle, text.size(), 65536));
    if (piece.empty()) return text;
    text += piece;
  }
}

Result<std::vector<DentryPtr>> children_of(Vfs& vfs, const DentryPtr& directory) {
  if (directory->directory() == nullptr) return Error{ENOTDIR, {}};
  Call call;
  const auto listing = TRY(vfs.open_directory(call, directory));
  TRY(vfs.begin_listing(call, *listing));
  std::vector<DentryPtr> children;
  for (const Listing::Name& name : listing->names) {
    if (DentryPtr child = vfs.lookup(directory, name.entry.name))
      children.push_back(std::move(child));
  }
  std::sort(children.begin(), children.end(),
            [](const DentryPtr& a, const DentryPtr& b) { return a->name < b->name; });
  return children;
}

}  // namespace hcafs::fs
