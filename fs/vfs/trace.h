#pragma once

#include <memory>
#include <string>

#include "fs/vfs/dentry.h"
#include "hw/base/guarded.h"
#include "hw/base/line_file.h"

namespace hcafs::fs {

// Writes a line of JSON for each access, before its caller gets the answer. Keeps nothing in
// memory.
class Trace {
 public:
  Trace(const Clock& clock, LineFile file) : clock_(clock), file_(std::move(file)) {}

  // `bytes` are those read or written.
  void record(const Call& call, std::string_view operation, const Dentry& dentry, int code,
              std::size_t bytes = 0);
  // The error that ended the trace early, if one did. The file then ends with a whole line.
  [[nodiscard]] Status status() const;

 private:
  const Clock& clock_;
  Guarded<LineFile> file_;
};

}  // namespace hcafs::fs
