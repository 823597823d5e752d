#include "tools/capture/capture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tools/capture/arrangement.h"
#include "tools/capture/contents.h"
#include "tools/capture/describe.h"
#include "tools/capture/growth.h"
#include "tools/capture/known_parts.h"
#include "tools/capture/replay.h"
#include "tools/capture/sketch.h"

namespace hcafs::capture {
namespace {

using Pointer = Keys::json_pointer;

Pointer device_pointer(std::size_t index) { return Pointer("/devices") / index; }

// How many CPUs a list such as "0-15,32-47" names.
std::uint64_t count_cpus(const std::string& list) {
  std::uint64_t count = 0;
  for (const std::string& range : split(list, ',')) {
    const std::uint32_t first = parse_index(range.substr(0, range.find('-'))).value_or(0);
    count +=
        std::max(first, parse_index(range.substr(range.find('-') + 1)).value_or(0)) - first + 1ULL;
  }
  return count;
}

Keys describe_host(const Survey& host) {
  Keys keys = {{"version", hw::kTopologyVersion}};
  std::uint64_t nodes = 1;
  std::uint64_t cpus = 0;
  for (const SurveyedDevice& device : host) {
    nodes =
        std::max(nodes, number_in(device.pci, "numa_node", hw::kMaxNumaNodes - 1).value_or(0) + 1);
    cpus = std::max(cpus, count_cpus(value_in(device.pci, "local_cpulist").value_or("")));
    // With CONFIG_HZ=250, the default lifespan of 10 ms rounds up to 12.
    if (value_in(device.files, "ports/1/hw_counters/lifespan") == "12") keys["kernel_hz"] = 250;
  }
  if (cpus > 0 && cpus * nodes <= hw::kMaxCpus && cpus * nodes != hw::HostSpec().cpus)
    keys["cpus"] = cpus * nodes;
  return keys;
}

// The address of function 0 in the device's slot. A virtual function belongs to no card.
std::optional<hw::PciAddress> card_of(const SurveyedDevice& device) {
  if (device.pci_path.empty() || is_virtual_function(device)) return std::nullopt;
  return device.pci_path.back().with_function(0);
}

// Counts the physical functions of each card.
std::map<hw::PciAddress, std::size_t> count_functions(const Survey& host) {
  std::map<hw::PciAddress, std::size_t> counts;
  std::set<hw::PciAddress> seen;
  for (const SurveyedDevice& device : host) {
    if (const auto card = card_of(device); card && seen.insert(device.pci_path.back()).second)
      ++counts[*card];
  }
  return counts;
}

// Builds a minimal topology: it replays the keys so far, and adds those that the replay gets wrong.
class Capture {
 public:
  Capture(const Survey& host, const SurveyWatcher& watcher, const KnownModels& known)
      : host_(host), watcher_(watcher), known_(known), sketch_(first_sketch()) {}

  TextResult finish(const Survey& bare, const Survey& earlier) {
    Arrangement arrangement = arrange(host_, bare, sketch_.keys().at("devices"), watcher_);
    changes_ = std::move(arrangement.changes);
    // Add each line separately, so that a rejected line does not discard the other lines.
    for (const std::string& line : arrangement.setup) add_line(line);
    std::unique_ptr<fs::Simulation> first = apply_changes();
    if (!first) first = TRY(Replay::simulate(sketch_.text()));

    // Setting a name or number can shift those allocated to later devices, so this takes several
    // rounds. The last one sets every key.
    constexpr int kIncrementalRounds = 6;
    Replay replay = TRY(survey_of(std::move(first)));
    for (int round = 0; round <= kIncrementalRounds; ++round) {
      for (std::size_t at = 0; at < host_.size(); ++at)
        compare(at, replay, round == 0, round == kIncrementalRounds);
      if (changes_.empty() && round > 0) break;
      TRY(advance(replay));
    }
    for (std::size_t at = 0; at < host_.size(); ++at) add_counters(at, replay.spec(at));
    TRY(advance(replay));
    for (std::size_t at = 0; at < host_.size(); ++at) add_files(at, replay.surveyed(at));
    TRY(advance(replay));
    for (std::size_t at = 0; at < host_.size(); ++at)
      warn_of_differences(host_[at], replay.surveyed(at));
    add_setup(earlier, replay);
    for (const SurveyedDevice& function : bare) {
      for (const SurveyedDevice& before : earlier) {
        if (before.pci_path == function.pci_path) warn_of_lost_traffic(before, function, watcher_);
      }
    }
    apply_changes();
    return sketch_.short_text(usual_ports_);
  }

