#pragma once

#include <map>
#include <string>

#include "hw/data/built_in.h"
#include "hw/data/yaml.h"

namespace hcafs::hw {

// Parses a file of hw/data/drivers on first use. A name that has no file gets the defaults of T. A
// mistake in such a file is a bug in hcafs, so it throws.
template <typename T, std::size_t kCount>
const T& driver_file(std::string_view folder, std::string_view name, const Key<T> (&keys)[kCount]) {
  static std::map<std::string, T, std::less<>> parsed;
  static const T defaults;
  if (const auto found = parsed.find(name); found != parsed.end()) return found->second;
  const BuiltIn* file = find_built_in(folder, name);
  if (file == nullptr) return defaults;

  T driver;
  const YamlPtr yaml = *parse_yaml({fmt::format("{}/{}", folder, name), std::string(file->text)});
  if (const Status read = read_keys(driver, *yaml, keys); !read) read.raise();
  return parsed.emplace(name, std::move(driver)).first->second;
}

}  // namespace hcafs::hw
