#include "fs/sysfs/formats.h"

#include <charconv>
#include <climits>

namespace hcafs::fs {
namespace {

Result<std::uint64_t> parse_magnitude(std::string_view digits, int base) {
  if (base == 0) {
    const bool is_hex = digits.size() > 2 && same_word(digits.substr(0, 2), "0x");
    if (is_hex) digits.remove_prefix(2);
    base = is_hex ? 16 : digits.starts_with('0') ? 8 : 10;
  }
  std::uint64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value, base);
  if (parsed.ec == std::errc::result_out_of_range) return failure(ERANGE, "too large");
  if (parsed.ec != std::errc() || parsed.ptr != end) return invalid("not a number");
  return value;
}

}  // namespace

std::string format_rate(hw::Rate rate) {
  const std::uint64_t tenths = rate.bits_per_second() / 100'000'000;
  return fmt::format("{}{} Gb/sec ({})", tenths / 10, tenths % 10 != 0 ? ".5" : "",
                     to_string(rate));
}

std::string_view written_word(std::string_view text) {
  text = text.substr(0, text.find('\0'));
  if (text.ends_with('\n')) text.remove_suffix(1);
  return text;
}

Result<int> parse_kernel_int(std::string_view text, int base) {
  text = written_word(text);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::uint64_t magnitude = TRY(parse_magnitude(text, base));
  if (magnitude > std::uint64_t{INT_MAX} + (negative ? 1 : 0)) return failure(ERANGE, "too large");
  return static_cast<int>(negative ? 0 - magnitude : magnitude);
}

Result<std::uint64_t> parse_kernel_unsigned(std::string_view text) {
  text = written_word(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  return parse_magnitude(text, 0);
}

std::string format_link_address(std::string_view bytes) {
  std::vector<std::string> pairs;
  for (const char& byte : bytes) pairs.push_back(in_hex({&byte, 1}));
  return join(pairs, ":");
}

}  // namespace hcafs::fs
