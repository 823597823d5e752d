#pragma once

#include <map>
#include <memory>
#include <optional>

#include "fs/verbs/verbs_events.h"
#include "fs/vfs/quota.h"
#include "hw/os/descriptor.h"
#include "hw/sim/event_loop.h"

namespace hcafs::mount {

// The open verbs contexts, as far as their asynchronous events go. Each is our end of a socket
// pair, whose buffer bounds what a client that never reads can cost.
class VerbsContexts {
 public:
  explicit VerbsContexts(EventLoop& loop) : loop_(loop) {}
  ~VerbsContexts();
  VerbsContexts(const VerbsContexts&) = delete;
  VerbsContexts& operator=(const VerbsContexts&) = delete;

  // It lasts until the client closes its end. `other_user` is as in Call.
  Status add(const hw::Device& device, std::shared_ptr<const Descriptor> sink,
             std::optional<uid_t> other_user);
  [[nodiscard]] bool is_empty() const { return contexts_.empty(); }
  void send(const fs::VerbsEvents& events);

 private:
  // The device's id, and the number of the sink.
  using Key = std::pair<std::uint64_t, int>;
  struct Context {
    std::shared_ptr<const Descriptor> sink;
    fs::Quota::Share share;
  };

  void remove(const Key& key);

  EventLoop& loop_;
  std::map<Key, Context> contexts_;
};

}  // namespace hcafs::mount
