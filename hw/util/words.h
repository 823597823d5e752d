#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hw/util/result.h"
#include "hw/util/text.h"

namespace hcafs {

constexpr std::size_t kMaxLineBytes = 65536;

// Splits a line at blanks, up to any comment. Quotes of either kind keep a word together, and
// double quotes take the escapes \n, \t, \r, \0, \\, \" and \xNN.
Result<std::vector<std::string>> split_words(std::string_view line);

// The words after a command's name, or a dump key's kind.
class Arguments {
 public:
  // `usage` is the command's own: each KEY= in it is an option, which may stand anywhere.
  static Result<Arguments> sort(std::span<const std::string> words, std::string_view usage);

  [[nodiscard]] bool has_next() const { return next_ < plain_.size(); }
  // Takes the next plain word. If there is none, the error calls the missing word `what`.
  Result<std::string> next(std::string_view what);
  // All the plain words that are left, joined by spaces.
  Result<std::string> rest(std::string_view what);
  // Takes a plain word from wherever it stands among those left.
  bool flag(std::string_view word);

  [[nodiscard]] bool has(std::string_view key) const { return options_.contains(key); }
  [[nodiscard]] std::size_t option_count() const { return options_.size(); }

  // Leaves `into` alone if the option is not given.
  template <typename T, typename Parse>
  Status option(std::string_view key, T& into, Parse parse) const {
    const auto found = options_.find(key);
    if (found != options_.end()) into = static_cast<T>(TRY(parse(found->second).at(key)));
    return {};
  }

  // Whether the next word that is left looks like KEY=VALUE.
  [[nodiscard]] bool has_unknown_option() const;
  // Fails if a word was left over.
  [[nodiscard]] Status finish() const;

 private:
  std::vector<std::string> keys_;
  std::vector<std::string> plain_;
  std::size_t next_ = 0;
  std::map<std::string, std::string, std::less<>> options_;
};

// The words of a usage line, without its brackets.
std::vector<std::string> usage_words(std::string_view usage);

// The following parsers are meant for Arguments::option.
inline auto number_in(std::uint64_t least, std::uint64_t most) {
  return [least, most](std::string_view text) { return parse_number(text, least, most); };
}

template <typename T, std::size_t kCount>
auto one_of(const Word<T> (&words)[kCount]) {
  return [&words](std::string_view text) { return parse_word(words, "value", text); };
}

inline TextResult any_text(std::string_view text) { return std::string(text); }

}  // namespace hcafs
