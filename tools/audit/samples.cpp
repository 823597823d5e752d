#include "tools/audit/samples.h"

#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "hw/util/text.h"
#include "tools/audit/claims.h"

namespace hcafs::audit {
namespace {

constexpr std::size_t kMostSamples = 200'000;
constexpr std::size_t kMostJsonDepth = 32;

bool is_letter(char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; }
bool has_letter(std::string_view text) { return std::any_of(text.begin(), text.end(), is_letter); }

// A text from which the names of devices and the numbers of ports have been blanked out.
struct MaskedText {
  MaskedText(std::string_view original, const DeviceNames& names)
      : text(original), mentions(names.find_in(original)) {
    for (const DeviceNames::Mention& each : mentions) blank(each.begin, each.end);
    const std::string lower = lower_case(text);
    for (std::size_t at = lower.find("port"); at != std::string::npos;
         at = lower.find("port", at + 1)) {
      std::size_t digits = at + 4;
      for (const std::string_view ending : {"s", "_number", "_num", "_id"}) {
        if (lower.compare(at + 4, ending.size(), ending) == 0 && digits == at + 4)
          digits += ending.size();
      }
      digits = std::min(lower.find_first_not_of(" \t=:\"'/_#.-", digits), lower.size());
      const std::size_t end = std::min(lower.find_first_not_of("0123456789", digits), lower.size());
      if ((at > 0 && is_letter(lower[at - 1])) || end == digits || end - digits > 3) continue;
      // "ports: 2" is a count, and "ports/2" is a port.
      if (lower[at + 4] == 's' && lower[at + 5] != '/' && lower[at + 5] != '.') continue;
      ports.emplace_back(at, *parse_digits(lower.substr(digits, end - digits)));
      blank(at, end);
    }
  }
  void blank(std::size_t begin, std::size_t end) {
    text.replace(begin, end - begin, end - begin, ' ');
  }

  std::string text;
  std::vector<DeviceNames::Mention> mentions;
  // The position and the number of each "port 1".
  std::vector<std::pair<std::size_t, std::uint32_t>> ports;
};

// Whom a number is about.
struct Owner {
  // Takes over what `masked` names from `begin` up to `end`. Two devices there make it nobody.
  void update(const MaskedText& masked, std::size_t begin = 0,
              std::size_t end = std::string::npos) {
    std::set<std::string> devices;
    bool is_elsewhere = is_other_host;
    for (const DeviceNames::Mention& each : masked.mentions) {
      if (each.begin < begin || each.begin >= end || each.is_aside) continue;
      // A device that is listed below the name of another host belongs to that host.
      if (is_elsewhere && !each.is_other_host) continue;
      is_elsewhere |= each.is_other_host;
      if (devices.insert(each.device).second) *this = {each.device, std::nullopt, true};
      if (each.port) port = each.port;
      is_netdev &= each.alias != each.device;
    }
    if (devices.size() > 1) *this = {};
    is_other_host = is_elsewhere;
    for (const auto& [at, number] : masked.ports) {
      if (at >= begin && at < end) port = number;
    }
  }

