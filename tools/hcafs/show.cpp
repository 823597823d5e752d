#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "fs/root/fabric_report.h"
#include "fs/root/tree_report.h"
#include "hw/os/descriptor.h"
#include "tools/hcafs/fabric_picture.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/one_line.h"
#include "tools/hcafs/output.h"

namespace hcafs::tools {
namespace {

using Json = nlohmann::ordered_json;

bool wants_colour() {
  const char* no_colour = secure_getenv("NO_COLOR");
  const char* terminal = secure_getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

struct TreeText {
  bool has_colour;
  std::string text;

  [[nodiscard]] std::string painted(std::string_view code, const std::string& words) const {
    return has_colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, words) : words;
  }

  // `branch` goes before the part's own line, and `indent` before each line below that.
  void add(const Json& part, const std::string& branch, const std::string& indent) {
    constexpr std::string_view kBold = "1";
    constexpr std::string_view kBoldRed = "1;31";
    const Json& troubles = part.at("troubles");
    const Json& parts = part.at("parts");
    const std::string name = on_one_line(part.at("name").get<std::string>());
    const auto details = part.at("details").get<std::vector<std::string>>();
    text += branch + on_one_line(part.at("kind").get<std::string>());
    if (!name.empty()) text += ' ' + painted(troubles.empty() ? kBold : kBoldRed, name);
    if (!details.empty()) text += "  " + on_one_line(join(details, ", "));
    text += '\n';
    for (const Json& trouble : troubles) {
      text += indent + (parts.empty() ? "   " : "│  ") +
              painted(kBoldRed, "TROUBLE: " + on_one_line(trouble.get<std::string>())) + '\n';
    }
    for (const Json& each : parts) {
      const bool is_last = &each == &parts.back();
      add(each, indent + (is_last ? "└─ " : "├─ "), indent + (is_last ? "   " : "│  "));
    }
  }
};

class ShowCommand : public Subcommand {
 public:
  ShowCommand()
      : Subcommand("show", "Draw a mounted host or its fabric, and mark what is broken") {}

  std::vector<Option> options() override {
    return mount_.with({{"--dot", "", "Print the whole fabric as Graphviz source", &dot_}});
  }

  Result<int> run() override {
    const std::string directory = TRY(mount_.directory());
    const std::string report =
        TRY(read_file(fmt::format("{}/{}", directory, dot_ ? fs::kFabricPath : fs::kTreePath)));
    if (dot_) {
      TRY(print(fabric_picture(Json::parse(report))));
      return 0;
    }
    TreeText tree{wants_colour(), {}};
    tree.add(Json::parse(report), "", "");
    TRY(print_raw(tree.text));
    return 0;
  }

 private:
  MountOption mount_;
  bool dot_ = false;
};

const Registered<ShowCommand> kShowCommand;

}  // namespace
}  // namespace hcafs::tools
