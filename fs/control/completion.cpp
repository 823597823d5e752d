#include "fs/control/completion.h"

#include <algorithm>
#include <set>

#include "fs/control/command.h"

namespace hcafs::fs {
namespace {

bool is_placeholder(std::string_view word) {
  constexpr std::string_view kPlaceholders[] = {"N",      "N/s",     "IP",  "NAME", "TIME",
                                                "FACTOR", "COMMAND", "QPN", "KEY",  "TEXT"};
  return is_one_of(kPlaceholders, word);
}

void add_usage_words(std::set<std::string>& offers, std::span<const std::string> usage) {
  for (const std::string& word : usage) {
    const std::string key = word.substr(0, word.find('=') + 1);
    const auto values = split(word.substr(key.size()), '|');
    if (!key.empty() && values.size() <= 1) offers.insert(key);
    for (const std::string& value : values) {
      if (key.empty() ? !is_placeholder(value) : values.size() > 1) offers.insert(key + value);
    }
  }
}

}  // namespace

std::vector<std::string> words_after(std::span<const std::string> words) {
  while (!words.empty() &&
         (words.front() == "at" || words.front() == "every" || words.front() == "until")) {
    if (words.size() == 1) return {};
    words = words.subspan(2);
  }
  std::set<std::string> offers;
  if (words.empty()) offers = {"at", "every"};
  if (words.size() == 1 && words.front() == "help") words = {};
  for (const Command& command : all_commands()) {
    const auto names = split(command.name, ' ');
    const auto [name, word] = std::mismatch(names.begin(), names.end(), words.begin(), words.end());
    if (name != names.end()) {
      if (word == words.end()) offers.insert(*name);
      continue;
    }
    const auto usage = usage_words(command.usage);
    const bool has_subject = !usage.empty() && command.usage.front() != '[';
    if (has_subject && word == words.end()) {
      add_usage_words(offers, std::span(usage).first(1));
    } else {
      add_usage_words(offers, std::span(usage).subspan(has_subject ? 1 : 0));
    }
  }
  return {offers.begin(), offers.end()};
}

}  // namespace hcafs::fs