  std::string device;
  std::optional<std::uint32_t> port;
  bool is_netdev = false;
  bool is_other_host = false;
};

struct Number {
  std::size_t begin = 0;
  // This is past the unit.
  std::size_t end = 0;
  double value = 0;
  double slack = 0;
  std::string unit;
};

// Reads the number that starts at `begin`, and the unit after it.
Number read_number(const std::string& text, std::size_t begin, bool has_columns = false) {
  Number number{begin};
  std::size_t end = std::min(text.find_first_not_of("0123456789", begin + 1), text.size());
  const auto has_thousands = [&] {
    return text[end] == ',' &&
           std::min(text.find_first_not_of("0123456789", end + 1), text.size()) == end + 4;
  };
  if (!has_columns && end - begin <= 3) {
    while (has_thousands()) end += 4;
  }
  int decimals = 0;
  if (text[end] == '.' && is_digit(text[end + 1])) {
    for (++end; is_digit(text[end]); ++end) ++decimals;
  }
  if ((text[end] == 'e' || text[end] == 'E') && (text[end + 1] == '+' || text[end + 1] == '-') &&
      is_digit(text[end + 2])) {
    const std::size_t exponent = end + 1;
    end = std::min(text.find_first_not_of("0123456789", end + 2), text.size());
    decimals -=
        static_cast<int>(std::clamp(std::strtol(&text[exponent], nullptr, 10), -300L, 300L));
  }
  std::string digits = text.substr(begin, end - begin);
  std::erase(digits, ',');
  number.value = std::strtod(digits.c_str(), nullptr);
  number.slack = std::pow(10.0, -decimals);
  const std::size_t word = end + (text[end] == ' ' ? 1 : 0);
  std::size_t after = word;
  while (is_letter(text[after]) || (text[after] == '/' && after > word)) ++after;
  const std::string unit = text.substr(word, after - word);
  const bool is_next_label =
      word > end && (text[after] == '=' || text[after] == ':' || text[after] == '_');
  const std::size_t power = unit.size() == 1 && word == end
                                ? std::string_view("kmgtp").find(lower_case(unit))
                                : std::string_view::npos;
  number.end = word == end ? after : end;
  if (power != std::string_view::npos) {
    // A bare K may be 1000 or 1024.
    const double scale = std::pow(1000.0, static_cast<double>(power + 1));
    number.value *= scale;
    number.slack = number.slack * scale +
                   std::abs(number.value) * (std::pow(1.024, static_cast<double>(power + 1)) - 1);
  } else if (is_data_unit(unit) && !is_next_label) {
    number.unit = unit;
    number.end = after;
  } else if (text[end] == '%') {
    number.unit = "percent";
  }
  return number;
}

// With `has_columns`, a comma parts columns and not thousands.
std::vector<Number> numbers_in(const std::string& text, bool has_columns = false) {
  std::vector<Number> numbers;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_apart =
        at == 0 || std::string_view(" \t=:,;([|/\"'").find(text[at - 1]) != std::string_view::npos;
    if (is_apart && is_digit(text[at + (text[at] == '-' ? 1 : 0)]))
      at = numbers.emplace_back(read_number(text, at, has_columns)).end - 1;
  }
  return numbers;
}

// The words of a line, each with its first column and the column after its last.
struct Cell {
  std::size_t begin;
  std::size_t end;
};
std::vector<Cell> cells_of(const std::string& line, const std::string& separators) {
  std::vector<Cell> cells;
  for (std::size_t at = line.find_first_not_of(separators); at != std::string::npos;
       at = line.find_first_not_of(separators, cells.back().end))
    cells.push_back({at, std::min(line.find_first_of(separators, at), line.size())});
  return cells;
}

// The words of the number that stands between gaps[at] and gaps[at + 1]. A comma or a semicolon
// parts the words of two numbers. Without one, the line's style decides, or both numbers get the
// words.
std::string label_between(const std::vector<std::string>& gaps, std::size_t at,
                          bool has_trailing_words) {
  const std::size_t opening = gaps[at].find_last_of(at == 0 ? "|" : ",;");
  const std::size_t closing = gaps[at + 1].find_first_of(",;");
  const bool takes_leading =
      opening != std::string::npos || !has_trailing_words || has_letter(gaps[0]);
  const bool takes_trailing = closing != std::string::npos || has_trailing_words;
  return (takes_leading ? gaps[at].substr(opening + 1) : "") + ' ' +
         (takes_trailing ? gaps[at + 1].substr(0, closing) : "");
}

std::string directions_in(const std::string& words) {
  const Direction direction = Claims(words).direction;
  return direction == Direction::kNone ? "" : direction == Direction::kSent ? "sent " : "received ";
}

class SampleReader {
 public:
  explicit SampleReader(const DeviceNames& names) : names_(names) {}

  std::vector<Sample> read(const std::string& output) && {
    for (const std::string& raw :
         read_json(output) ? std::vector<std::string>() : split(output, '\n')) {
      const std::string line = without_terminal_codes(raw);
      if (line.starts_with("# HELP") || line.starts_with("# TYPE") || trimmed(line).empty())
        continue;
      if (!read_json(line) && !read_prometheus(line)) read_line(line);
    }
    for (Sample& each : samples_)
      each.namesakes = occurrences_[each.key.substr(0, each.key.rfind('#'))];
    return std::move(samples_);
  }

 private:
  // A line that names a device or a port, and that the lines below it belong to.
  struct Heading {
    std::size_t indent;
    bool has_numbers;
    Owner owner;
  };

  void add(const Owner& owner, const std::string& label, const std::string& place,
           const Number& number, std::string_view line) {
    if (samples_.size() == kMostSamples) return;
    std::string key =
        fmt::format("{}/{} {} {}", owner.device, owner.port.value_or(0), place, label);
    std::erase_if(key, [](char letter) { return letter == ' ' || letter == '\t'; });
    key += fmt::format("#{}", occurrences_[key]++);
    constexpr std::size_t kLongestLine = 300;
    samples_.push_back({std::move(key), label + ' ' + number.unit, owner.device, owner.port,
                        owner.is_netdev, number.value, number.slack,
                        std::string(trimmed(line).substr(0, kLongestLine)), owner.is_other_host});
  }

