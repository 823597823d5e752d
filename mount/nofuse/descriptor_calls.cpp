#include "mount/nofuse/descriptor_calls.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <climits>

#include "hw/os/process.h"
#include "hw/util/bytes.h"
#include "hw/util/text.h"

namespace hcafs::mount {
namespace {

constexpr int kCallsOnVirtual[] = {
    SYS_preadv, SYS_preadv2,  SYS_read,  SYS_readv,     SYS_pread64,   SYS_write,
    SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close,     SYS_fcntl,     SYS_ioctl,
    SYS_dup,    SYS_dup3,     SYS_fsync, SYS_fdatasync, SYS_ftruncate,
#ifdef SYS_dup2
    SYS_dup2
#endif
};

constexpr int kReadsAtOffset[] = {SYS_pread64, SYS_preadv, SYS_preadv2};

// As through FUSE, a longer read or write moves only this much.
constexpr std::size_t kMostBytesInCall = 1 << 20;

int descriptor_in(const TrappedCall& call) { return static_cast<int>(call.argument(0)); }

bool is_virtual(int number) { return (number & -kVirtualCount) == kFirstVirtual; }

// It has the layout of struct iovec.
struct Buffer {
  std::uint64_t address;
  std::uint64_t size;
};

// The buffers of a read or a write, cut to kMostBytesInCall.
Result<std::vector<Buffer>> buffers_of(TrappedCall& call) {
  std::vector<Buffer> buffers = {{call.argument(1), call.argument(2)}};
  if (is_one_of(std::array{SYS_readv, SYS_preadv, SYS_preadv2, SYS_writev}, call.number())) {
    if (call.argument(2) > IOV_MAX) return Error{EINVAL, {}};
    const std::string bytes = TRY(call.read(call.argument(1), call.argument(2) * sizeof(Buffer)));
    buffers.clear();
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Buffer))
      buffers.push_back(from_bytes<Buffer>(std::string_view(bytes).substr(at)));
  }
  std::uint64_t left = kMostBytesInCall;
  for (Buffer& buffer : buffers) left -= buffer.size = std::min(buffer.size, left);
  return buffers;
}

// A supervisor can ask only for the lowest free number, or for a given one. Looking for a free
// number is safe only if no other thread can take it meanwhile.
std::optional<int> free_descriptor_from(pid_t thread, int least) {
  if (names_in(fmt::format("/proc/{}/task", thread)).size() != 1) return std::nullopt;
  while (!real_link_at(descriptor_path(thread, least)).empty()) ++least;
  return least;
}

}  // namespace

std::vector<ExtraTrap> DescriptorCalls::traps(std::span<const unsigned> ioctls) {
  const auto on_virtual = [](unsigned index) {
    return ExtraTrap::Match{index, kFirstVirtual, static_cast<std::uint32_t>(-kVirtualCount)};
  };
  std::vector<ExtraTrap> all = {{SYS_getdents64}};
  for (const int number : kReadsAtOffset) all.push_back({number, {{3, 0}}});
  for (const std::uint64_t whence : {0U + SEEK_SET, 0U + SEEK_END, 0U + SEEK_DATA})
    all.push_back({SYS_lseek, {{1, 0}, {2, whence, ~0U}}});
  for (const unsigned request : ioctls) all.push_back({SYS_ioctl, {{1, request, ~0U}}});
  for (const int number : kCallsOnVirtual) all.push_back({number, {on_virtual(0)}});
  // After EINVAL, programs fall back to read and write.
  for (const auto& [number, other] :
       {std::pair(SYS_sendfile, 1U), {SYS_splice, 2U}, {SYS_copy_file_range, 2U}}) {
    for (const unsigned index : {0U, other}) all.push_back({number, {on_virtual(index)}, EINVAL});
  }
  return all;
}

bool DescriptorCalls::takes(const TrappedCall& call, std::span<const unsigned> ioctls) {
  const int number = call.number();
  return number == SYS_getdents64 || is_one_of(kReadsAtOffset, number) || number == SYS_lseek ||
         (number == SYS_ioctl && is_one_of(ioctls, static_cast<unsigned>(call.argument(1)))) ||
         (is_virtual(descriptor_in(call)) && is_one_of(kCallsOnVirtual, number));
}

