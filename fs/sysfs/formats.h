#pragma once

#include <cstdint>
#include <string>

#include "fs/vfs/builders.h"
#include "hw/host/link.h"

// How the kernel prints and parses values.

namespace hcafs::fs {

// Formats a value and appends a newline, as a sysfs show() method does.
template <typename... Args>
TextResult line(fmt::format_string<Args...> format, Args&&... args) {
  return fmt::format(format, std::forward<Args>(args)...) + '\n';
}

// "4: ACTIVE"
template <typename T, std::size_t kCount>
TextResult numbered_line(const Word<T> (&words)[kCount], T value) {
  return line("{}: {}", static_cast<int>(value), word_for(words, value));
}

// Imitates the RDMA core's rate_show(): "100 Gb/sec (4X EDR)".
std::string format_rate(hw::Rate rate);

// Imitates kstrtoint(). Base 0 also accepts 0x and leading-0 octal.
Result<int> parse_kernel_int(std::string_view text, int base);
// Imitates kstrtoul() with base 0.
Result<std::uint64_t> parse_kernel_unsigned(std::string_view text);
// Returns what sysfs_streq() compares: the text up to a NUL, without one trailing newline.
std::string_view written_word(std::string_view text);

// These two are Row::accept functions, for settings that have no side effect.
template <typename Subject>
TextResult accept_number(const Subject& /*subject*/, std::string_view text) {
  const std::uint64_t value = TRY(parse_kernel_unsigned(text));
  return line("{}", value);
}

template <typename Subject>
TextResult accept_flag(const Subject& /*subject*/, std::string_view text) {
  const std::uint64_t value = TRY(parse_kernel_unsigned(text));
  return line("{:d}", value != 0);
}

// As sysfs_format_mac.
std::string format_link_address(std::string_view bytes);

}  // namespace hcafs::fs
