#include "hw/data/built_in.h"
#include "hw/util/text.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

class ListCommand : public Subcommand {
 public:
  ListCommand()
      : Subcommand("list",
                   "List the built-in models, presets, scenarios and incidents, or print one") {}

  std::vector<Option> options() override {
    return {{"NAME", "", "Print this one's text, as a start for your own", &name_}};
  }

  Result<int> run() override {
    TRY(print(name_ ? TRY(text_of(*name_)) : overview()));
    return 0;
  }

 private:
  static std::string overview() {
    std::vector<std::vector<std::string>> rows;
    for (const auto& [kind, heading] :
         {std::pair("models", "Models"), std::pair("presets", "\nPresets"),
          std::pair("scenarios", "\nScenarios"), std::pair("incidents", "\nIncidents")}) {
      rows.push_back({heading});
      for (const hw::BuiltIn& file : hw::built_ins(kind))
        rows.push_back({"  " + std::string(file.name), std::string(file.summary())});
    }
    return format_table(rows);
  }

  static Result<std::string> text_of(const std::string& name) {
    std::vector<std::string> names;
    for (const std::string_view kind :
         {"models", "presets", "scenarios", "incidents", "drivers", "counters"}) {
      if (const hw::BuiltIn* file = hw::find_built_in(kind, name)) return std::string(file->text);
      for (std::string& other : hw::built_in_names(kind)) names.push_back(std::move(other));
    }
    return bad_input(unknown("name", name, names));
  }

  std::optional<std::string> name_;
};

const Registered<ListCommand> kListCommand;

}  // namespace
}  // namespace hcafs::tools
