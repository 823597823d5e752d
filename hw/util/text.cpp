#include "hw/util/text.h"

#include <fnmatch.h>

#include <boost/algorithm/hex.hpp>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <limits>
#include <numeric>

namespace hcafs {
namespace {

char lower_letter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const bool same = lower_letter(letter) == lower_letter(to[column - 1]);
      const std::size_t best =
          std::min({row[column] + 1, row[column - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[column], best);
    }
  }
  return row.back();
}

struct Character {
  // In bytes; 0 if they are not UTF-8.
  std::size_t length = 0;
  unsigned point = 0;
};

Character first_character(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* at = text.data();
  const utf::code_point point = utf::utf_traits<char>::decode(at, at + text.size());
  if (point == utf::illegal || point == utf::incomplete) return {};
  return {static_cast<std::size_t>(at - text.data()), point};
}

// C0, DEL, C1, the line and paragraph separators, and Unicode's Bidi_Control.
bool steers_display(unsigned point) {
  return point < ' ' || (point >= 0x7f && point <= 0x9f) || point == 0x61c || point == 0x200e ||
         point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
         (point >= 0x2066 && point <= 0x2069);
}

// To the control language \xNN is a byte. To YAML it is a code point, and JSON has only \uNNNN.
enum class Escapes : std::uint8_t { kBytes, kYaml, kJson };

std::string with_escapes(std::string_view text, Escapes escapes, bool is_quoted) {
  std::string escaped;
  while (!text.empty()) {
    const auto [length, point] = first_character(text);
    const std::string_view bytes = text.substr(0, std::max<std::size_t>(length, 1));
    const bool is_layout = !is_quoted && (point == '\n' || point == '\t');
    if (is_quoted && (point == '\n' || point == '"' || point == '\\')) {
      escaped += {'\\', point == '\n' ? 'n' : text.front()};
    } else if (length > 0 && (is_layout || !steers_display(point))) {
      escaped += bytes;
    } else if (escapes == Escapes::kJson || (escapes == Escapes::kYaml && length > 1)) {
      escaped += fmt::format("\\u{:04x}", length > 0 ? point : 0xfffdU);
    } else {
      for (const char byte : bytes)
        escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    text.remove_prefix(bytes.size());
  }
  return is_quoted ? '"' + escaped + '"' : escaped;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = lower_letter(letter);
  return lowered;
}

bool same_word(std::string_view left, std::string_view right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](char a, char b) { return lower_letter(a) == lower_letter(b); });
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string without_terminal_codes(std::string_view line) {
  std::string plain;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '\x1b') {
      plain += line[at];
    } else if (line.substr(at + 1).starts_with(']')) {
      at = std::min(line.find('\a', at), line.size());
    } else {
      for (at += 2; at < line.size() && line[at] < '@';) ++at;
    }
  }
  return plain;
}

std::string in_quotes(std::string_view text) { return with_escapes(text, Escapes::kBytes, true); }

std::string in_yaml_quotes(std::string_view text) {
  return with_escapes(text, Escapes::kYaml, true);
}

std::string printable(std::string_view text) { return with_escapes(text, Escapes::kBytes, false); }

std::string printable_json(std::string_view json) {
  return with_escapes(json, Escapes::kJson, false);
}

bool is_utf8(std::string_view text) {
  while (const std::size_t length = first_character(text).length) text.remove_prefix(length);
  return text.empty();
}

std::string in_hex(std::string_view bytes) {
  return boost::algorithm::hex_lower(std::string(bytes));
}

std::string as_word(std::string_view text) {
  const auto is_plain_ascii = [](char letter) {
    return letter > '\'' && letter < 0x7f && letter != '\\';
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain_ascii))
    return std::string(text);
  std::string escaped = in_quotes(text);
  const bool plain = !text.empty() && escaped.size() == text.size() + 2 &&
                     text.find_first_of(" '#") == std::string_view::npos;
  return plain ? std::string(text) : escaped;
}

std::string quoted_excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  return in_quotes(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

std::optional<std::uint64_t> parse_digits(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value, base);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

Result<std::uint64_t> parse_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto value =
      same_word(text.substr(0, 2), "0x") ? parse_digits(text.substr(2), 16) : parse_digits(text);
  if (value && *value >= least && *value <= most) return *value;
  return invalid("{} is not a whole number from {} to {}", quoted_excerpt(text), least, most);
}

std::optional<std::uint32_t> parse_index(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  const auto value = parse_digits(name);
  if (!value || *value > std::numeric_limits<std::uint32_t>::max()) return std::nullopt;
  if (name.size() > 1 && name.front() == '0') return std::nullopt;
  return static_cast<std::uint32_t>(*value);
}

Error unknown(std::string_view what, std::string_view given, std::span<const std::string> choices,
              int code) {
  constexpr std::size_t kLongestCompared = 64;
  constexpr std::size_t kMostListed = 16;
  const std::string* nearest = nullptr;
  std::size_t least = std::min(given.size() / 2 + 1, given.size() / 3 + 2);
  for (const std::string& choice : choices) {
    const std::size_t distance = edit_distance(given.substr(0, kLongestCompared), choice);
    if (distance < least && given.size() <= kLongestCompared) {
      least = distance;
      nearest = &choice;
    }
  }
  Error error = failure(code, "unknown {} {}", what, quoted_excerpt(given));
  if (nearest != nullptr) {
    error.reason += fmt::format("; did you mean {}?", quoted_excerpt(*nearest));
  } else if (!choices.empty() && choices.size() <= kMostListed) {
    error.reason += fmt::format("; choose from {}", join(choices, ", "));
  }
  return error;
}

std::vector<std::string> matching(const std::string& pattern, std::span<const std::string> names) {
  std::vector<std::string> matches;
  for (const int flags : {0, FNM_CASEFOLD}) {
    std::copy_if(names.begin(), names.end(), std::back_inserter(matches), [&](const auto& name) {
      return fnmatch(pattern.c_str(), name.c_str(), flags) == 0;
    });
    if (!matches.empty()) break;
  }
  return matches;
}

}  // namespace hcafs
