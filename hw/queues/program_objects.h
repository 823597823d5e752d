#pragma once

#include <sys/types.h>

#include <functional>
#include <future>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "hw/queues/queues.h"
#include "hw/util/guarded.h"

namespace hcafs::hw {

// These are snapshots of the objects that programs have made through verbs and rdma_cm. The
// resource dump and RDMA netlink show them.

struct Owner {
  // The process's id as the daemon sees it, and as the process itself does.
  pid_t process = 0;
  pid_t own_id = 0;
  std::uint64_t pid_namespace = 0;
  std::uint32_t context = 0;
};

struct ProgramContext {
  Owner owner;
};

struct ProgramPd {
  Owner owner;
};

struct ProgramMr {
  Owner owner;
  std::uint32_t pdn = 0;
  std::uint32_t key = 0;
  // The address by which work requests name its first byte.
  std::uint64_t iova = 0;
  std::uint64_t length = 0;
};

// A ring in a program's memory, and the doorbell record that goes with it.
struct RingPlace {
  std::uint64_t address = 0;
  std::uint64_t record = 0;
  // Both are powers of two, but a queue pair's ring may have no entries.
  std::uint32_t entries = 0;
  std::uint32_t stride = 64;

  [[nodiscard]] std::uint64_t bytes() const { return std::uint64_t{entries} * stride; }
  [[nodiscard]] std::uint64_t slot(std::uint32_t index) const {
    return address + std::uint64_t{index & (entries - 1)} * stride;
  }
};

struct ProgramCq {
  Owner owner;
  std::uint32_t cqn = 0;
  RingPlace ring;
  std::uint32_t vector = 0;
  std::uint32_t produced = 0;
  // As of the last look at the doorbell record.
  std::uint32_t consumed = 0;
  bool is_armed = false;
  bool has_overflowed = false;
};

struct ProgramSrq {
  Owner owner;
  std::uint32_t srqn = 0;
  std::uint32_t pdn = 0;
  RingPlace ring;
  // Only an XRC SRQ has a completion queue of its own.
  std::optional<std::uint32_t> cqn;
  std::uint32_t limit = 0;
  std::uint16_t consumed = 0;
};

// enum ib_qp_type.
enum class Service : std::uint8_t { kRc = 2, kUc, kUd, kXrcSend = 9, kXrcReceive };
inline constexpr Word<Service> kServices[] = {{"rc", Service::kRc},
                                              {"uc", Service::kUc},
                                              {"ud", Service::kUd},
                                              {"xrc_send", Service::kXrcSend},
                                              {"xrc_receive", Service::kXrcReceive}};

// enum ib_qp_state.
enum class Stage : std::uint8_t { kReset, kInit, kRtr, kRts, kDrained, kSendError, kError };
inline constexpr Word<Stage> kStages[] = {
    {"reset", Stage::kReset}, {"init", Stage::kInit},          {"rtr", Stage::kRtr},
    {"rts", Stage::kRts},     {"sq_drained", Stage::kDrained}, {"sq_error", Stage::kSendError},
    {"error", Stage::kError}};

struct AddressVector {
  Gid gid{};
  std::uint32_t flow_label = 0;
  Lid lid = 0;
  std::uint8_t source_gid_index = 0;
  std::uint8_t hop_limit = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t service_level = 0;
  std::uint8_t path_bits = 0;
  std::uint8_t static_rate = 0;
  bool is_global = false;
};

// What ibv_modify_qp sets.
struct QpAttributes {
  AddressVector path;
  std::uint32_t qkey = 0;
  std::uint32_t receive_psn = 0;
  std::uint32_t send_psn = 0;
  std::uint32_t remote_qpn = 0;
  std::uint32_t access = 0;
  std::uint16_t pkey_index = 0;
  std::uint8_t port = 0;
  // An enum ib_mtu.
  std::uint8_t mtu = 0;
  std::uint8_t timeout = 0;
  std::uint8_t retries = 0;
  std::uint8_t rnr_retries = 0;
  std::uint8_t min_rnr_timer = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t responder_resources = 0;
};

struct ProgramQp {
  Owner owner;
  std::uint32_t qpn = 0;
  Service service = Service::kRc;
  Stage stage = Stage::kReset;
  QpAttributes attributes;
  std::uint32_t pdn = 0;
  // A CQN is 0 if the queue pair has no such queue.
  std::uint32_t send_cq = 0;
  std::uint32_t receive_cq = 0;
  std::optional<std::uint32_t> srqn;
  std::uint32_t user_index = 0;
  RingPlace sends;
  RingPlace receives;
  // The send counters count blocks of 64 bytes. All four wrap.
  std::uint16_t sends_posted = 0;
  std::uint16_t sends_done = 0;
  std::uint16_t receives_posted = 0;
  std::uint16_t receives_done = 0;
  std::uint8_t retries_used = 0;
  std::uint8_t rnr_retries_used = 0;

