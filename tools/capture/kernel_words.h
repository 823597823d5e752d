#pragma once

#include <string_view>

namespace hcafs::capture {

// Whether sysfs itself uses this lower-case word in a name or a value, as it does "node" and "ca".
bool is_kernel_word(std::string_view word);
// Whether the kernel alone words this file below a device, so that no site's text is expected in
// it.
bool is_kernel_text(std::string_view path);

}  // namespace hcafs::capture
