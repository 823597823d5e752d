#include "tools/capture/anonymize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <string>
#include <utility>

#include "hw/base/text.h"
#include "tools/capture/address_pseudonyms.h"
#include "tools/capture/kernel_words.h"
#include "tools/capture/known_models.h"

namespace hcafs::capture {
namespace {

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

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
  // node_desc holds either the firmware's default or text that the site chose.
  void learn_names(const SurveyedDevice& device) {
    const std::string description = value_in(device.files, "node_desc").value_or("");
    const bool is_firmware_default = description.ends_with("Mellanox Technologies") ||
                                     description.starts_with("Broadcom NetXtreme") ||
                                     KnownModels::built_in().has_description(description);
    if (!is_firmware_default) learn_hosts(description, device.name);
    for (const auto& [path, file] : device.files) {
      for (const std::string& line : split(file.kind == FileKind::kFile ? file.text : "", '\n')) {
        const bool is_labelled =
            lower_case(line).starts_with("serial") && line.find(':') != std::string::npos;
        // A shorter value, such as "0" or "N/A", stands for none.
        constexpr std::size_t kShortestSerial = 4;
        const std::string serial(trimmed(line.substr(is_labelled ? line.find(':') + 1 : 0)));
        if ((is_labelled || last_name(path).find("serial") != std::string::npos) &&
            serial.size() >= kShortestSerial)
          words_.emplace(lower_case(serial),
                         fmt::format("SERIAL{:04}", addresses_.number_for("serial", serial)));
      }
    }
  }

  void rewrite(SurveyedDevice& device) {
    device.name = new_name(device.name);
    rewrite(device.files, false);
    rewrite(device.pci, true);
    rewrite(device.health, true);
    for (auto& [name, files] : std::exchange(device.netdevs, {})) {
      const auto broadcast = files.extract("broadcast");
      const auto master = files.extract("master");
      rewrite(files, true);
      // The broadcast address holds only the P_Key, and master must stay a netdev's name.
      if (broadcast) files["broadcast"] = broadcast.mapped();
      if (master)
        files["master"].text = addresses_.rewrite(without_names(master.mapped().text, false));
      device.netdevs[addresses_.rewrite(without_names(name, false))] = std::move(files);
    }
  }

 private:
  void learn_hosts(const std::string& description, const std::string& device) {
    // A colon parts a label from a name, but also the groups of an address.
    std::string spaced;
    for (const std::string& word : split(description, ' ')) {
      const bool has_address =
          word.find(':') != std::string::npos && AddressPseudonyms().rewrite(word) != word;
      for (const std::string& part : split(word, ':')) {
        if (!has_address || has_letter_beyond_hex(part)) spaced += part + ' ';
      }
    }
    std::replace_if(
        spaced.begin(), spaced.end(),
        [](char letter) {
          return std::string_view("\t\n\"'(),/;<=>@[]").find(letter) != std::string_view::npos;
        },
        ' ');
    for (const std::string& word : split(spaced, ' ')) {
      const bool is_name =
          std::isalpha(static_cast<unsigned char>(word.front())) != 0 ||
          (is_word_letter(word.front()) && has_letter_beyond_hex(word) && !word.starts_with("0x"));
      if (!is_name || word == device || word.starts_with("HCA-") || word == "localhost") continue;
      const std::size_t dot = std::min(word.find('.'), word.size());
      const std::string host = lower_case(word.substr(0, dot));
      words_.emplace(host, fmt::format("host{}", addresses_.number_for("host", host)));
      const std::string domain = lower_case(word.substr(std::min(dot + 1, word.size())));
      if (domain.find('.') != std::string::npos && has_letter_beyond_hex(domain))
        words_.emplace(domain, fmt::format("domain{}", addresses_.number_for("domain", domain)));
    }
  }

  void rewrite(hw::Files& files, bool all_are_kernel_text) {
    for (auto& [path, file] : std::exchange(files, {})) {
      file.text = file.kind == FileKind::kLink
                      ? new_name(file.text)
                      : new_text(path, file.text, all_are_kernel_text || is_kernel_text(path));
      files[new_name(path)] = std::move(file);
    }
  }

  std::string new_text(const std::string& path, const std::string& text, bool is_kernels) {
    // Binary contents could hold anything, so they are zeroed.
    if (text.find('\0') != std::string::npos) return std::string(text.size(), '\0');
    if (is_kernels && parse_digits(trimmed(text))) return text;
    // Some makers' versions have four parts, as an IPv4 address has.
    std::size_t version =
        path == "fw_ver" ? std::min(text.find_first_not_of("0123456789."), text.size()) : 0;
    if (version < text.size() && text[version] != ' ' && text[version] != '\n') version = 0;
    return text.substr(0, version) +
           addresses_.rewrite(without_names(without_hex_dumps(text.substr(version)), is_kernels));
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
  // The order is descending, so that a word is tried before its own prefix.
  std::map<std::string, std::string, std::greater<>> words_;
};

}  // namespace

void anonymize(Survey& host) {
  Anonymizer anonymizer;
  for (const SurveyedDevice& device : host) anonymizer.learn_names(device);
  // A first pass learns every address, so that the order of the files does not decide what is
  // found.
  for (SurveyedDevice copy : host) anonymizer.rewrite(copy);
  for (SurveyedDevice& device : host) anonymizer.rewrite(device);
}

}  // namespace hcafs::capture
