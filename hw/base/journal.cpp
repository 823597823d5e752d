#include "hw/base/journal.h"

#include <fmt/format.h>

#include <algorithm>

#include "hw/base/text.h"

namespace hcafs {

void Journal::record(std::string_view subject, std::string_view what) {
  append(fmt::format("{} {} {}\n", format_seconds(clock_.now()), as_word(subject), what));
}

void Journal::append(std::string_view line) {
  kept_.with([&](Excerpt& kept) {
    kept.text += line;
    if (kept.text.size() <= kMaxBytes) return;
    const std::size_t dropped = kept.text.find('\n', kMaxBytes / 2) + 1;
    kept.text.erase(0, dropped);
    kept.offset += dropped;
  });
}

Journal::Excerpt Journal::read(std::uint64_t offset, std::size_t size) const {
  return kept_.with([&](const Excerpt& kept) {
    const std::uint64_t start = std::max(offset, kept.offset);
    const std::size_t skipped = std::min(start - kept.offset, kept.text.size());
    return Excerpt{start, kept.text.substr(skipped, size)};
  });
}

std::uint64_t Journal::end() const {
  return kept_.with([](const Excerpt& kept) { return kept.offset + kept.text.size(); });
}

}  // namespace hcafs
