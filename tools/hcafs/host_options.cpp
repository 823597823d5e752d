#include "tools/hcafs/host_options.h"

#include <boost/filesystem/operations.hpp>

#include "fs/root/machine.h"
#include "tools/hcafs/logging.h"

namespace hcafs::tools {
namespace {

constexpr Word<bool> kClockRuns[] = {{"real", true}, {"manual", false}};

Result<std::unique_ptr<fs::Simulation>> load_host(const HostOptions& options) {
  if (options.clock) TRY(parse_word(kClockRuns, "clock", *options.clock));
  if (options.log_file) TRY(log_to_file(*options.log_file));
  if (options.log_level) TRY(set_log_level(*options.log_level));
  hw::Topology topology = TRY(options.load_topology());
  if (options.seed) topology.host.seed = TRY(parse_number(*options.seed).at("--seed"));
  topology.host.supervised = options.supervised;
  if (options.is_served) {
    topology.host.machine = fs::survey_machine();
    topology.host.machine.lends_clock = same_word(options.clock.value_or("real"), "real");
  }
  std::vector<SourceLine> lines;
  for (const std::string& name : options.scenarios) {
    for (SourceLine& line : lines_of(TRY(load_scenario(name)))) lines.push_back(std::move(line));
  }
  return fs::Simulation::create(topology, lines);
}

}  // namespace

std::vector<Option> HostOptions::with(std::vector<Option> others) {
  others.insert(
      others.begin(),
      {{"--topology", "FILE", "The host, described in a file", &topology},
       {"--preset", "NAME", "A built-in host; hcafs list names them", &preset},
       {"--scenario", "FILE|NAME",
        "Control commands to run, from a file or built in; may be repeated", &scenarios},
       {"--seed", "N", "Seeds GUIDs, jitter and chance; the default is 0", &seed},
       {"--clock", "real|manual", "With manual, time moves only on clock advance", &clock},
       {"--trace", "FILE", "Records each access and command as JSON Lines", &trace},
       {"--busy-poll", "TIME", "Stay awake this long after a request; the default is 50us",
        &busy_poll},
       {"--log-level", "LEVEL", "debug, info, warning, error or off", &log_level},
       {"--log-file", "FILE", "Appends the log to a file", &log_file}});
  return others;
}

Result<hw::Topology> HostOptions::load_topology() const {
  if (topology && preset) return invalid("--topology and --preset do not go together");
  return hw::parse_topology(TRY(topology
                                    ? read_source(*topology)
                                    : hw::built_in_source("presets", preset.value_or("default"))));
}

Result<std::unique_ptr<fs::Simulation>> HostOptions::load() const {
  return bad_input(load_host(*this));
}

Result<Duration> HostOptions::busy_poll_span() const {
  const Duration span =
      TRY(bad_input(hw::parse_duration(busy_poll.value_or("50us")).at("--busy-poll")));
  if (span > std::chrono::milliseconds(10))
    return bad_input(invalid("--busy-poll takes 10ms at most"));
  return span;
}

Status HostOptions::open_trace(fs::Simulation& simulation) const {
  return trace ? simulation.open_trace(*trace) : Status();
}

void HostOptions::start(fs::Simulation& simulation) const {
  simulation.start_trace();
  simulation.warn_of_name_clashes();
  if (!clock || same_word(*clock, "real")) simulation.start_clock();
}

Result<Source> load_scenario(const std::string& name) {
  boost::system::error_code error;
  const auto status = boost::filesystem::status(name, error);
  const bool is_file =
      boost::filesystem::exists(status) && !boost::filesystem::is_directory(status);
  return is_file || name == "-" || name.find_first_of("/.") != std::string::npos
             ? read_source(name)
             : hw::built_in_source("scenarios", name);
}

}  // namespace hcafs::tools
