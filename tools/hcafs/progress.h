#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <utility>

namespace hcafs::tools {

// One line on standard error that is redrawn as work goes on. It shows only on a terminal, and only
// once the work has taken a while.
class Progress {
 public:
  Progress() = default;
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(const std::function<std::string()>& text) {
    const auto now = std::chrono::steady_clock::now();
    if (!is_terminal_ || now - drawn_ < std::chrono::milliseconds(250)) return;
    drawn_ = now;
    is_shown_ = true;
    static_cast<void>(fprintf(stderr, "\r%s\x1b[K", text().c_str()));
  }

  // Erases the line. Call it before printing anything else to standard error.
  void clear() {
    if (std::exchange(is_shown_, false)) static_cast<void>(fputs("\r\x1b[K", stderr));
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point drawn_ = std::chrono::steady_clock::now();
};

}  // namespace hcafs::tools
