#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hw/host/events.h"
#include "hw/host/lid_pool.h"
#include "hw/sim/agenda.h"
#include "hw/sim/gate.h"
#include "hw/sim/journal.h"
#include "hw/util/raised_flag.h"

namespace hcafs::hw {

// What every InfiniBand port needs to know about the subnet manager.
struct ManagerState {
  bool running = true;
  // nullopt until the subnet manager has been moved. Each port then has the sm_lid of its topology.
  std::optional<Lid> lid;
};

using Subscriber = std::function<void(const Event&)>;
using Subscription = std::shared_ptr<const Subscriber>;

// Subscribers are called in the order that they were added, for as long as their subscription is
// kept. They may emit further events.
class Subscribers {
 public:
  [[nodiscard]] Subscription add(Subscriber subscriber);
  void publish(const Event& event) const;

 private:
  std::vector<Subscription::weak_type> all_;
};

// What the hosts and the fabric of one simulation share: time, the gate, the journal and the LIDs.
// Only the thread that made the world may use it, or anything in it.
class World {
 public:
  // The LIDs that a subnet manager gives out start at `first_lid`.
  World(std::uint64_t random_seed, std::uint32_t first_lid)
      : seed(random_seed), lids(first_lid), first_lid_(first_lid) {}

  // Every change of the hardware runs inside this function. It runs `work`, and then whatever that
  // has made due. While a long change is under way, it parks the caller instead.
  template <typename Work>
  auto change(Work&& work) -> decltype(work()) {
    if (is_changing_) return std::forward<Work>(work)();
    if (is_in_long_change_) return Error::parked();
    const RaisedFlag changing(is_changing_);
    auto outcome = std::forward<Work>(work)();
    if (!is_in_long_change_) catch_up();
    return outcome;
  }

  // One slice of a long change. It parks if it has more to do at `deadline`.
  using Slice = std::function<Status(RealTime deadline)>;
  // Call this inside a change. It runs the first slice, and the event loop runs the others even if
  // the caller is killed. The returned status is parked until the last slice has run.
  std::shared_ptr<const Status> begin_long_change(Slice slice, RealTime deadline);
  // Runs what is due on the agenda, or a part of it if there is much.
  void catch_up();

  // These subscribers get the events of all hosts, and those of the fabric and the clock.
  [[nodiscard]] Subscription subscribe(Subscriber subscriber) {
    return subscribers_.add(std::move(subscriber));
  }
  // Call it after the change. The subscribers of the event's host get the event first.
  void emit(const Event& event, const Subscribers& of_host = {});

  [[nodiscard]] const Journal& journal() const { return journal_; }
  // Goes up with each event that invalidates names.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  [[nodiscard]] const ManagerState& subnet_manager() const { return subnet_manager_; }
  void set_subnet_manager(const ManagerState& state);

  // Resets everything but the subscribers and the trace. All hardware must have been removed.
  void start_over();

  const std::uint64_t seed;
  Clock clock;
  Agenda agenda{clock};
  Gate gate{seed};
  LidPool lids;

 private:
  std::uint32_t first_lid_;
  ManagerState subnet_manager_;
  Journal journal_{clock};
  std::uint64_t generation_ = 0;
  Subscribers subscribers_;
  bool is_changing_ = false;
  bool is_in_long_change_ = false;
};

}  // namespace hcafs::hw