Result<std::int64_t> DescriptorCalls::answer(TrappedCall& call) {
  const int number = descriptor_in(call);
  if (const ServedFilePtr file = files_.find_virtual(number)) return answer_on_virtual(call, file);
  const std::optional<Target> target =
      files_.find(real_link_at(descriptor_path(call.thread(), number)));
  if (!target) return Error::left_to_kernel();
  if (target->socket) {
    if (call.number() == SYS_getdents64) return list(call, *target->file);
    if (call.number() == SYS_ioctl) return ioctl(call, *target->file);
    if (call.number() == SYS_lseek)
      return files_.seek(*target->socket, 0, static_cast<int>(call.argument(2)));
  } else if (call.number() == SYS_lseek && static_cast<int>(call.argument(2)) == SEEK_DATA) {
    // A value is shorter than its stated size. cp would take the rest for a hole, and copy zeros.
    return Error{EINVAL, {}};
  } else if (is_one_of(kReadsAtOffset, call.number()) ||
             (call.number() == SYS_lseek && static_cast<int>(call.argument(2)) == SEEK_SET)) {
    TRY(files_.renew(call, number, target->place));
  }
  return Error::left_to_kernel();
}

Result<std::int64_t> DescriptorCalls::answer_on_virtual(TrappedCall& call,
                                                        const ServedFilePtr& file) {
  call.call.may_block = (file->flags & O_NONBLOCK) == 0;
  const auto second = static_cast<int>(call.argument(1));
  switch (call.number()) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
      return read(call, *file);
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
      return write(call, *file);
    case SYS_getdents64:
      return list(call, *file);
    case SYS_lseek:
      return file->seek(static_cast<std::int64_t>(call.argument(1)),
                        static_cast<int>(call.argument(2)));
    case SYS_ioctl:
      return ioctl(call, *file);
    case SYS_fcntl:
      return fcntl(call, file);
    case SYS_close:
      TRY(files_.close_virtual(call, descriptor_in(call)));
      return 0;
    case SYS_dup:
      return files_.duplicate(call, file, std::nullopt, false);
    case SYS_dup3:
      return files_.duplicate(call, file, second, (call.argument(2) & O_CLOEXEC) != 0);
#ifdef SYS_dup2
    case SYS_dup2:
      return files_.duplicate(call, file, second, false);
#endif
    default:
      // In sysfs, fsync and ftruncate succeed and do nothing.
      return 0;
  }
}

Result<std::int64_t> DescriptorCalls::read(TrappedCall& call, ServedFile& file) {
  if (!file.handle) return Error{EISDIR, {}};
  if (!file.may_read()) return Error{EBADF, {}};
  if (file.drawn_code != 0) return Error{std::exchange(file.drawn_code, 0), {}};
  const std::vector<Buffer> buffers = TRY(buffers_of(call));
  std::size_t size = 0;
  for (const Buffer& buffer : buffers) size += buffer.size;
  const bool has_offset = is_one_of(kReadsAtOffset, call.number()) && call.argument(3) != ~0ULL;
  const std::string bytes =
      TRY(vfs_.read(call.call, *file.handle, has_offset ? call.argument(3) : file.position, size));
  if (!has_offset) file.position += bytes.size();
  // Reading a stream can finish a command, or change what it has ready.
  if (file.handle->stream) vfs_.gate().parking().request_retry();
  std::string_view rest = bytes;
  for (const Buffer& buffer : buffers) {
    const std::string_view piece = rest.substr(0, buffer.size);
    if (!piece.empty()) TRY(call.write(buffer.address, piece));
    rest.remove_prefix(piece.size());
  }
  return std::ssize(bytes);
}

