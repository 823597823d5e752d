#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

namespace hcafs::tools {

// Writes lines to a pipe, socket or terminal whose reader may have stopped. Lines that find no room
// are dropped, and counted in the next that does.
class LossyWriter {
 public:
  explicit LossyWriter(int descriptor) : descriptor_(descriptor) {}

  void write_line(std::string_view line);

 private:
  // Returns whether all of `unsent_` has gone.
  bool send();

  int descriptor_;
  std::mutex mutex_;
  // The rest of a line that was begun.
  std::string unsent_;
  std::size_t dropped_ = 0;
};

}  // namespace hcafs::tools
