#pragma once

#include <functional>
#include <map>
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
  // In the default subnet this is nullopt until the subnet manager has been moved. Until then, each
  // port has the sm_lid of its topology.
  std::optional<Lid> lid;
};

// What `events` calls the manager of a subnet: "sm", or "sm:storage". The default subnet has an
// empty name.
inline std::string manager_label(std::string_view subnet) {
  return subnet.empty() ? "sm" : "sm:" + std::string(subnet);
}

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

// What the hosts and the fabric of one simulation share: time, the gate, the subnets and the LIDs.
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
  // Call it after the change, for an event of the fabric or the clock. Every host's journal gets
  // its line.
  void emit(const Event& event);
  // The same for an event of one host, whose subscribers get it first.
  void emit(const Event& event, Journal& journal, const Subscribers& of_host);

  // The lines of the events that belong to no host.
  [[nodiscard]] const Journal& journal() const { return journal_; }
  // Adds those lines to a host's journal, now and until the world starts over.
  void share_journal(Journal& of_host);
  // Goes up with each event that invalidates names.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  // For names of the mount that have gone although no hardware has changed.
  void note_freed_names() { ++generation_; }

  // A subnet exists from its first use on. The manager of a named subnet gets a free LID, unless
  // `add_subnet` has given it one.
  [[nodiscard]] ManagerState subnet_manager(const std::string& subnet);
  void add_subnet(const std::string& subnet, Lid manager);
  void set_subnet_manager(const std::string& subnet, const ManagerState& state);
  [[nodiscard]] std::vector<std::string> subnets() const;

  // A host that is built late must look as if it had been there from the start. While this object
  // lasts, the subnet managers are as they were then. With `rewinds_clock`, the time is 0 too.
  class Flashback {
   public:
    Flashback(World& world, bool rewinds_clock);
    ~Flashback();
    Flashback(const Flashback&) = delete;
    Flashback& operator=(const Flashback&) = delete;

   private:
    World& world_;
    Clock present_;
  };

  // Resets everything but the subscribers and the trace. All hardware must have been removed.
  void start_over();

  const std::uint64_t seed;
  Clock clock;
  Agenda agenda{clock};
  Gate gate{seed};
  LidPool lids;

 private:
  void publish(const Event& event, const Subscribers& of_host);

  std::uint32_t first_lid_;
  struct Subnet {
    ManagerState first;
    ManagerState now;
  };
  std::map<std::string, Subnet> subnets_ = {{"", {}}};
  bool is_in_flashback_ = false;
  Journal journal_{clock};
  std::vector<Journal*> host_journals_;
  std::uint64_t generation_ = 0;
  Subscribers subscribers_;
  bool is_changing_ = false;
  bool is_in_long_change_ = false;
};

}  // namespace hcafs::hw
