#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hw/util/result.h"

namespace hcafs {

constexpr std::size_t kMaxSourceBytes = 16 << 20;

// A topology or a scenario, as UTF-8 with plain newlines.
struct Source {
  // Error messages use this name.
  std::string name;
  std::string text;
};

// One command, and the "file:line" that it came from.
struct SourceLine {
  std::string origin;
  std::string text;
};

// Accepts what editors save: a byte order mark, UTF-16, and any kind of line ending.
Result<Source> make_source(std::string name, std::string_view bytes);
// "-" is standard input.
Result<Source> read_source(const std::string& path, std::size_t most_bytes = kMaxSourceBytes);
std::vector<SourceLine> lines_of(const Source& source);

}  // namespace hcafs
