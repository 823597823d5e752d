#include "tools/hcafs/host_options.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/filesystem/operations.hpp>
#include <set>

#include "fs/root/machine.h"
#include "hw/topology/cluster.h"
#include "hw/topology/fabric_host.h"
#include "hw/topology/node_identity.h"
#include "hw/util/log.h"
#include "tools/hcafs/built_in_kinds.h"
#include "tools/hcafs/logging.h"

namespace hcafs::tools {
namespace {

Result<bool> clock_runs(const HostOptions& options) {
  static constexpr Word<bool> kClocks[] = {{"real", true}, {"manual", false}};
  return parse_word(kClocks, "clock", options.clock.value_or("real"));
}

// Returns nullopt if the option is not given.
Result<std::optional<bool>> network_is_own(const HostOptions& options) {
  static constexpr Word<bool> kNetworks[] = {{"shared", false}, {"own", true}};
  if (!options.network) return std::nullopt;
  return TRY(parse_word(kNetworks, "network", *options.network));
}

bool names_a_file(const std::string& name) {
  boost::system::error_code error;
  const auto status = boost::filesystem::status(name, error);
  return (boost::filesystem::exists(status) && !boost::filesystem::is_directory(status)) ||
         name == "-" || name.find_first_of("/.") != std::string::npos;
}

Result<Source> load_preset(const std::string& name) {
  Result<Source> source = hw::built_in_source("presets", name);
  if (source) return source;
  if (names_a_file(name))
    return invalid("--preset takes a built-in name: use --topology {} for a file", as_word(name));
  return explain_if_built_in(source.error(), name, "a preset");
}

Result<std::unique_ptr<fs::Simulation>> load_host(const HostOptions& options) {
  const bool is_real_time = TRY(clock_runs(options));
  const std::optional<bool> has_own_network = TRY(network_is_own(options));
  TRY(options.check_files());
  if (options.log_file) TRY(log_to_file(*options.log_file));
  if (options.log_level) TRY(set_log_level(*options.log_level));
  hw::Topology topology = TRY(options.load_topology());
  topology.host.supervised = options.supervised;
  if (options.is_served) {
    topology.host.machine = fs::survey_machine(!has_own_network.value_or(!topology.hosts.empty()));
    topology.host.machine.lends_clock = is_real_time || options.has_dated_log;
  }
  return fs::Simulation::create(topology, TRY(options.load_lines(topology)));
}

// A built-in scenario names mlx5_0. On a host with none it takes the first device that it suits.
Result<std::vector<SourceLine>> aimed_lines(const Source& scenario, const hw::Topology& topology) {
  const auto host = TRY(fs::Simulation::create(topology));
  if (host->host().inventory().device("mlx5_0")) return lines_of(scenario);
  std::set<const hw::DeviceSpec*> tried;
  Error first = failure(ENODEV, "{}: the host has no device", scenario.name);
  for (const hw::DevicePtr& device : host->host().inventory().devices()) {
    if (!tried.insert(&device->spec()).second) continue;
    auto lines =
        lines_of({scenario.name, boost::replace_all_copy(scenario.text, "mlx5_0", device->name())});
    const auto trial = fs::Simulation::create(topology, lines);
    if (trial) return lines;
    if (tried.size() == 1) first = trial.error();
  }
  return first;
}

}  // namespace

std::vector<Option> HostOptions::with(std::vector<Option> others) {
  others.insert(
      others.begin(),
      {{"--topology", "FILE", "A YAML file that describes the host", &topology},
       {"--preset", "NAME", "A built-in host; see hcafs list presets", &preset},
       {"--fabric", "FILE", "The InfiniBand fabric, as ibnetdiscover printed it", &fabric},
       {"--node", "NAME", "Which host of the fabric or cluster to use", &node},
       {"--scenario", "FILE|NAME",
        "A file of control commands to run, or a built-in scenario; may be repeated", &scenarios},
       {"-e", "LINE", "A control command to run after those; may be repeated", &lines},
       {"--seed", "N", "The random seed for GUIDs, jitter and random faults; the default is 0",
        &seed},
       {"--clock", "real|manual",
        "With manual, only the control command clock advance moves simulated time", &clock},
       {"--network", "shared|own",
        "With own, the host gets its own network namespace; own is the default for a cluster",
        &network},
       {"--trace", "FILE", "Record each access and control command in this file, as JSON Lines",
        &trace},
       {"--busy-poll", "TIME",
        "After a request, poll this long for the next request before sleeping; the default is 50us",
        &busy_poll},
       {"--log-level", "LEVEL", "debug, info, warning, error or off", &log_level},
       {"--log-file", "FILE", "Append the log of hcafs to this file", &log_file}});
  return others;
}

Status HostOptions::check_files() const {
  std::vector<UserFile> files = other_files;
  if (topology) files.push_back({"--topology", *topology});
  if (fabric) files.push_back({"--fabric", *fabric});
  for (const std::string& scenario : scenarios) files.push_back({"--scenario", scenario});
  if (trace) files.push_back({"--trace", *trace, true});
  if (log_file) files.push_back({"--log-file", *log_file, true});
  return check_outputs(files);
}

Result<hw::Topology> HostOptions::load_topology() const {
  if (topology && preset) return invalid("give either --topology or --preset, not both");
  const bool takes_adapters = fabric && !topology && !preset;
  hw::Topology host =
      TRY(hw::parse_topology(TRY(topology         ? read_own_file(*topology)
                                 : takes_adapters ? Source{"the fabric", "devices: []"}
                                                  : load_preset(preset.value_or("default")))));
  if (seed) host.host.seed = TRY(parse_number(*seed).at("--seed"));
  if (node && trimmed(*node).empty()) return invalid("--node needs a name");
  std::optional<hw::FabricFile> file;
  if (fabric) file = TRY(hw::parse_fabric(TRY(read_source(*fabric, hw::kMaxFabricBytes))));
  std::vector<std::string> notes;
  if (!host.hosts.empty()) {
    notes = TRY(plan_cluster(host, std::move(file), node));
  } else {
    if (node) identify_as(host, *node);
    if (file) notes = TRY(join_fabric(host, std::move(*file), node, takes_adapters));
    // The option may name the host by one of its adapters.
    if (file && node) host.host.name = host.cluster->names().front();
  }
  constexpr std::size_t kMostNotes = 10;
  for (std::size_t at = notes.size() - std::min(notes.size(), kMostNotes); at < notes.size(); ++at)
    log_warning("{}", notes[at]);
  if (notes.size() > kMostNotes) log_warning("and {} more warnings", notes.size() - kMostNotes);
  return host;
}

Result<std::vector<SourceLine>> HostOptions::load_lines(const hw::Topology& host) const {
  std::vector<SourceLine> all;
  for (const std::string& name : scenarios) {
    const Source source = TRY(load_scenario(name));
    for (SourceLine& line : names_a_file(name) ? lines_of(source) : TRY(aimed_lines(source, host)))
      all.push_back(std::move(line));
  }
  for (const std::string& text : lines) {
    for (std::string& line : split(text, '\n'))
      all.push_back({"-e " + quoted_excerpt(line), std::move(line)});
  }
  return all;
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
  simulation.tree().warn_of_name_clashes();
  if (*clock_runs(*this)) simulation.start_clock();
}

Result<Source> load_scenario(const std::string& name, std::size_t most_bytes) {
  if (names_a_file(name)) return read_source(name, most_bytes);
  Result<Source> source = hw::built_in_source("scenarios", name);
  return source ? source : explain_if_built_in(source.error(), name, "a scenario");
}

}  // namespace hcafs::tools
