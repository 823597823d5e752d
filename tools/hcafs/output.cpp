#include "tools/hcafs/output.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "hw/util/text.h"

namespace hcafs::tools {

Status print(std::string_view text) {
  return isatty(STDOUT_FILENO) != 0 ? print_raw(printable(text)) : print_raw(text);
}

Status print_raw(std::string_view bytes) {
  const bool written =
      fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() && fflush(stdout) == 0;
  return written ? Status() : system_failure("standard output");
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], printable(row[column]).size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      text += column + 1 == row.size() ? cell + '\n' : fmt::format("{:{}}  ", cell, widths[column]);
    }
  }
  return text;
}

}  // namespace hcafs::tools
