#pragma once

#include <boost/algorithm/string/replace.hpp>

#include "hw/os/source_text.h"
#include "hw/topology/quantities.h"
#include "hw/util/text.h"

namespace hcafs::hw {

// Takes a line apart from the left. Blanks between the parts may be there or not, as pasting loses
// tabs.
class LineReader {
 public:
  explicit LineReader(std::string_view line) : rest_(line) {}

  [[nodiscard]] std::string_view rest() const { return trimmed(rest_); }
  bool take(std::string_view word) {
    rest_ = rest();
    if (!same_word(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  [[nodiscard]] bool sees(std::string_view word) const { return LineReader(*this).take(word); }
  Status expect(std::string_view word) { return take(word) ? Status() : missing(in_quotes(word)); }
  std::optional<std::uint64_t> digits(int base = 10) {
    rest_ = rest();
    const std::string_view run = rest_.substr(
        0, rest_.find_first_not_of(base == 10 ? "0123456789" : "0123456789abcdefABCDEF"));
    rest_.remove_prefix(run.size());
    return parse_digits(run, base);
  }
  Result<std::uint64_t> number(std::string_view what, std::uint64_t least, std::uint64_t most) {
    const auto value = digits();
    if (!value) return missing(what);
    if (*value < least || *value > most)
      return invalid("{} is {} to {}, and not {}", what, least, most, *value);
    return *value;
  }
  Result<Guid> guid() {
    take("0x");
    const auto value = digits(16);
    return value ? Result<Guid>(Guid{*value}) : missing("a GUID");
  }
  Result<Lid> lid() {
    const auto value = static_cast<Lid>(TRY(number("a LID", 0, 0xffff)));
    if (value > kLastUnicastLid && value != 0xffff) return invalid("{} is a multicast LID", value);
    return value;
  }
  // Reads a width and a speed, such as "4xHDR". An older tool prints question marks for a part that
  // it does not know, and that part stays empty.
  Result<RateChange> rate() {
    RateChange rate;
    if (!take("??")) {
      const auto lanes = digits();
      if (!lanes || !take("x") || !is_one_of(kLaneCounts, *lanes))
        return invalid("a width of 1x, 2x, 4x, 8x or 12x is missing");
      rate.lanes = static_cast<std::uint8_t>(*lanes);
    }
    if (take("???")) return rate;
    // kSpeeds lists FDR10 before FDR, so the longer name matches first.
    for (const auto& [name, speed] : kSpeeds) {
      if (!take(name)) continue;
      rate.speed = speed;
      return rate;
    }
    return missing("a speed such as HDR");
  }
  // Returns the text before the next `mark`, and skips both. Returns nullopt if there is no mark.
  std::optional<std::string_view> until(std::string_view mark) {
    const std::size_t end = rest_.find(mark);
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + mark.size());
    return text;
  }
  // Quotes inside a description are not escaped, so it ends at the last quote of the line.
  TextResult description_until(char quote) {
    const std::size_t end = rest_.rfind(quote);
    if (end == std::string_view::npos) return invalid("the description has no closing quote");
    std::string text(rest_.substr(0, std::min(end, kMaxNodeDesc)));
    rest_.remove_prefix(end + 1);
    return text;
  }
  TextResult description() {
    TRY(expect("\""));
    return description_until('"');
  }
  [[nodiscard]] Error missing(std::string_view what) const {
    return rest().empty() ? invalid("the line ends where {} should be", what)
                          : invalid("expected {} at {}", what, quoted_excerpt(rest()));
  }

 private:
  std::string_view rest_;
};

// Calls `visit` with each line and its number, until it returns false. The line comes without
// colour codes, and without the quote marks of a mail.
template <typename Visit>
void visit_fabric_lines(const Source& source, const Visit& visit) {
  std::size_t number = 0;
  for (std::string_view rest = source.text; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    std::string plain;
    if (line.find_first_of("\x1b\xc2") != std::string_view::npos) {
      // A web page turns the blanks between the parts into non-breaking spaces.
      plain = boost::algorithm::replace_all_copy(without_terminal_codes(line), "\u00a0", " ");
      line = plain;
    }
    line.remove_prefix(std::min(line.find_first_not_of("> "), line.size()));
    if (!visit(LineReader(line), ++number)) return;
  }
}

// Calls `read` with each line and its number. An error gets the name of the file and that number.
template <typename Read>
Status read_fabric_lines(const Source& source, const Read& read) {
  Status outcome;
  visit_fabric_lines(source, [&](LineReader line, std::size_t number) {
    outcome = read(line, number);
    if (!outcome) outcome = outcome.error().at(fmt::format("{}:{}", source.name, number));
    return static_cast<bool>(outcome);
  });
  return outcome;
}

}  // namespace hcafs::hw