 private:
  Sketch first_sketch() {
    Keys topology = describe_host(host_);
    topology["devices"] = Keys::array();
    const auto functions = count_functions(host_);

    for (const SurveyedDevice& device : host_) {
      Keys keys = known_.start_for(device);
      const hw::DeviceSpec* model = &known_.spec_of(keys);
      if (device.is_partial)
        watcher_.note(fmt::format("{}: the model {} gives all that the text does not",
                                  as_word(device.name), model->model));
      usual_ports_.push_back(model->switch_ports);
      const auto [first, count] = port_range(device);
      if ((first == 0) != (model->first_port() == 0))
        keys["node_type"] = describe_device(device).at("node_type");
      keys["ports"] = std::vector(count, Keys::object());
      if (first == 0 && model->switch_ports > 1) keys["ports"][0]["count"] = model->switch_ports;
      const auto card = card_of(device);
      const std::size_t siblings = card ? functions.at(*card) : 1;
      if (siblings > 1 && siblings <= hw::kMaxFunctions)
        keys.update({{"functions", siblings}, {"count", 1}});
      topology["devices"].push_back(std::move(keys));
    }
    return Sketch(std::move(topology));
  }

  void state(const Pointer& where, const Keys& value) {
    if (stated_.insert(where.to_string()).second) changes_.push_back({where, value});
  }

  void state_differences(const Pointer& where, const Keys& wanted, const Keys& replayed, bool all) {
    for (const auto& [key, value] : wanted.items()) {
      const Keys* found =
          replayed.is_object() && replayed.contains(key) ? &replayed.at(key) : nullptr;
      if (key == "pci" && value.is_object()) {
        state_differences(where / key, value, found != nullptr ? *found : Keys(), all);
      } else if (key == "address" || key == "bridges") {
        // `address` and `bridges` form one PCI path, so both are set if either differs.
        const auto differs = [&](const char* part) {
          return !replayed.contains(part) || replayed.at(part) != wanted.at(part);
        };
        if ((all || differs("address") || differs("bridges")) && !value.empty())
          state(where / key, value);
      } else if (all || found == nullptr || *found != value) {
        state(where / key, value);
      }
    }
  }

  // Much of a port follows from the device, its link layer and its MAC, so those go first.
  void compare(std::size_t at, const Replay& replay, bool is_first_round, bool all) {
    constexpr std::string_view kFirstKeys[] = {"link_layer", "mac", "link", "netdev_up", "module"};
    Keys device = describe_device(host_[at]);
    // Few pastes say whether a device is on the PCI bus, so the model does.
    if (host_[at].is_partial && !replay.spec(at).pci) device.erase("pci");
    state_differences(device_pointer(at), device, describe_device(replay.surveyed(at)), all);
    const auto [first, count] = port_range(host_[at]);
    for (hw::PortNumber port = first; port < first + count; ++port) {
      if (port > first && !host_[at].files.contains(fmt::format("ports/{}", port))) continue;
      const Pointer where = device_pointer(at) / "ports" / (port - first);
      Keys wanted = describe_port(host_[at], port);
      for (auto key = wanted.begin(); is_first_round && key != wanted.end();)
        key = is_one_of(kFirstKeys, key.key()) ? std::next(key) : wanted.erase(key);
      if (wanted.value("mtu", 0U) > replay.spec(at).port(port).max_mtu)
        state(where / "max_mtu", wanted.at("mtu"));
      state_differences(where, wanted, describe_port(replay.surveyed(at), port), all);
    }
  }

  void add_counters(std::size_t at, const hw::DeviceSpec& spec) {
    const auto add = [&](const Pointer& where, const std::string& top,
                         const hw::CounterDirectories& directories) {
      if (!top.empty() && !host_[at].files.contains(top)) return;
      const Keys edits = counter_edits(host_[at], top, directories, known_);
      for (const auto& [key, value] : edits.items()) state(where / key, value);
    };
    add(device_pointer(at), "", spec.counters);
    for (const hw::PortNumber port : spec.port_numbers())
      add(device_pointer(at) / "ports" / (port - spec.first_port()), fmt::format("ports/{}", port),
          spec.port(port).counters);
  }

