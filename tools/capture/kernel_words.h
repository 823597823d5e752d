#pragma once

#include <string_view>

namespace hcafs::capture {

// Whether sysfs itself uses this lower-case word in a name or a value, as it does "node" and "ca".
bool is_kernel_word(std::string_view word);
// Whether only the kernel writes this file's text, so that it holds no site's names.
bool is_kernel_text(std::string_view path);

}  // namespace hcafs::capture