  bool read_json(const std::string& text) {
    if (!trimmed(text).starts_with('{') && !trimmed(text).starts_with('[')) return false;
    const nlohmann::json document = nlohmann::json::parse(text, nullptr, false);
    if (!document.is_discarded()) walk(document, {}, "", "", 0);
    return !document.is_discarded();
  }

  // `path` has the keys above the value. `tags` has the texts that say what its object is.
  void walk(const nlohmann::json& value, Owner owner, const std::string& path, std::string tags,
            std::size_t depth) {
    if (depth > kMostJsonDepth) return;
    if (value.is_array()) {
      for (const nlohmann::json& item : value) walk(item, owner, path, tags, depth + 1);
    } else if (value.is_object()) {
      take_tags(value, owner, tags);
      for (const auto& [key, member] : value.items()) {
        const MaskedText masked(path.ends_with("ports ") ? "port " + key : key, names_);
        Owner inner = owner;
        inner.update(masked);
        if (!same_word(key, "port")) walk(member, inner, path + masked.text + ' ', tags, depth + 1);
      }
    } else {
      const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
      // An object's name and unit describe its value, and not each other number that it has.
      const bool is_bare = path.ends_with("value ") || path.ends_with("values ");
      if (!text.empty() && is_digit(text[text[0] == '-' ? 1 : 0]))
        add(owner, (is_bare ? tags : directions_in(tags)) + path, tags, read_number(text, 0),
            fmt::format("{} {}{}= {}", owner.device, tags, path, text));
    }
  }

  void take_tags(const nlohmann::json& object, Owner& owner, std::string& tags) const {
    constexpr std::string_view kTagKeys[] = {"name", "metric", "counter", "direction",
                                             "dir",  "unit",   "units",   "type"};
    std::string own;
    for (const auto& [key, member] : object.items()) {
      const std::string text = member.is_string()   ? member.get<std::string>()
                               : member.is_number() ? member.dump()
                                                    : "";
      if (member.is_object() && (key == "labels" || key == "tags")) take_tags(member, owner, tags);
      if (same_word(key, "port") && parse_digits(text)) {
        own += " port " + text;
      } else if (member.is_string()) {
        // A key such as "host" or "peer" says what a host's name means. A number is no name.
        const bool keeps_key = kind_of_label(key) != HostLabel::kUnknown && has_letter(text);
        own += keeps_key ? fmt::format(" ; {}={}", key, text) : " ; " + text;
      }
      if (member.is_string() && is_one_of(kTagKeys, lower_case(key)))
        tags += MaskedText(text, names_).text + ' ';
    }
    owner.update(MaskedText(own, names_));
  }

  bool read_prometheus(const std::string& line) {
    const std::size_t open = line.find_first_of("{ ");
    const std::size_t close = line.rfind("} ");
    if (open == std::string::npos || open == 0 || line[open] != '{' || close == std::string::npos)
      return false;
    const MaskedText masked(line.substr(0, close), names_);
    Owner owner;
    owner.update(masked);
    const std::vector<Number> numbers = numbers_in(line.substr(close + 1));
    if (numbers.empty()) return true;
    Number number = numbers.front();
    // Go prints 1e+11 for a number that is exact.
    number.slack = std::min(number.slack, std::max(1.0, std::abs(number.value) * 1e-5));
    add(owner, masked.text, "", number, line);
    return true;
  }

  // The words above a number in a table. The last header row counts by its cells if it has as many
  // as the line. In a table that is aligned with spaces, each row may also count by its position.
  [[nodiscard]] std::string column_of(const std::string& line, const Number& number) const {
    std::string separator = " ";
    for (const char mark : {'\t', ',', '|'}) {
      if (!header_.empty() && header_.back().find(mark) != std::string::npos &&
          line.find(mark) != std::string::npos)
        separator = mark;
    }
    const std::vector<Cell> own = cells_of(line, separator);
    std::string words;
    for (const std::string& row : header_) {
      const std::vector<Cell> cells = cells_of(row, separator);
      const bool goes_by_count = &row == &header_.back() && cells.size() == own.size();
      for (std::size_t at = 0; at < cells.size() && (goes_by_count || separator == " "); ++at) {
        const Cell place = goes_by_count ? own[at] : cells[at];
        if (place.begin < number.end && number.begin < place.end)
          words += row.substr(cells[at].begin, cells[at].end - cells[at].begin) + ' ';
      }
    }
    return words;
  }

