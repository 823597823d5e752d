#pragma once

#include <mutex>
#include <utility>

namespace hcafs {

// A value and the mutex that protects it. `with` is the only way in, and it returns by value.
template <typename T>
class Guarded {
 public:
  Guarded() = default;
  explicit Guarded(T value) : value_(std::move(value)) {}

  template <typename Use>
  auto with(Use&& use) {
    const std::lock_guard lock(mutex_);
    return std::forward<Use>(use)(value_);
  }

  template <typename Use>
  auto with(Use&& use) const {
    const std::lock_guard lock(mutex_);
    return std::forward<Use>(use)(value_);
  }

  [[nodiscard]] T get() const {
    return with([](const T& value) { return value; });
  }

  void set(T replacement) {
    with([&](T& value) { std::swap(value, replacement); });
  }

 private:
  mutable std::mutex mutex_;
  T value_{};
};

}  // namespace hcafs
