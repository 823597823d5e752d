#pragma once

#include <functional>

#include "hw/data/yaml.h"
#include "hw/host/spec.h"

// The keys that say what is in a directory: counters, and files with stated contents.

namespace hcafs::hw {

// Changes the counter directory `name` as `value` says.
Status read_counters(CounterDirectories& directories, const std::string& name, const Yaml& value);
// The same for each member of a mapping.
Status read_counter_directories(CounterDirectories& directories, const Yaml& map);
// Like read_counters, but a built-in set is parsed only when it is asked for.
Status read_lazy_counters(std::function<CounterSetPtr()>& counters, const Yaml& value);
Result<CounterSetPtr> built_in_counters(std::string_view name);

Status read_files(Files& files, const Yaml& map);
// Makes `name` a file of one line, or takes it away.
Status read_line_file(Files& files, const std::string& name, const Yaml& value);

}  // namespace hcafs::hw
