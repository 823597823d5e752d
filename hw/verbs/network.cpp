#include "hw/verbs/network.h"

namespace hcafs::hw::verbs {

void Network::unlist(const PortView& view) {
  by_lid_.erase({view.lid, view.id});
  for (const auto& [slot, entry] : view.gids) by_gid_.erase({entry.gid, view.id});
}

void Network::set_port(PortView view) {
  PortView& stored = ports_[view.id];
  unlist(stored);
  stored = std::move(view);
  if (!stored.is_ethernet && stored.is_up) by_lid_.emplace(stored.lid, stored.id);
  for (const auto& [slot, entry] : stored.gids) by_gid_.emplace(entry.gid, stored.id);
}

void Network::remove_device(std::uint64_t device) {
  for (auto each = ports_.lower_bound({device, 0});
       each != ports_.end() && each->first.first == device; each = ports_.erase(each))
    unlist(each->second);
  std::erase_if(routes_, [&](const auto& each) {
    return each.first.first.first == device || each.first.second.first == device;
  });
  std::erase_if(busy_until_,
                [now = RealTime::clock::now()](const auto& each) { return each.second < now; });
}

const PortView* Network::port(PortId id) const {
  const auto found = ports_.find(id);
  return found != ports_.end() ? &found->second : nullptr;
}

const PortView* Network::port_with(const PortView& source, const GidView& gid) const {
  const PortView* best = nullptr;
  for (auto each = by_gid_.lower_bound({gid.gid, {}});
       each != by_gid_.end() && each->first == gid.gid; ++each) {
    const PortView& other = ports_.at(each->second);
    const bool has_it = std::any_of(other.gids.begin(), other.gids.end(),
                                    [&](const auto& entry) { return entry.second == gid; });
    if (has_it && other.is_ethernet == source.is_ethernet &&
        (best == nullptr || other.id == source.id ||
         (other.host == source.host && best->host != source.host)))
      best = &other;
  }
  return best;
}

const PortView* Network::addressee(const PortView& source, const AddressVector& path) const {
  const GidView* own = source.gid(path.source_gid_index);
  if (source.is_ethernet)
    return own != nullptr ? port_with(source, {path.gid, own->is_roce_v2}) : nullptr;
  auto found = by_lid_.upper_bound({path.lid, {~0ULL, 0}});
  if (found == by_lid_.begin()) return nullptr;
  const PortView& other = ports_.at((--found)->second);
  if (path.lid - other.lid >= 1 << other.lmc) return nullptr;
  return !path.is_global || (own != nullptr && by_gid_.contains({path.gid, other.id})) ? &other
                                                                                       : nullptr;
}

const Route* Network::route(const Ends& ends) {
  const auto [entry, is_new] = routes_.try_emplace(ends);
  if (is_new) ask_for_route(ends);
  return entry->second ? &*entry->second : nullptr;
}

RealTime Network::reserve(const Route& route, std::uint64_t bytes, RealTime ready) {
  RealTime arrival = ready;
  for (const Lane& lane : route.lanes) {
    RealTime& busy = busy_until_[lane.key];
    const UInt128 nanoseconds =
        (UInt128{bytes} * 8'000'000'000 + lane.bits_per_second - 1) / lane.bits_per_second;
    busy = std::max(busy, ready) + Duration(static_cast<Duration::rep>(nanoseconds));
    arrival = std::max(arrival, busy);
  }
  return arrival;
}

}  // namespace hcafs::hw::verbs
