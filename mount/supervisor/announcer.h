#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "fs/vfs/network_view.h"
#include "fs/vfs/session.h"
#include "mount/supervisor/netlink_sockets.h"
#include "mount/supervisor/verbs_contexts.h"

namespace hcafs::mount {

// Tells one listener's clients of the model's events: by uevents, netlink notifications and verbs
// events. A client that hears of a new name can look it up at once.
class Announcer {
 public:
  Announcer(hw::Host& host, fs::Session& session, fs::NetworkView view, NetlinkSockets& sockets,
            VerbsContexts& contexts);

 private:
  void hear(const hw::Event& event);
  [[nodiscard]] std::vector<fs::Notification> uevents_of(const hw::Event& event);
  void announce(int protocol, std::vector<fs::Notification> notifications);
  // Runs `job` once the kernel has dropped the names that are no longer true.
  void when_published(std::function<void()> job);

  hw::Host& host_;
  fs::Session& session_;
  fs::NetworkView view_;
  NetlinkSockets& sockets_;
  VerbsContexts& contexts_;
  // The world's generation at the last publication that we waited for.
  std::uint64_t published_generation_;
  // What the parked call is to run. That call may outlive us.
  std::weak_ptr<std::deque<std::function<void()>>> open_batch_;
  std::size_t waiting_batches_ = 0;
  std::uint64_t uevent_number_ = 0;
  hw::Subscription subscription_;
};

}  // namespace hcafs::mount
