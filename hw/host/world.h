#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "hw/base/agenda.h"
#include "hw/base/gate.h"
#include "hw/base/journal.h"
#include "hw/host/events.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

// /dev/zero, which stands in for each uverbs node where a supervisor answers verbs.
constexpr DeviceNumber kStandInDev = {1, 5};

// The subnet manager that all InfiniBand ports of the host share.
struct SubnetManager {
  bool running = true;
  // Nothing while each port has the sm_lid of its topology.
  std::optional<Lid> lid;
};

// What `rdma system set` changes.
struct CoreSettings {
  // ib_devices_shared_netns.
  bool shares_devices = true;
  bool privileged_qkey = false;
};

// What all parts of one host share.
class World {
 public:
  using Subscriber = std::function<void(const Event&)>;
  using Subscription = std::shared_ptr<const Subscriber>;

  explicit World(HostSpec host) : spec(std::move(host)) {}

  // Subscribers are called in the order that they were added, on the thread that emits, for as long
  // as their subscription is kept. They may emit in turn. Add one only while no other thread runs.
  [[nodiscard]] Subscription subscribe(Subscriber subscriber);
  // Call it after the change, with no lock of Rank::kHost or later held.
  void emit(const Event& event);

  // Only `emit` and `start_over` change the journal and the generation.
  [[nodiscard]] const Journal& journal() const { return journal_; }
  // Goes up whenever something that has a name comes, goes or is renamed.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  [[nodiscard]] CoreSettings core_settings() const { return core_settings_.get(); }
  void set_core_settings(const CoreSettings& settings);

  // As it was made, but for the subscribers and the trace. The hardware must have gone.
  void start_over();

  const HostSpec spec;
  Clock clock;
  Agenda agenda{&clock};
  Gate gate{spec.seed};
  Guarded<SubnetManager> subnet_manager;
  // True while a supervisor exists.
  bool has_stand_ins = false;
  // Whether programs can reach verbs and netlink, or will be able to.
  bool supervised = spec.supervised;

 private:
  Guarded<CoreSettings> core_settings_;
  Journal journal_{clock};
  std::atomic<std::uint64_t> generation_ = 0;
  std::vector<Subscription::weak_type> subscribers_;
};

}  // namespace hcafs::hw
