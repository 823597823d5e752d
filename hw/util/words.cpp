#include "hw/util/words.h"

#include <algorithm>

namespace hcafs {
namespace {

// Takes what follows a backslash off `line`.
Result<char> take_escape(std::string_view& line) {
  constexpr std::string_view kLetters = "ntr0\\\"";
  constexpr std::string_view kMeanings("\n\t\r\0\\\"", kLetters.size());
  const std::size_t simple = line.empty() ? std::string_view::npos : kLetters.find(line.front());
  if (simple != std::string_view::npos) {
    line.remove_prefix(1);
    return kMeanings[simple];
  }
  const auto byte =
      line.size() >= 3 && line.front() == 'x' ? parse_digits(line.substr(1, 2), 16) : std::nullopt;
  if (!byte) return invalid("unknown escape \\{}: write \\\\ for a backslash", line.substr(0, 1));
  line.remove_prefix(3);
  return static_cast<char>(*byte);
}

// Takes the rest of a quoted piece, with its closing quote, off `line`.
Result<std::string> take_quoted(std::string_view& line, char quote) {
  std::string text;
  while (!line.empty()) {
    const char letter = line.front();
    line.remove_prefix(1);
    if (letter == quote) return text;
    text += letter == '\\' && quote == '"' ? TRY(take_escape(line)) : letter;
  }
  return invalid("a quote is not closed");
}

}  // namespace

Result<std::vector<std::string>> split_words(std::string_view line) {
  if (line.size() > kMaxLineBytes)
    return failure(E2BIG, "a line is longer than the limit of {} bytes", kMaxLineBytes);
  if (line.find('\0') != std::string_view::npos)
    return invalid("a NUL byte: commands are UTF-8 text");
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
  std::vector<std::string> words;
  for (line = trimmed(line); !line.empty() && line.front() != '#'; line = trimmed(line)) {
    std::string& word = words.emplace_back();
    while (!line.empty() && !trimmed(line.substr(0, 1)).empty()) {
      const char letter = line.front();
      line.remove_prefix(1);
      word +=
          letter == '"' || letter == '\'' ? TRY(take_quoted(line, letter)) : std::string(1, letter);
    }
  }
  return words;
}

std::vector<std::string> usage_words(std::string_view usage) {
  std::string plain(usage);
  std::replace_if(
      plain.begin(), plain.end(), [](char letter) { return letter == '[' || letter == ']'; }, ' ');
  return split(plain, ' ');
}

Result<Arguments> Arguments::sort(std::span<const std::string> words, std::string_view usage) {
  Arguments sorted;
  for (const std::string& word : usage_words(usage)) {
    if (const std::size_t equals = word.find('='); equals != std::string::npos)
      sorted.keys_.push_back(word.substr(0, equals));
  }
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const std::string key = lower_case(word.substr(0, equals));
    if (equals == std::string::npos || !is_one_of(sorted.keys_, key)) {
      sorted.plain_.push_back(word);
    } else if (!sorted.options_.emplace(key, word.substr(equals + 1)).second) {
      return invalid("{}= is given twice", key);
    }
  }
  return sorted;
}

Result<std::string> Arguments::next(std::string_view what) {
  if (!has_next()) return invalid("{} is missing", what);
  return plain_[next_++];
}

Result<std::string> Arguments::rest(std::string_view what) {
  std::string joined = TRY(next(what));
  while (has_next()) joined += ' ' + plain_[next_++];
  return joined;
}

bool Arguments::flag(std::string_view word) {
  const auto found = std::find_if(plain_.begin() + static_cast<std::ptrdiff_t>(next_), plain_.end(),
                                  [&](const std::string& other) { return same_word(other, word); });
  if (found == plain_.end()) return false;
  plain_.erase(found);
  return true;
}

bool Arguments::has_unknown_option() const {
  return has_next() && plain_[next_].find('=') != std::string::npos;
}

Status Arguments::finish() const {
  if (!has_next()) return {};
  const std::string& word = plain_[next_];
  if (has_unknown_option()) return unknown("option", word.substr(0, word.find('=')), keys_);
  return invalid("unexpected word {}", quoted_excerpt(word));
}

}  // namespace hcafs
