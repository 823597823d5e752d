#pragma once

#include <cstdio>
#include <string>

namespace hcafs {

// Unlike fmt::print, this does not throw if stderr is unwritable, as under containerd's shim.
inline void print_to_standard_error(const std::string& text) {
  static_cast<void>(std::fputs(text.c_str(), stderr));
}

}  // namespace hcafs
