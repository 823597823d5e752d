#include "tools/audit/incident.h"

#include <boost/algorithm/string/replace.hpp>

#include "hw/data/built_in.h"
#include "hw/host/netdev.h"
#include "hw/topology/yaml.h"

namespace hcafs::audit {
namespace {

constexpr std::string_view kPlaceholderNames[] = {
    "$DEVICE", "$PORT", "$NUMBER", "$PCI", "$NETDEV", "$LEG", "$UVERBS", "$RATE", "$LID"};

Status read_lines(std::vector<std::string>& lines, const hw::Yaml& list) {
  for (const hw::YamlPtr& item : list.one_or_many()) {
    const std::string& line = lines.emplace_back(TRY(item->string()));
    for (std::size_t at = line.find('$'); at != std::string::npos; at = line.find('$', at + 1)) {
      if (std::none_of(
              std::begin(kPlaceholderNames), std::end(kPlaceholderNames),
              [&](std::string_view name) { return line.compare(at, name.size(), name) == 0; }))
        return item->located(unknown(
            "placeholder", line.substr(at, line.find_first_of(" /", at) - at),
            std::vector<std::string>(std::begin(kPlaceholderNames), std::end(kPlaceholderNames))));
    }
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
    {"sees",
     [](Incident& incident, const hw::Yaml& value) { return read_lines(incident.sees, value); }},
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
  Incident incident{
      .name = name, .origin = root->origin(), .summary = name, .cause = std::move(name)};
  if (const std::string_view text = trimmed(source.text); text.starts_with('#'))
    incident.summary = trimmed(text.substr(1, text.find('\n') - 1));
  TRY(read_keys(incident, *root, kIncidentKeys));
  if (incident.strike.empty() && !incident.is_in_container)
    return root->located(invalid("an incident needs strike, or view: container"));
  return incident;
}

Result<std::vector<Incident>> built_in_incidents() {
  std::vector<Incident> all;
  for (const hw::BuiltIn& file : hw::built_ins("incidents"))
    all.push_back(TRY(parse_incident(
        std::string(file.name), {fmt::format("incident {}", file.name), std::string(file.text)})));
  return all;
}

Placeholders placeholders_of(const hw::DevicePort& victim) {
  const hw::PciFunction& function = *victim.device->function();
  Placeholders values = {{"$DEVICE", victim.device->name()},
                         {"$PORT", function.label(victim.number)},
                         {"$NUMBER", std::to_string(victim.number)},
                         {"$RATE", to_string(victim.status().rate)},
                         {"$LID", std::to_string(victim.status().lid)}};
  if (const auto& location = function.carrier().pci())
    values["$PCI"] = to_string(location->address);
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