  [[nodiscard]] bool is_reliable() const {
    return service != Service::kUc && service != Service::kUd;
  }
  [[nodiscard]] bool has_failed() const { return stage >= Stage::kSendError; }
};

struct ProgramCmId {
  Owner owner;
  PortNumber port = 0;
  std::uint16_t port_space = 0;
  // An enum rdma_cm_state.
  std::uint8_t state = 0;
  Service service = Service::kRc;
  std::uint32_t qpn = 0;
  // Each is a struct sockaddr_in or a struct sockaddr_in6, or is empty.
  std::string source;
  std::string destination;
};

enum class RingKind : std::uint8_t { kSend, kReceive, kShared, kCompletion };

// What a ring in a program's memory held at one moment.
struct RingCopy {
  RingPlace place;
  // The entries from `consumed` up to `produced` are the active ones.
  std::uint64_t consumed = 0;
  std::uint64_t produced = 0;
  // It is shorter than the ring if the ring is very large, or could not be read.
  std::string bytes;
};

// The objects of one device, each kind by its number. The verbs engine's thread publishes them.
class ProgramObjects {
 public:
  template <typename T>
  void put(std::uint32_t number, const T& object) {
    tables_.with([&](Tables& all) { std::get<Table<T>>(all).insert_or_assign(number, object); });
  }
  template <typename T>
  void erase(std::uint32_t number) {
    tables_.with([&](Tables& all) { std::get<Table<T>>(all).erase(number); });
  }
  template <typename T>
  [[nodiscard]] std::optional<T> find(std::uint32_t number) const {
    return tables_.with([&](const Tables& all) {
      const auto found = std::get<Table<T>>(all).find(number);
      return found != std::get<Table<T>>(all).end() ? std::optional(found->second) : std::nullopt;
    });
  }
  // The lowest number in use that is `from` or more.
  template <typename T>
  [[nodiscard]] std::optional<std::uint32_t> next(std::uint32_t from) const {
    return tables_.with([&](const Tables& all) {
      const auto found = std::get<Table<T>>(all).lower_bound(from);
      return found != std::get<Table<T>>(all).end() ? std::optional(found->first) : std::nullopt;
    });
  }
  template <typename T>
  [[nodiscard]] std::map<std::uint32_t, T> all() const {
    return tables_.with([](const Tables& each) { return std::get<Table<T>>(each); });
  }
  template <typename T>
  [[nodiscard]] std::size_t count() const {
    return tables_.with([](const Tables& each) { return std::get<Table<T>>(each).size(); });
  }

  // The other members are for the model's thread. The functions are set before any object exists.

  // Asks the engine for a ring. Parked calls are attempted again once the copy is ready.
  std::function<std::shared_future<RingCopy>(RingKind, std::uint32_t number)> copy_ring;
  // Makes the protocol error of that meter happen to a queue pair. The caller has counted it.
  std::function<void(std::uint32_t qpn, std::uint8_t meter, std::uint64_t count)> inject_error;
  std::uint32_t last_qpn = 0xff;
  std::uint32_t last_context = 0;

 private:
  template <typename T>
  using Table = std::map<std::uint32_t, T>;
  using Tables =
      std::tuple<Table<ProgramContext>, Table<ProgramPd>, Table<ProgramMr>, Table<ProgramCq>,
                 Table<ProgramSrq>, Table<ProgramQp>, Table<ProgramCmId>>;

  Guarded<Tables> tables_;
};

using ProgramObjectsPtr = std::shared_ptr<ProgramObjects>;

}  // namespace hcafs::hw
