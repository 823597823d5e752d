#include "hw/util/result.h"

#include <cstring>
#include <stdexcept>

#include "hw/util/text.h"

namespace hcafs {

Error Error::at(std::string_view context) const {
  return {code, fmt::format("{}: {}", context, reason), kind, context.size() + 2};
}

Status::Result(const Error& error) : error_(new Error(error)) {}

Status::Result(const Result& other) : error_(other ? nullptr : new Error(*other.error_)) {}

void Status::Free::operator()(const Error* error) const { delete error; }

const Error& Status::error() const {
  if (!error_) throw std::logic_error("a success has no error");
  return *error_;
}

void Status::raise() const { throw std::logic_error(error().reason); }

Status Status::at(std::string_view context) const { return *this ? Status() : error_->at(context); }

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

std::optional<int> errno_ending(std::string_view line) {
  const std::size_t colon = line.rfind(": ");
  if (colon != std::string_view::npos) line.remove_prefix(colon + 2);
  for (int code = 1; code <= EHWPOISON; ++code) {
    const char* description = strerrordesc_np(code);
    if (description != nullptr && trimmed(line) == description) return code;
  }
  return std::nullopt;
}

}  // namespace hcafs
