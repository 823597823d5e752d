#include "tools/capture/anonymize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "tools/capture/contents.h"

namespace hcafs::capture {
namespace {

bool is_hex_digit(char letter) { return std::isxdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

// An EEPROM dump of a cable or a board, printed as "0D 00 21 ...", holds its serial number.
std::string without_hex_dumps(std::string text) {
  constexpr std::size_t kShortestDump = 23;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const auto bytes = split(text.substr(start, end - start), ' ');
    const auto is_byte = [](const std::string& word) {
      return word.size() == 2 && parse_digits(word, 16);
    };
    if (end - start < kShortestDump || !std::all_of(bytes.begin(), bytes.end(), is_byte)) continue;
    for (std::size_t at = start; at < end; ++at) text[at] = text[at] == ' ' ? ' ' : '0';
  }
  return text;
}

class Anonymizer {
 public:
  // node_desc holds either the firmware's default or text that the site chose.
  void learn_names(const SurveyedDevice& device) {
    const std::string description = value_in(device.files, "node_desc").value_or("");
    const bool is_firmware_default = description.ends_with("Mellanox Technologies") ||
                                     description.starts_with("Broadcom NetXtreme") ||
                                     description == "rxe";
    for (const std::string& word : split(is_firmware_default ? "" : description, ' ')) {
      if (word == device.name || word.starts_with("HCA-") || word == "localhost" ||
          std::isalpha(static_cast<unsigned char>(word.front())) == 0)
        continue;
      const std::string host = lower_case(word.substr(0, word.find('.')));
      words_.emplace(host, fmt::format("host{}", number_for("host", host)));
    }
    for (const auto& [path, file] : device.files) {
      for (const std::string& line : split(file.kind == FileKind::kFile ? file.text : "", '\n')) {
        const bool is_labelled =
            lower_case(line).starts_with("serial") && line.find(':') != std::string::npos;
        const std::string serial(trimmed(line.substr(is_labelled ? line.find(':') + 1 : 0)));
        if ((is_labelled || last_name(path).find("serial") != std::string::npos) && !serial.empty())
          words_.emplace(lower_case(serial),
                         fmt::format("SERIAL{:04}", number_for("serial", serial)));
      }
    }
  }

  void rewrite(SurveyedDevice& device) {
    device.name = new_name(device.name);
    for (auto& [path, old_file] : std::exchange(device.files, {})) {
      const bool is_counter = is_counter_directory(last_name(above(path)));
      hw::FileSpec& file = device.files[is_counter ? below(new_name(above(path)), last_name(path))
                                                   : new_name(path)] = std::move(old_file);
      if (file.kind == FileKind::kLink) file.text = new_name(file.text);
      if (path == "uevent" && file.text.starts_with("NAME=")) file.text = new_name(file.text);
      // A word of node_desc, such as "CA" or "ACTIVE", must not be replaced in kernel-generated
      // text.
      const bool is_kernel_text =
          is_counter || path == "fw_ver" || path == "uevent" || path == "node_type" ||
          file.kind != FileKind::kFile ||
          (path.starts_with("ports/") && split(path, '/').size() == 3 && !path.ends_with("guid"));
      if (is_kernel_text) continue;
      // Binary contents could hold anything, so they are zeroed.
      file.text = file.text.find('\0') != std::string::npos
                      ? std::string(file.text.size(), '\0')
                      : without_addresses(without_names(without_hex_dumps(file.text), false));
    }
    for (auto& [name, files] : std::exchange(device.netdevs, {})) {
      if (files.contains("address"))
        files["address"].text = without_addresses(files["address"].text);
      device.netdevs[without_addresses(without_names(name, false))] = std::move(files);
    }
  }

 private:
  std::string new_name(const std::string& name) {
    return without_addresses(without_names(name, true));
  }

  // Numbers the originals of each kind from 1, in the order first seen.
  std::uint64_t number_for(const std::string& kind, const std::string& original) {
    auto& numbers = numbers_[kind];
    return numbers.try_emplace(original, numbers.size() + 1).first->second;
  }

  // The OUI is kept. The last three bytes are what a MAC and its GUIDs have in common.
  std::string new_hardware_address(std::string digits) {
    if (digits.find_first_not_of('0') == std::string::npos ||
        digits.find_first_not_of('f') == std::string::npos)
      return digits;
    digits.replace(digits.size() - 6, 6,
                   fmt::format("{:06x}", number_for("unit", digits.substr(digits.size() - 6))));
    const std::string middle = digits.substr(6, digits.size() - 12);
    if (!middle.empty() && middle != "fffe" && middle != "0300" && middle != "0000")
      digits.replace(6, 4, fmt::format("{:04x}", number_for("batch", middle)));
    return digits;
  }

