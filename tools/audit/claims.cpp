#include "tools/audit/claims.h"

#include <cctype>
#include <cmath>

#include "hw/util/text.h"

namespace hcafs::audit {
namespace {

constexpr std::string_view kSentWords[] = {"tx",       "xmit",        "xmt",    "sent",    "send",
                                           "transmit", "transmitted", "egress", "outbound"};
constexpr std::string_view kReceivedWords[] = {"rx",       "rcv",     "recv",    "rcvd",
                                               "received", "receive", "ingress", "inbound"};
constexpr std::string_view kPacketWords[] = {"packets", "packet", "pkts", "pkt", "pps", "frames"};
constexpr std::string_view kSecondWords[] = {"s", "sec", "second", "persec", "pps", "bps"};
// A number with one of these words is not the plain count, whatever unit stands beside it.
constexpr std::string_view kScaleWords[] = {"k",       "m",         "g",        "kilo",  "mega",
                                            "giga",    "thousands", "millions", "words", "dwords",
                                            "percent", "pct",       "lane",     "div4",  "4"};
constexpr std::string_view kNeutralWords[] = {
    "total", "port", "ports",   "data",     "ib",    "infiniband", "rdma", "device",
    "dev",   "hca",  "counter", "counters", "count", "name",       "in",   "out"};

constexpr std::string_view kQualifiers[] = {
    "max",  "maximum",  "min",      "minimum", "peak",      "highest", "lowest",
    "best", "worst",    "expected", "initial", "first",     "last",    "previous",
    "seen", "ever",     "baseline", "limit",   "threshold", "warn",    "warning",
    "crit", "critical", "ok",       "has",     "is"};

bool is_upper(char letter) { return std::isupper(static_cast<unsigned char>(letter)) != 0; }
bool is_lower(char letter) { return std::islower(static_cast<unsigned char>(letter)) != 0; }

// Returns the units that one word may mean, and whether it ends in "ps".
std::pair<std::vector<DataUnit>, bool> units_of(std::string_view word) {
  static constexpr Word<double> kPrefixes[] = {
      {"kilo", 1e3},  {"mega", 1e6},  {"giga", 1e9},  {"tera", 1e12}, {"ki", 0x1p10},
      {"mi", 0x1p20}, {"gi", 0x1p30}, {"ti", 0x1p40}, {"k", 1e3},     {"m", 1e6},
      {"g", 1e9},     {"t", 1e12},    {"", 1}};
  const std::string lower = lower_case(word);
  for (const auto& [prefix, scale] : kPrefixes) {
    if (!lower.starts_with(prefix)) continue;
    const std::string base = lower.substr(prefix.size());
    const DataUnit bits{std::string(word), scale};
    const DataUnit bytes{std::string(word), 8 * scale};
    if (base == "bit" || base == "bits") return {{bits}, false};
    if (base == "byte" || base == "bytes" || base == "octet" || base == "octets")
      return {{bytes}, false};
    if (base != "b" && base != "bps") continue;
    // The case of the B decides only if the word has letters of both cases.
    const bool is_mixed = std::any_of(word.begin(), word.end(), is_upper) &&
                          std::any_of(word.begin(), word.end(), is_lower);
    if (is_mixed) return {{word[prefix.size()] == 'B' ? bytes : bits}, base == "bps"};
    if (word == "B") return {{bytes}, false};
    // A lone b is more often a name than a unit.
    if (word != "b") return {{bits, bytes}, base == "bps"};
  }
  return {};
}

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words;
  std::string spaced(text);
  std::replace_if(
      spaced.begin(), spaced.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      ' ');
  for (const std::string& whole : split(spaced, ' ')) {
    std::size_t begin = units_of(whole).first.empty() ? 0 : whole.size();
    if (begin > 0) words.push_back(whole);
    for (std::size_t end = begin + 1; end <= whole.size(); ++end) {
      const bool starts_word =
          end < whole.size() && is_upper(whole[end]) &&
          (is_lower(whole[end - 1]) || (end + 1 < whole.size() && is_lower(whole[end + 1])));
      if (end < whole.size() && !starts_word) continue;
      words.push_back(whole.substr(begin, end - begin));
      begin = end;
    }
  }
  return words;
}

}  // namespace

Claims::Claims(std::string_view text) {
  std::vector<bool> is_amount;
  for (const std::string& word : words_in(text)) {
    const auto [meanings, has_second] = units_of(word);
    units.insert(units.end(), meanings.begin(), meanings.end());
    const std::string& lower = words.emplace_back(lower_case(word));
    is_qualified |= is_one_of(kQualifiers, lower);
    counts_packets |= is_one_of(kPacketWords, lower);
    is_per_second |= has_second || is_one_of(kSecondWords, lower);
    is_amount.push_back(!meanings.empty() || is_one_of(kPacketWords, lower));
  }
  bool is_sent = false;
  bool is_received = false;
  bool has_other_words = false;
  for (std::size_t at = 0; at < words.size(); ++at) {
    // "in" and "out" have other meanings too, as in "size in bytes".
    const bool is_last = at + 1 == words.size() || is_one_of(kNeutralWords, words[at + 1]);
    const bool is_bare_direction = words.size() == 1 || (at > 0 && is_amount[at - 1] && is_last);
    const bool says_sent =
        is_one_of(kSentWords, words[at]) || (words[at] == "out" && is_bare_direction);
    const bool says_received =
        is_one_of(kReceivedWords, words[at]) || (words[at] == "in" && is_bare_direction);
    is_sent |= says_sent;
    is_received |= says_received;
    has_other_words |= at > 0 && !says_sent && !says_received && !is_amount[at] &&
                       !is_one_of(kNeutralWords, words[at]);
    if (is_one_of(kScaleWords, words[at])) units.clear();
  }
  if (is_sent != is_received) direction = is_sent ? Direction::kSent : Direction::kReceived;
  is_plain_traffic = direction != Direction::kNone && !has_other_words && !is_qualified &&
                     (counts_packets || !units.empty());
}

bool Claims::are_only(std::string_view name) const {
  const std::vector<std::string> own = Claims(name).words;
  return !is_qualified && !words.empty() &&
         std::all_of(words.begin() + 1, words.end(), [&](const std::string& word) {
           return is_one_of(own, word) || is_one_of(kNeutralWords, word);
         });
}

bool is_data_unit(std::string_view word) {
  return !units_of(word.substr(0, word.find('/'))).first.empty();
}

}  // namespace hcafs::audit
