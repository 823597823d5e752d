#include "tools/capture/address_pseudonyms.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "hw/util/bytes.h"
#include "hw/util/text.h"

namespace hcafs::capture {
namespace {

constexpr std::string_view kSeparators = ":.-";
constexpr std::size_t kShortestAddress = 7;
// The length of an IPoIB hardware address, including its colons.
constexpr std::size_t kLongestAddress = 59;

bool is_hex_digit(char letter) { return std::isxdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_separator(char letter) { return kSeparators.find(letter) != std::string_view::npos; }
bool is_other_letter(char letter) {
  return std::isalpha(static_cast<unsigned char>(letter)) != 0 && !is_hex_digit(letter);
}

// Whether it is one group of digits, or groups of two or of four with one kind of separator.
bool is_evenly_grouped(std::string_view spelled) {
  const std::size_t width = spelled.find_first_of(kSeparators);
  if (width == std::string_view::npos) return true;
  if ((width != 2 && width != 4) || spelled.size() % (width + 1) != width) return false;
  for (std::size_t at = 0; at < spelled.size(); ++at) {
    if (at % (width + 1) == width ? spelled[at] != spelled[width] : !is_hex_digit(spelled[at]))
      return false;
  }
  return true;
}

}  // namespace

std::uint64_t AddressPseudonyms::number_for(const std::string& kind, const std::string& original) {
  auto& numbers = numbers_[kind];
  return numbers.try_emplace(original, numbers.size() + 1).first->second;
}

// The OUI is kept. The last three bytes are what a MAC and its GUIDs have in common.
std::string AddressPseudonyms::new_hardware_address(std::string digits) {
  if (digits.find_first_not_of('0') == std::string::npos ||
      digits.find_first_not_of('f') == std::string::npos)
    return digits;
  known_.insert(digits);
  digits.replace(digits.size() - 6, 6,
                 fmt::format("{:06x}", number_for("unit", digits.substr(digits.size() - 6))));
  const std::string middle = digits.substr(6, digits.size() - 12);
  if (!middle.empty() && middle != "fffe" && middle != "0300" && middle != "0000")
    digits.replace(6, 4, fmt::format("{:04x}", number_for("batch", middle)));
  return digits;
}

// Maps into the benchmarking range 198.18.0.0/15, and keeps the hosts of one /24 together.
std::string AddressPseudonyms::new_ipv4(const std::string& digits) {
  const std::uint64_t network = number_for("network", digits.substr(0, 6));
  return fmt::format("{:06x}{:02x}", 0xc61200 + network,
                     number_for(digits.substr(0, 6), digits) & 0xff);
}

std::string AddressPseudonyms::new_gid(const std::string& digits) {
  if (digits.starts_with("00000000000000000000ffff"))
    return digits.substr(0, 24) + new_ipv4(digits.substr(24));
  // An iWARP GID is a MAC.
  if (digits.ends_with(std::string(20, '0')) && !digits.starts_with("fe"))
    return new_hardware_address(digits.substr(0, 12)) + digits.substr(12);
  const std::string prefix = digits.substr(0, 16);
  const std::string interface = digits.substr(16);
  if (prefix == "fe80000000000000") return prefix + new_hardware_address(interface);
  const bool is_guid = prefix.starts_with("fe") || interface.substr(6, 4) == "fffe" ||
                       interface == std::string(16, '0');
  return fmt::format("{}{:08x}", prefix.starts_with("fe") ? "fec00000" : "20010db8",
                     number_for("prefix", prefix)) +
         (is_guid ? new_hardware_address(interface)
                  : fmt::format("{:016x}", number_for("interface", interface)));
}

std::string AddressPseudonyms::new_ip(const hw::Gid& ip) {
  const std::string digits = new_gid(in_hex(to_bytes(ip)));
  return hw::to_ip_string(hw::make_gid(parse_digits(digits.substr(0, 16), 16).value(),
                                       {parse_digits(digits.substr(16), 16).value()}));
}

// Among other digits, only a usual spelling passes for an address.
std::optional<std::string> AddressPseudonyms::new_address(std::string_view spelled, bool is_whole,
                                                          bool follows_x) {
  std::string digits = lower_case(spelled);
  std::erase_if(digits, is_separator);
  const bool is_number =
      !follows_x && std::all_of(spelled.begin(), spelled.end(), is_decimal_digit);
  const bool is_spelled_out = !is_number && (is_evenly_grouped(spelled) ||
                                             (is_whole && spelled.find('.') == std::string::npos &&
                                              spelled.find("::") == std::string::npos));
  if (is_spelled_out && (digits.size() == 12 || digits.size() == 16)) {
    digits = new_hardware_address(digits);
  } else if (is_spelled_out && (digits.size() == 32 || digits.size() == 40)) {
    // IPoIB puts four bytes before the GID.
    digits = digits.substr(0, digits.size() - 32) + new_gid(digits.substr(digits.size() - 32));
  } else {
    const auto ip = hw::parse_ip(std::string(spelled));
    return ip ? std::optional(new_ip(*ip)) : std::nullopt;
  }
  std::string respelled(spelled);
  std::size_t next = 0;
  for (char& letter : respelled) letter = is_separator(letter) ? letter : digits[next++];
  return respelled;
}

std::optional<std::string> AddressPseudonyms::take_address(std::string_view& rest, char before) {
  if (!is_hex_digit(rest.front())) return std::nullopt;
  const bool starts_group = !is_hex_digit(before);
  const bool starts_number = is_decimal_digit(rest.front()) && !is_decimal_digit(before);
  for (std::size_t size = std::min(rest.size(), kLongestAddress);
       (starts_group || starts_number) && size >= kShortestAddress; --size) {
    const std::string_view spelled = rest.substr(0, size);
    const char after = size < rest.size() ? rest[size] : ' ';
    const bool stands_apart = starts_group && !is_hex_digit(after);
    // Letters may touch an address that has separators, as in "node10.1.2.3".
    const bool may_touch = spelled.find_first_of(kSeparators) != std::string::npos &&
                           !is_decimal_digit(after) &&
                           (is_evenly_grouped(spelled) ||
                            spelled.find_first_not_of("0123456789.") == std::string::npos);
    if (!is_hex_digit(spelled.back()) || (!stands_apart && !may_touch)) continue;
    if (auto replaced = new_address(spelled, false, before == 'x')) {
      rest.remove_prefix(size);
      return replaced;
    }
  }
  for (const std::size_t size : {16U, 12U}) {
    const std::string digits = lower_case(rest.substr(0, size));
    if (!known_.contains(digits)) continue;
    rest.remove_prefix(digits.size());
    return new_hardware_address(digits);
  }
  return std::nullopt;
}

std::string AddressPseudonyms::rewrite(std::string_view text, const Edit& edit) {
  std::string rewritten;
  // The text since the last address.
  std::string between;
  const auto put_address = [&](const std::string& address) {
    rewritten += (edit ? edit(between) : between) + address;
    between.clear();
  };
  // `run` consists of hexadecimal digits and separators. It may be several values, such as an
  // address and its port.
  const auto put_run = [&](std::string_view run, bool follows_x) {
    if (run.size() < kShortestAddress) {
      between += run;
      return;
    }
    if (const auto whole = new_address(run, true, follows_x)) return put_address(*whole);
    for (std::string_view rest = run; !rest.empty();) {
      const std::size_t at = run.size() - rest.size();
      const char before_run = follows_x ? 'x' : ' ';
      if (const auto replaced = take_address(rest, at > 0 ? run[at - 1] : before_run)) {
        put_address(*replaced);
      } else {
        between += rest.front();
        rest.remove_prefix(1);
      }
    }
  };
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at;
    while (end < text.size() && (is_hex_digit(text[end]) || (end > at && is_separator(text[end]))))
      ++end;
    while (end > at && !is_hex_digit(text[end - 1])) --end;
    std::string_view run = text.substr(at, std::max<std::size_t>(1, end - at));
    // An address may follow an x, as in 0x0002c903000a1b2c or the netdev name enxb8599f378268.
    const bool follows_x = at > 0 && (text[at - 1] == 'x' || text[at - 1] == 'X');
    // The "ac" of "mac:" ends a word, and is no part of the address.
    if (at > 0 && !follows_x && is_other_letter(text[at - 1])) {
      const std::size_t cut = run.find_first_not_of("abcdefABCDEF");
      if (cut != std::string_view::npos && cut > 0 && is_separator(run[cut]))
        run = run.substr(0, cut);
    }
    put_run(run, follows_x);
    at += run.size();
  }
  put_address("");
  return rewritten;
}

}  // namespace hcafs::capture
