#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "hw/verbs/event_channel.h"
#include "hw/verbs/network.h"

namespace hcafs::hw::verbs {

class Qp;
class Region;
class Srq;
class Cq;
struct Nic;
struct XrcDomain;

// When each queue pair next has something to do.
class Timetable {
 public:
  void set(Qp& qp, RealTime due) {
    remove(qp);
    places_.emplace(&qp, queue_.emplace(due, &qp));
  }
  void remove(const Qp& qp) {
    if (const auto place = places_.extract(&qp)) queue_.erase(place.mapped());
  }
  [[nodiscard]] std::optional<RealTime> next() const {
    return queue_.empty() ? std::nullopt : std::optional(queue_.begin()->first);
  }
  // Returns null if none is due.
  Qp* take_due(RealTime now) {
    if (next().value_or(RealTime::max()) > now) return nullptr;
    Qp* qp = queue_.begin()->second;
    remove(*qp);
    return qp;
  }

 private:
  std::multimap<RealTime, Qp*> queue_;
  std::unordered_map<const Qp*, std::multimap<RealTime, Qp*>::iterator> places_;
};

// A queue pair that an error has taken out of RTS.
struct Casualty {
  PortId port;
  std::uint32_t qpn = 0;
  Meter error = 0;
  bool still_receives = false;
};

// What the objects of all devices share. All of it belongs to the engine's thread.
struct Commons {
  Network network;
  Timetable timetable;
  std::map<std::uint64_t, Nic*> nics;
  std::set<std::pair<Gid, Qp*>> multicast_members;
  std::set<std::shared_ptr<EventChannel>> backlogged;
  // The ports whose counters have moved since the model was last told.
  std::set<PortId> counted;
  std::function<void(const Casualty&)> report = [](const Casualty&) {};
  // Data passes through here on its way from one process to another.
  std::vector<char> bounce;
};

// Objects by their number. A number is not given out again until all others have been.
template <typename T>
class Directory {
 public:
  explicit Directory(std::uint32_t first) : first_(first), next_(first) {}

  std::uint32_t add(T* object) {
    while (!objects_.emplace(next_, object).second) step();
    const std::uint32_t number = next_;
    step();
    return number;
  }
  void remove(std::uint32_t number) { objects_.erase(number); }
  [[nodiscard]] T* find(std::uint32_t number) const {
    const auto found = objects_.find(number);
    return found != objects_.end() ? found->second : nullptr;
  }

 private:
  void step() { next_ = next_ < 0xffffff ? next_ + 1 : first_; }

  std::uint32_t first_;
  std::uint32_t next_;
  std::unordered_map<std::uint32_t, T*> objects_;
};

// Whatever a context has a handle of. An object keeps a shared pointer to each one that it uses.
class Object {
 public:
  Object() = default;
  virtual ~Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
};

// The device and the inode of a file.
using FileId = std::pair<std::uint64_t, std::uint64_t>;

// The hardware of one RDMA device. It lasts for as long as it has an object.
struct Nic {
  Nic(Commons& shared, std::uint64_t device, ProgramObjectsPtr snapshots)
      : commons(shared), id(device), published(std::move(snapshots)) {
    commons.nics[id] = this;
  }
  ~Nic() { commons.nics.erase(id); }
  Nic(const Nic&) = delete;
  Nic& operator=(const Nic&) = delete;

  Commons& commons;
  const std::uint64_t id;
  const ProgramObjectsPtr published;
  // These numbers start above those of the kernel's queues and of `qp create`.
  Directory<Object> pds{0x1000};
  Directory<Region> regions{0x1800};
  Directory<Cq> cqs{0x80000};
  Directory<Srq> srqs{0x200};
  std::unordered_map<std::uint32_t, Qp*> qps;
  std::map<FileId, std::weak_ptr<XrcDomain>> xrc_domains;
};

using NicPtr = std::shared_ptr<Nic>;

// Sends the events of one object.
class EventSource {
 public:
  // `source` is a copy of the program's end of the channel.
  EventSource(Commons& commons, std::shared_ptr<EventChannel> channel, SharedDescriptor source,
              std::uint64_t user_handle)
      : commons_(&commons),
        channel_(std::move(channel)),
        source_(std::move(source)),
        handle_(user_handle) {}

  void send(AsyncEvent type) { send_record(async_record(handle_, type)); }
  void send_completion_event();
  // Takes back the unread events, and sends no more. Returns how many the program has read.
  // libibverbs waits until so many have been acknowledged.
  std::uint32_t close();

 private:
  void send_record(std::string record);

  Commons* commons_;
  std::shared_ptr<EventChannel> channel_;
  SharedDescriptor source_;
  std::uint64_t handle_;
  std::uint32_t sent_ = 0;
};

}  // namespace hcafs::hw::verbs
