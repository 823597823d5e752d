#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace hcafs {

// An expected failure: the errno for a program, the reason for a person.
struct Error {
  int code = EINVAL;
  std::string reason;

  // Returns the same error, with "context: " before its reason.
  [[nodiscard]] Error at(std::string_view context) const;
};

template <typename... Args>
Error failure(int code, fmt::format_string<Args...> reason, Args&&... args) {
  return {code, fmt::format(reason, std::forward<Args>(args)...)};
}

template <typename... Args>
Error invalid(fmt::format_string<Args...> reason, Args&&... args) {
  return failure(EINVAL, reason, std::forward<Args>(args)...);
}

// "what: No such file or directory", from errno.
Error system_failure(std::string_view what, int code = errno);

// These convert between an errno and its name, such as "EINVAL".
std::string errno_name(int code);
std::optional<int> errno_named(std::string_view name);

template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires(std::is_convertible_v<U, T> && !std::is_same_v<std::remove_cvref_t<U>, Result>)
      Result(U&& value)
      : outcome_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : outcome_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  const T& operator*() const& { return std::get<0>(outcome_); }
  T& operator*() & { return std::get<0>(outcome_); }
  const T* operator->() const { return &**this; }
  T* operator->() { return &**this; }
  T take() && { return std::get<0>(std::move(outcome_)); }
  [[nodiscard]] const Error& error() const { return std::get<1>(outcome_); }
  // The errno, or 0 on success.
  [[nodiscard]] int code() const { return *this ? 0 : error().code; }
  Result at(std::string_view context) && { return *this ? std::move(*this) : error().at(context); }

 private:
  std::variant<T, Error> outcome_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return !error_; }
  void take() && {}
  [[nodiscard]] const Error& error() const { return *error_; }
  [[nodiscard]] int code() const { return error_ ? error_->code : 0; }
  Result at(std::string_view context) const { return *this ? Result() : error().at(context); }

 private:
  std::optional<Error> error_;
};

using Status = Result<void>;
using TextResult = Result<std::string>;

// Stores a value if there is one.
template <typename T, typename U>
Status assign(T& into, Result<U> value) {
  if (!value) return value.error();
  into = std::move(value).take();
  return {};
}

}  // namespace hcafs

// Gives the value of a Result, or returns its error from the enclosing function. In a braced list,
// use it for the first member only: compilers do not destroy the members that came before.
#define TRY(...) HCAFS_TRY_AS(HCAFS_JOIN(tried_, __COUNTER__), __VA_ARGS__)
#define HCAFS_TRY_AS(name, ...)     \
  __extension__({                   \
    auto name = (__VA_ARGS__);      \
    if (!name) return name.error(); \
    std::move(name).take();         \
  })
#define HCAFS_JOIN(a, b) HCAFS_JOIN_EXPANDED(a, b)
#define HCAFS_JOIN_EXPANDED(a, b) a##b
