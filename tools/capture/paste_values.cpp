#include "tools/capture/paste_values.h"

#include <algorithm>
#include <bit>

#include "fs/sysfs/formats.h"
#include "hw/host/link.h"
#include "hw/topology/quantities.h"
#include "hw/util/ids.h"
#include "tools/capture/known_parts.h"

namespace hcafs::capture {
namespace {

using Value = std::optional<std::string>;

std::string first_word(std::string_view text) {
  return std::string(text.substr(0, text.find(' ')));
}

std::string letters_of(std::string_view text) {
  std::string letters = lower_case(text);
  std::erase_if(letters, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  return letters;
}

// True for "mt41xx" and "20.x.1012", but not for "0x14e4" or "e810-xxv".
bool is_partly_masked(std::string_view word) {
  constexpr std::string_view kMasks = "x*?#";
  for (std::size_t first = word.find_first_of(kMasks); first != std::string_view::npos;) {
    const std::size_t end = std::min(word.find_first_not_of(kMasks, first), word.size());
    const char next = end < word.size() ? word[end] : '.';
    const bool is_run = end - first > 1 && std::isalpha(static_cast<unsigned char>(next)) == 0;
    const bool ends_number =
        first > 0 && is_one_of(std::string_view(".0123456789"), word[first - 1]) && next == '.';
    if (is_run || ends_number) return true;
    first = word.find_first_of(kMasks, end);
  }
  return false;
}

Value as_it_is(std::string_view text) { return is_placeholder(text) ? std::nullopt : Value(text); }

// Verbs print zeros for a driver that has no firmware version, whose file is empty.
Value verbs_version(std::string_view text) {
  const bool is_zero = text.starts_with('0') && text.find_first_not_of("0.") == std::string::npos;
  return is_zero ? Value("") : as_it_is(text);
}

template <const auto& kWords>
Value numbered_word(std::string_view text) {
  std::string word = letters_of(text);
  if (word == "initializing") word = "init";
  for (const auto& [name, value] : kWords) {
    if (word == letters_of(name) || word == "port" + letters_of(name))
      return fmt::format("{}: {}", static_cast<int>(value), name);
  }
  return std::nullopt;
}

Value link_layer(std::string_view text) {
  const auto layer = parse_word(hw::kLinkLayers, "",
                                same_word(text, "IB")            ? "InfiniBand"
                                : same_word(text, "Unspecified") ? "Unknown"
                                                                 : text);
  return layer ? Value(word_for(hw::kLinkLayers, *layer)) : std::nullopt;
}

template <int kLeastDigits, std::uint64_t kMost>
Value in_hexadecimal(std::string_view text) {
  const auto number = parse_number(first_word(text), 0, kMost);
  return number ? Value(fmt::format("0x{:0{}x}", *number, kLeastDigits)) : std::nullopt;
}

Value cap_mask(std::string_view text) {
  return text.size() == 10 ? in_hexadecimal<8, ~0U>(text) : std::nullopt;
}

template <std::uint64_t kMost>
Value in_decimal(std::string_view text) {
  const auto number = parse_number(first_word(text), 0, kMost);
  return number ? Value(std::to_string(*number)) : std::nullopt;
}

// ibstat prints "2.5" or "2" for the slowest link.
Value gigabits(std::string_view text) { return in_decimal<10000>(text.substr(0, text.find('.'))); }

// Formats `count` hexadecimal digits in groups of four. A masked digit becomes x.
Value grouped_digits(std::string_view text, std::size_t count) {
  std::string digits = lower_case(first_word(text));
  if (digits.starts_with("0x") && digits.find(':') == std::string::npos) digits.erase(0, 2);
  std::erase(digits, ':');
  std::replace_if(
      digits.begin(), digits.end(),
      [](char letter) { return std::string_view("*#?_.").find(letter) != std::string_view::npos; },
      'x');
  if (digits.size() != count || digits.find_first_not_of("0123456789abcdefx") != std::string::npos)
    return std::nullopt;
  for (std::size_t at = count - 4; at > 0; at -= 4) digits.insert(at, ":");
  return digits;
}

Value guid(std::string_view text) { return grouped_digits(text, 16); }

Value rate(std::string_view text) {
  const auto parsed = hw::parse_link_rate(text);
  if (!parsed || !parsed->lanes || !parsed->speed || !text.ends_with(')') ||
      text.find('X') == std::string_view::npos)
    return std::nullopt;
  return fs::format_rate(parsed->applied_to({}));
}

// ibv_devinfo ends each with the kernel's code, in which each speed has a bit.
Value speed(std::string_view text) {
  const std::size_t open = text.rfind('(');
  const auto code = open != std::string_view::npos && text.ends_with(')')
                        ? parse_digits(text.substr(open + 1, text.size() - open - 2))
                        : std::nullopt;
  if (!code || !std::has_single_bit(*code) ||
      std::countr_zero(*code) >= static_cast<int>(std::size(hw::kSpeeds)))
    return std::nullopt;
  return std::string(hw::kSpeeds[std::countr_zero(*code)].name);
}

Value lanes(std::string_view text) {
  return in_decimal<12>(text.substr(0, text.find_first_of("Xx")));
}

Value verbs_mtu(std::string_view text) {
  const auto bytes = parse_digits(first_word(text));
  return bytes >= 256U && bytes <= 4096U && std::has_single_bit(*bytes) ? Value(first_word(text))
                                                                        : std::nullopt;
}

Value node_type(std::string_view text) {
  const std::string transport = letters_of(text);
  if (transport == "iwarp") return "4: RNIC";
  return transport == "unspecified" ? Value("7: unspecified") : std::nullopt;
}

// The drivers of InfiniBand cards give an OUI here, and those of software devices no PCI vendor.
Value pci_vendor(std::string_view text) {
  const auto id = parse_number(first_word(text), 1, 0xffff);
  return id ? Value(fmt::format("0x{:04x}", *id == 0x02c9 ? kMellanoxVendor : *id)) : std::nullopt;
}

constexpr PasteLabel kPasteLabels[] = {
    {"ca type", "hca_type", as_it_is, false},
    {"firmware version", "fw_ver", as_it_is, false},
    {"fw_ver", "?fw_ver", verbs_version, false},
    {"hardware version", "hw_rev", as_it_is, false},
    {"board_id", "board_id", as_it_is, false},
    {"node guid", "node_guid", guid, false},
    {"node_guid", "node_guid", guid, false},
    {"system image guid", "sys_image_guid", guid, false},
    {"sys_image_guid", "sys_image_guid", guid, false},
    {"transport", "?node_type", node_type, false},
    {"number of ports", "?ports", in_decimal<hw::kMaxPortsPerDevice>, false},
    {"phys_port_cnt", "?phys_port_cnt", in_decimal<255>, false},
    {"vendor_id", "device/vendor", pci_vendor, false},
    {"vendor_part_id", "device/device", in_hexadecimal<4, 0xffff>, false},
    {"hw_ver", "?hw_ver", in_hexadecimal<1, ~0U>, false},
    {"state", "state", numbered_word<hw::kPortStates>},
    {"physical state", "phys_state", numbered_word<hw::kPhysStates>},
    {"physical_state", "phys_state", numbered_word<hw::kPhysStates>},
    {"phys state", "phys_state", numbered_word<hw::kPhysStates>},
    {"phys_state", "phys_state", numbered_word<hw::kPhysStates>},
    {"link layer", "link_layer", link_layer},
    {"link_layer", "link_layer", link_layer},
    {"base lid", "lid", in_hexadecimal<1, 0xffff>},
    {"port_lid", "lid", in_hexadecimal<1, 0xffff>},
    {"lid", "lid", in_hexadecimal<1, 0xffff>},
    {"sm lid", "sm_lid", in_hexadecimal<1, 0xffff>},
    {"sm_lid", "sm_lid", in_hexadecimal<1, 0xffff>},
    {"lmc", "lid_mask_count", in_decimal<hw::kMaxLidMaskCount>},
    {"port_lmc", "lid_mask_count", in_decimal<hw::kMaxLidMaskCount>},
    {"sm_sl", "sm_sl", in_decimal<hw::kMaxSmSl>},
    {"capability mask", "cap_mask", cap_mask},
    {"rate", "rate", rate},
    {"gigabits", "?gigabits", gigabits},
    {"active_width", "?lanes", lanes},
    {"active_speed", "?speed", speed},
    {"active_mtu", "?active_mtu", verbs_mtu},
    {"gid_tbl_len", "?gid_table", in_decimal<hw::kMaxTable>},
    {"pkey_tbl_len", "?pkey_table", in_decimal<hw::kMaxTable>},
    {"port guid", "?guid", guid},
    {"subnet_prefix", "?subnet_prefix", guid},
    {"default gid", "gids/0", respell_gid},
    {"netdev", "?netdev", as_it_is},
};

}  // namespace

const PasteLabel* paste_label(std::string_view label) {
  const auto* found = std::find_if(std::begin(kPasteLabels), std::end(kPasteLabels),
                                   [&](const PasteLabel& row) { return row.label == label; });
  return found != std::end(kPasteLabels) ? found : nullptr;
}

const PasteLabel* paste_file(std::string_view name, bool is_of_port) {
  const auto* found = std::find_if(
      std::begin(kPasteLabels), std::end(kPasteLabels),
      [&](const PasteLabel& row) { return row.file == name && row.is_of_port == is_of_port; });
  return found != std::end(kPasteLabels) ? found : nullptr;
}

bool is_placeholder(std::string_view text) {
  constexpr std::string_view kWords[] = {
      "n/a",    "na",  "unknown", "none", "null", "(null)", "redacted", "hidden",
      "\u2026", "tbd", "tba",     "todo", "n.a.", "masked", "omitted",  "removed"};
  const std::string word = lower_case(text);
  return is_one_of(kWords, word) || word.find_first_not_of("x*#?_.- ") == std::string::npos ||
         (word.starts_with('<') && word.ends_with('>')) ||
         (word.starts_with('[') && word.ends_with(']')) || word.ends_with("...") ||
         is_partly_masked(word);
}

std::optional<std::string> respell_gid(std::string_view text) {
  if (Value whole = grouped_digits(text, 32)) return whole;
  const auto ip =
      text.find("::") != std::string_view::npos || std::count(text.begin(), text.end(), ':') == 7
          ? hw::parse_ip(text)
          : std::nullopt;
  return ip ? Value(hw::to_string(*ip)) : std::nullopt;
}

std::optional<std::string> rate_text(const std::string& gigabits, const std::string& lanes,
                                     const std::string& speed) {
  if (gigabits.empty() && (lanes.empty() || speed.empty())) return std::nullopt;
  // The lanes and the speed yield to the gigabits, since old verbs cannot tell every speed.
  for (const bool is_strict : {true, false}) {
    for (const std::uint8_t count : hw::kLaneCounts) {
      for (const auto& [name, each] : hw::kSpeeds) {
        std::string text = fs::format_rate({count, each});
        const bool fits =
            (lanes.empty() || lanes == std::to_string(count)) && (speed.empty() || speed == name);
        if ((gigabits.empty() ? fits : text.substr(0, text.find_first_of(". ")) == gigabits) &&
            (fits || !is_strict))
          return text;
      }
    }
  }
  return std::nullopt;
}

}  // namespace hcafs::capture
