#pragma once

#include <string_view>

namespace hcafs::capture {

// The allow lists of --anonymize: words that are known to say nothing about a site.

// Whether sysfs itself uses this lower-case word in a name or a value, as it does "node" and "ca".
bool is_kernel_word(std::string_view word);
// Whether only the kernel writes this file's text, so that it holds no site's names.
bool is_kernel_text(std::string_view path);
// Whether firmware or rdma-ndd puts this word in node_desc, as with "HCA-1" and "Mellanox".
bool is_description_word(std::string_view word);

// The next two functions take one run of letters and digits.

// Whether the kernel or udev makes this part of a device's or a netdev's name, such as "enp59s0".
bool is_interface_word(std::string_view word);
// Whether the word may stay in a file's text: a number, a word of sysfs, or a product's code.
bool is_value_word(std::string_view word);

}  // namespace hcafs::capture
