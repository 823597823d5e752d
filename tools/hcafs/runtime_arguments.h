#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hcafs::tools {

// A command line of runc or crun: OPTIONS COMMAND OPTIONS ID REST. It is read only as far as
// hcafs-runtime needs, so unknown commands and flags pass through.
class RuntimeArguments {
 public:
  explicit RuntimeArguments(const std::vector<std::string>& words);

  // The last value of the option that has one of these names, which are given without dashes.
  [[nodiscard]] std::optional<std::string> value(
      std::initializer_list<std::string_view> names) const;
  void set_value(std::initializer_list<std::string_view> names, const std::string& value);
  [[nodiscard]] bool asks_for_help() const;

  // These leave out --wrap, which is ours.
  [[nodiscard]] std::vector<std::string> global_options() const;
  [[nodiscard]] std::vector<std::string> words() const;

  std::string command;
  std::string container;
  // For exec, the command to run. For a command that we do not edit, all that follows its name.
  std::vector<std::string> rest;

 private:
  struct Parsed {
    std::string name;
    std::optional<std::string> value;
    // As they were given.
    std::vector<std::string> words;
    bool is_global = false;
  };

  static Parsed take_option(const std::vector<std::string>& words, std::size_t& next);

  std::vector<Parsed> options_;
};

}  // namespace hcafs::tools
