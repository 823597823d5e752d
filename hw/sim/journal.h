#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hw/sim/clock.h"

namespace hcafs {

// The event log, with one line per event. Only the most recent lines are kept.
class Journal {
 public:
  static constexpr std::size_t kMaxBytes = 1 << 20;

  struct Excerpt {
    // Counted from the first byte ever recorded.
    std::uint64_t offset = 0;
    std::string text;
  };

  explicit Journal(const Clock& clock) : clock_(clock) {}

  // Appends "12.500000 subject what". The caller must escape any user text in `what`, as
  // `in_quotes` does.
  void record(std::string_view subject, std::string_view what);
  // Appends any text that ends with a newline.
  void append(std::string_view line);
  void clear() { kept_ = {}; }

  // Starts at the oldest line kept if `offset` has been dropped.
  [[nodiscard]] Excerpt read(std::uint64_t offset, std::size_t size) const;
  [[nodiscard]] std::uint64_t end() const { return kept_.offset + kept_.text.size(); }

 private:
  const Clock& clock_;
  Excerpt kept_;
};

}  // namespace hcafs
