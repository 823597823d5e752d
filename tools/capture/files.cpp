#include "tools/capture/files.h"

#include "hw/base/text.h"

namespace hcafs::capture {

std::optional<std::string> value_in(const hw::Files& files, std::string_view path) {
  const auto found = files.find(path);
  if (found == files.end() || found->second.kind != hw::FileSpec::Kind::kFile ||
      found->second.read_error != 0 || !is_utf8(found->second.text))
    return std::nullopt;
  return std::string(trimmed(found->second.text));
}

std::optional<std::uint64_t> number_in(const hw::Files& files, std::string_view path,
                                       std::uint64_t most) {
  const auto text = value_in(files, path);
  const auto number = text ? parse_number(*text, 0, most) : Error();
  return number ? std::optional(*number) : std::nullopt;
}

std::vector<std::string> names_below(const hw::Files& files, const std::string& directory) {
  const std::string prefix = directory.empty() ? "" : directory + '/';
  std::vector<std::string> names;
  for (auto file = files.lower_bound(prefix);
       file != files.end() && file->first.starts_with(prefix);) {
    const std::size_t slash = file->first.find('/', prefix.size());
    if (slash == std::string::npos) names.push_back(file->first.substr(prefix.size()));
    // Skips the subtree: '0' is the character after '/', so every deeper path sorts before it.
    file = slash == std::string::npos ? std::next(file)
                                      : files.lower_bound(file->first.substr(0, slash) + '0');
  }
  return names;
}

}  // namespace hcafs::capture
