#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fs/vfs/node.h"

namespace hcafs::fs {

// A view is our tree with another /sys's entries among its own, for grafting onto that /sys. Links
// are copied. Anything else is an empty stand-in, for the real one to be mounted on.
//
// Writing the encoded entries to `.views/new` and reading it back gives a NAME, and `.views/NAME`
// is then the view. No listing shows `.views`.
constexpr std::string_view kViewsName = ".views";
constexpr std::string_view kNewViewName = "new";

struct ForeignEntry {
  // From the root: "sys/class/net/lo".
  std::string path;
  Kind kind = Kind::kAttribute;
  std::string link_target;
};

std::string encode_entries(const std::vector<ForeignEntry>& entries);

// `root`, and the views of it.
DirectoryPtr with_views(const DirectoryPtr& root);

}  // namespace hcafs::fs
