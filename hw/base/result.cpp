#include "hw/base/result.h"

#include <cstring>

#include "hw/base/text.h"

namespace hcafs {

Error Error::at(std::string_view context) const { return failure(code, "{}: {}", context, reason); }

Error system_failure(std::string_view what, int code) {
  const char* description = strerrordesc_np(code);
  return failure(code, "{}: {}", what, description != nullptr ? description : "Unknown error");
}

std::string errno_name(int code) {
  const char* name = strerrorname_np(code);
  return name != nullptr ? name : std::to_string(code);
}

std::optional<int> errno_named(std::string_view name) {
  if (same_word(name, "ENOTSUP")) return EOPNOTSUPP;
  if (same_word(name, "EWOULDBLOCK")) return EAGAIN;
  for (int code = 1; code <= EHWPOISON; ++code) {
    if (same_word(name, errno_name(code)) || name == std::to_string(code)) return code;
  }
  return std::nullopt;
}

}  // namespace hcafs
