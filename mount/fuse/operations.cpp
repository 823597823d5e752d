#include "mount/fuse/operations.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/statvfs.h>
#include <sys/uio.h>

#include <climits>

#include "fs/vfs/node.h"
#include "hw/os/process.h"
#include "hw/util/exceptions.h"

namespace hcafs::mount {
namespace {

// The kernel is told of every change, so it may keep what it learns.
constexpr double kDay = 86400;

double attribute_timeout(const fs::Dentry& dentry) {
  return dentry.stream() != nullptr && dentry.stream()->seekable ? 0 : kDay;
}

void negotiate(void* operations, fuse_conn_info* connection) {
  constexpr unsigned kHasParallelWrites = 38;
  static_cast<Operations*>(operations)->has_parallel_writes =
      connection->proto_minor >= kHasParallelWrites;
  // Only doorbell pages are cached, and a fault on one needs no other page.
  connection->max_readahead = 0;
  // Older kernels cut a cached link to its st_size, which is 0 in sysfs.
  constexpr unsigned kKeepsLinksWhole = 43;
  if (connection->proto_minor >= kKeepsLinksWhole)
    connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
  connection->want &=
      ~static_cast<unsigned>(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_ASYNC_DIO | FUSE_CAP_IOCTL_DIR);
}

template <int kCode, typename... Args>
void always(fuse_req_t request, Args... /*args*/) {
  fuse_reply_err(request, kCode);
}

// These operations have the same answer for every file in sysfs. Most of them are refused.
fuse_lowlevel_ops sysfs_refusals() {
  fuse_lowlevel_ops all{};
  all.create = always<EACCES>;
  all.mkdir = always<EPERM>;
  all.rmdir = always<EPERM>;
  all.unlink = always<EPERM>;
  all.symlink = always<EPERM>;
  all.link = always<EPERM>;
  all.getxattr = always<ENODATA>;
  all.setxattr = always<EOPNOTSUPP>;
  all.removexattr = always<EOPNOTSUPP>;
  all.fsyncdir = always<EINVAL>;
  all.mknod = [](fuse_req_t request, fuse_ino_t, const char*, mode_t mode, dev_t) {
    fuse_reply_err(request, S_ISREG(mode) ? EACCES : EPERM);
  };
  all.rename = [](fuse_req_t request, fuse_ino_t, const char*, fuse_ino_t, const char*,
                  unsigned flags) { fuse_reply_err(request, flags != 0 ? EINVAL : EPERM); };
  all.listxattr = [](fuse_req_t request, fuse_ino_t, std::size_t size) {
    static_cast<void>(size == 0 ? fuse_reply_xattr(request, 0)
                                : fuse_reply_buf(request, nullptr, 0));
  };
  all.statfs = [](fuse_req_t request, fuse_ino_t) {
    struct statvfs empty {};
    empty.f_bsize = empty.f_frsize = fs::kPageSize;
    empty.f_namemax = NAME_MAX;
    fuse_reply_statfs(request, &empty);
  };
  return all;
}

// A change that has been made, whose answer waits for the invalidations.
struct Applied {
  std::optional<Result<std::size_t>> outcome;
};

Call call_of(const Reply& reply) {
  static const uid_t owner = geteuid();
  const fuse_ctx* caller = fuse_req_ctx(reply.peek());
  Call call(caller->pid);
  if (caller->uid != owner) call.other_user = caller->uid;
  return call;
}

// By hand, since libfuse 3.14's fuse_file_info has no FOPEN_STREAM. Without that, a thread that is
// blocked in read holds the file's position, and with it another thread's write.
bool reply_opened(Reply& reply, std::uint64_t handle, const fs::Stream* stream) {
  constexpr std::uint32_t kNoFlush = 1 << 5;         // FOPEN_NOFLUSH
  constexpr std::uint32_t kParallelWrites = 1 << 6;  // FOPEN_PARALLEL_DIRECT_WRITES
  // The page cache would freeze values, and tear them when their length changes.
  fuse_open_out opened{.fh = handle, .open_flags = FOPEN_DIRECT_IO};
  if (stream != nullptr && !stream->seekable) opened.open_flags |= FOPEN_NONSEEKABLE | FOPEN_STREAM;
  if (stream != nullptr && stream->is_private) opened.open_flags |= kParallelWrites;
  if (stream != nullptr && stream->is_mapped) opened.open_flags = 0;
  if (stream == nullptr || !stream->wants_flush) opened.open_flags |= kNoFlush;
  const iovec payload{&opened, sizeof(opened)};
  return fuse_reply_iov(reply.take(), &payload, 1) == 0;
}

struct Publication {
  // The number of the first pass over the kernel's cache that sees the call's changes.
  std::optional<std::uint64_t> pass;
  // The invalidator's marker, once that pass has ended.
  std::optional<std::uint64_t> marker;
};

struct ParkedReply {
  Reply reply;
  Parking& parking;
  bool interrupted = false;
};

}  // namespace

// No exception may pass through libfuse. After one, the Reply answers EIO.
template <auto kMethod, typename... Args>
void Operations::dispatch(fuse_req_t request, Args... args) {
  Reply reply(request);
  const auto work = [&] {
    (static_cast<Operations*>(fuse_req_userdata(request))->*kMethod)(reply, args...);
  };
  static_cast<void>(contain_exceptions("a request", std::cref(work)));
}

const fuse_lowlevel_ops& Operations::table() {
  static const fuse_lowlevel_ops operations = [] {
    fuse_lowlevel_ops all = sysfs_refusals();
    all.init = negotiate;
    all.lookup = dispatch<&Operations::lookup>;
    all.forget = dispatch<&Operations::forget>;
    all.getattr = dispatch<&Operations::getattr>;
    all.setattr = dispatch<&Operations::setattr>;
    all.readlink = dispatch<&Operations::readlink>;
    all.open = dispatch<&Operations::open>;
    all.read = dispatch<&Operations::read>;
    all.write = dispatch<&Operations::write>;
    all.lseek = dispatch<&Operations::lseek>;
    all.flush = dispatch<&Operations::flush>;
    all.release = dispatch<&Operations::release>;
    all.poll = dispatch<&Operations::poll>;
    all.ioctl = dispatch<&Operations::ioctl>;
    all.opendir = dispatch<&Operations::opendir>;
    all.readdir = dispatch<&Operations::readdir>;
    all.releasedir = dispatch<&Operations::releasedir>;
    return all;
  }();
  return operations;
}

template <typename Attempt>
void Operations::serve(Reply& reply, std::string_view operation, const fs::DentryPtr& dentry,
                       const Attempt& attempt) {
  Call call = call_of(reply);
  if (const auto outcome = attempt(call, reply); !outcome.is_parked())
    return reply.fail(outcome.code());
  if (closing_) return reply.fail(ENOTCONN);
  const auto parked = std::make_shared<ParkedReply>(ParkedReply{std::move(reply), parking_});
  // libfuse calls this with the request locked, so it may only mark and wake.
  const auto mark = [](fuse_req_t, void* data) {
    static_cast<ParkedReply*>(data)->interrupted = true;
    static_cast<ParkedReply*>(data)->parking.request_retry();
  };
  fuse_req_interrupt_func(parked->reply.peek(), mark, parked.get());
  parking_.park(std::move(call), [this, operation, dentry, parked, attempt](Call& again) {
    int outcome = ENOTCONN;
    again.is_interrupted = parked->interrupted;
    // A write that has been applied must not fail with EINTR, or the caller would repeat it.
    // Waiting for invalidations is brief, but waiting for the rest of a long write is not.
    if (parked->interrupted && !again.memory<Applied>().outcome &&
        (!again.has_effects || is_asked_to_end(again.pid()))) {
      outcome = vfs_.gate().refuse(again, {operation, *dentry}, {EINTR, {}}).code;
    } else if (!closing_) {
      const auto attempted = attempt(again, parked->reply);
      if (attempted.is_parked()) return false;
      outcome = attempted.code();
    }
    parked->reply.fail(outcome);
    return true;
  });
}

void Operations::publish() {
  // A small host is compared at once. On a large one, requests are served between short slices.
  Duration slice = std::chrono::microseconds(500);
  if (!inodes_.is_in_pass()) {
    const fs::FileSystem::Generation now = file_system_.generation();
    if (now == generation_) return;
    inodes_.begin_pass(now.faults != generation_.faults);
    ++begun_passes_;
    vfs_.prune();
    parking_.request_retry();
    generation_ = file_system_.generation();
    slice = Pacer::kSlice;
  }
  auto stale = inodes_.continue_pass(vfs_, RealTime::clock::now() + slice);
  if (!stale) return;
  invalidator_->send({std::move(*stale), after_generation_change});
  parking_.request_retry();
}

bool Operations::has_unpublished() {
  return inodes_.is_in_pass() || file_system_.generation() != generation_;
}

Status Operations::wait_until_published(Call& call) {
  auto& publication = call.memory<Publication>();
  if (!publication.pass) {
    publication.pass = begun_passes_ + (file_system_.generation() != generation_ ? 1 : 0);
    if (!inodes_.is_in_pass()) publish();
  }
  if (begun_passes_ - (inodes_.is_in_pass() ? 1 : 0) < *publication.pass) return call.park();
  if (!publication.marker) publication.marker = invalidator_->marker();
  return invalidator_->has_passed(*publication.marker) ? Status() : call.park();
}

template <typename Change>
Result<std::size_t> Operations::published(Call& call, Change change) {
  auto& applied = call.memory<Applied>();
  if (!applied.outcome) {
    if (closing_) return Error{ENOTCONN, {}};
    Result<std::size_t> outcome = change();
    if (outcome.is_parked()) return outcome;
    applied.outcome = std::move(outcome);
    // A write to a stream can make it readable.
    parking_.request_retry();
  }
  TRY(wait_until_published(call));
  return *applied.outcome;
}

bool Operations::notify_poller(Call& call, std::uint64_t handle) {
  const auto poller = pollers_.find(handle);
  if (poller == pollers_.end()) return true;
  const unsigned ready = fs::Vfs::poll(call, *files_.at(handle));
  if ((ready & ~std::exchange(poller->second.ready, ready)) != 0)
    fuse_lowlevel_notify_poll(poller->second.kernel.get());
  return false;
}

void Operations::drop_pages(InodeId inode, std::function<void()> done) {
  if (closing_) return;
  invalidator_->send({{{.inode = inode, .has_pages = true}}});
  parking_.park(Call(), [this, marker = invalidator_->marker(), done = std::move(done)](Call&) {
    if (!invalidator_->has_passed(marker)) return false;
    done();
    return true;
  });
}

void Operations::close_down() {
  closing_ = true;
  pollers_.clear();
  parking_.request_retry();
  parking_.retry();
}

void Operations::lookup(Reply& reply, fuse_ino_t parent, const char* name) {
  fuse_entry_param entry{};
  entry.entry_timeout = kDay;
  const fs::Directory* directory = inodes_.dentry(parent)->directory();
  const bool may_change = directory != nullptr && directory->changes_unannounced;
  if (fs::DentryPtr dentry = vfs_.lookup(inodes_.dentry(parent), name)) {
    if (may_change && !dentry->node->owner) entry.entry_timeout = 0;
    entry.attr = vfs_.stat(*dentry);
    entry.attr_timeout = attribute_timeout(*dentry);
    if (dentry->stream() != nullptr && dentry->stream()->writes_may_wait) entry.entry_timeout = 0;
    if (dentry->node->on_lookup) {
      dentry->node->on_lookup(fuse_req_ctx(reply.peek())->pid);
      entry.entry_timeout = 0;
    }
    entry.ino = inodes_.remember(parent, std::move(dentry));
    inodes_.note_links(entry.ino, entry.attr.st_nlink);
  } else if (vfs_.gate().trace() != nullptr) {
    // The kernel must not cache the miss, or the trace would show only the first.
    Call call = call_of(reply);
    vfs_.record_miss(call, *inodes_.dentry(parent), name);
    return reply.fail(ENOENT);
  } else if (may_change || std::string_view(name).size() > NAME_MAX ||
             !inodes_.remember_absence(parent, name)) {
    return reply.fail(ENOENT);
  }
  if (fuse_reply_entry(reply.take(), &entry) != 0) inodes_.forget(entry.ino, 1);
}

void Operations::forget(Reply& reply, fuse_ino_t inode, std::uint64_t lookups) {
  fuse_reply_none(reply.take());
  inodes_.forget(inode, lookups);
}

std::optional<std::uint64_t> Operations::seek(const fuse_file_info* file, int whence) {
  const auto handle = file != nullptr ? files_.find(file->fh) : files_.end();
  return handle != files_.end() && handle->second->stream ? handle->second->stream->seek(whence)
                                                          : std::nullopt;
}

// Only SEEK_DATA and SEEK_HOLE come here. Other files answer as generic_file_llseek does.
void Operations::lseek(Reply& reply, fuse_ino_t inode, off_t offset, int whence,
                       fuse_file_info* file) {
  const auto size = static_cast<off_t>(inodes_.dentry(inode)->node->size());
  if (const auto position = whence == SEEK_DATA ? seek(file, whence) : std::nullopt) {
    fuse_reply_lseek(reply.take(), static_cast<off_t>(*position));
  } else if (offset >= 0 && offset < size) {
    fuse_reply_lseek(reply.take(), whence == SEEK_DATA ? offset : size);
  } else {
    reply.fail(ENXIO);
  }
}

void Operations::getattr(Reply& reply, fuse_ino_t inode, fuse_file_info* file) {
  const fs::Dentry& dentry = *inodes_.dentry(inode);
  struct stat status = vfs_.stat(dentry);
  // The kernel names the open file only when SEEK_END needs the size.
  if (const auto position = seek(file, SEEK_END)) status.st_size = static_cast<off_t>(*position);
  inodes_.note_links(inode, status.st_nlink);
  fuse_reply_attr(reply.take(), &status, attribute_timeout(dentry));
}

// A change of size succeeds and does nothing, as in sysfs.
void Operations::setattr(Reply& reply, fuse_ino_t inode, struct stat* status, int which,
                         fuse_file_info* /*file*/) {
  fs::Metadata change;
  if ((which & FUSE_SET_ATTR_MODE) != 0) change.mode = status->st_mode & 07777;
  if ((which & FUSE_SET_ATTR_UID) != 0) change.uid = status->st_uid;
  if ((which & FUSE_SET_ATTR_GID) != 0) change.gid = status->st_gid;
  if ((which & FUSE_SET_ATTR_ATIME) != 0) change.accessed = status->st_atim;
  if ((which & FUSE_SET_ATTR_MTIME) != 0) change.modified = status->st_mtim;
  vfs_.change_metadata(*inodes_.dentry(inode), change);
  getattr(reply, inode, nullptr);
}

void Operations::readlink(Reply& reply, fuse_ino_t inode) {
  const fs::Symlink* link = inodes_.dentry(inode)->link();
  if (link == nullptr) return reply.fail(EINVAL);
  fuse_reply_readlink(reply.take(), link->target.c_str());
}

void Operations::open(Reply& reply, fuse_ino_t inode, fuse_file_info* file) {
  const fs::DentryPtr& dentry = inodes_.dentry(inode);
  serve(reply, "open", dentry,
        [this, inode, dentry, flags = file->flags](Call& call, Reply& answer) -> Status {
          auto result = call.remembers() && call.memory<Applied>().outcome
                            ? Error()
                            : vfs_.open(call, dentry, flags);
          // A fault's last hit uncovers a stand-in, which the next open must find.
          if (!result)
            return published(call, [&] { return Result<std::size_t>(result.error()); }).error();
          std::shared_ptr<fs::Handle> handle = std::move(result).take();
          if (handle->stream && dentry->stream()->is_mapped)
            handle->stream->drop_pages = [this, inode](std::function<void()> done) {
              drop_pages(inode, std::move(done));
            };
          const std::uint64_t number = next_handle_++;
          if (reply_opened(answer, number, dentry->stream()))
            files_.emplace(number, std::move(handle));
          return {};
        });
}

void Operations::read(Reply& reply, fuse_ino_t /*inode*/, std::size_t size, off_t offset,
                      fuse_file_info* file) {
  const auto& handle = files_.at(file->fh);
  if (handle->is_private()) {
    Call call;
    const TextResult bytes = handle->stream->read(call, static_cast<std::uint64_t>(offset), size);
    if (!bytes) return reply.fail(bytes.code());
    fuse_reply_buf(reply.take(), bytes->data(), bytes->size());
    return;
  }
  serve(reply, "read", handle->dentry,
        [this, handle, size, offset, flags = file->flags](Call& call, Reply& answer) -> Status {
          call.may_block = (flags & O_NONBLOCK) == 0;
          const std::string bytes =
              TRY(vfs_.read(call, *handle, static_cast<std::uint64_t>(offset), size));
          fuse_reply_buf(answer.take(), bytes.data(), bytes.size());
          return {};
        });
  // Reading a stream can finish a command, or change what it has ready.
  if (handle->stream) parking_.request_retry();
}

void Operations::write(Reply& reply, fuse_ino_t /*inode*/, const char* bytes, std::size_t size,
                       off_t /*offset*/, fuse_file_info* file) {
  const auto& handle = files_.at(file->fh);
  if (handle->is_private()) {
    return serve(reply, "write", handle->dentry,
                 [this, handle, text = std::string(bytes, size), flags = file->flags](
                     Call& call, Reply& answer) -> Status {
                   call.may_block = (flags & O_NONBLOCK) == 0;
                   call.holds_up_other_writes = !has_parallel_writes;
                   TRY(handle->stream->write(call, text));
                   fuse_reply_write(answer.take(), text.size());
                   return {};
                 });
  }
  serve(reply, "write", handle->dentry,
        [this, handle, text = std::string(bytes, size)](Call& call, Reply& answer) -> Status {
          const std::size_t taken =
              TRY(published(call, [&] { return vfs_.write(call, *handle, text); }));
          fuse_reply_write(answer.take(), taken);
          return {};
        });
}

void Operations::flush(Reply& reply, fuse_ino_t /*inode*/, fuse_file_info* file) {
  const auto& handle = files_.at(file->fh);
  if (!handle->stream || handle->is_private()) return reply.fail(0);
  serve(reply, "close", handle->dentry, [this, handle](Call& call, Reply&) -> Status {
    TRY(published(call, [&]() -> Result<std::size_t> {
      TRY(handle->stream->flush(call));
      return 0U;
    }));
    return {};
  });
}

void Operations::release(Reply& reply, fuse_ino_t /*inode*/, fuse_file_info* file) {
  if (pollers_.erase(file->fh) > 0) parking_.request_retry();
  files_.erase(file->fh);
  reply.fail(0);
}

void Operations::poll(Reply& reply, fuse_ino_t /*inode*/, fuse_file_info* file,
                      fuse_pollhandle* kernel) {
  Poller poller;
  poller.kernel.reset(kernel);
  Call call = call_of(reply);
  const unsigned ready = poller.ready = fs::Vfs::poll(call, *files_.at(file->fh));
  if (kernel != nullptr && pollers_.insert_or_assign(file->fh, std::move(poller)).second)
    parking_.park(Call(),
                  [this, handle = file->fh](Call& again) { return notify_poller(again, handle); });
  fuse_reply_poll(reply.take(), ready);
}

void Operations::ioctl(Reply& reply, fuse_ino_t /*inode*/, unsigned command, void* /*argument*/,
                       fuse_file_info* file, unsigned flags, const void* input,
                       std::size_t input_size, std::size_t output_size) {
  if ((flags & FUSE_IOCTL_DIR) != 0) return reply.fail(ENOTTY);
  Call call = call_of(reply);
  const auto answer = vfs_.ioctl(call, *files_.at(file->fh), command,
                                 {static_cast<const char*>(input), input_size});
  if (!answer) return reply.fail(answer.code());
  fuse_reply_ioctl(reply.take(), 0, answer->data(), std::min(answer->size(), output_size));
}

void Operations::opendir(Reply& reply, fuse_ino_t inode, fuse_file_info* /*file*/) {
  const fs::DentryPtr& dentry = inodes_.dentry(inode);
  serve(reply, "open", dentry, [this, dentry](Call& call, Reply& answer) -> Status {
    auto listing = TRY(vfs_.open_directory(call, dentry));
    fuse_file_info opened{};
    opened.fh = next_handle_++;
    if (fuse_reply_open(answer.take(), &opened) == 0)
      listings_.emplace(opened.fh, std::move(listing));
    return {};
  });
}

void Operations::readdir(Reply& reply, fuse_ino_t /*inode*/, std::size_t size, off_t offset,
                         fuse_file_info* file) {
  fs::Listing& listing = *listings_.at(file->fh);
  Call call = call_of(reply);
  if (const int code = offset == 0 ? vfs_.begin_listing(call, listing).code() : 0; code != 0)
    return reply.fail(code);
  std::string buffer(size, '\0');
  std::size_t used = 0;
  for (auto at = static_cast<std::size_t>(offset); at < listing.names.size(); ++at) {
    struct stat status {};
    status.st_ino = fs::inode_number(listing.names[at].key);
    status.st_mode = fs::listed_type(listing.names[at].entry.kind);
    const std::size_t needed = fuse_add_direntry(reply.peek(), buffer.data() + used, size - used,
                                                 listing.names[at].entry.name.c_str(), &status,
                                                 static_cast<off_t>(at + 1));
    if (needed > size - used) break;
    used += needed;
  }
  fuse_reply_buf(reply.take(), buffer.data(), used);
}

void Operations::releasedir(Reply& reply, fuse_ino_t /*inode*/, fuse_file_info* file) {
  listings_.erase(file->fh);
  reply.fail(0);
}

}  // namespace hcafs::mount
