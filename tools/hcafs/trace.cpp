#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "hw/util/text.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/subcommand.h"
#include "tools/hcafs/trace_reader.h"

namespace hcafs::tools {
namespace {

// These keep the summary within 24 lines.
constexpr std::size_t kProgramLines = 19;
constexpr std::size_t kShownPrograms = 5;
// A list of names is cut off where its line would pass this width.
constexpr std::size_t kListWidth = 56;

// These bound the memory, whatever the length of the trace.
constexpr std::size_t kMaxPrograms = 1000;
constexpr std::size_t kMaxPatterns = 20000;
constexpr std::size_t kMaxProcesses = 200000;
constexpr std::size_t kNamedDevices = 4;
constexpr std::size_t kShownNameBytes = 160;

// Makes a name from the trace safe to print on one line.
std::string one_line(std::string_view name) {
  std::string text = printable(name.substr(0, kShownNameBytes));
  if (name.size() > kShownNameBytes) text += "...";
  return text.find_first_of("\n\t") == std::string::npos ? text : in_quotes(text);
}

std::string count_of(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

// Joins as many names as fit in `width`, and counts the others.
std::string names_within(const std::vector<std::string>& names, std::size_t width) {
  std::string text;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (at > 0 && text.size() + names[at].size() > width)
      return fmt::format("{}, +{} more", text, names.size() - at);
    text += (at > 0 ? ", " : "") + names[at];
  }
  return text;
}

bool is_pci_address(std::string_view name) {
  return name.size() >= 12 && name[name.size() - 2] == '.' && name[name.size() - 5] == ':';
}

// Turns "7" into "N" and "uverbs7" into "uverbsN", but keeps a name such as "port_rcv_data_64".
std::string without_index(const std::string& name) {
  const std::size_t start = name.find_last_not_of("0123456789") + 1;
  if (start == name.size() || (start > 0 && name[start - 1] == '_')) return name;
  return name.substr(0, start) + 'N';
}

// What was accessed: by its own name, and as a pattern that its likes on other devices share.
struct TraceTarget {
  std::string name;
  std::string pattern;
};

// A path in sysfs is shortened to begin at its device, interface or PCI function.
TraceTarget file_target(const TracedAccess& access) {
  std::vector<std::string> names = split(access.path, '/');
  std::vector<std::string> patterns;
  std::optional<std::size_t> first;
  const bool is_sysfs = access.path.starts_with("/sys/");
  for (std::size_t at = 0; at < names.size(); ++at) {
    const std::string_view parent = is_sysfs && at > 0 ? std::string_view(names[at - 1]) : "";
    const std::string_view root = parent == "infiniband"                  ? "DEVICE"
                                  : parent == "net"                       ? "NETDEV"
                                  : is_sysfs && is_pci_address(names[at]) ? "PCI"
                                                                          : "";
    // An entry of a class keeps its whole path, since its name alone would not say what it is.
    if (access.path.starts_with("/sys/devices/")
            ? !root.empty() || parent.starts_with("infiniband_")
            : !root.empty() && at + 1 < names.size())
      first = at;
    patterns.push_back(!root.empty()                ? std::string(root)
                       : names[at] == access.device ? "DEVICE"
                                                    : without_index(names[at]));
  }
  const auto path_of = [&](const std::vector<std::string>& parts) {
    return (!first && access.path.starts_with('/') ? "/" : "") +
           join(std::span(parts).subspan(first.value_or(0)), "/");
  };
  return {path_of(names), path_of(patterns)};
}

TraceTarget target_of(const TracedAccess& access) {
  if (access.text.empty()) return file_target(access);
  return {access.text, access.operation == "control" ? access.text.substr(0, access.text.find(' '))
                                                     : access.text};
}

// The accesses of one program that have the same operation, outcome and pattern.
struct TraceRow {
  std::string operation;
  std::string error;
  // Only a file has a directory. It ends with a slash.
  std::string directory;
  // The rest of the pattern. A row that stands for several patterns has several names.
  std::vector<std::string> names;
  // This is set as long as all of the accesses had the same target.
  std::optional<std::string> only_target;
  // A row of failures keeps a few of its devices, to say where to look.
  std::set<std::string> devices;
  std::uint64_t count = 0;

  void add_device(const std::string& device) {
    if (devices.size() < kNamedDevices) devices.insert(device);
  }

