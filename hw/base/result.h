#pragma once

#include <fmt/format.h>

#include <boost/preprocessor/cat.hpp>
#include <cerrno>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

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
// The errno whose description ends a line such as "cat: rate: Invalid argument".
std::optional<int> errno_ending(std::string_view line);

template <typename T>
class Result;

// The error is held by pointer, and copied and freed out of line. Otherwise every TRY would inline
// the code to copy and free a string.
template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(const Error& error);
  Result(const Result& other);
  Result& operator=(const Result& other) { return *this = Result(other); }
  Result(Result&&) noexcept = default;
  Result& operator=(Result&&) noexcept = default;
  ~Result() = default;

  explicit operator bool() const { return !error_; }
  void take() && {}
  [[nodiscard]] const Error& error() const;
  // The errno, or 0 on success.
  [[nodiscard]] int code() const { return error_ ? error_->code : 0; }
  Result at(std::string_view context) const;

  // Throws std::logic_error. Called when code takes the value of a failed Result, which is a bug.
  [[noreturn]] void raise() const;

 private:
  struct Free {
    void operator()(const Error* error) const;
  };
  std::unique_ptr<const Error, Free> error_;
};

// A bare union holds the value. A std::variant for each T is a third more for the compiler to
// instantiate.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires(std::is_convertible_v<U, T> && !std::is_same_v<std::remove_cvref_t<U>, Result>)
      Result(U&& value)
      : value_(std::forward<U>(value)) {}
  Result(const Error& error) : status_(error) {}
  Result(const Result& other) requires std::is_copy_constructible_v<T> : status_(other.status_) {
    if (status_) std::construct_at(&value_, other.value_);
  }
  // The error is copied, since it also says that `other` has no value to destroy.
  // NOLINTNEXTLINE(performance-move-constructor-init)
  Result(Result&& other) noexcept : status_(other.status_) {
    if (status_) std::construct_at(&value_, std::move(other.value_));
  }
  Result& operator=(Result other) noexcept {
    this->~Result();
    new (this) Result(std::move(other));
    return *this;
  }
  ~Result() {
    if (status_) value_.~T();
  }

  explicit operator bool() const { return static_cast<bool>(status_); }
  const T& operator*() const& {
    if (!status_) status_.raise();
    return value_;
  }
  T& operator*() & {
    if (!status_) status_.raise();
    return value_;
  }
  const T* operator->() const { return &**this; }
  T* operator->() { return &**this; }
  T take() && { return std::move(**this); }
  [[nodiscard]] const Error& error() const { return status_.error(); }
  [[nodiscard]] int code() const { return status_.code(); }
  Result at(std::string_view context) && { return *this ? std::move(*this) : error().at(context); }

 private:
  Result<void> status_;
  union {
    T value_;  // NOLINT(readability-identifier-naming): private, as the union is.
  };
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
#define TRY(...) HCAFS_TRY_AS(BOOST_PP_CAT(tried_, __COUNTER__), __VA_ARGS__)
#define HCAFS_TRY_AS(name, ...)     \
  __extension__({                   \
    auto name = (__VA_ARGS__);      \
    if (!name) return name.error(); \
    std::move(name).take();         \
  })
