#pragma once

#include <unistd.h>

#include <chrono>
#include <functional>
#include <string>

namespace hcafs::tools {

// One line on standard error that is redrawn as work goes on. It shows only on a terminal, and only
// once the work has taken a while.
class Progress {
 public:
  Progress() = default;
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(const std::function<std::string()>& text);
  // Erases the line. Call it before printing anything else to standard error.
  void clear();

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point drawn_ = std::chrono::steady_clock::now();
};

}  // namespace hcafs::tools
