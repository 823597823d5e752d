#include "hw/data/built_in.h"
#include "hw/util/text.h"
#include "tools/hcafs/built_in_kinds.h"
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
    return {{"NAME", "", "A category to list, such as presets, or the name of one item to print",
             &name_}};
  }

  Result<int> run() override {
    TRY(print(name_ ? TRY(text_of(*name_)) : overview()));
    return 0;
  }

 private:
  static void add_rows(std::vector<std::vector<std::string>>& rows, const BuiltInKind& kind) {
    rows.push_back({fmt::format("{}{}", rows.empty() ? "" : "\n", kind.heading)});
    for (const hw::BuiltIn& file : hw::built_ins(kind.folder))
      rows.push_back({"  " + std::string(file.name), std::string(file.summary())});
  }

  static std::string overview() {
    std::vector<std::vector<std::string>> rows;
    for (const BuiltInKind& kind : kBuiltInKinds) {
      if (kind.is_in_overview) add_rows(rows, kind);
    }
    return format_table(rows);
  }

  static Result<std::string> text_of(const std::string& name) {
    std::vector<std::string> names;
    for (const BuiltInKind& kind : kBuiltInKinds) {
      if (same_word(name, kind.folder) || same_word(name + 's', kind.folder)) {
        std::vector<std::vector<std::string>> rows;
        add_rows(rows, kind);
        return format_table(rows);
      }
      if (const hw::BuiltIn* file = hw::find_built_in(kind.folder, name))
        return std::string(file->text);
      names.emplace_back(kind.folder);
      for (std::string& other : hw::built_in_names(kind.folder)) names.push_back(std::move(other));
    }
    return bad_input(unknown("name", name, names));
  }

  std::optional<std::string> name_;
};

const Registered<ListCommand> kListCommand;

}  // namespace
}  // namespace hcafs::tools