  // Returns what the lines above say about this one, and makes it a heading if it names anything.
  Owner enter_line(const std::string& line, const MaskedText& masked, bool has_numbers) {
    const std::size_t indent = line.find_first_not_of(" \t");
    const bool names_device = !masked.mentions.empty();
    while (!headings_.empty() &&
           (headings_.back().indent > indent ||
            (headings_.back().indent == indent && (headings_.back().has_numbers || names_device))))
      headings_.pop_back();
    // The name of the own host ends the section of another host.
    while (!headings_.empty() && headings_.back().indent == indent &&
           headings_.back().owner.is_other_host && names_.names_own_host(line))
      headings_.pop_back();
    // If such lines came before the first heading, each record may name its device last.
    if (has_numbers && !names_device && !has_had_heading_) orphan_indent_ = indent;
    has_had_heading_ |= names_device;
    const bool is_unclear =
        !headings_.empty() && headings_.back().indent == indent && orphan_indent_ == indent;
    Owner inherited = headings_.empty() || is_unclear ? Owner() : headings_.back().owner;
    if (names_device || !masked.ports.empty()) {
      headings_.push_back({indent, has_numbers, inherited});
      headings_.back().owner.update(masked);
    }
    return inherited;
  }

  void read_line(const std::string& line) {
    const MaskedText masked(line, names_);
    const std::vector<Number> numbers =
        numbers_in(masked.text, !header_.empty() && header_.back().find(',') != std::string::npos);
    Owner owner = enter_line(line, masked, !numbers.empty());
    if (numbers.empty()) {
      if (!has_letter(line)) return;
      if (std::exchange(has_rows_, false)) header_.clear();
      if (header_.size() == 2) header_.erase(header_.begin());
      return header_.push_back(line);
    }
    has_rows_ = true;
    // The text before each number, and the text after the last.
    std::vector<std::string> gaps;
    for (std::size_t at = 0; at <= numbers.size(); ++at) {
      const std::size_t begin = at == 0 ? 0 : numbers[at - 1].end;
      gaps.push_back(masked.text.substr(
          begin, at < numbers.size() ? numbers[at].begin - begin : std::string::npos));
    }
    // In "12 sent 13 received" the words follow their number.
    const Claims ending(gaps.back());
    const bool has_trailing_words =
        has_letter(gaps.back()) &&
        (!has_letter(gaps[0]) || ending.direction != Direction::kNone || ending.counts_packets);
    const bool has_trailing_name = std::any_of(
        masked.mentions.begin(), masked.mentions.end(),
        [&](const auto& each) { return !each.is_aside && each.begin > numbers.back().begin; });
    if (has_trailing_name) owner.update(masked);
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      Number number = numbers[at];
      if (!has_trailing_name) owner.update(masked, at == 0 ? 0 : numbers[at - 1].end, number.begin);
      std::string label = label_between(gaps, at, has_trailing_words);
      // In "bytes 12 packets 13 bits 14" a unit is the label of the next number.
      const bool is_between = at + 1 < numbers.size() && !has_trailing_words &&
                              !has_letter(gaps[at + 1]) && has_letter(gaps[at]);
      if (is_between && masked.text[number.end - number.unit.size() - 1] == ' ')
        number.unit.clear();
      Owner about = owner;
      if (!has_letter(label)) {
        const MaskedText column(column_of(line, number), names_);
        if (same_word(trimmed(column.text), "port"))
          owner.port = static_cast<std::uint32_t>(std::clamp(number.value, 0.0, 1e6));
        about.update(column);
        label = column.text;
      }
      add(about, label, fmt::format("{}{}", at == 0 || has_trailing_words ? "" : gaps[0], at),
          number, line);
    }
  }

  const DeviceNames& names_;
  std::vector<Sample> samples_;
  std::map<std::string, std::size_t> occurrences_;
  std::vector<Heading> headings_;
  bool has_had_heading_ = false;
  std::optional<std::size_t> orphan_indent_;
  // The last two lines that had no number.
  std::vector<std::string> header_;
  bool has_rows_ = false;
};

}  // namespace

std::vector<Sample> samples_in(const std::string& output, const DeviceNames& names) {
  return SampleReader(names).read(output);
}

}  // namespace hcafs::audit
