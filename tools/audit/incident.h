#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hw/base/source_text.h"
#include "hw/fabric/fabric.h"
#include "hw/host/device.h"

namespace hcafs::audit {

// Something that happens to real hosts. hcafs-audit(1) describes its keys.
struct Incident {
  enum class Victims : std::uint8_t { kEachLinkLayer, kNone, kAll };

  std::string name;
  std::string origin;
  std::string summary;
  std::vector<std::string> strike;
  std::vector<std::string> end;
  std::uint32_t repeat = 1;
  std::vector<std::string> sees;
  Victims victims = Victims::kEachLinkLayer;
  std::optional<hw::LinkLayer> link_layer;
  std::string driver;
  bool is_in_container = false;
  bool is_broken = false;
  std::string cause;
  std::string source;

  // The members below are not keys of the file: they are derived from the strike's commands.
  bool may_hang = false;
  // The strike can reset or misreport counters. Only then is a negative value a finding: after
  // another strike, a difference such as that of a link's rate may rightly be negative.
  bool upsets_counters = false;
  // A counter or the log may still show the incident after its end, so a check may still fail.
  bool has_lasting_effects = false;
};

Result<Incident> parse_incident(std::string name, const Source& source);
Result<std::vector<Incident>> built_in_incidents();

// What $DEVICE, $PORT and the rest stand for. One that the victim lacks is left out.
using Placeholders = std::map<std::string, std::string>;
Placeholders placeholders_of(const hw::Fabric& fabric, const hw::DevicePort& victim);
// Nothing if a placeholder is left over.
std::optional<std::vector<std::string>> filled_in(std::vector<std::string> lines,
                                                  const Placeholders& values);

}  // namespace hcafs::audit