  // Maps into the benchmarking range 198.18.0.0/15, and keeps the hosts of one /24 together.
  std::string new_ipv4(const std::string& digits) {
    const std::uint64_t network = number_for("network", digits.substr(0, 6));
    return fmt::format("{:06x}{:02x}", 0xc61200 + network,
                       number_for(digits.substr(0, 6), digits) & 0xff);
  }

  std::string new_gid(const std::string& digits) {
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

  std::string new_ip(const hw::Gid& ip) {
    const std::string digits =
        new_gid(in_hex({reinterpret_cast<const char*>(ip.data()), ip.size()}));
    return hw::to_ip_string(hw::make_gid(parse_digits(digits.substr(0, 16), 16).value(),
                                         {parse_digits(digits.substr(16), 16).value()}));
  }

  // `run` consists of hexadecimal digits and address separators.
  std::string new_address(std::string run, bool follows_x) {
    std::string digits = lower_case(run);
    std::erase_if(digits, [](char letter) { return !is_hex_digit(letter); });
    const bool is_decimal = run.find_first_not_of("0123456789") == std::string::npos && !follows_x;
    const bool is_spelled_out =
        run.find('.') == std::string::npos && run.find("::") == std::string::npos && !is_decimal;
    if (is_spelled_out && (digits.size() == 12 || digits.size() == 16)) {
      digits = new_hardware_address(digits);
    } else if (is_spelled_out && (digits.size() == 32 || digits.size() == 40)) {
      // IPoIB puts four bytes before the GID.
      digits = digits.substr(0, digits.size() - 32) + new_gid(digits.substr(digits.size() - 32));
    } else if (const auto ip = hw::parse_ip(run)) {
      return new_ip(*ip);
    } else {
      // The run may be several values, such as an address and its port.
      const std::size_t cut =
          run.find('.') != std::string::npos || run.find('-') != std::string::npos
              ? run.find_last_of(":-")
              : std::string::npos;
      return cut == std::string::npos ? run
                                      : without_addresses(run.substr(0, cut)) + run[cut] +
                                            without_addresses(run.substr(cut + 1));
    }
    for (std::size_t at = 0, next = 0; at < run.size(); ++at)
      run[at] = is_hex_digit(run[at]) ? digits[next++] : run[at];
    return run;
  }

  std::string without_addresses(const std::string& text) {
    constexpr std::size_t kShortestAddress = 7;
    constexpr std::size_t kLongestRun = 128;
    std::string rewritten;
    for (std::size_t at = 0; at < text.size();) {
      std::size_t end = at;
      while (end < std::min(text.size(), at + kLongestRun) &&
             (is_hex_digit(text[end]) ||
              (end > at && std::string_view(":.-").find(text[end]) != std::string_view::npos)))
        ++end;
      while (end > at && !is_hex_digit(text[end - 1])) --end;
      const std::string run = text.substr(at, std::max<std::size_t>(1, end - at));
      // An address may follow an x, as in 0x0002c903000a1b2c or the netdev name enxb8599f378268.
      rewritten +=
          run.size() < kShortestAddress ? run : new_address(run, at > 0 && text[at - 1] == 'x');
      at += run.size();
    }
    return rewritten;
  }

  // A host name is replaced together with its domain. In a file name, a word of letters alone is
  // assumed to be the kernel's, as "node" is in node_guid.
  [[nodiscard]] std::string without_names(std::string text, bool is_name) const {
    for (const auto& [word, replacement] : words_) {
      if (is_name && word.find_first_of("0123456789-") == std::string::npos) continue;
      const std::string lowered = lower_case(text);
      const auto is_letter_at = [&](std::size_t at) {
        return at < text.size() && is_word_letter(text[at]);
      };
      std::string rewritten;
      std::size_t copied = 0;
      for (std::size_t at = lowered.find(word); at != std::string::npos;
           at = lowered.find(word, std::max(copied, at + 1))) {
        std::size_t end = at + word.size();
        if (is_letter_at(at - 1) || is_letter_at(end)) continue;
        while (is_letter_at(end + 1) &&
               (text[end] == '.' || (text[end] == '-' && end > at + word.size()))) {
          for (++end; is_letter_at(end);) ++end;
        }
        rewritten += text.substr(copied, at - copied) + replacement;
        copied = end;
      }
      text.replace(0, copied, rewritten);
    }
    return text;
  }

  std::map<std::string, std::map<std::string, std::uint64_t>> numbers_;
  // The order is descending, so that a word is tried before its own prefix.
  std::map<std::string, std::string, std::greater<>> words_;
};

}  // namespace

void anonymize(Survey& host) {
  Anonymizer anonymizer;
  for (const SurveyedDevice& device : host) anonymizer.learn_names(device);
  for (SurveyedDevice& device : host) anonymizer.rewrite(device);
}

}  // namespace hcafs::capture
