#include "tools/audit/incident.h"

#include <boost/algorithm/string/replace.hpp>

#include "fs/control/command.h"
#include "hw/data/built_in.h"
#include "hw/host/netdev.h"
#include "hw/topology/yaml.h"

namespace hcafs::audit {
namespace {

const Placeholders& sample_values() {
  static const Placeholders values = {
      {"$DEVICE", "mlx5_0"},    {"$PORT", "mlx5_0/1"}, {"$NUMBER", "1"},
      {"$PCI", "0000:3b:00.0"}, {"$NETDEV", "ib0"},    {"$LEG", "eth1"},
      {"$UVERBS", "uverbs0"},   {"$RATE", "4X NDR"},   {"$LID", "2"},
      {"$SWITCH", "lid:1"},     {"$SOCKET", "1"},      {"$TRUNK", "lid:1/40"}};
  return values;
}

// From the command's name on, in lower case.
Result<std::vector<std::string>> command_words(const std::string& line) {
  const std::vector<std::string> all = TRY(split_words(line));
  std::span<const std::string> words = all;
  for (const char* timing : {"at", "every", "until"}) {
    if (words.size() > 1 && same_word(words.front(), timing)) words = words.subspan(2);
  }
  if (!TRY(fs::parse_command(words)).command->schedulable)
    return invalid("{} cannot be part of an incident", words.front());
  std::vector<std::string> lowered;
  for (const std::string& word : words) lowered.push_back(lower_case(word));
  return lowered;
}

Status note_effects(Incident& incident) {
  static constexpr std::string_view kUpsetting[] = {"fault", "counter", "reset", "crash", "unbind"};
  incident.has_lasting_effects = incident.end.empty();
  const auto lines = filled_in(incident.strike, sample_values()).value();
  for (const std::string& line : lines) {
    const std::vector<std::string> words = TRY(command_words(line));
    incident.may_hang |= is_one_of(words, "hang");
    incident.upsets_counters |= is_one_of(kUpsetting, words.front());
    incident.has_lasting_effects |= words.front() != "fault" || is_one_of(words, "on=query");
  }
  return {};
}

Status read_lines(std::vector<std::string>& lines, const hw::Yaml& list, bool are_commands = true) {
  for (const hw::YamlPtr& item : list.one_or_many()) {
    const auto sample = filled_in({lines.emplace_back(TRY(item->string()))}, sample_values());
    if (!sample)
      return item->located(invalid("unknown placeholder in {}: hcafs-audit(1) lists them",
                                   quoted_excerpt(lines.back())));
    if (are_commands) TRY(command_words(sample->front()).at(item->origin()));
  }
  return {};
}

constexpr Word<Incident::Victims> kVictims[] = {{"each", Incident::Victims::kEachLinkLayer},
                                                {"none", Incident::Victims::kNone},
                                                {"all", Incident::Victims::kAll}};
constexpr Word<bool> kIsContainer[] = {{"host", false}, {"container", true}};

constexpr hw::Key<Incident> kIncidentKeys[] = {
    {"strike",
     [](Incident& incident, const hw::Yaml& value) { return read_lines(incident.strike, value); }},
    {"end",
     [](Incident& incident, const hw::Yaml& value) { return read_lines(incident.end, value); }},
    {"sees", [](Incident& incident,
                const hw::Yaml& value) { return read_lines(incident.sees, value, false); }},
    {"repeat", [](Incident& incident,
                  const hw::Yaml& value) { return value.read_number(incident.repeat, 1, 1000); }},
    {"victim",
     [](Incident& incident, const hw::Yaml& value) {
       return assign(incident.victims, value.word(kVictims, "victim"));
     }},
    {"link_layer",
     [](Incident& incident, const hw::Yaml& value) {
       return assign(incident.link_layer, value.word(hw::kLinkLayers, "link layer"));
     }},
    {"driver", [](Incident& incident,
                  const hw::Yaml& value) { return assign(incident.driver, value.string()); }},
    {"view",
     [](Incident& incident, const hw::Yaml& value) {
       return assign(incident.is_in_container, value.word(kIsContainer, "view"));
     }},
    {"broken", [](Incident& incident,
                  const hw::Yaml& value) { return assign(incident.is_broken, value.boolean()); }},
    {"cause", [](Incident& incident,
                 const hw::Yaml& value) { return assign(incident.cause, value.string()); }},
    {"source", [](Incident& incident,
                  const hw::Yaml& value) { return assign(incident.source, value.string()); }},
};

}  // namespace

Result<Incident> parse_incident(std::string name, const Source& source) {
  const hw::YamlPtr root = TRY(hw::parse_yaml(source));
  Incident incident{.name = std::move(name), .origin = root->origin()};
  incident.summary = incident.cause = incident.name;
  if (const std::string_view text = trimmed(source.text); text.starts_with('#'))
    incident.summary = trimmed(text.substr(1, text.find('\n') - 1));
  TRY(read_keys(incident, *root, kIncidentKeys));
  if (incident.strike.empty() && !incident.is_in_container)
    return root->located(invalid("an incident needs strike, or view: container"));
  TRY(note_effects(incident));
  return incident;
}

Result<std::vector<Incident>> built_in_incidents() {
  std::vector<Incident> all;
  for (const hw::BuiltIn& file : hw::built_ins("incidents"))
    all.push_back(TRY(parse_incident(
        std::string(file.name), {fmt::format("incident {}", file.name), std::string(file.text)})));
  return all;
}

Placeholders placeholders_of(const hw::Fabric& fabric, const hw::DevicePort& victim) {
  const hw::PciFunction& function = *victim.device->function();
  Placeholders values = {{"$DEVICE", victim.device->name()},
                         {"$PORT", function.label(victim.number)},
                         {"$NUMBER", std::to_string(victim.number)},
                         {"$RATE", to_string(victim.status().rate)},
                         {"$LID", std::to_string(victim.status().lid)}};
  if (const auto& location = function.hosting_function().pci())
    values["$PCI"] = to_string(location->address);
  const hw::Wiring& wiring = fabric.wiring();
  const hw::End own = fabric.place_of(victim).end;
  if (const hw::End peer = own ? wiring.port(own).peer : own;
      peer && fabric.node(peer).is_switch() && !fabric.node(peer).function &&
      hw::is_unicast(fabric.lid(peer))) {
    values["$SWITCH"] = fabric.name(peer);
    values["$SOCKET"] = std::to_string(peer.port);
    for (hw::End end{peer.node, 1}; end.port <= fabric.node(peer).last_port(); ++end.port) {
      const hw::End next = wiring.port(end).peer;
      if (next && next.node != peer.node && fabric.node(next).is_switch())
        values["$TRUNK"] = fabric.label(end);
    }
  }
  if (const auto verbs = victim.device->numbers().verbs)
    values["$UVERBS"] = fmt::format("uverbs{}", *verbs);
  if (const hw::NetdevPtr netdev = function.netdev(victim.number)) {
    values["$NETDEV"] = netdev->name();
    if (netdev->legs().size() > 1) values["$LEG"] = netdev->legs().back()->name();
  }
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
