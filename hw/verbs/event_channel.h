#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "hw/os/descriptor.h"

namespace hcafs::hw::verbs {

// enum ib_event_type.
enum class AsyncEvent : std::uint8_t {
  kCqError,
  kQpFatal,
  kInvalidRequest,
  kAccessError,
  kEstablished,
  kSendsDrained,
  kDeviceFatal = 8,
  kPortActive,
  kPortError,
  kLidChange,
  kPkeyChange,
  kSmChange,
  kSrqLimit = 15,
  kLastWqe,
  kClientReregister,
  kGidChange
};

// A struct ib_uverbs_async_event_desc.
std::string async_record(std::uint64_t element, AsyncEvent type);

using SharedDescriptor = std::shared_ptr<const Descriptor>;

// A socket from which a program reads completion events or asynchronous events. Each record starts
// with the program's own handle of the object that it is about.
class EventChannel {
 public:
  explicit EventChannel(SharedDescriptor sink) : sink_(std::move(sink)) {}

  // Returns false if the record was dropped, because the program has left too many unread.
  bool send(std::string record);
  // Whether records wait for room in the socket.
  [[nodiscard]] bool has_backlog() const { return !backlog_.empty(); }
  void flush();
  // Takes back the unread records of an object, and returns how many there were. `source` is a copy
  // of the program's end.
  std::uint32_t withdraw(std::uint64_t handle, const Descriptor& source);
  // Whether every copy of the program's end has been closed.
  [[nodiscard]] bool is_abandoned() const;

 private:
  SharedDescriptor sink_;
  std::deque<std::string> backlog_;
};

}  // namespace hcafs::hw::verbs
