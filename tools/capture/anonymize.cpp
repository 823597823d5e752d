#include "tools/capture/anonymize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "hw/util/text.h"
#include "tools/capture/address_pseudonyms.h"
#include "tools/capture/harmless_words.h"
#include "tools/capture/known_models.h"

namespace hcafs::capture {
namespace {

// Every byte outside ASCII counts as a letter, whatever its encoding.
bool is_word_letter(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x80 || std::isalnum(byte) != 0;
}

bool is_host_letter(char letter) {
  return is_word_letter(letter) || letter == '.' || letter == '-' || letter == '_';
}

// Passes each run of bytes that `is_letter` accepts through `edit`, and keeps the other bytes.
std::string edit_words(std::string_view text, bool (*is_letter)(char),
                       const AddressPseudonyms::Edit& edit) {
  std::string edited;
  while (!text.empty()) {
    const std::string_view word(text.begin(),
                                std::find_if_not(text.begin(), text.end(), is_letter));
    edited += word.empty() ? std::string(1, text.front()) : edit(word);
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return edited;
}

// Whether this file of a device or a netdev holds the name of a netdev.
bool names_netdev(const std::string& path) {
  return path == "parent" || path == "master" || above(path).ends_with("gid_attrs/ndevs");
}

bool has_letter_beyond_hex(std::string_view word) {
  return std::any_of(word.begin(), word.end(), [](unsigned char letter) {
    return std::isalpha(letter) != 0 && std::isxdigit(letter) == 0;
  });
}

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
  explicit Anonymizer(const Survey& host) {
    for (const SurveyedDevice& device : host) device_names_.insert(device.name);
    for (const SurveyedDevice& device : host) learn_names(device);
    // A device may be named after its host, so the host names come first.
    for (const SurveyedDevice& device : host) new_interface_name(device.name);
  }

  void rewrite(SurveyedDevice& device) {
    device.name = new_interface_name(device.name);
    rewrite(device.files, false);
    rewrite(device.pci, true);
    rewrite(device.health, true);
    for (auto& [name, files] : std::exchange(device.netdevs, {})) {
      // The broadcast address holds only the P_Key.
      auto broadcast = files.extract("broadcast");
      rewrite(files, true);
      files.insert(std::move(broadcast));
      device.netdevs[new_interface_name(name)] = std::move(files);
    }
  }

 private:
  void learn_names(const SurveyedDevice& device) {
    if (const auto file = device.files.find("node_desc"); file != device.files.end())
      new_description(file->second.text);
    for (const auto& [path, file] : device.files) {
      for (const std::string& line : split(file.kind == FileKind::kFile ? file.text : "", '\n')) {
        const bool is_labelled =
            lower_case(line).starts_with("serial") && line.find(':') != std::string::npos;
        // A shorter value, such as "0" or "N/A", stands for none.
        constexpr std::size_t kShortestSerial = 4;
        const std::string serial(trimmed(line.substr(is_labelled ? line.find(':') + 1 : 0)));
        if ((is_labelled || last_name(path).find("serial") != std::string::npos) &&
            serial.size() >= kShortestSerial)
          words_.emplace(
              lower_case(serial),
              *pseudonyms_
                   .insert(fmt::format("SERIAL{:04}", addresses_.number_for("serial", serial)))
                   .first);
      }
    }
  }

  std::string pseudonym(const std::string& kind, const std::string& original) {
    return *pseudonyms_.insert(kind + std::to_string(addresses_.number_for(kind, original))).first;
  }

  // Has `name` replaced wherever else it appears. A number is left alone there, because the same
  // digits are also ports, counters and parts of addresses.
  void replace_everywhere(const std::string& name, const std::string& replacement) {
    const bool is_number =
        parse_number(name) || (name.find_first_of("0123456789") == 0 && parse_digits(name, 16));
    if (!is_number && std::any_of(name.begin(), name.end(), is_word_letter))
      words_.emplace(lower_case(name), replacement);
  }

  // Replaces a host name together with its domain.
  std::string new_host(std::string_view word) {
    const std::size_t dot = std::min(word.find('.', 1), word.size());
    const std::string host = lower_case(word.substr(0, dot));
    const std::string domain = lower_case(word.substr(std::min(dot + 1, word.size())));
    std::string replacement = pseudonym("host", host);
    replace_everywhere(host, replacement);
    if (domain.find('.') != std::string::npos && has_letter_beyond_hex(domain))
      replace_everywhere(domain, pseudonym("domain", domain));
    return replacement;
  }

  // node_desc holds either the firmware's default or text that the site chose. Any word of that
  // text can be a host name.
  std::string new_description(const std::string& text) {
    if (KnownModels::built_in().has_description(trimmed(text))) return text;
    const auto new_word = [&](std::string_view word) {
      if (is_description_word(word) || std::none_of(word.begin(), word.end(), is_word_letter))
        return std::string(word);
      if (!device_names_.contains(word)) return new_host(word);
      // The devices have no new names yet while the host names are being learnt.
      const auto device = interfaces_.find(word);
      return device != interfaces_.end() ? device->second : std::string();
    };
    const auto new_words = [&](std::string_view part) {
      return edit_words(part, is_host_letter, new_word);
    };
    // A colon parts a label from a name, but also the groups of an address.
    return edit_words(
        text, [](char letter) { return letter == ':' || is_host_letter(letter); },
        [&](std::string_view part) {
          const bool may_be_address =
              part.find(':') != std::string_view::npos || hw::parse_ip(std::string(part));
          return may_be_address ? addresses_.rewrite(part, new_words) : new_words(part);
        });
  }

  // A device or a netdev keeps the kind of name that the kernel and udev give. Any other name is
  // replaced as a whole, so that the result fits where the name did.
  std::string new_interface_name(const std::string& name) {
    if (const auto known = interfaces_.find(name); known != interfaces_.end()) return known->second;
    constexpr std::size_t kLongestIndex = 4;
    bool is_usual = true;
    bool has_stem = false;
    const auto check_word = [&](std::string_view word) {
      // A unit number, a VLAN or a P_Key can follow the stem, as in mlx5_0 and ib0.8001.
      const bool is_index = std::exchange(has_stem, true) && word.size() <= kLongestIndex &&
                            word.find_first_of("0123456789") == 0 && parse_digits(word, 16);
      is_usual = is_usual && (is_index || is_interface_word(word) || pseudonyms_.contains(word));
      return std::string(word);
    };
    std::string renamed = addresses_.rewrite(without_names(name, true), [&](std::string_view part) {
      return edit_words(part, is_word_letter, check_word);
    });
    if (!is_usual || (renamed != name && !hw::check_netdev_name(renamed))) {
      // The capture recognises a bond's device by this word in its name.
      renamed = pseudonym(name.find("bond") != std::string::npos ? "anonbond" : "anon", name);
      replace_everywhere(name, renamed);
    }
    return interfaces_[name] = renamed;
  }

  void rewrite(hw::Files& files, bool all_are_kernel_text) {
    for (auto& [path, file] : std::exchange(files, {})) {
      // An administrator can write any text to driver_override.
      const bool is_kernels =
          all_are_kernel_text ? path != "driver_override" : is_kernel_text(path);
      file.text = file.kind == FileKind::kLink ? new_name(file.text)
                                               : new_text(path, file.text, is_kernels);
      files[new_name(path)] = std::move(file);
    }
  }

  std::string new_text(const std::string& path, const std::string& text, bool is_kernels) {
    // Binary contents could hold anything, so they are zeroed.
    if (text.find('\0') != std::string::npos) return std::string(text.size(), '\0');
    if (path == "node_desc") return new_description(text);
    if (names_netdev(path))
      return edit_words(
          text, [](char letter) { return letter != '\n'; },
          [&](std::string_view name) { return new_interface_name(std::string(name)); });
    if (is_kernels && parse_digits(trimmed(text))) return text;
    // Some makers' versions have four parts, as an IPv4 address has.
    std::size_t version =
        path == "fw_ver" ? std::min(text.find_first_not_of("0123456789."), text.size()) : 0;
    if (version < text.size() && text[version] != ' ' && text[version] != '\n') version = 0;
    const auto new_word = [&](std::string_view word) {
      const bool stays = is_kernels || pseudonyms_.contains(word) || is_value_word(word);
      return stays ? std::string(word) : pseudonym("word", lower_case(word));
    };
    return text.substr(0, version) +
           addresses_.rewrite(
               without_names(without_hex_dumps(text.substr(version)), is_kernels),
               [&](std::string_view part) { return edit_words(part, is_word_letter, new_word); });
  }

  std::string new_name(const std::string& name) {
    return addresses_.rewrite(without_names(name, true));
  }

  // A host name is replaced together with its domain. A host may be called "node" or "active", and
  // that word must stay where the kernel has put it.
  [[nodiscard]] std::string without_names(std::string text, bool keeps_kernel_words) const {
    constexpr std::size_t kShortestUnmistakable = 6;
    for (const auto& [word, replacement] : words_) {
      if (keeps_kernel_words && is_kernel_word(word)) continue;
      // A long name with letters and digits is replaced even inside another word.
      const bool is_unmistakable = word.size() >= kShortestUnmistakable &&
                                   has_letter_beyond_hex(word) &&
                                   word.find_first_of("0123456789") != std::string::npos;
      const std::string lowered = lower_case(text);
      const auto is_letter_at = [&](std::size_t at) {
        return at < text.size() && is_word_letter(text[at]);
      };
      std::string rewritten;
      std::size_t copied = 0;
      for (std::size_t at = lowered.find(word); at != std::string::npos;
           at = lowered.find(word, std::max(copied, at + 1))) {
        std::size_t end = at + word.size();
        if (!is_unmistakable && (is_letter_at(at - 1) || is_letter_at(end))) continue;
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

  AddressPseudonyms addresses_;
  std::set<std::string, std::less<>> device_names_;
  // The new name of each device and netdev, by its old name.
  std::map<std::string, std::string, std::less<>> interfaces_;
  // The words that have been made up so far. They are not replaced a second time.
  std::set<std::string, std::less<>> pseudonyms_;
  // The order is descending, so that a word is tried before its own prefix.
  std::map<std::string, std::string, std::greater<>> words_;
};

}  // namespace

void anonymize(Survey& host) {
  Anonymizer anonymizer(host);
  // A first pass learns every address, so that the order of the files does not decide what is
  // found.
  for (SurveyedDevice copy : host) anonymizer.rewrite(copy);
  for (SurveyedDevice& device : host) anonymizer.rewrite(device);
}

}  // namespace hcafs::capture
