#include "mount/supervisor/cm_opening.h"

#include <sys/inotify.h>
#include <sys/syscall.h>

#include "fs/verbs/cm_file.h"
#include "hw/host/host.h"
#include "hw/os/process.h"
#include "hw/util/log.h"
#include "mount/supervisor/filter.h"
#include "mount/supervisor/handover.h"
#include "mount/supervisor/trapped_program.h"

namespace hcafs::mount {
namespace {

Result<std::set<int>> descriptors_of_stand_in(TrappedCall& call) {
  return call.fetch<std::set<int>>([](const Caller& caller) -> Result<std::set<int>> {
    const std::string folder = fmt::format("/proc/{}/fd/", caller.thread());
    std::set<int> found;
    for (const std::string& name : names_in(folder)) {
      if (real_link_at(folder + name) == "/dev/full") found.insert(std::stoi(name));
    }
    return found;
  });
}

}  // namespace

Result<std::int64_t> CmOpenings::answer(TrappedCall& call) {
  std::erase_if(under_way_, [now = RealTime::clock::now()](const auto& each) {
    return each.second.deadline < now;
  });
  if (call.number() == SYS_inotify_add_watch) {
    if (static_cast<std::uint32_t>(call.argument(2)) != IN_CREATE) return Error::left_to_kernel();
    return begin(call, process_of(call.thread()));
  }
  const auto found = std::ranges::find_if(
      under_way_, [&](const auto& each) { return each.second.thread == call.thread(); });
  if (found == under_way_.end()) return Error::left_to_kernel();
  if (call.number() == SYS_timerfd_create) return kTimerOfCmOpening;
  const Status finished = finish(call, found->second);
  if (finished.is_parked()) return finished.error();
  // The library ignores the result of close. Its commands then fail, as writes to /dev/full do.
  if (!finished) log_warning("a program gets no rdma_cm channel: {}", finished.error().reason);
  under_way_.erase(found);
  host_.world().gate.parking().request_retry();
  return 0;
}

Result<std::int64_t> CmOpenings::begin(TrappedCall& call, pid_t process) {
  constexpr std::string_view kWatched("/dev/char/", sizeof("/dev/char/"));
  const TextResult path = call.read(call.argument(1), kWatched.size());
  if (path.is_parked()) return path.error();
  if (!path || *path != kWatched) return Error::left_to_kernel();
  // The open of the node itself has failed, and the library must not find a stand-in instead.
  if (!host_.recent_cm_openers.contains(call.thread())) return Error{ENOENT, {}};
  if (!has_fuse_) {
    log_warning("a program gets no rdma_cm channel, because moving data takes FUSE");
    return Error{ENODEV, {}};
  }
  if (const auto other = under_way_.find(process);
      other != under_way_.end() && other->second.thread != call.thread())
    return call.call.park(other->second.deadline);
  std::size_t& handshakes = data_path_.connections().handshakes;
  Progress& progress = under_way_[process];
  if (!progress.presence) {
    ++handshakes;
    progress = {call.thread(),
                RealTime::clock::now() + std::chrono::minutes(1),
                {},
                {&handshakes, [](std::size_t* count) { --*count; }}};
  }
  progress.earlier = TRY(descriptors_of_stand_in(call));
  host_.recent_cm_openers.erase(call.thread());
  return 1;
}

Status CmOpenings::finish(TrappedCall& call, const Progress& progress) {
  std::set<int> added = TRY(descriptors_of_stand_in(call));
  std::erase_if(added, [&](int number) { return progress.earlier.contains(number); });
  if (added.size() != 1) return failure(ENOENT, "/dev/char/1:7 does not lead to /dev/full");
  auto& offer = call.call.memory<std::shared_ptr<const fs::PrivateFiles::Offer>>();
  if (!offer) {
    const hw::verbs::MemoryPtr memory = TRY(TrappedProgram(call, data_path_).memory({}));
    offer = TRY(fs::offer_cm_channel(data_path_, host_, memory, call.other_user()));
  }
  return hand_over_file(call, *offer, *added.begin(), data_path_.wake_descriptor());
}

}  // namespace hcafs::mount
