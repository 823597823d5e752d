#include "mount/nofuse/open_files.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "hw/os/process.h"
#include "hw/util/log.h"
#include "hw/util/numbers.h"
#include "mount/supervisor/stand_ins.h"

namespace hcafs::mount {
namespace {

constexpr std::string_view kMemoryPrefix = "/memfd:hcafs-file-";

std::uint64_t key_of(const Place& place) {
  return mix(place.dentry ? place.dentry->key : 0, place.path);
}

fs::Delivery delivery_of(const fs::Dentry& dentry) {
  return dentry.stream() != nullptr ? dentry.stream()->delivery : fs::Delivery::kWhole;
}

Status fill_memory(const Descriptor& memory, std::string_view bytes) {
  return std::cmp_equal(pwrite(memory.get(), bytes.data(), bytes.size(), 0), bytes.size())
             ? Status()
             : system_failure("memfd", ENOMEM);
}

}  // namespace

Result<std::int64_t> OpenFiles::Slot::fill(const Descriptor& file) const {
  return TRY(call.caller().return_descriptor(file, close_on_exec, number));
}

OpenFiles::~OpenFiles() {
  while (!sockets_.empty()) drop_socket(std::string(sockets_.begin()->first));
  while (!virtuals_.empty()) drop_virtual(virtuals_.begin()->first);
}

Result<ServedFilePtr> OpenFiles::pass_gate(Call& call, const Place& place, int flags) {
  auto file = std::make_shared<ServedFile>(ServedFile{place, flags});
  if (!place.dentry) return file;
  if (place.dentry->directory() != nullptr) {
    file->listing = TRY(vfs_.open_directory(call, place.dentry));
  } else {
    file->handle = TRY(vfs_.open(call, place.dentry, flags));
  }
  return file;
}

Result<std::int64_t> OpenFiles::open(TrappedCall& call, const Place& place, int flags) {
  const Slot slot{call, (flags & O_CLOEXEC) != 0};
  if ((flags & O_PATH) != 0) return slot.fill(TRY(memory_for(place, "")));
  const fs::Stream* stream = place.dentry ? place.dentry->stream() : nullptr;
  // The first verb on a stand-in passes the gate as its open.
  if (stream != nullptr && stream->stand_in &&
      !vfs_.gate().faults().will_fail_next(place.dentry->fault_key(), Access::kOpen))
    return slot.fill(labelled_stand_in(*stream->stand_in));
  auto& file = call.call.memory<ServedFilePtr>();
  if (!file) file = TRY(pass_gate(call.call, place, flags));
  if (!file->handle)
    return (flags & O_DIRECTORY) != 0 ? give_socket(slot, file) : give_virtual(call, file);
  const fs::Delivery delivery = delivery_of(*place.dentry);
  if (delivery == fs::Delivery::kDatagrams && file->may_read()) return give_socket(slot, file);
  if (delivery == fs::Delivery::kByCall || file->may_write()) return give_virtual(call, file);
  const TextResult bytes = delivery == fs::Delivery::kWhole
                               ? read_to_end(vfs_, call.call, *file->handle)
                               : as_step<Log>(call.call, [&](Call& step) {
                                   return vfs_.read(step, *file->handle, 0, 1);
                                 });
  if (bytes.is_parked()) return bytes.error();
  // Parsers tell a failed read from a failed open, and a healthy host has files of that kind.
  file->drawn_code = bytes.code();
  if (!bytes) return give_virtual(call, file);
  return slot.fill(
      TRY(delivery == fs::Delivery::kWhole ? memory_for(place, *bytes) : log_for(place)));
}

Result<std::int64_t> OpenFiles::duplicate(TrappedCall& call, const ServedFilePtr& file,
                                          std::optional<int> number, bool close_on_exec) {
  const Slot slot{call, close_on_exec, number};
  if (!file->handle) return give_socket(slot, file);
  const fs::Dentry& dentry = *file->place.dentry;
  if (file->may_read() && delivery_of(dentry) == fs::Delivery::kDatagrams)
    return give_socket(slot, file);
  if (file->may_read() && file->may_write()) {
    log_warning(
        "without FUSE, a shell cannot open {} for both reading and writing: use hcafs ctl or "
        "hcafs dump",
        file->place.path);
    return Error{EOPNOTSUPP, {}};
  }
  if (file->may_read()) {
    if (file->drawn_code != 0) return Error{std::exchange(file->drawn_code, 0), {}};
    return slot.fill(
        TRY(memory_for(file->place, TRY(read_to_end(vfs_, call.call, *file->handle)))));
  }
  // The writes that follow cannot fail, so a fault that is about to fail one fails this call.
  if (call.call.remembers() ||
      vfs_.gate().faults().will_fail_next(dentry.fault_key(), Access::kWrite))
    TRY(vfs_.write(call.call, *file->handle, ""));
  return give_socket(slot, file);
}

Status OpenFiles::renew(TrappedCall& call, int number, const Place& place) {
  if (place.is_missing) return Error{ENODEV, {}};
  if (!place.dentry || place.dentry->directory() != nullptr || place.dentry->link() != nullptr ||
      delivery_of(*place.dentry) != fs::Delivery::kWhole)
    return {};
  auto& handle = call.call.memory<fs::Handle>();
  if (!std::exchange(handle.dentry, place.dentry) && place.dentry->stream() != nullptr)
    handle.stream = TRY(place.dentry->stream()->open(call.call, O_RDONLY));
  const std::string bytes = TRY(read_to_end(vfs_, call.call, handle));
  // The program may have put another file there in the meantime.
  const Descriptor memory =
      TRY(Descriptor::open(descriptor_path(call.thread(), number), O_WRONLY | O_NONBLOCK));
  const auto target = find(real_link_at(descriptor_path(getpid(), memory.get())));
  if (!target || target->place.dentry != place.dentry) return Error{EBADF, {}};
  TRY(fill_memory(memory, bytes));
  return ftruncate(memory.get(), std::ssize(bytes)) == 0 ? Status() : system_failure("memfd");
}

Result<Descriptor> OpenFiles::memory_for(const Place& place, std::string_view bytes) {
  const std::uint64_t key = key_of(place);
  memories_.try_emplace(key, place);
  const std::string name =
      fmt::format("{}{}", kMemoryPrefix.substr(kMemoryPrefix.find(':') + 1), key);
  Descriptor memory(memfd_create(name.c_str(), MFD_CLOEXEC));
  if (!memory) return Error{ENFILE, {}};
  TRY(fill_memory(memory, bytes));
  return memory;
}

Result<Descriptor> OpenFiles::log_for(const Place& place) {
  auto known = logs_.find(key_of(place));
  if (known == logs_.end()) {
    Call call;
    Log log{TRY(place.dentry->stream()->open(call, O_RDONLY))};
    log.memory = TRY(memory_for(place, ""));
    known = logs_.emplace(key_of(place), std::move(log)).first;
  }
  copy_logs();
  // Each reader needs a position of its own.
  return Descriptor::open(descriptor_path(getpid(), known->second.memory.get()), O_RDONLY);
}

Result<std::int64_t> OpenFiles::give_socket(const Slot& slot, const ServedFilePtr& file) {
  constexpr std::size_t kMostSeekable = 64;
  auto ends = connected_pair();
  if (!ends) return Error{ENFILE, {}};
  auto [own_end, program_end] = std::move(ends).take();
  const auto socket = std::make_shared<SocketFile>(
      vfs_, file, std::move(own_end), program_end, slot.call.thread(),
      [this](const ServedFile& refused, const Error& error) { note_refusal(refused, error); });
  Call first;
  if (file->handle) socket->serve(first);
  if ((file->flags & O_NONBLOCK) != 0) {
    // A reader that outran us would take EAGAIN for the end of the stream.
    if (socket->is_behind() && !slot.number) {
      file->position = 0;
      return give_virtual(slot.call, file);
    }
    fcntl(program_end.get(), F_SETFL, O_NONBLOCK);
  }
  const std::int64_t number = TRY(slot.fill(program_end));
  struct stat status {};
  fstat(program_end.get(), &status);
  const std::string link = fmt::format("socket:[{}]", status.st_ino);
  sockets_[link] = socket;
  if (!file->handle) {
    loop_.watch(socket->descriptor(), [this, link] {
      if (Call call; !sockets_.at(link)->serve(call)) drop_socket(link);
    });
    return number;
  }
  Parking& parking = vfs_.gate().parking();
  loop_.watch(socket->descriptor(), [&parking] { parking.request_retry(); });
  loop_.watch_for(socket->descriptor(), EPOLLIN | EPOLLOUT | EPOLLET);
  parking.park(std::move(first), [this, link, weak = std::weak_ptr(socket)](Call& parked) {
    const std::shared_ptr<SocketFile> alive = weak.lock();
    if (alive && alive->serve(parked)) return false;
    if (alive) drop_socket(link);
    return true;
  });
  if (const fs::Stream* stream = file->place.dentry->stream();
      stream != nullptr && stream->seekable && file->may_read()) {
    seekable_ends_.emplace_back(socket.get(), std::move(program_end));
    if (seekable_ends_.size() > kMostSeekable) seekable_ends_.pop_front();
  }
  return number;
}

void OpenFiles::drop_socket(const std::string& link) {
  const std::shared_ptr<SocketFile> socket = sockets_.at(link);
  loop_.unwatch(socket->descriptor());
  std::erase_if(seekable_ends_, [&](const auto& each) { return each.first == socket.get(); });
  sockets_.erase(link);
}

Result<std::int64_t> OpenFiles::seek(SocketFile& socket, std::int64_t offset, int whence) {
  if (!socket.file()->handle) return socket.file()->seek(offset, whence);
  const auto end =
      std::ranges::find_if(seekable_ends_, [&](const auto& each) { return each.first == &socket; });
  if (end == seekable_ends_.end()) return Error{ESPIPE, {}};
  socket.discard_unread(end->second);
  const std::int64_t position = TRY(socket.file()->seek(offset, whence));
  catch_up();
  return position;
}

Result<std::int64_t> OpenFiles::give_virtual(TrappedCall& call, const ServedFilePtr& file) {
  if (virtuals_.size() == kVirtualCount) return Error{ENFILE, {}};
  Descriptor process = call.process();
  if (!process) return Error{ENFILE, {}};
  // Numbers are not reused soon, since a child may still have a copy of one that was closed.
  do {
    last_virtual_ = (last_virtual_ + 1) % kVirtualCount;
  } while (virtuals_.contains(kFirstVirtual + last_virtual_));
  const int number = kFirstVirtual + last_virtual_;
  loop_.watch(process.get(), [this, number, handle = process.get()] {
    // The loop may report what happened to an earlier descriptor of that number.
    if (pollfd state{handle, POLLIN, 0}; poll(&state, 1, 0) > 0) drop_virtual(number);
  });
  virtuals_[number] = {file, process_of(call.thread()), std::move(process)};
  return number;
}

void OpenFiles::drop_virtual(int number) {
  loop_.unwatch(virtuals_.at(number).process.get());
  virtuals_.erase(number);
  vfs_.gate().parking().request_retry();
}

Status OpenFiles::close_virtual(TrappedCall& call, int number) {
  const Virtual& entry = virtuals_.at(number);
  if (entry.owner != process_of(call.thread())) return {};
  const fs::Handle* handle = entry.file->handle.get();
  Status flushed =
      handle != nullptr && handle->stream ? handle->stream->flush(call.call) : Status();
  if (!flushed.is_parked()) drop_virtual(number);
  return flushed;
}

ServedFilePtr OpenFiles::find_virtual(int number) const {
  const auto found = virtuals_.find(number);
  return found != virtuals_.end() ? found->second.file : nullptr;
}

std::optional<Target> OpenFiles::find(std::string_view link) const {
  if (const auto socket = sockets_.find(link); socket != sockets_.end())
    return Target{socket->second->file()->place, socket->second->file(), socket->second};
  if (!link.starts_with(kMemoryPrefix)) return std::nullopt;
  link.remove_prefix(kMemoryPrefix.size());
  const auto known = memories_.find(parse_digits(link.substr(0, link.find(' '))).value_or(0));
  return Target{known != memories_.end() ? known->second : Place{.is_missing = true}};
}

void OpenFiles::catch_up() {
  std::vector<std::string> closed;
  for (const auto& [link, socket] : sockets_) {
    if (Call call; socket->file()->handle && !socket->serve(call)) closed.push_back(link);
  }
  for (const std::string& link : closed) drop_socket(link);
  copy_logs();
}

void OpenFiles::copy_logs() {
  for (auto& [key, log] : logs_) {
    for (Call call; true;) {
      const TextResult piece = log.source->read(call, log.copied, 1 << 16);
      if (!piece || piece->empty() || !log.memory.write_all(*piece)) break;
      log.copied += piece->size();
    }
  }
}

bool OpenFiles::is_in_long_write() const {
  return std::ranges::any_of(sockets_,
                             [](const auto& each) { return each.second->is_in_long_write(); });
}

void OpenFiles::prune() {
  std::erase_if(memories_, [](const auto& each) {
    return each.second.dentry && each.second.dentry->is_gone();
  });
}

void OpenFiles::note_refusal(const ServedFile& file, const Error& error) {
  const std::string reason =
      error.reason.empty() ? std::string(errno_name(error.code)) : error.reason;
  log_warning("a write to {} was refused, and without FUSE its writer cannot be told: {}",
              file.place.path, reason);
  const fs::Stream* stream = file.place.dentry->stream();
  if (unreported_ && stream != nullptr && stream->immune)
    unreported_ = failure(error.code, "a command that was written to {} was refused: {}",
                          file.place.path, reason);
}

}  // namespace hcafs::mount
