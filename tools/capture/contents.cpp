#include "tools/capture/contents.h"

#include <fmt/format.h>

#include <cstdint>
#include <memory>

namespace hcafs::capture {
namespace {

Keys counter_edit(const std::string& name, std::uint64_t value, const hw::CounterSpec* replayed,
                  const KnownModels& known) {
  if (replayed != nullptr)
    return value <= replayed->top() ? Keys(value) : Keys{{"bits", 64}, {"start", value}};
  const hw::CounterSpec* like = known.counter_like(name);
  if (like == nullptr) return value;
  Keys edit = {{"start", value}};
  for (const hw::Meter counted : like->counts) edit["counts"].push_back(hw::kMeterNames[counted]);
  if (like->counts.size() == 1) edit["counts"] = hw::kMeterNames[like->counts.front()];
  if (like->unit != 1) edit["unit"] = like->unit;
  return edit;
}

Keys directory_edits(const SurveyedDevice& device, const std::string& directory,
                     const hw::CounterSet& replayed, const KnownModels& known) {
  const hw::Files& source = device.files;
  Leftovers edits;
  for (const std::string& name : names_below(source, directory)) {
    const auto value = parse_digits(value_in(source, below(directory, name)).value_or(""));
    const auto index = replayed.find(name);
    const hw::CounterSpec* counter = index ? &replayed.counters()[*index] : nullptr;
    if (value && name != "lifespan" && (counter == nullptr || counter->start != *value))
      edits.emplace_back(name, counter_edit(name, *value, counter, known));
  }
  for (const hw::CounterSpec& counter : replayed.counters()) {
    if (!device.is_partial && !source.contains(below(directory, counter.name)))
      edits.emplace_back(counter.name, false);
  }
  Keys keys = Keys::object();
  add_with_braces(keys, edits);
  return keys;
}

bool is_readable(const hw::FileSpec& file) { return (file.mode & 0444) != 0; }

bool reads_the_same(const hw::FileSpec& one, const hw::FileSpec& other) {
  if (one.kind != other.kind) return false;
  return one.kind == FileKind::kDirectory ||
         (one.text == other.text && one.read_error == other.read_error &&
          is_readable(one) == is_readable(other));
}

// Whether the simulation can change the value, so that an override for unusual formatting must not
// freeze it. A counter that did not read as a number is not live.
bool is_live(const SurveyedDevice& source, const std::string& path) {
  constexpr std::string_view kLive[] = {"state",    "phys_state",  "rate",      "lid",
                                        "sm_lid",   "cap_mask",    "node_desc", "uevent",
                                        "lifespan", "sriov_numvfs"};
  const std::vector<std::string> steps = split(path, '/');
  if (is_one_of(kLive, steps.back())) return true;
  if (steps.size() > 3 && steps[2].starts_with("gid"))
    return value_in(source.files, fmt::format("ports/{}/link_layer", steps[1])) == "Ethernet";
  return is_counter_directory(last_name(above(path))) &&
         parse_digits(value_in(source.files, path).value_or(""));
}

Keys file_entry(const SurveyedDevice& source, const std::string& path, const hw::FileSpec& file,
                const hw::FileSpec* replayed) {
  if (file.kind == FileKind::kDirectory) return {{"directory", true}};
  if (file.kind == FileKind::kLink) return {{"link", file.text}};
  Keys entry = Keys::object();
  if (file.read_error != 0) {
    entry["errno"] = errno_name(file.read_error);
  } else if (is_utf8(file.text) && file.text.find('\0') == std::string::npos) {
    entry["text"] = file.text;
  } else {
    entry["hex"] = in_hex(file.text);
  }
  if (replayed != nullptr && replayed->kind == FileKind::kFile && is_readable(file) &&
      is_live(source, path)) {
    entry["in_place_of"] =
        replayed->read_error != 0 ? errno_name(replayed->read_error) : replayed->text;
  } else if (source.has_modes && file.mode != 0444) {
    entry["mode"] = fmt::format("{:04o}", file.mode);
  }
  return entry.size() == 1 && entry.contains("text") ? entry.at("text") : entry;
}

const hw::FileSpec* file_at(const hw::Files& files, const std::string& path) {
  const auto found = files.find(path);
  return found == files.end() ? nullptr : &found->second;
}

}  // namespace

bool is_counter_directory(std::string_view name) {
  return name.find("counters") != std::string_view::npos || name.starts_with("cm_") ||
         name == "ib_stats" || name == "stats";
}

Keys counter_edits(const SurveyedDevice& device, const std::string& top,
                   const hw::CounterDirectories& replayed, const KnownModels& known) {
  const hw::Files& source = device.files;
  hw::CounterDirectories directories = replayed;
  for (const std::string& name : names_below(source, top)) {
    if (is_counter_directory(name))
      directories.try_emplace(name, std::make_shared<hw::CounterSet>());
  }
  Keys keys = Keys::object();
  Leftovers others;
  for (const auto& [name, set] : directories) {
    const hw::FileSpec* directory = file_at(source, below(top, name));
    const bool is_there = directory != nullptr && directory->kind == FileKind::kDirectory;
    if (is_there ? directory->read_error != 0 : device.is_partial || !replayed.contains(name))
      continue;
    Keys edits = is_there ? directory_edits(device, below(top, name), *set, known) : Keys(false);
    if (is_there && edits.empty() && replayed.contains(name)) continue;
    if (name == "hw_counters" || name == (top.empty() ? "ib_stats" : "counters")) {
      keys[name] = std::move(edits);
    } else {
      others.emplace_back(name, std::move(edits));
    }
  }
  if (!others.empty()) add_with_braces(keys["counter_directories"], others);
  return keys;
}

Leftovers leftover_files(const SurveyedDevice& source, const SurveyedDevice& replay) {
  Leftovers leftovers;
  for (const auto& [path, file] : source.files) {
    const hw::FileSpec* replayed = file_at(replay.files, path);
    // The `device` and `subsystem` symlinks must point to the replay's own PCI function and class.
    const bool is_ours = (path == "device" || path == "subsystem") &&
                         file.kind == FileKind::kLink && (replayed != nullptr || file.text.empty());
    const bool follows_from_contents = file.kind == FileKind::kDirectory && replayed == nullptr &&
                                       !names_below(source.files, path).empty();
    if (is_ours || follows_from_contents ||
        (replayed != nullptr && reads_the_same(file, *replayed)))
      continue;
    leftovers.emplace_back(path, file_entry(source, path, file, replayed));
  }
  for (const auto& [path, file] : replay.files) {
    const hw::FileSpec* parent = file_at(source.files, above(path));
    const bool was_listed =
        above(path).empty() ||
        (parent != nullptr && parent->kind == FileKind::kDirectory && parent->read_error == 0);
    if (was_listed && (!source.is_partial || source.lacks.contains(path)) &&
        !source.files.contains(path))
      leftovers.emplace_back(path, nullptr);
  }
  return leftovers;
}

Leftovers leftover_pci_files(const SurveyedDevice& source, const SurveyedDevice& replay) {
  Leftovers leftovers;
  for (const auto& [name, file] : source.pci) {
    const hw::FileSpec* replayed = file_at(replay.pci, name);
    if (replay.is_software || name == "driver" || name == "uevent" ||
        source.pci.contains("sfnum") || (replayed != nullptr && reads_the_same(file, *replayed)))
      continue;
    if (file.kind != FileKind::kLink ||
        (file.text.starts_with("../") && hw::parse_pci_address(file.text.substr(3))))
      leftovers.emplace_back(name, file_entry(source, name, file, replayed));
  }
  return leftovers;
}

}  // namespace hcafs::capture
