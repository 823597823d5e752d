#include "hw/topology/fabric_file.h"
#include "hw/util/text.h"
#include "hw/util/words.h"
#include "tools/capture/paste.h"
#include "tools/hcafs/host_options.h"
#include "tools/hcafs/output.h"

namespace hcafs::tools {
namespace {

// A topology starts with a key or with YAML syntax, and a scenario with a command.
bool looks_like_topology(const Source& source) {
  const std::string name = lower_case(source.name);
  if (name.ends_with(".yaml") || name.ends_with(".yml")) return true;
  for (const std::string& line : split(source.text, '\n')) {
    const std::string_view text = trimmed(line);
    if (text.empty() || text.starts_with('#')) continue;
    const std::string_view first = text.substr(0, text.find_first_of(" \t"));
    return first.find(':') != std::string_view::npos || first.find_first_of("-%{[") == 0;
  }
  return false;
}

// A scenario's `link` lines name a device as `rdma link` does, but give no port's state.
bool looks_like_paste(const Source& source) {
  constexpr std::size_t kSampleBytes = 8192;
  const auto survey = capture::survey_paste({source.name, source.text.substr(0, kSampleBytes)});
  return survey &&
         std::any_of(survey->begin(), survey->end(), [](const capture::SurveyedDevice& device) {
           return device.files.contains("ports/1/state") || device.files.contains("ports/1/gids") ||
                  !device.netdevs.empty() || !device.pci_path.empty();
         });
}

// What libibumad, and so ibstat and perfquery, would refuse on a real host like this one.
std::string client_warnings(const std::vector<hw::DevicePtr>& devices) {
  constexpr std::size_t kMostDevices = 32;
  constexpr std::size_t kMostPorts = 9;
  constexpr std::size_t kLongestName = 18;
  constexpr std::size_t kMostWarnings = 20;
  std::vector<std::string> warnings;
  if (devices.size() > kMostDevices)
    warnings.push_back(
        fmt::format("{} devices: libibumad lists {} at most, or 128 in later releases",
                    devices.size(), kMostDevices));
  for (const hw::DevicePtr& device : devices) {
    const std::size_t ports = device->spec().ports.size();
    if (ports > kMostPorts)
      warnings.push_back(fmt::format("{} has {} ports: ibstat fails on a device with 10 or more",
                                     as_word(device->name()), ports));
    if (device->name().size() > kLongestName)
      warnings.push_back(fmt::format(
          "the name {} is too long: ibstat fails on 20 bytes or more, or 19 in later releases",
          as_word(device->name())));
  }
  std::string text;
  for (std::size_t at = 0; at < std::min(warnings.size(), kMostWarnings); ++at)
    text += "warning: " + warnings[at] + '\n';
  return warnings.size() > kMostWarnings
             ? fmt::format("{}and {} more warnings\n", text, warnings.size() - kMostWarnings)
             : text;
}

std::string notes_of(fs::Simulation& simulation) {
  std::string text;
  for (const std::string& note : simulation.timeline().setup_notes) text += "note: " + note + '\n';
  return text;
}

class CheckCommand : public Subcommand {
 public:
  CheckCommand()
      : Subcommand("check", "Check a topology, a fabric or a scenario without mounting it") {}

  std::vector<Option> options() override {
    return {
        {"--topology", "FILE", "The topology file of the host to check a scenario against",
         &host_.topology},
        {"--preset", "NAME",
         "The built-in host to check a scenario against; the default is the preset named default",
         &host_.preset},
        {"--fabric", "FILE", "The fabric to check a scenario against", &host_.fabric},
        {"--node", "NAME", "Which host of the fabric or cluster to check a scenario against",
         &host_.node},
        {"FILE", "", "A topology, a fabric or a scenario", &file_, true}};
  }

  Result<int> run() override {
    const Source source = TRY(bad_input(load_scenario(file_.value_or(""), hw::kMaxFabricBytes)));
    Result<std::string> report = check(source);
    if (!report && looks_like_paste(source))
      return bad_input(invalid(
          "{}; it looks like a tool's output, which hcafs capture --from turns into a topology",
          report.error().reason));
    TRY(print(printable(TRY(bad_input(std::move(report))))));
    return 0;
  }

 private:
  [[nodiscard]] Result<std::string> check(const Source& source) const {
    if (hw::looks_like_fabric(source)) return check_fabric(source);
    if (source.text.size() > kMaxSourceBytes)
      return invalid("{}: more than the limit of {} bytes", source.name, kMaxSourceBytes);
    if (!looks_like_topology(source)) return check_scenario(source);
    if (host_.topology || host_.preset || host_.fabric || host_.node)
      return invalid(
          "{} is a topology: --topology and --preset go with a scenario, as --fabric and --node do",
          source.name);
    const auto simulation = TRY(fs::Simulation::create(TRY(hw::parse_topology(source))));
    if (const hw::Cluster* cluster = simulation->hosts().cluster())
      return fmt::format("{}: a valid cluster; hosts: {}\n{}", source.name, cluster->names().size(),
                         notes_of(*simulation));
    const auto devices = simulation->host().inventory().devices();
    std::size_t ports = 0;
    for (const hw::DevicePtr& device : devices) ports += device->spec().ports.size();
    return fmt::format("{}: a valid topology; devices: {}, ports: {}\n{}", source.name,
                       devices.size(), ports, client_warnings(devices) + notes_of(*simulation));
  }

  [[nodiscard]] static Result<std::string> check_fabric(const Source& source) {
    const hw::FabricFile file = TRY(hw::parse_fabric(source));
    std::string text =
        fmt::format("{}: a valid fabric; nodes: {}\n", source.name, file.wiring.nodes.size());
    for (const std::string& note : file.notes) text += fmt::format("warning: {}\n", note);
    return text;
  }

  [[nodiscard]] Result<std::string> check_scenario(const Source& source) const {
    const auto lines = lines_of(source);
    const auto simulation = TRY(fs::Simulation::create(TRY(host_.load_topology()), lines));
    const auto commands = std::count_if(lines.begin(), lines.end(), [](const SourceLine& line) {
      return !split_words(line.text)->empty();
    });
    return fmt::format("{}: a valid scenario; commands: {}\n{}", source.name, commands,
                       notes_of(*simulation));
  }

  HostOptions host_;
  std::optional<std::string> file_;
};

const Registered<CheckCommand> kCheckCommand;

}  // namespace
}  // namespace hcafs::tools
