#include "hw/data/built_in.h"

#include "hw/util/text.h"

namespace hcafs::hw {
namespace {

constexpr BuiltIn kBuiltIns[] = {
#include "built_in.inc"
};

}  // namespace

std::string_view BuiltIn::summary() const { return trimmed(text.substr(1, text.find('\n'))); }

std::vector<BuiltIn> built_ins(std::string_view kind) {
  std::vector<BuiltIn> found;
  for (const BuiltIn& file : kBuiltIns) {
    if (file.kind == kind) found.push_back(file);
  }
  return found;
}

const BuiltIn* find_built_in(std::string_view kind, std::string_view name) {
  for (const BuiltIn& file : kBuiltIns) {
    if (file.kind == kind && same_word(file.name, name)) return &file;
  }
  return nullptr;
}

std::vector<std::string> built_in_names(std::string_view kind) {
  std::vector<std::string> names;
  for (const BuiltIn& file : built_ins(kind)) names.emplace_back(file.name);
  return names;
}

}  // namespace hcafs::hw
