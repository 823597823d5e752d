#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tools/capture/stored_tree.h"

namespace hcafs::capture {
namespace {

class TtarLines {
 public:
  explicit TtarLines(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
    const std::size_t end = rest_.find('\n');
    has_returns_ = end != std::string_view::npos && rest_.substr(0, end).ends_with('\r');
    if (end == std::string_view::npos) line_end_ = '\r';
  }

  std::optional<std::string_view> next() {
    if (rest_.empty()) return std::nullopt;
    std::string_view line = rest_.substr(0, rest_.find(line_end_));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    if (has_returns_ && line.ends_with('\r')) line.remove_suffix(1);
    ++number_;
    return line;
  }

  [[nodiscard]] Error damaged(std::string_view why) const {
    return invalid("line {}: {}", number_, why);
  }

 private:
  std::string_view rest_;
  char line_end_ = '\n';
  bool has_returns_ = false;
  std::size_t number_ = 0;
};

// NULLBYTE stands for a NUL and EOF for the lack of a last newline, unless a backslash comes first.
void append_ttar_line(std::string& text, std::string_view line) {
  for (; !line.empty(); line.remove_prefix(1)) {
    if (line == "EOF") return;
    const bool is_escape = line.starts_with("\\EOF") || line.starts_with("\\NULLBYTE");
    if (is_escape) line.remove_prefix(1);
    const bool is_nul = !is_escape && line.starts_with("NULLBYTE");
    text += is_nul ? '\0' : line.front();
    if (is_nul) line.remove_prefix(std::string_view("NULLBYTE").size() - 1);
  }
  text += '\n';
}

TextResult read_ttar_contents(TtarLines& lines, std::string_view stated_count) {
  // If an editor added trailing spaces here, it damaged the values too, so the count is not
  // trimmed.
  const auto count = parse_digits(stated_count);
  if (!count) return lines.damaged(quoted_excerpt(stated_count) + " is not a count of lines");
  std::string text;
  for (std::uint64_t at = 0; at < *count; ++at) {
    const auto line = lines.next();
    if (!line) return lines.damaged("it ends inside a file");
    append_ttar_line(text, *line);
  }
  return text;
}

}  // namespace

Status read_ttar(std::string_view text, StoredTree& into) {
  TtarLines lines(text);
  std::string path;
  while (const auto line = lines.next()) {
    if (trimmed(*line).empty() || line->starts_with('#')) continue;
    const std::size_t colon = line->find(": ");
    const std::string key = lower_case(line->substr(0, colon));
    const std::string_view value = colon == std::string_view::npos ? "" : line->substr(colon + 2);
    if (key == "path") {
      path = value;
    } else if (key == "directory") {
      TRY(into.add(value, {.kind = FileKind::kDirectory}));
    } else if (key == "lines" && !path.empty()) {
      // Its modes are those of a checkout, which say nothing of the kernel's.
      TRY(into.add(std::exchange(path, {}),
                   {.text = TRY(read_ttar_contents(lines, value)), .mode = 0644}));
    } else if (key == "symlinkto" && !path.empty()) {
      TRY(into.add(std::exchange(path, {}), {.kind = FileKind::kLink, .text = std::string(value)}));
    } else if (key != "mode") {
      return lines.damaged(quoted_excerpt(*line) + " is not valid in a ttar");
    }
  }
  return path.empty() ? Status() : lines.damaged("it ends after a path");
}

}  // namespace hcafs::capture
