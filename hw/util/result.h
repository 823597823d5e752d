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

// Why an operation has no result. Usually that is an expected failure, with an errno for a program
// and a reason for a person.
struct Error {
  enum class Kind : std::uint8_t {
    kFailure,
    // The operation has to wait, and is attempted again later. See Call.
    kParked,
    // A trapped system call is not the simulation's to answer, so the kernel runs it.
    kLeftToKernel
  };

  int code = EINVAL;
  std::string reason;
  Kind kind = Kind::kFailure;
  // How many bytes the last call of `at` put before the reason.
  std::size_t context_bytes = 0;

  // No program ever gets the errno of these two.
  static Error parked() { return {ERESTART, {}, Kind::kParked}; }
  static Error left_to_kernel() { return {ERESTART, {}, Kind::kLeftToKernel}; }

  // Returns the same error, with "context: " before its reason.
  [[nodiscard]] Error at(std::string_view context) const;
  [[nodiscard]] std::string_view reason_without_context() const {
    return std::string_view(reason).substr(context_bytes);
  }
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
  [[nodiscard]] bool is_parked() const { return error_ && error_->kind == Error::Kind::kParked; }
  [[nodiscard]] bool is_left_to_kernel() const {
    return error_ && error_->kind == Error::Kind::kLeftToKernel;
  }
  Result at(std::string_view context) const;

  // Throws std::logic_error. Called when code takes the value of a failed Result, which is a bug.
  [[noreturn]] void raise() const;

 private:
  struct Free {
    void operator()(const Error* error) const;
  };
  std::unique_ptr<const Error, Free> error_;
};

template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires(std::is_convertible_v<U, T> && !std::is_same_v<std::remove_cvref_t<U>, Result>)
      Result(U&& value)
      : value_(std::in_place, std::forward<U>(value)) {}
  Result(const Error& error) : status_(error) {}

  explicit operator bool() const { return value_.has_value(); }
  const T& operator*() const& {
    if (!value_) status_.raise();
    return *value_;
  }
  T& operator*() & {
    if (!value_) status_.raise();
    return *value_;
  }
  const T* operator->() const { return &**this; }
  T* operator->() { return &**this; }
  T take() && { return std::move(**this); }
  [[nodiscard]] const Error& error() const { return status_.error(); }
  [[nodiscard]] int code() const { return status_.code(); }
  [[nodiscard]] bool is_parked() const { return status_.is_parked(); }
  [[nodiscard]] bool is_left_to_kernel() const { return status_.is_left_to_kernel(); }
  Result at(std::string_view context) && { return *this ? std::move(*this) : error().at(context); }

 private:
  Result<void> status_;
  std::optional<T> value_;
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