  [[nodiscard]] std::string description() const {
    std::string text = error.empty() ? "" : error + ": ";
    const std::size_t room = kListWidth - std::min(kListWidth, text.size() + directory.size());
    text += only_target         ? *only_target
            : names.size() == 1 ? directory + names.front()
            : directory.empty() ? names_within(names, room)
                                : directory + '{' + names_within(names, room) + '}';
    if (devices.empty() ||
        (devices.size() == 1 && text.find(*devices.begin()) != std::string::npos))
      return text;
    std::vector<std::string> some(devices.begin(), devices.end());
    if (some.size() == kNamedDevices) some.back() = "...";
    return text + " on " + join(some, ", ");
  }
};

void sort_by_count(std::vector<TraceRow>& rows) {
  std::ranges::stable_sort(rows, std::greater(), &TraceRow::count);
}

// Gives the files of one directory a single row, fullest directory first, until the rows fit.
std::vector<TraceRow> merged_to_fit(std::vector<TraceRow> rows, std::size_t lines) {
  sort_by_count(rows);
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<TraceRow>> by_directory;
  for (const TraceRow& row : rows)
    by_directory[{row.operation, row.error, row.directory}].push_back(row);
  std::vector<const std::vector<TraceRow>*> groups;
  groups.reserve(by_directory.size());
  for (const auto& entry : by_directory) groups.push_back(&entry.second);
  std::ranges::stable_sort(groups, std::greater(), [](const auto* group) { return group->size(); });
  std::size_t needed = rows.size();
  rows.clear();
  for (const std::vector<TraceRow>* group : groups) {
    if (needed <= lines) {
      rows.insert(rows.end(), group->begin(), group->end());
      continue;
    }
    TraceRow& merged = rows.emplace_back(group->front());
    for (const TraceRow& row : std::span(*group).subspan(1)) {
      merged.only_target.reset();
      merged.names.push_back(row.names.front());
      merged.count += row.count;
      for (const std::string& device : row.devices) merged.add_device(device);
      --needed;
    }
  }
  sort_by_count(rows);
  return rows;
}

struct TracedProgram {
  std::string name;
  std::set<std::uint64_t> processes;
  bool has_more_processes = false;
  std::uint64_t accesses = 0;
  std::uint64_t failures = 0;
  // The key is the operation, the error and the pattern.
  std::map<std::tuple<std::string, std::string, std::string>, TraceRow> rows;

  [[nodiscard]] std::string heading() const {
    return fmt::format("{}: {}, {} failed, {}{}\n", name, count_of(accesses, "access", "accesses"),
                       failures, has_more_processes ? "more than " : "",
                       count_of(processes.size(), "process", "processes"));
  }

  // Returns at most `lines` rows, with the failures first. Failures get at least half of the lines.
  [[nodiscard]] std::vector<TraceRow> rows_within(std::size_t lines) const {
    std::vector<TraceRow> failed;
    std::vector<TraceRow> others;
    for (const auto& [key, row] : rows) (row.error.empty() ? others : failed).push_back(row);
    const std::size_t for_failures = lines - std::min(others.size(), lines / 2);
    failed = merged_to_fit(std::move(failed), for_failures);
    failed.resize(std::min(failed.size(), for_failures));
    others = merged_to_fit(std::move(others), lines - failed.size());
    others.resize(std::min(others.size(), lines - failed.size()));
    failed.insert(failed.end(), others.begin(), others.end());
    return failed;
  }
};

// Shares the lines evenly, and gives those that one program does not need to the others.
std::vector<std::size_t> share_lines(std::span<const TracedProgram* const> programs,
                                     std::size_t lines) {
  std::vector<std::size_t> shares(programs.size());
  for (std::size_t before = 0; before != lines;) {
    before = lines;
    for (std::size_t at = 0; at < programs.size() && lines > 0; ++at) {
      if (shares[at] == programs[at]->rows.size()) continue;
      ++shares[at];
      --lines;
    }
  }
  return shares;
}

class TraceSummary {
 public:
  void add(const TracedAccess& access) {
    TracedProgram& program = program_of(access);
    const bool has_failed = !access.error.empty();
    ++program.accesses;
    program.failures += has_failed ? 1 : 0;
    if (access.pid != 0 && !program.processes.contains(access.pid)) {
      program.has_more_processes = ++processes_ > kMaxProcesses;
      if (!program.has_more_processes) program.processes.insert(access.pid);
    }
    if (!has_failed &&
        (access.operation == "open" || (access.operation == "read" && access.bytes == 0))) {
      ++routine_;
    } else {
      add_to_row(program, access);
    }
  }

