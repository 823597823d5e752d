#include "fs/vfs/faults.h"

#include <map>
#include <unordered_set>

namespace hcafs::fs {
namespace {

std::uint64_t slot_of(std::uint64_t key, Access access) {
  return mix(key, static_cast<std::uint64_t>(access));
}

}  // namespace

bool ArmedFault::draw() {
  const std::uint64_t attempt = attempts++;
  if (attempt < fault.after || is_spent() || mix(seed, attempt) % kWhole >= fault.chance)
    return false;
  ++hits;
  return true;
}

void Faults::retire(ArmedFault& armed) {
  armed.cleared = true;
  --size_;
  if (armed.fault.on != Access::kLookup) return;
  --hidden_;
  ++layout_;
}

void Faults::set(const PlacePtr& place, const Fault& fault) {
  auto armed = std::make_shared<ArmedFault>();
  armed->place = place;
  armed->fault = fault;
  // From the path, so that one file's luck does not depend on who reads another.
  armed->seed = mix(seed_, place->path());
  table_.with([&](Table& table) {
    ArmedFaultPtr& slot = table[slot_of(place->key, fault.on)];
    if (slot) retire(*slot);
    slot = std::move(armed);
    ++size_;
    if (fault.on != Access::kLookup) return;
    ++hidden_;
    ++layout_;
  });
}

template <typename Doomed>
std::size_t Faults::remove_if(Doomed doomed) {
  return table_.with([&](Table& table) {
    return std::erase_if(table, [&](const auto& entry) {
      if (!doomed(*entry.second->place)) return false;
      retire(*entry.second);
      return true;
    });
  });
}

std::size_t Faults::clear(const std::vector<PlacePtr>& places) {
  std::unordered_set<std::uint64_t> tops;
  for (const PlacePtr& place : places) tops.insert(place->key);
  return remove_if([&](const Place& place) {
    for (const Place* above = &place; above != nullptr; above = above->parent.get()) {
      if (tops.contains(above->key)) return true;
    }
    return false;
  });
}

void Faults::prune() {
  remove_if([](const Place& place) { return place.is_gone(); });
}

ArmedFaultPtr Faults::find(std::uint64_t key, Access access) const {
  if (size_ == 0) return nullptr;
  return table_.with([&](const Table& table) {
    const auto found = table.find(slot_of(key, access));
    return found == table.end() ? nullptr : found->second;
  });
}

std::vector<ArmedFaultPtr> Faults::all() const {
  std::map<std::pair<std::string, Access>, ArmedFaultPtr> sorted;
  for (const auto& [slot, armed] : table_.get()) {
    if (!armed->place->is_gone()) sorted[{armed->place->path(), armed->fault.on}] = armed;
  }
  std::vector<ArmedFaultPtr> found;
  found.reserve(sorted.size());
  for (const auto& [order, armed] : sorted) found.push_back(armed);
  return found;
}

std::string to_string(const Fault& fault) {
  if (fault.on == Access::kLookup) return "missing";
  std::vector<std::string> words;
  if (fault.hang) words.emplace_back("hang");
  if (fault.delay > Duration::zero())
    words.push_back(fmt::format("delay={}s", std::chrono::duration<double>(fault.delay).count()));
  if (fault.code != 0) words.push_back("errno=" + errno_name(fault.code));
  if (fault.text) words.push_back("text=" + cited(*fault.text));
  if (fault.partial) words.emplace_back("partial");
  words.push_back(fmt::format("on={}", word_for(kAccesses, fault.on)));
  if (fault.after > 0) words.push_back(fmt::format("after={}", fault.after));
  if (fault.times) words.push_back(fmt::format("times={}", *fault.times));
  if (fault.chance < kWhole)
    words.push_back(fmt::format("chance={}", fault.chance / double{kWhole}));
  return join(words, " ");
}

}  // namespace hcafs::fs
