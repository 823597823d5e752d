#include <boost/filesystem.hpp>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fs/control/completion.h"
#include "hw/data/built_in.h"
#include "hw/dump/kinds.h"
#include "hw/host/protocol_errors.h"
#include "hw/os/descriptor.h"
#include "hw/util/text.h"
#include "tools/hcafs/built_in_kinds.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

using Candidates = std::vector<std::string>;

Candidates names_in_folder(const std::string& folder, const std::string& prefix = "",
                           bool marks_folders = false) {
  Candidates names;
  for (const std::string& name : names_in(folder)) {
    boost::system::error_code ignored;
    const bool is_marked = marks_folders && boost::filesystem::is_directory(
                                                fmt::format("{}/{}", folder, name), ignored);
    names.push_back(prefix + name + (is_marked ? "/" : ""));
  }
  return names;
}

// Shell completion calls this with the words so far, of which the last is being typed. It prints
// the candidates, or nothing where a file name is expected.
class CompleteCommand : public Subcommand {
 public:
  CompleteCommand() : Subcommand("complete", "") { rest_name = "WORDS..."; }

  Result<int> run() override {
    if (rest.empty()) rest.emplace_back();
    typed_ = rest.back();
    rest.pop_back();
    for (const std::string& offer : offers()) {
      // A name that spans lines, or would steer the terminal, is not offered.
      const bool is_shown =
          printable(offer) == offer && offer.find_first_of("\n\t") == std::string::npos;
      if (is_shown && offer.starts_with(typed_)) TRY(print(offer + '\n'));
    }
    return 0;
  }

 private:
  Candidates offers() {
    Candidates names;
    for (const auto& command : subcommands()) {
      if (!rest.empty() && command->name == rest.front()) return offers_within(*command);
      if (!command->summary.empty()) names.emplace_back(command->name);
    }
    return rest.empty() ? names : Candidates();
  }

  Candidates offers_within(Subcommand& command) {
    std::map<std::string, Option> options;
    for (const Option& option : command.options()) {
      for (const std::string& spelling : split(option.names, ','))
        options.emplace(spelling, option);
    }
    std::vector<std::string> words;
    for (std::size_t at = 1; at < rest.size(); ++at) {
      const auto option = rest[at].starts_with('-') ? options.find(rest[at]) : options.end();
      if (option == options.end()) words.push_back(rest[at]);
      if (option == options.end() || option->second.value.empty()) continue;
      if (++at == rest.size()) return values_of(option->second);
      if (option->second.names == "-m,--mount") mount_.given = rest[at];
      if (option->second.names == "--node") mount_.node = rest[at];
    }
    Candidates all;
    if (typed_.starts_with('-')) {
      for (const auto& [spelling, option] : options) all.push_back(spelling);
      return all;
    }
    for (const std::string& word : operands_of(command.name, words)) {
      for (std::string& offer : filled_in(word)) all.push_back(std::move(offer));
    }
    return all;
  }

  static Candidates values_of(const Option& option) {
    if (option.names == "--preset") return hw::built_in_names("presets");
    if (option.names == "--scenario") return hw::built_in_names("scenarios");
    if (option.names == "--only" || option.names == "--skip") {
      std::vector<std::string> names = hw::built_in_names("incidents");
      names.insert(names.end(), {"values", "fresh-start", "healthy-hosts"});
      return names;
    }
    if (option.names == "--log-level") return {"debug", "info", "warning", "error", "off"};
    return option.names == "--clock" || option.names == "--view" ? split(option.value, '|')
                                                                 : Candidates();
  }

  static Candidates operands_of(std::string_view command, const std::vector<std::string>& words) {
    if (command == "ctl") return fs::words_after(words);
    if (command == "list") {
      Candidates all = {"MODEL", "PRESET", "SCENARIO", "INCIDENT"};
      for (const BuiltInKind& kind : kBuiltInKinds) all.emplace_back(kind.folder);
      return all;
    }
    if (command != "dump") return {};
    if (words.size() > 1) return {"index1=", "index2=", "num_of_obj1=", "num_of_obj2="};
    return {words.empty() ? "DEVICE" : "SEGMENT"};
  }

  [[nodiscard]] Candidates filled_in(const std::string& word) const {
    if (word == "MODEL" || word == "PRESET" || word == "SCENARIO" || word == "INCIDENT")
      return hw::built_in_names(lower_case(word) + 's');
    Candidates all;
    if (word == "KIND") {
      for (const hw::ProtocolError& error : hw::protocol_errors())
        all.insert(all.end(), {std::string(error.name()), std::string(error.alias)});
    } else if (word == "SEGMENT") {
      for (const hw::SegmentKind& kind : hw::segment_kinds()) {
        if (hw::check_key({kind.code})) all.emplace_back(kind.name);
      }
    } else if (word != "DEVICE" && word != "PORT" && word != "PATH" && word != "NETDEV") {
      all.push_back(word);
    } else if (const auto root = mount_.directory()) {
      all = names_on_mount(*root, word);
    }
    return all;
  }

  [[nodiscard]] Candidates names_on_mount(const std::string& root, const std::string& word) const {
    const std::string devices = root + "/sys/class/infiniband/";
    if (word == "DEVICE") return names_in_folder(devices);
    if (word == "NETDEV") return names_in_folder(root + "/sys/class/net");
    const std::string folder = typed_.substr(0, typed_.rfind('/') + 1);
    if (word == "PATH")
      return names_in_folder((folder.starts_with('/') ? root : devices) + folder, folder, true);
    return folder.empty() ? names_in_folder(devices, "", true)
                          : names_in_folder(devices + folder + "ports", folder);
  }

  MountOption mount_;
  std::string typed_;
};

const Registered<CompleteCommand> kCompleteCommand;

}  // namespace
}  // namespace hcafs::tools
