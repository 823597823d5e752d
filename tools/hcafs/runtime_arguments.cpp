#include "tools/hcafs/runtime_arguments.h"

#include <algorithm>
#include <utility>

#include "hw/util/text.h"

namespace hcafs::tools {
namespace {

// The options that take a value.
constexpr std::string_view kLongWithValue[] = {
    // Global options.
    "cgroup-manager", "criu", "log", "log-format", "log-level", "root", "rootless", "wrap",
    // Options of create and run. exec has some of them too.
    "bundle", "config", "console-socket", "pid-file", "pidfd-socket", "preserve-fds",
    // Options of exec.
    "additional-gids", "apparmor", "cap", "cgroup", "cwd", "env", "process", "process-label",
    "user"};
constexpr std::string_view kShortWithValue = "bcefgpu";

}  // namespace

// Go's flag package takes one dash or two before any name. crun's argp also takes -bVALUE.
RuntimeArguments::Parsed RuntimeArguments::take_option(const std::vector<std::string>& words,
                                                       std::size_t& next) {
  const std::string& word = words[next++];
  const bool has_two_dashes = word.starts_with("--");
  const std::string text = word.substr(has_two_dashes ? 2 : 1);
  const std::size_t equals = text.find('=');
  Parsed option{text.substr(0, equals), std::nullopt, {word}};
  const bool is_long = is_one_of(kLongWithValue, option.name);
  const bool is_short = !is_long && !option.name.empty() &&
                        (!has_two_dashes || option.name.size() == 1) &&
                        kShortWithValue.find(option.name.front()) != std::string_view::npos;
  if (is_short && option.name.size() > 1) {
    option.name.resize(1);
    option.value = text.substr(1);
  } else if (equals != std::string::npos) {
    option.value = text.substr(equals + 1);
  } else if ((is_long || is_short) && next < words.size()) {
    option.value = words[next];
    option.words.push_back(words[next++]);
  }
  return option;
}

RuntimeArguments::RuntimeArguments(const std::vector<std::string>& words) {
  std::size_t next = 0;
  const auto take_options_and_word = [&](bool is_global) {
    while (next < words.size() && words[next].starts_with('-')) {
      options_.push_back(take_option(words, next));
      options_.back().is_global = is_global;
    }
    return next < words.size() ? words[next++] : "";
  };
  command = take_options_and_word(true);
  const bool creates = command == "create" || command == "run";
  if (creates || command == "exec") container = take_options_and_word(false);
  // Their options may also follow the id.
  while (creates && next < words.size()) {
    if (std::string word = take_options_and_word(false); !word.empty())
      rest.push_back(std::move(word));
  }
  rest.insert(rest.end(), words.begin() + static_cast<std::ptrdiff_t>(next), words.end());
}

std::optional<std::string> RuntimeArguments::value(
    std::initializer_list<std::string_view> names) const {
  std::optional<std::string> found;
  for (const Parsed& option : options_) {
    if (is_one_of(names, option.name)) found = option.value;
  }
  return found;
}

void RuntimeArguments::set_value(std::initializer_list<std::string_view> names,
                                 const std::string& value) {
  for (Parsed& option : options_) {
    if (!is_one_of(names, option.name)) continue;
    option.value = value;
    option.words = {(option.name.size() == 1 ? "-" : "--") + option.name, value};
  }
}

bool RuntimeArguments::asks_for_help() const {
  return std::any_of(options_.begin(), options_.end(), [](const Parsed& option) {
    return option.name == "help" || option.name == "h";
  });
}

std::vector<std::string> RuntimeArguments::global_options() const {
  std::vector<std::string> all;
  for (const Parsed& option : options_) {
    if (option.is_global && option.name != "wrap")
      all.insert(all.end(), option.words.begin(), option.words.end());
  }
  return all;
}

std::vector<std::string> RuntimeArguments::words() const {
  std::vector<std::string> all = global_options();
  if (!command.empty()) all.push_back(command);
  for (const Parsed& option : options_) {
    if (!option.is_global) all.insert(all.end(), option.words.begin(), option.words.end());
  }
  if (!container.empty()) all.push_back(container);
  all.insert(all.end(), rest.begin(), rest.end());
  return all;
}

}  // namespace hcafs::tools
