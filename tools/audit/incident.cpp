#include "tools/audit/incident.h"

#include <boost/algorithm/string/replace.hpp>

#include "fs/control/command.h"
#include "hw/data/built_in.h"
#include "hw/data/yaml.h"
#include "hw/host/netdev.h"
#include "hw/topology/quantities.h"

namespace hcafs::audit {
namespace {

const Placeholders& sample_values() {
  static const Placeholders values = {
      {"$DEVICE", "mlx5_0"},    {"$PORT", "mlx5_0/1"}, {"$NUMBER", "1"},
      {"$PCI", "0000:3b:00.0"}, {"$NETDEV", "ib0"},    {"$LEG", "eth1"},
      {"$UVERBS", "uverbs0"},   {"$RATE", "4X NDR"},   {"$LID", "2"},
      {"$VF", "0000:3b:00.2"},  {"$SWITCH", "lid:1"},  {"$SOCKET", "1"},
      {"$TRUNK", "lid:1/40"},   {"$SPARE", "lid:1/30"}};
  return values;
}

Result<fs::CommandEffects> effects_of(const std::string& line) {
  const fs::ParsedLine parsed = TRY(fs::parse_line(TRY(split_words(line))));
  if (parsed.command->scheduling == fs::Scheduling::kRefused)
    return invalid("{} cannot be part of an incident", parsed.command->name);
  return parsed.action.effects;
}

Status note_effects(Incident& incident) {
  incident.has_lasting_effects = incident.end.empty();
  incident.strikes_one_port =
      std::none_of(incident.strike.begin(), incident.strike.end(),
                   [](const std::string& line) { return line.find("$PCI") != std::string::npos; });
  const auto lines = filled_in(incident.strike, sample_values()).value();
  for (const std::string& line : lines) {
    const fs::CommandEffects effects = TRY(effects_of(line));
    incident.may_hang |= effects.may_hang;
    incident.upsets_counters |= effects.upsets_counters;
    incident.has_lasting_effects |= effects.leaves_traces;
  }
  return {};
}

Status read_lines(std::vector<std::string>& lines, const hw::Yaml& list, bool are_commands = true) {
  for (const hw::YamlPtr& item : list.one_or_many()) {
    const auto sample = filled_in({lines.emplace_back(TRY(item->string()))}, sample_values());
    if (!sample)
      return item->located(invalid("unknown placeholder in {}: hcafs-audit(1) lists them",
                                   quoted_excerpt(lines.back())));
    if (are_commands) TRY(effects_of(sample->front()).at(item->origin()));
  }
  return {};
}

constexpr std::uint32_t kMostRepeats = 1000;

// Each case of the audit holds the strike as often as it is repeated. This runs before the lines
// are parsed, so that the refusal is quick.
Status check_strike_size(const hw::Yaml& root) {
  constexpr std::size_t kMostLines = 250'000;
  const hw::YamlPtr strike = root.find("strike");
  if (!strike) return {};
  const hw::YamlPtr repeat = root.find("repeat");
  const std::uint64_t rounds = repeat ? TRY(repeat->number(1, kMostRepeats)) : 1;
  const auto check = [&](std::size_t count, std::size_t most, std::string_view unit) -> Status {
    if (count * rounds <= most) return {};
    return (repeat ? repeat : strike)
        ->located(
            invalid("strike has {0} {1} and repeat is {2}, which is more than the limit of {3} {1}",
                    count, unit, rounds, most));
  };
  const std::vector<hw::YamlPtr> lines = strike->one_or_many();
  std::size_t bytes = 0;
  for (const hw::YamlPtr& line : lines) bytes += line->text.size() + 1;
  TRY(check(lines.size(), kMostLines, "lines"));
  return check(bytes, kMaxSourceBytes, "bytes");
}

constexpr Word<Incident::Victims> kVictims[] = {{"each", Incident::Victims::kEach},
                                                {"none", Incident::Victims::kNone},
                                                {"all", Incident::Victims::kAll},
                                                {"remote", Incident::Victims::kRemote}};
constexpr Word<bool> kIsContainer[] = {{"host", false}, {"container", true}};
constexpr Word<bool> kIsInTransfer[] = {{"rest", false}, {"transfer", true}};

Status read_lasts(Incident& incident, const hw::Yaml& value) {
  incident.lasts = TRY(hw::parse_duration(TRY(value.string())).at(value.origin()));
  if (incident.lasts < std::chrono::milliseconds(10) || incident.lasts > std::chrono::minutes(1))
    return value.located(invalid("lasts must be from 10ms to 60s"));
  return {};
}

Status check_timing(const Incident& incident) {
  const bool ends = incident.lasts > Duration();
  if (!incident.is_in_transfer) return ends ? invalid("lasts needs during: transfer") : Status();
  if (incident.victims != Incident::Victims::kEach || incident.is_healthy ||
      incident.is_in_container)
    return invalid("during: transfer cannot have healthy, view: container or another victim");
  if (!ends && (!incident.end.empty() || !incident.is_broken))
    return invalid("during: transfer needs lasts, unless it has broken: true and no end");
  return {};
}

constexpr hw::Key<Incident> kIncidentKeys[] = {
    {"strike",
     [](Incident& incident, const hw::Yaml& value) { return read_lines(incident.strike, value); }},
    {"end",
     [](Incident& incident, const hw::Yaml& value) { return read_lines(incident.end, value); }},
    {"sees", [](Incident& incident,
                const hw::Yaml& value) { return read_lines(incident.sees, value, false); }},
    {"repeat", hw::number_key<&Incident::repeat, 1, kMostRepeats>},
    {"victim", hw::word_key<&Incident::victims, kVictims, "victim">},
    {"link_layer", hw::word_key<&Incident::link_layer, hw::kLinkLayers, "link layer">},
    {"driver", hw::text_key<&Incident::driver>},
    {"view", hw::word_key<&Incident::is_in_container, kIsContainer, "view">},
    {"broken", hw::flag_key<&Incident::is_broken>},
    {"healthy", hw::flag_key<&Incident::is_healthy>},
    {"during", hw::word_key<&Incident::is_in_transfer, kIsInTransfer, "moment">},
    {"lasts", read_lasts},
    {"cause", hw::text_key<&Incident::cause>},
    {"source", hw::text_key<&Incident::source>},
};

}  // namespace

Result<Incident> parse_incident(std::string name, const Source& source) {
  const hw::YamlPtr root = TRY(hw::parse_yaml(source));
  Incident incident{.name = std::move(name), .origin = root->origin()};
  incident.summary = incident.cause = incident.name;
  if (const std::string_view text = trimmed(source.text); text.starts_with('#'))
    incident.summary = trimmed(text.substr(1, text.find('\n') - 1));
  TRY(check_strike_size(*root));
  TRY(read_keys(incident, *root, kIncidentKeys));
  if (incident.strike.empty() && !incident.is_in_container)
    return root->located(invalid("an incident needs strike, or view: container"));
  TRY(check_timing(incident).at(root->origin()));
  TRY(note_effects(incident));
  return incident;
}

Result<std::vector<Incident>> built_in_incidents() {
  std::vector<Incident> all = {
      {.name = "values", .cause = "values", .check = Incident::Check::kValues},
      {.name = "fresh-start", .cause = "fresh-start", .check = Incident::Check::kFreshStart}};
  for (const hw::BuiltIn& file : hw::built_ins("incidents"))
    all.push_back(TRY(parse_incident(
        std::string(file.name), {fmt::format("incident {}", file.name), std::string(file.text)})));
  return all;
}

bool are_alike(const hw::DevicePort& one, const hw::DevicePort& other) {
  const hw::Adapter& first = *one.device->adapter();
  const hw::Adapter& second = *other.device->adapter();
  return one.spec().link_layer == other.spec().link_layer &&
         first.spec().driver == second.spec().driver && first.kind() == second.kind() &&
         first.is_physical() == second.is_physical();
}

Placeholders placeholders_of(const hw::Fabric& fabric, const hw::DevicePort& victim,
                             const std::string& host) {
  const hw::Adapter& adapter = *victim.device->adapter();
  Placeholders values = {{"$DEVICE", victim.device->name()},
                         {"$PORT", victim.port().label()},
                         {"$NUMBER", std::to_string(victim.number)},
                         {"$RATE", to_string(victim.status().rate)},
                         {"$LID", std::to_string(victim.status().lid)}};
  if (const hw::PciFunctionPtr& function = adapter.underlying_function())
    values["$PCI"] = to_string(function->address());
  if (const hw::PciFunctionPtr& function = adapter.function();
      function && function->sriov().is_supported()) {
    hw::PciAddress first = function->address();
    first.devfn = static_cast<std::uint8_t>(first.devfn + function->sriov().offset());
    values["$VF"] = to_string(first);
  }
  const hw::Wiring& wiring = fabric.wiring();
  const hw::PortRef own = fabric.target_of(victim).end;
  if (const hw::PortRef peer = own ? wiring.port(own).peer : own;
      peer && fabric.node(peer).is_switch() && !fabric.node(peer).adapter &&
      hw::is_unicast(fabric.lids().lid(peer))) {
    values["$SWITCH"] = fabric.lids().name(peer);
    values["$SOCKET"] = std::to_string(peer.port);
    for (hw::PortRef end{peer.node, 1}; end.port <= fabric.node(peer).last_port(); ++end.port) {
      const hw::PortRef next = wiring.port(end).peer;
      if (!next) values["$SPARE"] = fabric.lids().label(end);
      if (next && next.node != peer.node && fabric.node(next).is_switch())
        values["$TRUNK"] = fabric.lids().label(end);
    }
  }
  if (const auto verbs = victim.device->numbers().verbs)
    values["$UVERBS"] = fmt::format("uverbs{}", *verbs);
  if (const hw::NetdevPtr netdev = adapter.netdev(victim.number)) {
    values["$NETDEV"] = netdev->name();
    if (netdev->legs().size() > 1) values["$LEG"] = netdev->legs().back()->name();
  }
  if (host.empty()) return values;
  for (const char* name : {"$DEVICE", "$PORT", "$PCI", "$VF", "$NETDEV", "$LEG"}) {
    if (values.contains(name)) values[name].insert(0, host + ':');
  }
  // This name is only a part of a path, and that path would be one of the program's own host.
  values.erase("$UVERBS");
  return values;
}

std::optional<std::vector<std::string>> filled_in(std::vector<std::string> lines,
                                                  const Placeholders& values) {
  for (std::string& line : lines) {
    for (const auto& [name, value] : values) boost::replace_all(line, name, value);
    if (line.find('$') != std::string::npos) return std::nullopt;
  }
  return lines;
}

}  // namespace hcafs::audit
