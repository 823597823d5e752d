#include "hw/sim/gate.h"

#include <map>

#include "hw/os/standard_error.h"

namespace hcafs {

// What the gate remembers of a call between its attempts.
struct Gate::Passage {
  // Made at the call's first attempt, so that waiting does not count as further ones.
  struct Draw {
    // Null if the fault let it pass.
    ArmedFaultPtr hit;
    RealTime until;
  };

  Passage() = default;
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;
  ~Passage() { end_query(); }

  void end_query() {
    if (gate == nullptr) return;
    gate->querying_.erase(query);
    std::exchange(gate, nullptr)->parking_.request_retry();
  }

  std::map<std::pair<std::uint64_t, Access>, Draw> draws;
  // Set while this call's query is the one that others queue behind.
  Gate* gate = nullptr;
  std::uint64_t query = 0;
};

Error Gate::refuse(Call& call, const Request& request, Error error) {
  finish(call, request, error.code, 0);
  return error;
}

void Gate::assert_owning_thread() const {
  if (std::this_thread::get_id() == owner_) return;
  print_to_standard_error("hcafs: a thread that does not own the model has used it\n");
  std::abort();
}

void Gate::count_read(const Subject& subject) {
  std::erase_if(watches_, [](const auto& each) { return each.expired(); });
  for (const auto& each : watches_) {
    if (const auto watch = each.lock(); subject.is_within(watch->keys)) ++watch->reads;
  }
  parking_.request_retry();
}

void Gate::finish(Call& call, const Request& request, int code, std::size_t bytes) {
  if (trace_) trace_->record(call, request, code, bytes);
  if (!watches_.empty() && request.operation == "read" && (code != 0 || bytes > 0))
    count_read(request.subject);
  if (!call.remembers()) return;
  // One call may hold several requests, as a netlink datagram does.
  auto& passage = call.memory<Passage>();
  passage.draws.clear();
  passage.end_query();
}

Result<const Fault*> Gate::apply_fault(Call& call, std::uint64_t key, Access access) {
  const ArmedFaultPtr armed = faults_.find(key, access);
  if (!armed && !call.remembers()) return nullptr;
  const auto [entry, is_first] = call.memory<Passage>().draws.try_emplace({key, access});
  Passage::Draw& draw = entry->second;
  // A fault that took the place of the one that hit starts afresh.
  if (is_first || (draw.hit && draw.hit->cleared)) {
    draw = {};
    if (armed && faults_.draw(*armed)) draw = {armed, RealTime::clock::now() + armed->fault.delay};
  }
  if (!draw.hit) return nullptr;
  const Fault& fault = draw.hit->fault;
  if (fault.hang) return call.park();
  if (RealTime::clock::now() < draw.until) return call.park(draw.until);
  if (access != Access::kQuery && fault.code != 0) return system_failure("fault", fault.code);
  return &fault;
}

Status Gate::wait_for_query(Call& call, std::uint64_t key) {
  if (querying_.contains(key) && call.memory<Passage>().gate == nullptr) return call.park();
  return {};
}

Result<QueryFault> Gate::begin_query(Call& call, std::uint64_t key) {
  if (!faults_.find(key, Access::kQuery)) return QueryFault();
  auto& passage = call.memory<Passage>();
  if (passage.gate == nullptr) {
    if (!querying_.insert(key).second) return call.park();
    passage.gate = this;
    passage.query = key;
  }
  const Fault* fault = TRY(apply_fault(call, key, Access::kQuery));
  return fault != nullptr ? QueryFault{fault->code, fault->partial} : QueryFault();
}

}  // namespace hcafs
