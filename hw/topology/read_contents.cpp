#include "hw/topology/read_contents.h"

#include "hw/data/built_in.h"
#include "hw/topology/quantities.h"

namespace hcafs::hw {
namespace {

using Strings = std::vector<std::string>;

constexpr std::size_t kMaxNames = 16384;

Error too_many_names() { return invalid("more than the limit of {} names", kMaxNames); }

// "a,2..4" gives a, 2, 3 and 4.
Result<Strings> brace_choices(std::string_view inside) {
  Strings choices;
  for (std::size_t start = 0; start <= inside.size();) {
    const std::string_view choice = inside.substr(start, inside.find(',', start) - start);
    start += choice.size() + 1;
    const std::size_t dots = choice.find("..");
    const auto first = parse_index(choice.substr(0, dots));
    const auto last =
        dots == std::string_view::npos ? std::nullopt : parse_index(choice.substr(dots + 2));
    if (!first || !last) {
      choices.emplace_back(choice);
      continue;
    }
    if (*last < *first) return invalid("the range {} runs backwards", quoted_excerpt(choice));
    if (choices.size() + (*last - *first) >= kMaxNames) return too_many_names();
    for (std::uint64_t number = *first; number <= *last; ++number)
      choices.push_back(std::to_string(number));
  }
  return choices;
}

// Expands braces as a shell does, without nesting. A backslash escapes the next character.
Result<Strings> expand_braces(std::string_view pattern) {
  if (pattern.size() > kMaxPathBytes)
    return invalid("a name is longer than the limit of {} bytes", kMaxPathBytes);
  Strings names = {""};
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::size_t close = pattern[at] == '{' ? pattern.find('}', at) : std::string_view::npos;
    if (close == std::string_view::npos) {
      if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
      for (std::string& name : names) name += pattern[at];
      continue;
    }
    const Strings choices = TRY(brace_choices(pattern.substr(at + 1, close - at - 1)));
    if (names.size() * choices.size() > kMaxNames) return too_many_names();
    Strings longer;
    for (const std::string& name : names) {
      for (const std::string& choice : choices) longer.push_back(name + choice);
    }
    names = std::move(longer);
    at = close;
  }
  return names;
}

Status check_path(std::string_view path, bool may_nest) {
  constexpr std::size_t kMaxNameBytes = 255;
  const Strings names = split(path, '/');
  if (names.size() > 1 && !may_nest)
    return invalid("the name {} cannot hold \"/\"", quoted_excerpt(path));
  if (names.empty() || join(names, "/") != path)
    return invalid("{} is not a relative path with single slashes", quoted_excerpt(path));
  for (const std::string& name : names) {
    if (name == "." || name == ".." || name.size() > kMaxNameBytes ||
        name.find('\0') != std::string::npos) {
      return invalid("{} cannot be a file's name, in {}", quoted_excerpt(name),
                     quoted_excerpt(path));
    }
  }
  return {};
}

Result<Strings> names_in_key(const Yaml& key, bool may_nest) {
  return key.parsed([&](std::string_view pattern) -> Result<Strings> {
    Strings names = TRY(expand_braces(pattern));
    for (const std::string& name : names) TRY(check_path(name, may_nest));
    return names;
  });
}

Status read_counted(CounterSpec& counter, const Yaml& value) {
  counter.counts.clear();
  const std::size_t digit = counter.name.find_first_of("0123456789");
  for (const YamlPtr& names : value.one_or_many()) {
    for (std::string name : TRY(names->parsed(expand_braces))) {
      if (const std::size_t at = name.find("%d");
          at != std::string::npos && digit != std::string::npos)
        name.replace(at, 2, 1, counter.name[digit]);
      counter.counts.push_back(TRY(meter_named(name).at(names->origin())));
    }
  }
  return {};
}

constexpr Key<CounterSpec> kCounterKeys[] = {
    {"bits", number_key<&CounterSpec::bits, 1, 64>},
    {"sticks", flag_key<&CounterSpec::sticks>},
    {"counts", read_counted},
    {"unit", number_key<&CounterSpec::unit, 1>},
    {"times", number_key<&CounterSpec::times, 1>},
    {"start", number_key<&CounterSpec::start>},
};

Status edit_counter(CounterSet& set, const std::string& name, const Yaml& value) {
  if (name == "lifespan") return value.located(invalid("lifespan is not a counter"));
  if (value.is_off()) {
    set.remove(name);
    return {};
  }
  CounterSpec& counter = set.edit(name);
  TRY(value.kind == Yaml::Kind::kMap ? read_keys(counter, value, kCounterKeys)
                                     : value.read_number(counter.start));
  if (counter.start > counter.top())
    return value.located(invalid("{} has {} bits, so it holds {} at most", quoted_excerpt(name),
                                 counter.bits, counter.top()));
  return set.counters().size() > kMaxNames ? value.located(too_many_names()) : Status();
}

// A name replaces the set with a built-in one, and a mapping edits the current set.
Result<CounterSetPtr> edited_set(CounterSetPtr set, const Yaml& value) {
  for (const YamlPtr& step : value.one_or_many()) {
    if (step->kind != Yaml::Kind::kMap) {
      set = TRY(step->parsed(built_in_counters));
      continue;
    }
    auto edited = set ? std::make_shared<CounterSet>(*set) : std::make_shared<CounterSet>();
    for (const auto& [key, edit] : step->members) {
      for (const std::string& name : TRY(names_in_key(*key, false)))
        TRY(edit_counter(*edited, name, *edit));
    }
    set = std::move(edited);
  }
  return set ? set : std::make_shared<CounterSet>();
}

Status read_hex(FileSpec& file, const Yaml& value) {
  const std::string digits = TRY(value.string());
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    const auto byte = parse_digits(std::string_view(digits).substr(at, 2), 16);
    if (!byte || digits.size() % 2 != 0)
      return value.located(invalid("hex takes two hexadecimal digits for each byte"));
    file.text += static_cast<char>(*byte);
  }
  return {};
}

