#pragma once

#include <boost/algorithm/string/replace.hpp>
#include <string>

#include "hw/util/text.h"

namespace hcafs::tools {

// Like `printable`, but also escapes newlines and tabs, so that a name cannot break a drawing.
inline std::string on_one_line(std::string_view text) {
  std::string line = printable(text);
  boost::replace_all(line, "\n", "\\n");
  boost::replace_all(line, "\t", "\\t");
  return line;
}

}  // namespace hcafs::tools