  [[nodiscard]] std::string text(bool shows_all) const {
    if (programs_.empty()) return "The trace has no accesses.\n";
    std::vector<const TracedProgram*> ranked;
    ranked.reserve(programs_.size());
    std::uint64_t accesses = 0;
    std::uint64_t failures = 0;
    for (const auto& [name, program] : programs_) {
      ranked.push_back(&program);
      accesses += program.accesses;
      failures += program.failures;
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const TracedProgram* program) {
      return std::pair(program->failures > 0, program->accesses);
    });
    std::string text =
        fmt::format("{} by {}, {} failed\n", count_of(accesses, "access", "accesses"),
                    count_of(ranked.size(), "program", "programs"), failures);
    const std::size_t chosen = shows_all ? ranked.size() : std::min(ranked.size(), kShownPrograms);
    const std::vector<std::size_t> lines = share_lines(
        std::span(ranked).first(chosen), shows_all ? kMaxPatterns : kProgramLines - chosen);
    accesses -= routine_;
    for (std::size_t at = 0; at < chosen; ++at) {
      text += ranked[at]->heading();
      for (const TraceRow& row : ranked[at]->rows_within(lines[at])) {
        text += fmt::format("{:>7}  {:7}  {}\n", row.count, row.operation, row.description());
        accesses -= row.count;
        failures -= row.error.empty() ? 0 : row.count;
      }
    }
    std::vector<std::string> unlisted;
    for (const TracedProgram* program : std::span(ranked).subspan(chosen))
      unlisted.push_back(program->name);
    if (!unlisted.empty()) text += fmt::format("Other programs: {}\n", names_within(unlisted, 48));
    if (routine_ > 0)
      text += fmt::format("Not listed: successful opens and empty reads ({}).\n", routine_);
    if (accesses > 0) {
      text += fmt::format(
          "Left out: {}, of which {} failed. {}\n", count_of(accesses, "access", "accesses"),
          failures, shows_all ? "The trace has too many patterns." : "Use --all to see more.");
    }
    return text;
  }

 private:
  TracedProgram& program_of(const TracedAccess& access) {
    std::string name = !access.program.empty() ? one_line(access.program)
                       : access.pid == 0       ? "(no process)"
                                               : "(unnamed)";
    if (programs_.size() >= kMaxPrograms && !programs_.contains(name)) name = "(others)";
    TracedProgram& program = programs_[name];
    program.name = name;
    return program;
  }

  void add_to_row(TracedProgram& program, const TracedAccess& access) {
    const TraceTarget target = target_of(access);
    const std::string name = one_line(target.name);
    const std::tuple key(one_line(access.operation), one_line(access.error),
                         one_line(target.pattern));
    auto found = program.rows.find(key);
    if (found == program.rows.end()) {
      // Successes may take only half of the room, so that a late failure is still listed.
      if (patterns_ >= (access.error.empty() ? kMaxPatterns / 2 : kMaxPatterns)) return;
      ++patterns_;
      const auto& [operation, error, pattern] = key;
      const std::size_t cut = access.text.empty() ? pattern.rfind('/') + 1 : 0;
      const TraceRow row{operation, error, pattern.substr(0, cut), {pattern.substr(cut)}, name};
      found = program.rows.emplace(key, row).first;
    }
    TraceRow& row = found->second;
    ++row.count;
    if (row.only_target != name) row.only_target.reset();
    if (!access.error.empty() && !access.device.empty())
      row.add_device(
          one_line(access.node.empty() ? access.device : access.node + ':' + access.device));
  }

  std::map<std::string, TracedProgram> programs_;
  std::size_t processes_ = 0;
  std::size_t patterns_ = 0;
  // Counts the successful opens and the reads at the end of a file, which accompany other accesses.
  std::uint64_t routine_ = 0;
};

class TraceCommand : public Subcommand {
 public:
  TraceCommand()
      : Subcommand("trace", "Summarise a trace: what each program read, and what failed") {}

  std::vector<Option> options() override {
    return {{"--all", "", "List every program and pattern, however long the list is", &all_},
            {"FILE", "", "A file that --trace wrote; - is standard input", &path_, true}};
  }

  Result<int> run() override {
    TraceSummary totals;
    const bool is_cut_short = TRY(bad_input(
        read_trace(path_.value_or("-"), [&](const TracedAccess& access) { totals.add(access); })));
    TRY(print(totals.text(all_)));
    if (is_cut_short) TRY(print("The last line is incomplete, and was skipped.\n"));
    return 0;
  }

 private:
  bool all_ = false;
  std::optional<std::string> path_;
};

const Registered<TraceCommand> kTraceCommand;

}  // namespace
}  // namespace hcafs::tools