Status read_mode(FileSpec& file, const Yaml& value) {
  const auto mode = parse_digits(TRY(value.string()), 8);
  if (!mode || *mode > 0777)
    return value.located(
        invalid("{} is not an octal mode such as 0644", quoted_excerpt(value.text)));
  file.mode = static_cast<std::uint32_t>(*mode);
  return {};
}

Status read_link_target(FileSpec& file, const Yaml& value) {
  file.kind = FileSpec::Kind::kLink;
  file.text = TRY(value.string());
  const bool fits = !file.text.empty() && file.text.size() <= kMaxPathBytes &&
                    file.text.find('\0') == std::string::npos;
  return fits ? Status()
              : value.located(invalid("a link's target is 1 to {} bytes", kMaxPathBytes));
}

constexpr Key<FileSpec> kFileKeys[] = {
    {"text", text_key<&FileSpec::text>},
    {"hex", read_hex},
    {"errno", parsed_key<&FileSpec::read_error, parse_errno>},
    {"write_errno", parsed_key<&FileSpec::write_error, parse_errno>},
    {"mode", read_mode},
    {"in_place_of", text_key<&FileSpec::in_place_of>},
    {"link", read_link_target},
    {"directory",
     [](FileSpec& file, const Yaml& value) -> Status {
       if (TRY(value.boolean())) file.kind = FileSpec::Kind::kDirectory;
       return {};
     }},
};

Result<FileSpec> read_file_spec(const Yaml& value) {
  if (value.kind == Yaml::Kind::kNull) return FileSpec{.kind = FileSpec::Kind::kAbsent};
  FileSpec file;
  TRY(value.kind == Yaml::Kind::kMap ? read_keys(file, value, kFileKeys)
                                     : assign(file.text, value.string()));
  return file;
}

}  // namespace

Result<CounterSetPtr> built_in_counters(std::string_view name) {
  static std::map<const BuiltIn*, CounterSetPtr> parsed;
  const BuiltIn* file = find_built_in("counters", name);
  if (file == nullptr) return unknown("counter set", name, built_in_names("counters"));
  if (parsed[file]) return parsed[file];
  const YamlPtr yaml =
      TRY(parse_yaml({fmt::format("counter set {}", name), std::string(file->text)}));
  return parsed[file] = TRY(edited_set(nullptr, *yaml));
}

Status read_counters(CounterDirectories& directories, const std::string& name, const Yaml& value) {
  if (value.is_off()) {
    directories.erase(name);
    return {};
  }
  return assign(directories[name], edited_set(directories[name], value));
}

Status read_lazy_counters(std::function<CounterSetPtr()>& counters, const Yaml& value) {
  if (value.is_off()) {
    counters = nullptr;
  } else if (value.kind == Yaml::Kind::kScalar &&
             find_built_in("counters", value.text) != nullptr) {
    counters = [name = value.text] { return *built_in_counters(name); };
  } else {
    const CounterSetPtr edited = TRY(edited_set(counters ? counters() : nullptr, value));
    counters = [edited] { return CounterSetPtr(edited); };
  }
  return {};
}

Status read_counter_directories(CounterDirectories& directories, const Yaml& map) {
  constexpr std::size_t kMaxDirectories = 64;
  TRY(map.expect(Yaml::Kind::kMap));
  for (const auto& [key, value] : map.members) {
    for (const std::string& name : TRY(names_in_key(*key, false))) {
      TRY(read_counters(directories, name, *value));
      if (directories.size() > kMaxDirectories)
        return key->located(
            invalid("more than the limit of {} counter directories", kMaxDirectories));
    }
  }
  return {};
}

Status read_files(Files& files, const Yaml& map) {
  constexpr std::size_t kMaxFiles = 65536;
  TRY(map.expect(Yaml::Kind::kMap));
  std::size_t bytes = 0;
  for (const auto& [key, value] : map.members) {
    const FileSpec file = TRY(read_file_spec(*value));
    const Strings paths = TRY(names_in_key(*key, true));
    bytes += paths.size() * (file.text.size() + file.in_place_of.value_or("").size());
    if (files.size() + paths.size() > kMaxFiles || bytes > kMaxSourceBytes) {
      return key->located(
          invalid("more than the limit of {} files or {} bytes in one directory tree", kMaxFiles,
                  kMaxSourceBytes));
    }
    for (const std::string& path : paths) files[path] = file;
  }
  return {};
}

Status read_line_file(Files& files, const std::string& name, const Yaml& value) {
  if (value.kind == Yaml::Kind::kNull) {
    files.erase(name);
    return {};
  }
  const std::string text = TRY(value.string());
  files[name] = {.text = text + '\n', .is_line = true};
  return {};
}

}  // namespace hcafs::hw
