#include "tools/hcafs/subcommand.h"

#include <algorithm>
#include <cstdio>

namespace hcafs::tools {

std::vector<std::unique_ptr<Subcommand>>& subcommands() {
  static std::vector<std::unique_ptr<Subcommand>> all;
  return all;
}

Status print(std::string_view text) {
  const bool written =
      fwrite(text.data(), 1, text.size(), stdout) == text.size() && fflush(stdout) == 0;
  return written ? Status() : system_failure("standard output");
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += column + 1 == row.size() ? row[column] + '\n'
                                       : fmt::format("{:{}}  ", row[column], widths[column]);
    }
  }
  return text;
}

}  // namespace hcafs::tools
