#pragma once

#include <string_view>

namespace hcafs::fs {

// Says that a netdev of ours has the name of a real one.
void warn_of_name_clash(std::string_view name);

}  // namespace hcafs::fs
