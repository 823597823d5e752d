#include "mount/supervisor/client_worker.h"

#include <fcntl.h>

namespace hcafs::mount {

Result<std::shared_ptr<ClientWorker>> ClientWorker::start(std::unique_ptr<fs::Quota::Share> share) {
  auto client = std::make_shared<ClientWorker>();
  client->kept_->share = std::move(share);
  client->worker_ = TRY(Worker::start(client->kept_));
  return client;
}

Status ClientWorker::keep_listener(const Descriptor& listener) {
  kept_->listener = Descriptor(fcntl(listener.get(), F_DUPFD_CLOEXEC, 0));
  return kept_->listener ? Status() : system_failure("cannot copy the listener");
}

void ClientWorker::discard(Descriptor file) {
  if (file) post([kept = std::make_shared<Descriptor>(std::move(file))] { kept->close(); });
}

bool ClientWorker::is_swamped() const {
  constexpr std::size_t kMostJobs = 256;
  return worker_->waiting_jobs() >= kMostJobs;
}

}  // namespace hcafs::mount
