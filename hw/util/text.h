#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hw/util/result.h"

namespace hcafs {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
// Compares case-insensitively.
bool same_word(std::string_view left, std::string_view right);
// Splits at `separator`, and drops empty pieces.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);

// Removes the escape sequences for colours and titles from a line of a saved terminal session.
std::string without_terminal_codes(std::string_view line);
// Double-quotes and escapes `text` onto one line, which the control language can parse back.
std::string in_quotes(std::string_view text);
// Quotes `text` unless it is one plain word.
std::string as_word(std::string_view text);
// Quotes and truncates `text`, for an error message.
std::string quoted_excerpt(std::string_view text);

// Like `in_quotes`, for a YAML scalar.
std::string in_yaml_quotes(std::string_view text);
// Escapes all that could steer a terminal or reorder its text: control characters other than
// newline and tab, bidirectional controls, and bytes that are not UTF-8. Quoting does so too.
std::string printable(std::string_view text);
// Like `printable`, but uses JSON's escapes, so the document's value does not change.
std::string printable_json(std::string_view json);

bool is_utf8(std::string_view text);
// Formats each byte as two lower-case hexadecimal digits.
std::string in_hex(std::string_view bytes);

// Parses all of `text` as digits in `base`, with no sign, prefix or space.
std::optional<std::uint64_t> parse_digits(std::string_view text, int base = 10);
// Decimal, or hexadecimal after 0x.
Result<std::uint64_t> parse_number(std::string_view text, std::uint64_t least = 0,
                                   std::uint64_t most = ~0ULL);
// The N of a file name such as "uverbs7", spelled as the kernel would: no leading zero.
std::optional<std::uint32_t> parse_index(std::string_view name, std::string_view prefix = "");

// Builds the error `unknown WHAT "given"`. It suggests the nearest choice, or lists them all if
// they are few.
Error unknown(std::string_view what, std::string_view given, std::span<const std::string> choices,
              int code = EINVAL);

// Returns the names that a glob matches. If there are none, it tries again case-insensitively.
std::vector<std::string> matching(const std::string& pattern, std::span<const std::string> names);

template <typename Choices, typename Value>
bool is_one_of(const Choices& choices, const Value& value) {
  return std::find(std::begin(choices), std::end(choices), value) != std::end(choices);
}

// One word of a fixed vocabulary and what it stands for.
template <typename T>
struct Word {
  std::string_view name;
  T value;
};

// The row of `rows` with that name, in any letter case.
template <typename Rows>
auto row_named(const Rows& rows, std::string_view what, std::string_view name)
    -> Result<decltype(&*std::begin(rows))> {
  for (const auto& row : rows) {
    if (same_word(row.name, name)) return &row;
  }
  std::vector<std::string> names;
  names.reserve(std::size(rows));
  for (const auto& row : rows) names.emplace_back(row.name);
  return unknown(what, name, names);
}

template <typename T, std::size_t kCount>
Result<T> parse_word(const Word<T> (&words)[kCount], std::string_view what, std::string_view name) {
  return TRY(row_named(words, what, name))->value;
}

template <typename T, std::size_t kCount>
std::string_view word_for(const Word<T> (&words)[kCount], T value) {
  for (const auto& word : words) {
    if (word.value == value) return word.name;
  }
  return {};
}

}  // namespace hcafs
