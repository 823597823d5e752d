#include "hw/topology/host_names.h"

#include "hw/topology/topology.h"

namespace hcafs::hw {

Status check_host_name(std::string_view name) {
  constexpr std::size_t kLongest = 64;
  const std::string lower = lower_case(name);
  if (name.empty() || name.size() > kLongest || name.find_first_of("-_.") == 0 ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos)
    return invalid(
        "{} is not a host name, which has up to {} letters, digits, -, _ and dots, and starts with "
        "a letter or a digit",
        quoted_excerpt(name), kLongest);
  if (lower == "lid" || lower == "localhost")
    return invalid("a host cannot be called {}, which is a reserved name", lower);
  return {};
}

Result<std::vector<std::string>> read_host_names(const Yaml& entry) {
  TRY(entry.expect(Yaml::Kind::kMap));
  const YamlPtr name = entry.find("name");
  if (!name) return entry.located(invalid("a host needs a name"));
  const std::string pattern = TRY(name->string());
  const YamlPtr stated = entry.find("count");
  const std::uint64_t count = stated ? TRY(stated->number(1, kMaxHosts)) : 1;
  const std::size_t start = pattern.find('%');
  if (start == std::string::npos) {
    if (count > 1)
      return name->located(invalid("{} hosts cannot share one name: put %d or %02d in it", count));
    TRY(check_host_name(pattern).at(name->origin()));
    return std::vector{pattern};
  }
  const std::size_t end = pattern.find('d', start);
  const std::string width = pattern.substr(start + 1, end - start - 1);
  if (end == std::string::npos ||
      (!width.empty() && (width.size() != 2 || width[0] != '0' || !parse_digits(width))))
    return name->located(
        invalid("the number in a name is written as %d, or as %02d for two digits"));
  std::vector<std::string> names;
  for (std::uint64_t number = 1; number <= count; ++number) {
    names.push_back(fmt::format("{}{:0{}}{}", pattern.substr(0, start), number,
                                parse_digits(width).value_or(1), pattern.substr(end + 1)));
    TRY(check_host_name(names.back()).at(name->origin()));
  }
  return names;
}

}  // namespace hcafs::hw
