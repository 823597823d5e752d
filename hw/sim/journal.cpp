#include "hw/sim/journal.h"

#include <fmt/format.h>

#include <algorithm>

#include "hw/util/text.h"

namespace hcafs {

void Journal::record(std::string_view subject, std::string_view what) {
  append(fmt::format("{} {} {}\n", format_seconds(clock_.now()), as_word(subject), what));
}

void Journal::append(std::string_view line) {
  kept_.text += line;
  if (kept_.text.size() <= kMaxBytes) return;
  const std::size_t dropped = kept_.text.find('\n', kMaxBytes / 2) + 1;
  kept_.text.erase(0, dropped);
  kept_.offset += dropped;
}

Journal::Excerpt Journal::read(std::uint64_t offset, std::size_t size) const {
  const std::uint64_t start = std::max(offset, kept_.offset);
  const std::size_t skipped = std::min(start - kept_.offset, kept_.text.size());
  return {start, kept_.text.substr(skipped, size)};
}

}  // namespace hcafs
