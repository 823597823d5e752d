#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "hw/queues/program_objects.h"
#include "hw/queues/queues.h"
#include "hw/util/guarded.h"
#include "hw/util/numbers.h"

namespace hcafs::hw {

constexpr std::size_t kMaxQps = 1 << 17;
constexpr std::uint32_t kMaxQpn = 0xffffff;
constexpr std::uint32_t kFirstQp = 0x48;

// The queues of one device. A port's traffic is distributed evenly among its working queue pairs.
// A mutex protects the queues, so a dump cursor never sees one half changed.
class Resources {
 public:
  // Called under this object's lock.
  using Activity = std::function<PortActivity(PortNumber)>;

  struct NewQps {
    PortNumber port = 1;
    // The first of `count` consecutive QPNs. With nullopt, the lowest free ones are used.
    std::optional<std::uint32_t> qpn;
    std::uint32_t count = 1;
    QpType type = QpType::kRc;
    bool uses_srq = false;
  };

  // Creates the device's initial queue pairs too.
  Resources(PortNumber first_port, std::uint32_t ports, Activity activity,
            ProgramObjectsPtr programs = std::make_shared<ProgramObjects>());

  // The queues of verbs programs. The other functions leave those out.
  [[nodiscard]] const ProgramObjects& programs() const { return *programs_; }

  // The numbers that `create` would give.
  [[nodiscard]] Result<std::vector<std::uint32_t>> plan(const NewQps& request) const;
  Result<std::vector<std::uint32_t>> create(const NewQps& request);
  Status destroy(std::uint32_t qpn);
  // For these two, the queue pair must exist.
  void connect(std::uint32_t qpn, QpPeer peer);
  QueuePair fail(std::uint32_t qpn, const QpFailure& failure);
  void overflow_async_events();
  // These two are for the queue pairs of programs, which share the queue of asynchronous events.
  void note_new_program_qp(std::uint32_t qpn);
  void note_program_failure(std::uint32_t qpn, const QpFailure& failure);

  [[nodiscard]] std::size_t qp_count() const;
  [[nodiscard]] std::optional<QueuePair> qp(std::uint32_t qpn) const;
  [[nodiscard]] std::optional<CompletionQueue> cq(std::uint32_t cqn) const;
  [[nodiscard]] std::optional<SharedReceiveQueue> srq(std::uint32_t srqn) const;
  [[nodiscard]] std::optional<EventQueue> eq(std::uint32_t eqn) const;
  [[nodiscard]] std::optional<Slice> slice(std::uint32_t index) const;
  // The lowest number in use that is `from` or more.
  [[nodiscard]] std::optional<std::uint32_t> next(Object object, std::uint32_t from) const;
  [[nodiscard]] std::vector<std::uint32_t> numbers(Object object) const;

 private:
  // The work distributed to each working queue pair of a port since the device appeared.
  struct WorkShare {
    std::uint32_t qps = 0;
    std::uint32_t working = 0;
    Work each;
    // The port's totals that `each` accounts for.
    Work distributed;

    void distribute(const Work& totals);
  };
  struct State {
    // Until a queue pair fails, its `work` is a baseline: WorkShare::each at its creation.
    std::map<std::uint32_t, QueuePair> qps;
    // Maps a send CQN to its QPN.
    std::map<std::uint32_t, std::uint32_t> qp_of_cq;
    NumberPool cq_pairs;
    std::vector<WorkShare> shares;
    EventQueue async{.eqn = kAsyncEq};
    // What queue pairs did before they were destroyed.
    std::array<std::uint64_t, kCompletionEqs> earlier_events{};
    std::uint64_t earlier_shared_receives = 0;

    void raise(EventType type, std::uint32_t number);
    // A driver handles the events of a queue pair before it gives its number to another.
    void handle_events_of(std::uint32_t qpn);
  };
  // Caches each port's activity, so that one operation samples a port only once.
  using Instant = std::map<PortNumber, PortActivity>;

  [[nodiscard]] Result<std::vector<std::uint32_t>> plan(const State& state,
                                                        const NewQps& request) const;
  void add(State& state, std::uint32_t qpn, const NewQps& request) const;
  [[nodiscard]] QueuePair current(const State& state, QueuePair qp, Instant& instant) const;
  // Stops distributing work to `qp`, and returns its final snapshot.
  QueuePair stop(State& state, const QueuePair& qp) const;

  PortNumber first_port_;
  std::uint32_t ports_;
  Activity activity_;
  ProgramObjectsPtr programs_;
  Guarded<State> state_;
};

using ResourcesPtr = std::shared_ptr<Resources>;

}  // namespace hcafs::hw
