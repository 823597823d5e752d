#include "hw/topology/quantities.h"

#include <algorithm>
#include <cctype>

namespace hcafs::hw {
namespace {

// A decimal number, held exactly.
struct Decimal {
  UInt128 digits = 0;
  std::uint64_t scale = 1;

  [[nodiscard]] UInt128 times(std::uint64_t factor) const { return digits * factor / scale; }
};

// Takes the number off the front of `text`.
std::optional<Decimal> take_decimal(std::string_view& text) {
  constexpr std::size_t kMostDigits = 19;
  std::string digits(text.substr(0, text.find_first_not_of("0123456789.")));
  text = trimmed(text.substr(digits.size()));
  Decimal number;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    for (std::size_t at = point; at < digits.size(); ++at) number.scale *= 10;
  }
  const auto value = digits.size() <= kMostDigits ? parse_digits(digits) : std::nullopt;
  if (!value) return std::nullopt;
  number.digits = *value;
  return number;
}

constexpr std::uint64_t kSecond = 1'000'000'000;
constexpr Word<std::uint64_t> kTimeUnits[] = {{"ns", 1},
                                              {"us", 1000},
                                              {"\xc2\xb5s", 1000},
                                              {"ms", 1'000'000},
                                              {"s", kSecond},
                                              {"sec", kSecond},
                                              {"m", 60 * kSecond},
                                              {"min", 60 * kSecond},
                                              {"h", 3600 * kSecond},
                                              {"d", 86400 * kSecond}};

// Returns the bits per unit: 1 for "b/s", 8 for "Bps", and 0 if the spelling is ambiguous.
std::optional<std::uint64_t> bits_in(std::string_view unit, bool prefix_is_capital) {
  const std::string lowered = lower_case(unit);
  for (const std::string_view per_second : {"/s", "/sec", "ps", ""}) {
    if (!lowered.ends_with(per_second)) continue;
    const std::string_view what =
        std::string_view(lowered).substr(0, lowered.size() - per_second.size());
    if (what == "bit" || what == "bits") return 1;
    if (what == "byte" || what == "bytes") return 8;
    if (what.empty()) return 0;
    if (what != "b") continue;
    // In all capitals or all small letters, the case of the b says nothing. People do write gbps.
    if (unit.front() == 'B') return !per_second.empty() && unit.ends_with(per_second) ? 8 : 0;
    return per_second == "ps" || (prefix_is_capital && !per_second.empty()) ? 1 : 0;
  }
  return std::nullopt;
}

Result<RateChange> rate_with_bits(std::uint64_t bits_per_second) {
  for (const std::uint8_t lanes : kLaneCounts) {
    for (const auto& speed : kSpeeds) {
      if (Rate{lanes, speed.value}.bits_per_second() == bits_per_second)
        return RateChange{lanes, speed.value};
    }
  }
  return invalid("no width and speed make {}", format_bit_rate(bits_per_second));
}

Result<RateChange> parse_width_and_speed(std::string_view text) {
  RateChange rate;
  if (!text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) != 0) {
    const std::size_t end = std::min(text.find_first_of("xX"), text.size());
    const auto* lanes = std::find(std::begin(kLaneCounts), std::end(kLaneCounts),
                                  parse_digits(text.substr(0, end)));
    if (lanes == std::end(kLaneCounts) || end == text.size())
      return invalid("the width is 1X, 2X, 4X, 8X or 12X");
    rate.lanes = *lanes;
    text = trimmed(text.substr(end + 1));
    if (text.empty()) return rate;
  }
  rate.speed = TRY(parse_word(kSpeeds, "speed", text));
  return rate;
}

Result<RateChange> parse_any_link_rate(std::string_view text) {
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos) {
    return text.find_first_of("bB") == std::string_view::npos
               ? parse_width_and_speed(text)
               : rate_with_bits(TRY(parse_bit_rate(text)));
  }
  if (!text.ends_with(')')) return invalid("a bracket is not closed");
  const RateChange rate =
      TRY(parse_width_and_speed(trimmed(text.substr(open + 1, text.size() - open - 2))));
  const std::uint64_t made = rate.applied_to({}).bits_per_second();
  if (made != TRY(parse_bit_rate(trimmed(text.substr(0, open)))))
    return invalid("that width and speed make {}", format_bit_rate(made));
  return rate;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  if (text == "0") return Duration::zero();
  UInt128 total = 0;
  std::string_view rest = text;
  do {
    const auto number = take_decimal(rest);
    const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789"));
    if (!number || unit.empty())
      return invalid("{} is not a time such as 500ms, 10s, 5m or 1h", quoted_excerpt(text));
    total += number->times(TRY(parse_word(kTimeUnits, "unit of time", trimmed(unit))));
    if (total > static_cast<UInt128>(kEndOfTime.count()))
      return invalid("{} is longer than the limit of 100 years", quoted_excerpt(text));
    rest.remove_prefix(unit.size());
  } while (!rest.empty());
  return Duration(static_cast<Duration::rep>(total));
}

Result<std::uint32_t> parse_share(std::string_view text) {
  std::string_view rest = text;
  const auto number = take_decimal(rest);
  const UInt128 share = number ? number->times(rest == "%" ? kMillion / 100 : kMillion) : 0;
  if (!number || (!rest.empty() && rest != "%") || share > kMillion)
    return invalid("{} is not a share from 0 to 1, or 0% to 100%", quoted_excerpt(text));
  return static_cast<std::uint32_t>(share);
}

