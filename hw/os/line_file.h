#pragma once

#include <string>
#include <string_view>

#include "hw/os/descriptor.h"

namespace hcafs {

// A file that grows by whole lines. After the first failure, such as ENOSPC, it takes no more.
class LineFile {
 public:
  // `flags` is O_TRUNC or 0.
  static Result<LineFile> open(const std::string& path, int flags);

  // Returns false if the line was not written.
  bool append(std::string_view line);
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  std::string path_;
  Descriptor file_;
  Status status_;
};

}  // namespace hcafs
