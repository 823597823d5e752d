#pragma once

#include "hw/os/line_file.h"
#include "hw/sim/call.h"
#include "hw/sim/subject.h"

namespace hcafs {

// One access, as the gate and the trace see it.
struct Request {
  // The trace's `op`.
  std::string_view operation;
  const Subject& subject;
  // What it asks for, where the operation alone does not say: a verb's name, or a command's text.
  std::string_view text;
};

// Writes a line of JSON for each access, before its caller gets the answer. Keeps nothing in
// memory.
class Trace {
 public:
  Trace(const Clock& clock, LineFile file) : clock_(clock), file_(std::move(file)) {}

  // `bytes` are those read or written.
  void record(const Call& call, const Request& request, int code, std::size_t bytes);
  // The error that ended the trace early, if one did. The file then ends with a whole line.
  [[nodiscard]] Status status() const { return file_.status(); }

 private:
  const Clock& clock_;
  LineFile file_;
};

}  // namespace hcafs
