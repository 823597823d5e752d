#include "tools/hcafs/built_in_kinds.h"

#include "hw/data/built_in.h"
#include "hw/util/text.h"

namespace hcafs::tools {

Error explain_if_built_in(const Error& error, std::string_view name, std::string_view wanted) {
  for (const BuiltInKind& kind : kBuiltInKinds) {
    const hw::BuiltIn* file = hw::find_built_in(kind.folder, name);
    if (file == nullptr) continue;
    return failure(error.code, "{} is {}, not {}: {}", in_quotes(name), kind.noun, wanted,
                   fmt::format(fmt::runtime(kind.use), file->name));
  }
  return error;
}

Result<Source> read_own_file(const std::string& path, std::size_t most_bytes) {
  Result<Source> source = read_source(path, most_bytes);
  return source.code() == ENOENT ? explain_if_built_in(source.error(), path, "a file") : source;
}

}  // namespace hcafs::tools
