#include "hw/verbs/context.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace hcafs::hw::verbs {

void Context::forget_closed_channels() {
  std::erase_if(channels_, [](const auto& each) { return each.second.events->is_abandoned(); });
}

Result<Descriptor> Context::add_channel() {
  auto [sink, source] = TRY(connected_pair());
  // Nothing reads this end, so the program must not be able to queue data or descriptors on it.
  shutdown(sink.get(), SHUT_RD);
  struct stat status {};
  fstat(source.get(), &status);
  channels_[{status.st_dev, status.st_ino}] = {
      std::make_shared<EventChannel>(std::make_shared<Descriptor>(std::move(sink)))};
  return std::move(source);
}

Result<EventSource> Context::completion_events(const FileId& file, const Descriptor& copy,
                                               std::uint64_t user_handle) {
  const auto found = channels_.find(file);
  // The program may have changed its descriptor between the two looks at it.
  if (struct stat status{}; found == channels_.end() || fstat(copy.get(), &status) != 0 ||
                            FileId(status.st_dev, status.st_ino) != file)
    return failure(EBADF, "the descriptor is no completion channel of this context");
  SharedDescriptor source = found->second.source.lock();
  if (!source)
    found->second.source = source =
        std::make_shared<Descriptor>(fcntl(copy.get(), F_DUPFD_CLOEXEC, 0));
  if (!*source) return failure(ENOMEM, "the daemon has no descriptor left");
  return EventSource(nic->commons, found->second.events, source, user_handle);
}

}  // namespace hcafs::hw::verbs
