#include "mount/nofuse/file_server.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include "hw/os/process.h"
#include "mount/graft/mounts.h"
#include "mount/nofuse/file_status.h"
#include "mount/nofuse/layout.h"
#include "mount/nofuse/shell_signals.h"

namespace hcafs::mount {

Result<std::unique_ptr<FileServer>> FileServer::create(fs::FileSystem& file_system,
                                                       const GraftOptions& options,
                                                       std::span<const unsigned> ioctls) {
  auto server = std::make_unique<FileServer>(file_system, ioctls);
  if (!server->loop_.is_usable())
    return failure(EMFILE, "too few file descriptors are left: see ulimit -n");
  TRY(lay_out_graft(server->map_, server->vfs_, options));
  return server;
}

FileServer::FileServer(fs::FileSystem& file_system, std::span<const unsigned> ioctls)
    : file_system_(file_system),
      vfs_(file_system.vfs()),
      ioctls_(ioctls),
      loop_(vfs_.gate().parking()) {
  waiting_.emplace(loop_, vfs_.gate().parking());
  loop_.add_timer(
      {[this] { return file_system_.time_to_next(); }, [this] { file_system_.run_due(); }});
}

FileServer::~FileServer() { vfs_.gate().parking().clear(); }

std::vector<ExtraTrap> FileServer::traps() const {
  std::vector<ExtraTrap> all = PathCalls::traps();
  std::ranges::move(DescriptorCalls::traps(ioctls_), std::back_inserter(all));
  all.push_back(trap_on_child_handlers());
  return all;
}

void FileServer::reserve_virtual_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit = {std::min<rlim_t>(limit.rlim_cur, kFirstVirtual),
           std::min<rlim_t>(limit.rlim_max, kFirstVirtual)};
  setrlimit(RLIMIT_NOFILE, &limit);
}

Result<std::int64_t> FileServer::attempt(TrappedCall& call, bool is_about_path) {
  // `echo ... > control; cat state` keeps its order, although the write has returned at once.
  if (!call.call.remembers() && files_.is_in_long_write()) return call.call.park();
  note_changes();
  return is_about_path ? path_calls_.answer(call) : descriptor_calls_.answer(call);
}

bool FileServer::take_call(const std::shared_ptr<TrappedCall>& call) {
  if (call->number() == SYS_rt_sigaction) {
    restart_calls_of_shell(*call);
    call->continue_in_kernel();
    return true;
  }
  files_.catch_up();
  const bool is_about_path = PathCalls::takes(call->number());
  if (!is_about_path && !DescriptorCalls::takes(*call, ioctls_)) return false;
  const Result<std::int64_t> outcome = attempt(*call, is_about_path);
  // The supervisor has a trap of its own on this call.
  if (outcome.is_left_to_kernel() && call->number() == SYS_inotify_add_watch) return false;
  if (!outcome.is_parked()) {
    call->answer(outcome);
    return true;
  }
  const RealTime patience = RealTime::clock::now() + kSignalCheckPeriod;
  waiting_.value().park(call, [this, call = call.get(), is_about_path, patience] {
    Result<std::int64_t> later = attempt(*call, is_about_path);
    // As through FUSE, a write that has begun is interrupted only by a signal that ends a program.
    if (later.is_parked() && RealTime::clock::now() >= patience && !files_.is_in_long_write() &&
        has_pending_signal(call->thread()) &&
        (!call->call.has_effects || is_asked_to_end(call->thread())))
      later = Error{EINTR, {}};
    if (later.is_parked()) {
      call->park_until_signal_check();
      return false;
    }
    call->answer(later);
    return true;
  });
  return true;
}

Status FileServer::wait_until_published(Call& /*call*/) {
  files_.catch_up();
  return {};
}

void FileServer::note_changes() {
  if (generation_ == file_system_.generation()) return;
  vfs_.prune();
  files_.prune();
  map_.forget_paths();
  vfs_.gate().parking().request_retry();
  generation_ = file_system_.generation();
}

Status FileServer::serve() {
  while (!stopping_) {
    loop_.turn(true);
    files_.copy_logs();
    note_changes();
  }
  return {};
}

Status FileServer::finish() {
  files_.catch_up();
  return files_.unreported_refusal();
}

bool is_served_without_fuse() { return device_of(kGraftedMount) == kServedDevice; }

}  // namespace hcafs::mount