Result<std::uint64_t> parse_factor(std::string_view text) {
  std::string_view rest = text;
  const auto number = take_decimal(rest);
  const UInt128 factor = number ? number->times(kMillion) : 0;
  if (factor == 0 || factor > UInt128{kMillion} * kMillion ||
      (!rest.empty() && !same_word(rest, "x"))) {
    return invalid("{} is not a factor from 0.000001 to 1000000", quoted_excerpt(text));
  }
  return static_cast<std::uint64_t>(factor);
}

Result<std::uint64_t> parse_bit_rate(std::string_view text) {
  std::string_view unit = text;
  const auto number = take_decimal(unit);
  if (number && number->digits == 0 && unit.empty()) return 0U;
  const std::string_view amount = trimmed(text.substr(0, text.size() - unit.size()));
  const std::size_t power =
      unit.empty() ? 0 : std::string_view("kmgt").find(lower_case(unit.substr(0, 1))) + 1;
  const bool is_binary = power > 0 && same_word(unit.substr(1, 1), "i");
  // The SI prefix for a thousand is a small letter.
  const bool is_capital = power <= 1 || std::isupper(static_cast<unsigned char>(unit.front())) != 0;
  const auto bits = bits_in(unit.substr(power == 0 ? 0 : is_binary ? 2 : 1), is_capital);
  if (!number || !bits || unit.empty())
    return invalid("{} is not a rate such as 100Gb/s or 12.5GB/s", quoted_excerpt(text));
  if (*bits == 0) {
    return invalid("{0} is ambiguous: write {1}{2}b/s for bits or {1}{2}B/s for bytes",
                   quoted_excerpt(text), amount,
                   power == 0 ? "" : std::string(1, "kMGT"[power - 1]));
  }
  std::uint64_t factor = *bits;
  for (std::size_t step = 0; step < power; ++step) factor *= is_binary ? 1024 : 1000;
  constexpr std::uint64_t kMost = 1'000'000'000'000'000;
  if (number->times(factor) > kMost)
    return invalid("{} is above the limit of 1000Tb/s", quoted_excerpt(text));
  return static_cast<std::uint64_t>(number->times(factor));
}

Result<EventRate> parse_event_rate(std::string_view text) {
  std::string_view rest = text;
  const auto number = take_decimal(rest);
  if (number && number->digits == 0 && rest.empty()) return EventRate();
  const Error malformed =
      invalid("{} is not a rate such as 10/s, 0.5/min or 1/10s", quoted_excerpt(text));
  if (!number || rest.size() < 2 || rest.front() != '/') return malformed;
  const bool has_count = std::isdigit(static_cast<unsigned char>(rest[1])) != 0;
  const UInt128 per =
      static_cast<UInt128>(
          TRY(parse_duration((has_count ? "" : "1") + std::string(rest.substr(1)))).count()) *
      number->scale;
  if (per == 0 || per > static_cast<UInt128>(kEndOfTime.count())) return malformed;
  return EventRate{static_cast<std::uint64_t>(number->digits),
                   Duration(static_cast<Duration::rep>(per))};
}

Result<int> parse_errno(std::string_view text) {
  if (const auto code = errno_named(text)) return *code;
  std::vector<std::string> names;
  for (int code = 1; code <= EHWPOISON; ++code) names.push_back(errno_name(code));
  return unknown("errno", text, names);
}

Result<Address> parse_address(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto ip = parse_ip(text.substr(0, slash));
  const auto prefix =
      slash == std::string_view::npos ? 0U : parse_number(text.substr(slash + 1), 0, 128);
  if (!ip || *ip == Gid() || !prefix)
    return invalid("{} is not an IPv4 or IPv6 address", quoted_excerpt(text));
  Address address{.ip = *ip};
  if (slash != std::string_view::npos)
    address.prefix =
        static_cast<std::uint8_t>(std::min<std::uint64_t>(*prefix, is_ipv4(*ip) ? 32 : 128));
  return address;
}

Result<Lid> parse_lid(std::string_view text) {
  return static_cast<Lid>(TRY(parse_number(text, 1, kLastUnicastLid).at("the LID")));
}

Result<int> parse_celsius(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const auto degrees = parse_number(text.substr(is_negative ? 1 : 0), 0, is_negative ? 128 : 255);
  if (!degrees)
    return invalid("{} is not a whole number of degrees Celsius from -128 to 255",
                   quoted_excerpt(text));
  return static_cast<int>(*degrees) * (is_negative ? -1 : 1);
}

Result<RateChange> parse_link_rate(std::string_view text) {
  return parse_any_link_rate(trimmed(text)).at("impossible rate " + quoted_excerpt(text));
}

std::string format_bit_rate(std::uint64_t bits_per_second) {
  auto value = static_cast<double>(bits_per_second);
  std::string_view prefix;
  for (const std::string_view larger : {"k", "M", "G"}) {
    if (value < 1000) break;
    value /= 1000;
    prefix = larger;
  }
  return fmt::format("{:.{}g} {}b/s", value, value < 1000 ? 4 : 7, prefix);
}

Result<Guid> require_guid(std::string_view text) {
  if (const auto guid = parse_guid(text)) return *guid;
  return invalid("{} is not a GUID such as b859:9f03:0022:626e", quoted_excerpt(text));
}

Result<Mac> require_mac(std::string_view text) {
  if (const auto mac = parse_mac(text)) return *mac;
  return invalid("{} is not a MAC address such as b8:59:9f:37:82:68", quoted_excerpt(text));
}

Result<PciAddress> require_pci_address(std::string_view text) {
  if (const auto address = parse_pci_address(text)) return *address;
  return invalid("{} is not a PCI address such as 0000:3b:00.0", quoted_excerpt(text));
}

}  // namespace hcafs::hw
