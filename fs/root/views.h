#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fs/root/view_tree.h"

namespace hcafs::fs {

// The unlisted directory `.views` holds the views that grafts use. Grafts with the same entries
// share one.
//
// Writing the encoded entries to `.views/new` and reading it back gives "NAME PIN". `.views/NAME`
// is then the view, and `.views/PIN` is an empty file that keeps the view from being freed for as
// long as the kernel knows the file. So the graft bind-mounts it, and reads once more, which
// unlinks it. The kernel then forgets it when the last mount namespace with that graft ends.
constexpr std::string_view kViewsName = ".views";
constexpr std::string_view kNewViewName = "new";

struct ViewOptions {
  NetworkView network = NetworkView::kHost;
  // Each uverbsN is a link to its stand-in, for a namespace where nobody stays to mount those.
  bool linked_stand_ins = false;
};

std::string encode_view(const ViewOptions& options, const std::vector<ForeignEntry>& entries);

struct ViewSources {
  DirectoryPtr root;
  // The same tree with linked stand-ins.
  DirectoryPtr linked_root;
  IsReserved is_reserved;
  // Called when views have been freed, so that the kernel can be told to drop their names.
  std::function<void()> on_freed;
};

// Returns the root with the `.views` directory added.
DirectoryPtr with_views(const ViewSources& sources);

}  // namespace hcafs::fs
