#include "hw/sim/faults.h"

#include <map>

namespace hcafs {
namespace {

std::uint64_t slot_of(std::uint64_t key, Access access) {
  return mix(key, static_cast<std::uint64_t>(access));
}

}  // namespace

bool ArmedFault::would_hit(std::uint64_t attempt) const {
  return attempt >= fault.after && !is_spent() && mix(seed, attempt) % kMillion < fault.chance;
}

bool Faults::draw(ArmedFault& armed) {
  const std::uint64_t attempt = armed.attempts++;
  const bool hit = armed.would_hit(attempt);
  if (hit) ++armed.hits;
  if (armed.fault.on == Access::kOpen && hit != armed.would_hit(attempt + 1)) ++open_generation_;
  return hit;
}

bool Faults::will_fail_next(std::uint64_t key, Access access) const {
  const ArmedFaultPtr armed = find(key, access);
  return armed && armed->fault.code != 0 && armed->would_hit(armed->attempts);
}

void Faults::retire(ArmedFault& armed) {
  armed.cleared = true;
  if (armed.fault.on == Access::kOpen) ++open_generation_;
  if (armed.fault.on != Access::kLookup) return;
  --hidden_;
  ++generation_;
}

void Faults::set(std::uint64_t key, const SubjectPtr& subject, const Fault& fault) {
  auto armed = std::make_shared<ArmedFault>();
  armed->subject = subject;
  armed->fault = fault;
  // From the path, so that one file's draws do not depend on who reads another.
  armed->seed = mix(seed_, subject->path());
  ArmedFaultPtr& slot = table_[slot_of(key, fault.on)];
  if (slot) retire(*slot);
  slot = std::move(armed);
  if (fault.on == Access::kOpen) ++open_generation_;
  if (fault.on != Access::kLookup) return;
  ++hidden_;
  ++generation_;
}

template <typename Predicate>
std::size_t Faults::remove_if(Predicate matches) {
  return std::erase_if(table_, [&](const auto& entry) {
    if (!matches(*entry.second->subject)) return false;
    retire(*entry.second);
    return true;
  });
}

std::size_t Faults::clear(const std::unordered_set<std::uint64_t>& keys) {
  return remove_if([&](const Subject& subject) { return subject.is_within(keys); });
}

void Faults::clear_all() {
  remove_if([](const Subject&) { return true; });
}

void Faults::prune() {
  remove_if([](const Subject& subject) { return subject.is_gone(); });
}

ArmedFaultPtr Faults::find(std::uint64_t key, Access access) const {
  const auto found = table_.find(slot_of(key, access));
  return found == table_.end() ? nullptr : found->second;
}

std::vector<ArmedFaultPtr> Faults::all() const {
  std::map<std::pair<std::string, Access>, ArmedFaultPtr> sorted;
  for (const auto& [slot, armed] : table_) {
    if (!armed->subject->is_gone()) sorted[{armed->subject->path(), armed->fault.on}] = armed;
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
  if (fault.text) words.push_back("text=" + quoted_excerpt(*fault.text));
  if (fault.partial) words.emplace_back("partial");
  words.push_back(fmt::format("on={}", word_for(kAccesses, fault.on)));
  if (fault.after > 0) words.push_back(fmt::format("after={}", fault.after));
  if (fault.times) words.push_back(fmt::format("times={}", *fault.times));
  if (fault.chance < kMillion)
    words.push_back(fmt::format("chance={}", fault.chance / double{kMillion}));
  return join(words, " ");
}

}  // namespace hcafs
