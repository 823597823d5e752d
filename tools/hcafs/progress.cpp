#include "tools/hcafs/progress.h"

#include <cstdio>
#include <utility>

namespace hcafs::tools {

void Progress::show(const std::function<std::string()>& text) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || now - drawn_ < std::chrono::milliseconds(250)) return;
  drawn_ = now;
  is_shown_ = true;
  static_cast<void>(fprintf(stderr, "\r%s\x1b[K", text().c_str()));
}

void Progress::clear() {
  if (std::exchange(is_shown_, false)) static_cast<void>(fputs("\r\x1b[K", stderr));
}

}  // namespace hcafs::tools