  void add_files(std::size_t at, const SurveyedDevice& replayed) {
    const auto [first, count] = port_range(host_[at]);
    std::map<std::string, Leftovers> by_owner = {{"/pci", leftover_pci_files(host_[at], replayed)}};
    for (auto& [path, entry] : leftover_files(host_[at], replayed)) {
      const std::vector<std::string> steps = split(path, '/');
      const auto port =
          steps.size() > 2 && steps[0] == "ports" ? parse_index(steps[1]) : std::nullopt;
      if (port && steps.back() == "state" && steps.size() == 3 && entry.contains("in_place_of") &&
          entry.contains("text") &&
          trimmed(entry.at("text").get<std::string>()).substr(0, 1) !=
              entry.at("in_place_of").get<std::string>().substr(0, 1))
        watcher_.warn(
            fmt::format("{}: no such port has that state here, so only this file shows it, and not "
                        "verbs or netlink",
                        as_word(below(host_[at].name, path))));
      if (port && *port - first < count) {
        by_owner[fmt::format("/ports/{}", *port - first)].emplace_back(
            join(std::span(steps).subspan(2), "/"), std::move(entry));
      } else {
        by_owner[""].emplace_back(path, std::move(entry));
      }
    }
    for (const auto& [owner, leftovers] : by_owner) {
      Keys files;
      add_with_braces(files, leftovers);
      if (!files.empty()) state(device_pointer(at) / Pointer(owner) / "files", files);
    }
  }

  void warn_of_differences(const SurveyedDevice& source, const SurveyedDevice& replayed) const {
    const auto warn = [&](const std::string& path, const std::string& detail = "") {
      watcher_.warn(
          fmt::format("{}: the replay differs here{}", as_word(below(source.name, path)), detail));
    };
    for (const auto& [path, entry] : leftover_files(source, replayed)) warn(path);
    for (const auto& [path, entry] : leftover_pci_files(source, replayed)) warn("device/" + path);
    // A topology cannot name a parent that is no PCI function, such as mlx5_core.sf.2.
    const auto parent_of = [](const SurveyedDevice& device) {
      const auto link = device.files.find("device");
      return link != device.files.end() && link->second.kind == FileKind::kLink
                 ? last_name(link->second.text)
                 : "";
    };
    const std::string parent = parent_of(source);
    if (!parent.empty() && !hw::parse_pci_address(parent) && parent != parent_of(replayed) &&
        !parent_of(replayed).empty())
      warn("device", fmt::format(": it leads to {}, and not to {}", as_word(parent_of(replayed)),
                                 as_word(parent)));
  }

  void add_line(const std::string& line) {
    state(Pointer("/setup"), Keys::array());
    changes_.push_back({Pointer("/setup/-"), line});
  }

  void add_setup(const Survey& earlier, const Replay& replay) {
    for (const SurveyedDevice& device : earlier) {
      if (!device.name.empty() &&
          std::none_of(host_.begin(), host_.end(),
                       [&](const SurveyedDevice& other) { return other.name == device.name; }))
        watcher_.warn(as_word(device.name) +
                      ": it had disappeared before the second reading, and is left out");
    }

    for (std::size_t at = 0; at < host_.size(); ++at) {
      const SurveyedDevice& device = host_[at];
      const auto before =
          std::find_if(earlier.begin(), earlier.end(),
                       [&](const SurveyedDevice& other) { return other.name == device.name; });
      for (const std::string& line :
           before != earlier.end() ? growth_commands(*before, device, replay.spec(at), watcher_)
                                   : std::vector<std::string>())
        add_line(line);
      for (const auto& [path, file] : device.files) {
        if (file.kind == FileKind::kDirectory && file.read_error != 0)
          add_line(fmt::format("fault {} errno={}", as_word(below(device.name, path)),
                               errno_name(file.read_error)));
      }
    }
  }

  std::unique_ptr<fs::Simulation> apply_changes() {
    return sketch_.apply(std::exchange(changes_, {}), [&](const Sketch::Change& change,
                                                          const Error& error) {
      const bool is_new = change.where.back() == "-";
      watcher_.warn(fmt::format("{} is left {}: {}",
                                is_new ? change.value.dump() : change.where.to_string().substr(1),
                                is_new ? "out" : "to the model", error.reason_without_context()));
    });
  }

  Result<Replay> survey_of(std::unique_ptr<fs::Simulation> simulation) const {
    const auto guide = [&](std::size_t at, const std::string& directory) {
      return at < host_.size() && host_[at].files.contains(directory);
    };
    return Replay::of(*simulation, guide, watcher_.progress);
  }

  Status advance(Replay& replay) {
    if (auto changed = apply_changes()) replay = TRY(survey_of(std::move(changed)));
    return {};
  }

  const Survey& host_;
  const SurveyWatcher& watcher_;
  const KnownModels& known_;
  std::vector<std::size_t> usual_ports_;
  Sketch sketch_;
  std::vector<Sketch::Change> changes_;
  std::set<std::string> stated_;
};

}  // namespace

TextResult topology_of(const Survey& host, const Survey& earlier, const SurveyWatcher& watcher) {
  const auto bare = std::find_if(host.begin(), host.end(),
                                 [](const SurveyedDevice& each) { return each.name.empty(); });
  const Survey devices(host.begin(), bare);
  return Capture(devices, watcher, KnownModels::built_in()).finish({bare, host.end()}, earlier);
}

}  // namespace hcafs::capture