Result<std::int64_t> DescriptorCalls::write(TrappedCall& call, ServedFile& file) {
  if (!file.handle || !file.may_write()) return Error{EBADF, {}};
  std::string bytes;
  for (const Buffer& buffer : TRY(buffers_of(call))) {
    if (buffer.size > 0) bytes += TRY(call.read(buffer.address, buffer.size));
  }
  const Result<std::size_t> taken = vfs_.write(call.call, *file.handle, bytes);
  if (taken.is_parked()) return taken.error();
  vfs_.gate().parking().request_retry();
  files_.catch_up();
  if (!taken) return taken.error();
  if (call.number() != SYS_pwrite64) file.position += *taken;
  return static_cast<std::int64_t>(*taken);
}

Result<std::int64_t> DescriptorCalls::list(TrappedCall& call, ServedFile& file) {
  if (file.handle) return Error{ENOTDIR, {}};
  if (file.position == 0 && file.listing) TRY(vfs_.begin_listing(call.call, *file.listing));
  if (file.position == 0)
    file.names = file.listing ? std::move(file.listing->names) : map_.merged_listing(file.place);
  std::string records;
  for (; file.position < file.names.size(); ++file.position) {
    constexpr std::size_t kHeaderBytes = offsetof(dirent64, d_name);
    const auto& [entry, key] = file.names[file.position];
    const std::size_t size = (kHeaderBytes + entry.name.size() + 8) / 8 * 8;
    if (records.size() + size > static_cast<unsigned>(call.argument(2))) break;
    const dirent64 header{
        .d_ino = fs::inode_number(key),
        .d_off = static_cast<off64_t>(file.position + 1),
        .d_reclen = static_cast<unsigned short>(size),
        .d_type = static_cast<unsigned char>(IFTODT(fs::listed_type(entry.kind)))};
    std::string record = to_bytes(header).substr(0, kHeaderBytes) + entry.name;
    record.resize(size);
    records += record;
  }
  if (records.empty() && file.position < file.names.size()) return Error{EINVAL, {}};
  if (!records.empty()) TRY(call.write(call.argument(1), records));
  return std::ssize(records);
}

Result<std::int64_t> DescriptorCalls::ioctl(TrappedCall& call, ServedFile& file) {
  const auto request = static_cast<unsigned>(call.argument(1));
  if (request == FIOCLEX || request == FIONCLEX) {
    file.flags = request == FIOCLEX ? file.flags | O_CLOEXEC : file.flags & ~O_CLOEXEC;
    return 0;
  }
  if (!file.handle) return Error{ENOTTY, {}};
  const auto size_if = [&](unsigned direction) -> std::size_t {
    return (_IOC_DIR(request) & direction) != 0 ? _IOC_SIZE(request) : 0;
  };
  const std::string input =
      size_if(_IOC_WRITE) > 0 ? TRY(call.read(call.argument(2), size_if(_IOC_WRITE))) : "";
  const std::string output =
      TRY(vfs_.ioctl(call.call, *file.handle, request, input)).substr(0, size_if(_IOC_READ));
  if (!output.empty()) TRY(call.write(call.argument(2), output));
  return 0;
}

Result<std::int64_t> DescriptorCalls::fcntl(TrappedCall& call, const ServedFilePtr& file) {
  const auto command = static_cast<int>(call.argument(1));
  const auto value = static_cast<int>(call.argument(2));
  const auto set = [&](int mask, int bits) {
    file->flags = (file->flags & ~mask) | (bits & mask);
    return 0;
  };
  switch (command) {
    case F_GETFD:
      return (file->flags & O_CLOEXEC) != 0 ? FD_CLOEXEC : 0;
    case F_SETFD:
      return set(O_CLOEXEC, (value & FD_CLOEXEC) != 0 ? O_CLOEXEC : 0);
    case F_GETFL:
      return file->flags & ~(O_CLOEXEC | O_CREAT | O_TRUNC);
    case F_SETFL:
      return set(O_NONBLOCK | O_APPEND, value);
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      return files_.duplicate(call, file, free_descriptor_from(call.thread(), value),
                              command == F_DUPFD_CLOEXEC);
    default:
      return Error{EINVAL, {}};
  }
}

}  // namespace hcafs::mount
