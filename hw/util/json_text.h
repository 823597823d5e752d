#pragma once

#include <string>

#include "hw/util/text.h"

namespace hcafs {

// A document of nlohmann's as text that is safe on a terminal. Bytes that are not UTF-8 become
// U+FFFD.
template <typename Json>
std::string json_text(const Json& value, int indent = -1) {
  return printable_json(value.dump(indent, ' ', false, Json::error_handler_t::replace));
}

}  // namespace hcafs
