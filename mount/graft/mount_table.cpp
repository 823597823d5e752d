#include "mount/graft/mount_table.h"

#include <algorithm>

#include "hw/base/text.h"

namespace hcafs::mount {
namespace {

// mountinfo writes a space as \040.
std::string unescape_octal(std::string_view field) {
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    const auto code = field[at] == '\\' ? parse_digits(field.substr(at + 1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[at];
    at += code ? 3U : 0U;
  }
  return text;
}

}  // namespace

std::vector<MountRow> parse_mountinfo(std::string_view text) {
  std::vector<MountRow> rows;
  for (const std::string& line : split(text, '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() > 4 && fields.end() - dash > 1)
      rows.push_back({unescape_octal(fields[3]), unescape_octal(fields[4]), dash[1]});
  }
  return rows;
}

}  // namespace hcafs::mount
