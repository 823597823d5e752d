#pragma once

#include <memory>
#include <thread>
#include <unordered_set>

#include "hw/sim/faults.h"
#include "hw/sim/parking.h"
#include "hw/sim/query_fault.h"
#include "hw/sim/trace.h"

namespace hcafs {

// Counts the reads of some subjects and of all below them, but not those at the end of a file.
struct ReadWatch {
  std::unordered_set<std::uint64_t> keys;
  std::uint64_t reads = 0;
};

// Every access passes here, whether a file operation, a failed lookup, a verb, a netlink request,
// a MAD or a command. The gate applies faults, makes the call wait if one says so, and traces it.
class Gate {
 public:
  explicit Gate(std::uint64_t seed) : faults_(seed) {}

  [[nodiscard]] Faults& faults() { return faults_; }
  [[nodiscard]] Parking& parking() { return parking_; }
  // Ends the process unless the caller is the thread that made the gate. That thread owns the whole
  // model, which has no locks.
  void assert_owning_thread() const;

  // Counts reads for as long as the caller keeps `watch`.
  void watch(const std::shared_ptr<ReadWatch>& watch) { watches_.push_back(watch); }
  void set_trace(std::unique_ptr<Trace> trace) { trace_ = std::move(trace); }
  [[nodiscard]] const Trace* trace() const { return trace_.get(); }
  // Fails if a trace has lost lines.
  Status trace_status() const { return trace_ ? trace_->status() : Status(); }

  // Applies the subject's fault on `access`, if one is given. Unless that fails or parks the call,
  // runs `work`, which gets the fault that hit, or null. The outcome is traced once it is final.
  template <typename Work>
  auto pass(Call& call, const Request& request, std::optional<Access> access, Work&& work) {
    using Outcome = decltype(work(nullptr));
    assert_owning_thread();
    const Result<const Fault*> fault =
        access ? apply_fault(call, request.subject.fault_key(), *access) : nullptr;
    Outcome outcome = fault ? std::forward<Work>(work)(*fault) : Outcome(fault.error());
    if (!outcome.is_parked()) finish(call, request, outcome.code(), bytes_in(outcome));
    return outcome;
  }
  // For an access that ends before any fault can act on it. Gives `error`.
  Error refuse(Call& call, const Request& request, Error error);

  // The rest is for the work inside a pass.

  // Gives the fault that hits this call, once any wait for it is over, or null. The errno of a
  // fault on a query is left to the hardware to give.
  Result<const Fault*> apply_fault(Call& call, std::uint64_t key, Access access);
  // Parks while another call's query of that counter cache is under way, as behind
  // rdma_hw_stats.lock.
  Status wait_for_query(Call& call, std::uint64_t key);
  // Starts such a query, and says how it goes wrong, if it does.
  Result<QueryFault> begin_query(Call& call, std::uint64_t key);

 private:
  struct Passage;

  template <typename T>
  static std::size_t bytes_in(const Result<T>& outcome) {
    if constexpr (std::is_same_v<T, std::string>) return outcome ? outcome->size() : 0;
    if constexpr (std::is_same_v<T, std::size_t>) return outcome ? *outcome : 0;
    return 0;
  }
  void finish(Call& call, const Request& request, int code, std::size_t bytes);

  void count_read(const Subject& subject);

  Faults faults_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::vector<std::weak_ptr<ReadWatch>> watches_;
  std::unique_ptr<Trace> trace_;
  // The keys of the counter caches whose query is under way.
  std::unordered_set<std::uint64_t> querying_;
  // This comes last, since parked calls refer to the other members.
  Parking parking_;
};

// A read's way to the hardware behind a counter cache, which it takes only if the cache is stale.
class HardwareQuery {
 public:
  // One that no fault touches.
  HardwareQuery() = default;
  HardwareQuery(Gate& gate, Call& call) : gate_(&gate), call_(&call) {}

  // The thread that reads, or 0.
  [[nodiscard]] pid_t reader() const { return call_ != nullptr ? call_->pid() : 0; }

  [[nodiscard]] Result<QueryFault> begin(std::uint64_t key) const {
    return gate_ != nullptr ? gate_->begin_query(*call_, key) : QueryFault();
  }

 private:
  Gate* gate_ = nullptr;
  Call* call_ = nullptr;
};

}  // namespace hcafs
