#pragma once

#include <memory>

#include "fs/root/simulation.h"
#include "tools/hcafs/subcommand.h"
#include "tools/hcafs/user_files.h"

namespace hcafs::tools {

// The options that say which host to simulate, for every subcommand that makes one.
struct HostOptions {
  std::optional<std::string> topology;
  std::optional<std::string> preset;
  std::optional<std::string> fabric;
  std::optional<std::string> node;
  std::vector<std::string> scenarios;
  std::vector<std::string> lines;
  std::optional<std::string> seed;
  std::optional<std::string> clock;
  std::optional<std::string> network;
  std::optional<std::string> trace;
  std::optional<std::string> busy_poll;
  std::optional<std::string> log_level;
  std::optional<std::string> log_file;
  // Whether a supervisor will answer verbs and netlink.
  bool supervised = false;
  // Whether programs of this machine will use it, beside its own devices.
  bool is_served = false;
  // Whether the kernel log takes the machine's time even under the manual clock.
  bool has_dated_log = false;
  // The files that the subcommand reads or writes, apart from those of these options.
  std::vector<UserFile> other_files;

  // Returns these options, followed by `others`.
  std::vector<Option> with(std::vector<Option> others);

  // Fails if an output would overwrite an input or another output. `load` calls this first.
  Status check_files() const;
  [[nodiscard]] Result<hw::Topology> load_topology() const;
  // Returns the commands of the scenarios, followed by the commands given with -e.
  [[nodiscard]] Result<std::vector<SourceLine>> load_lines(const hw::Topology& host) const;
  // Sets up logging, then loads and checks the host. Errors are bad input.
  [[nodiscard]] Result<std::unique_ptr<fs::Simulation>> load() const;
  [[nodiscard]] Result<Duration> busy_poll_span() const;
  // Empties the trace file, so call it once nothing else is likely to fail.
  Status open_trace(fs::Simulation& simulation) const;
  // Call this as soon as the tree can be read.
  void start(fs::Simulation& simulation) const;
};

// A file, or else a built-in scenario of that name.
Result<Source> load_scenario(const std::string& name, std::size_t most_bytes = kMaxSourceBytes);

}  // namespace hcafs::tools
