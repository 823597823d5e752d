#include "tools/capture/sketch.h"

#include "tools/capture/replay.h"

namespace hcafs::capture {
namespace {

Keys counted(const Keys& list) {
  Keys shorter = Keys::array();
  for (std::size_t first = 0, end = 0; first < list.size(); first = end) {
    while (end < list.size() && list[end] == list[first]) ++end;
    shorter.push_back(list[first]);
    if (end - first > 1) shorter.back()["count"] = end - first;
  }
  return shorter;
}

// Whatever order the keys were found in, these read best at the end.
void move_to_end(Keys& keys, const char* key) {
  if (!keys.contains(key)) return;
  Keys value = std::move(keys[key]);
  keys.erase(key);
  keys[key] = std::move(value);
}

}  // namespace

std::unique_ptr<fs::Simulation> Sketch::apply(std::span<const Change> changes,
                                              const Refused& refused) {
  if (changes.empty()) return nullptr;
  Keys changed = keys_;
  for (const Change& change : changes) changed[change.where] = change.value;
  auto tried = Replay::simulate(to_yaml(changed));
  if (tried) {
    keys_ = std::move(changed);
    return std::move(tried).take();
  }
  if (changes.size() == 1) {
    refused(changes.front(), tried.error());
    return nullptr;
  }
  auto first = apply(changes.first(changes.size() / 2), refused);
  auto second = apply(changes.subspan(changes.size() / 2), refused);
  return second ? std::move(second) : std::move(first);
}

std::string Sketch::short_text(const std::vector<std::size_t>& usual_ports) const {
  Keys topology = keys_;
  for (const char* key : {"devices", "setup"}) move_to_end(topology, key);
  for (std::size_t at = 0; at < usual_ports.size(); ++at) {
    Keys& device = topology["devices"][at];
    for (const char* key : {"files", "ports"}) move_to_end(device, key);
    const std::size_t count = device["ports"].size();
    device["ports"] = counted(device["ports"]);
    Keys first = keys_["devices"][at]["ports"][0];
    // A switch's only port already has a `count`: the number of its external ports.
    const std::size_t sockets = first.value("count", count);
    first.erase("count");
    if (device["ports"].size() > 1 || !first.empty()) continue;
    device["ports"] = sockets;
    if (sockets == usual_ports[at]) device.erase("ports");
  }
  std::string each_alone = to_yaml(topology);
  topology["devices"] = counted(topology["devices"]);
  // Devices with the same GUID cannot share a `count`, so they are then listed one by one.
  std::string grouped = to_yaml(topology);
  return Replay::simulate(grouped) ? grouped : each_alone;
}

}  // namespace hcafs::capture
