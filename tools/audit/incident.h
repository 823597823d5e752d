#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hw/fabric/fabric.h"
#include "hw/host/device.h"
#include "hw/os/source_text.h"

namespace hcafs::audit {

// Something that happens to real hosts. hcafs-audit(1) describes its keys.
struct Incident {
  enum class Victims : std::uint8_t { kEach, kNone, kAll, kRemote };
  // The checks of the whole program are selected and reported like incidents.
  enum class Check : std::uint8_t { kNone, kValues, kFreshStart };

  std::string name;
  std::string origin;
  std::string summary;
  std::vector<std::string> strike;
  std::vector<std::string> end;
  std::uint32_t repeat = 1;
  std::vector<std::string> sees;
  Victims victims = Victims::kEach;
  std::optional<hw::LinkLayer> link_layer;
  std::string driver;
  bool is_in_container = false;
  bool is_broken = false;
  // The strike makes an unusual but healthy host, before the program starts.
  bool is_healthy = false;
  // The strike comes while the program moves data over the victim.
  bool is_in_transfer = false;
  // The real time from such a strike to its end. With zero, the end never comes.
  Duration lasts{};
  std::string cause;
  std::string source;

  // The members below are not keys of the file: most follow from the strike's commands.
  Check check = Check::kNone;
  // The path that the user gave. It is empty for a built-in incident.
  std::string file;
  // The strike names its victim's port or cable, and not its whole card.
  bool strikes_one_port = false;
  bool may_hang = false;
  // The strike can reset or misreport counters. Only then is a negative value a finding: after
  // another strike, a difference such as that of a link's rate may rightly be negative.
  bool upsets_counters = false;
  // A counter or the log may still show the incident after its end, so a check may still fail.
  bool has_lasting_effects = false;

  // Whether the victim is a port of another host of the cluster.
  [[nodiscard]] bool is_remote() const { return victims == Victims::kRemote; }
};

// The incident that shows most plainly whether a health check covers a port.
constexpr std::string_view kPlainestIncident = "link-down";
// This name selects all the incidents that are unusual but healthy hosts.
constexpr std::string_view kHealthyHosts = "healthy-hosts";

Result<Incident> parse_incident(std::string name, const Source& source);
Result<std::vector<Incident>> built_in_incidents();

// Whether a program that reports one of these ports has no reason to leave the other out.
bool are_alike(const hw::DevicePort& one, const hw::DevicePort& other);

// What $DEVICE, $PORT and the rest stand for. One that the victim lacks is left out.
using Placeholders = std::map<std::string, std::string>;
// `host` is the victim's host, or empty if the program runs on that host.
Placeholders placeholders_of(const hw::Fabric& fabric, const hw::DevicePort& victim,
                             const std::string& host = {});
// Nothing if a placeholder is left over.
std::optional<std::vector<std::string>> filled_in(std::vector<std::string> lines,
                                                  const Placeholders& values);

}  // namespace hcafs::audit
