#include "mount/supervisor/verbs_contexts.h"

#include <sys/socket.h>

namespace hcafs::mount {

VerbsContexts::~VerbsContexts() {
  for (const auto& [key, context] : contexts_) loop_.unwatch(key.second);
}

Status VerbsContexts::add(const hw::Device& device, std::shared_ptr<const Descriptor> sink,
                          std::optional<uid_t> other_user) {
  // Each costs the daemon a descriptor, whichever supervisor has it.
  static const auto quota = std::make_shared<fs::Quota>(1024, 2048);
  const Key key{device.id(), sink->get()};
  Context& context = contexts_[key];
  context.sink = std::move(sink);
  context.share.open(quota, other_user);
  if (!context.share.set(1)) {
    contexts_.erase(key);
    return failure(ENOMEM, "this user has too many contexts");
  }
  loop_.watch(key.second, [this, key] {
    // The loop may report what happened to an earlier descriptor of that number.
    if (char byte = 0; recv(key.second, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0 || errno != EAGAIN)
      remove(key);
  });
  return {};
}

void VerbsContexts::remove(const Key& key) {
  loop_.unwatch(key.second);
  contexts_.erase(key);
}

void VerbsContexts::send(const fs::VerbsEvents& events) {
  const std::uint64_t id = events.device->id();
  for (auto next = contexts_.lower_bound({id, 0});
       next != contexts_.end() && next->first.first == id;) {
    const Key key = (next++)->first;
    for (const std::string& record : events.records)
      ::send(key.second, record.data(), record.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (events.are_last) remove(key);
  }
}

}  // namespace hcafs::mount
