#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fs/vfs/node.h"

namespace hcafs::fs {

// A view is the union of our tree and another /sys's entries, for grafting onto that /sys. Symlinks
// are copied. Any other foreign entry is an empty mount point, onto which the real one is
// bind-mounted.
//
// Writing the encoded entries to `.views/new` and reading it back gives a NAME, and `.views/NAME`
// is then the view. No listing shows `.views`.
constexpr std::string_view kViewsName = ".views";
constexpr std::string_view kNewViewName = "new";

struct ForeignEntry {
  // The path is relative to the root: "sys/class/net/lo".
  std::string path;
  Kind kind = Kind::kAttribute;
  std::string link_target;
  // Of a directory: it shows only those of our entries that are named below it.
  bool is_filter = false;
};

struct ViewOptions {
  NetworkView network = NetworkView::kHost;
  // Each uverbsN is a link to its stand-in, for a namespace where nobody stays to mount those.
  bool linked_stand_ins = false;
};

std::string encode_view(const ViewOptions& options, const std::vector<ForeignEntry>& entries);

// Returns `root` with the `.views` directory added. `linked_root` is the same tree with linked
// stand-ins.
DirectoryPtr with_views(const DirectoryPtr& root, const DirectoryPtr& linked_root);

}  // namespace hcafs::fs
