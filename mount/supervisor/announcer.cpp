#include "mount/supervisor/announcer.h"

#include <linux/netlink.h>

#include "fs/abi/rdma_netlink.h"
#include "fs/net/route_messages.h"
#include "fs/sysfs/uevents.h"
#include "mount/supervisor/uevent_datagrams.h"

namespace hcafs::mount {

Announcer::Announcer(hw::Host& host, fs::Session& session, fs::NetworkView view,
                     NetlinkSockets& sockets, VerbsContexts& contexts)
    : host_(host),
      session_(session),
      view_(view),
      sockets_(sockets),
      contexts_(contexts),
      published_generation_(host.world().generation()),
      subscription_(host.subscribe([this](const hw::Event& event) { hear(event); })) {}

std::vector<fs::Notification> Announcer::uevents_of(const hw::Event& event) {
  constexpr unsigned kKernelGroup = 1;
  constexpr unsigned kUdevGroup = 2;
  std::vector<fs::Notification> all;
  if (view_ == fs::NetworkView::kContainer &&
      event.is<hw::event::NetdevAdded, hw::event::NetdevRemoved, hw::event::NetdevRenamed>())
    return all;
  for (std::string& uevent : fs::uevents_for(host_, event)) {
    uevent += fmt::format("SEQNUM={}{}", ++uevent_number_, '\0');
    all.push_back({kKernelGroup, uevent});
    all.push_back({kUdevGroup, as_from_udev(uevent)});
  }
  return all;
}

void Announcer::hear(const hw::Event& event) {
  if (sockets_.has_listener(NETLINK_KOBJECT_UEVENT))
    announce(NETLINK_KOBJECT_UEVENT, uevents_of(event));
  if (sockets_.has_listener(NETLINK_ROUTE)) announce(NETLINK_ROUTE, fs::route_notifications(event));
  if (sockets_.has_listener(NETLINK_RDMA) && view_ == fs::NetworkView::kHost)
    announce(NETLINK_RDMA, fs::rdma_notifications(event));
  if (contexts_.is_empty()) return;
  for (fs::VerbsEvents& events : fs::verbs_events_for(event))
    when_published([this, events = std::move(events)] { contexts_.send(events); });
}

void Announcer::announce(int protocol, std::vector<fs::Notification> notifications) {
  if (!notifications.empty())
    when_published([this, protocol, notifications = std::move(notifications)] {
      sockets_.send(protocol, notifications);
    });
}

void Announcer::when_published(std::function<void()> job) {
  hw::World& world = host_.world();
  if (waiting_batches_ == 0 && world.generation() == published_generation_) return job();
  if (const auto batch = open_batch_.lock()) return batch->push_back(std::move(job));
  const auto batch = std::make_shared<std::deque<std::function<void()>>>(1, std::move(job));
  open_batch_ = batch;
  ++waiting_batches_;
  world.gate.parking().park(Call(),
                            [this, batch, alive = std::weak_ptr(subscription_),
                             generation = std::optional<std::uint64_t>()](Call& call) mutable {
                              if (alive.expired()) return true;
                              // What comes after the first attempt needs a publication of its own.
                              if (!generation) {
                                generation = host_.world().generation();
                                open_batch_.reset();
                              }
                              if (!session_.wait_until_published(call)) return false;
                              published_generation_ = *generation;
                              --waiting_batches_;
                              for (const auto& each : *batch) each();
                              return true;
                            });
}

}  // namespace hcafs::mount
