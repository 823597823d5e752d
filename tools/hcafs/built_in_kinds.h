#pragma once

#include <string>
#include <string_view>

#include "hw/os/source_text.h"
#include "hw/util/result.h"

namespace hcafs::tools {

// A folder of hw/data that `hcafs list` shows.
struct BuiltInKind {
  std::string_view folder;
  std::string_view heading;
  // What one such file is called in a sentence, and how a user applies the one named {0}.
  std::string_view noun;
  std::string_view use;
  bool is_in_overview = true;
};

inline constexpr BuiltInKind kBuiltInKinds[] = {
    {"models", "Models", "a model",
     "name it under devices in a topology, or add one with -e 'plug {0}'"},
    {"presets", "Presets", "a preset", "use --preset {0}"},
    {"scenarios", "Scenarios", "a scenario", "use --scenario {0}"},
    {"incidents", "Incidents", "an incident",
     "use hcafs audit --only {0}, or see its commands with hcafs list {0}"},
    {"drivers", "Drivers", "a driver", "name it as the base of a model in a topology", false},
    {"counters", "Counter sets", "a set of counters", "name it in a topology", false}};

// For an `error` that says that `name` was not found. If a built-in file has that name, this
// returns an error that says how to use that file. `wanted` is what was looked for, such as "a
// scenario".
Error explain_if_built_in(const Error& error, std::string_view name, std::string_view wanted);

// Reads the file of an option that takes no built-in name, and explains if it was given one.
Result<Source> read_own_file(const std::string& path, std::size_t most_bytes = kMaxSourceBytes);

}  // namespace hcafs::tools
