#include "mount/nofuse/path_calls.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <climits>

#include "hw/os/process.h"
#include "hw/os/process_memory.h"
#include "hw/util/bytes.h"
#include "hw/util/log.h"
#include "hw/util/text.h"
#include "mount/nofuse/file_status.h"
#include "mount/supervisor/stand_ins.h"

namespace hcafs::mount {
namespace {

enum class Action : std::uint8_t {
  kOpen,
  kOpenHow,
  kCreat,
  kStat,
  kStatx,
  kStatfs,
  kAccess,
  kReadlink,
  kChdir,
  kChmod,
  kChown,
  // These change nothing in sysfs, and succeed.
  kTouch,
  kGetAttribute,
  kListAttributes,
  kSetAttribute,
  kWatch,
  kExec,
  // The directories of sysfs cannot be changed.
  kMake,
  kRemove,
};

// An argument that a call does not have.
constexpr int kNone = -1;

int int_argument(const TrappedCall& call, int index) {
  return static_cast<int>(call.argument(static_cast<std::size_t>(index)));
}

Result<std::int64_t> as_zero(const Status& outcome) {
  return outcome ? Result<std::int64_t>(0) : outcome.error();
}

struct PathThroughDescriptor {
  int number = 0;
  // It is empty, or starts with a slash.
  std::string rest;
};

std::optional<PathThroughDescriptor> descriptor_in_path(std::string_view path) {
  if (path == "/dev/stdin") return PathThroughDescriptor{STDIN_FILENO};
  if (path == "/dev/stdout") return PathThroughDescriptor{STDOUT_FILENO};
  for (const std::string_view prefix : {"/proc/self/fd/", "/dev/fd/"}) {
    if (!path.starts_with(prefix)) continue;
    const std::size_t end = std::min(path.find('/', prefix.size()), path.size());
    if (const auto number = parse_digits(path.substr(prefix.size(), end - prefix.size()));
        number && *number <= INT_MAX)
      return PathThroughDescriptor{static_cast<int>(*number), std::string(path.substr(end))};
  }
  return std::nullopt;
}

// Returns false if the thread is in a sandbox that has something else at this path.
bool is_same_file_for(pid_t thread, const std::string& path) {
  struct stat here {};
  struct stat there {};
  return stat(path.c_str(), &here) == 0 &&
         stat(fmt::format("/proc/{}/root{}", thread, path).c_str(), &there) == 0 &&
         here.st_dev == there.st_dev && here.st_ino == there.st_ino;
}

// Opens a file of the machine's for a program whose path to it has led through our tree.
Result<std::int64_t> open_real(TrappedCall& call, const Place& place, int flags, mode_t mode) {
  const mode_t own_mask = umask(umask_of(call.thread()));
  // Without O_NONBLOCK, a FIFO would make the daemon wait.
  const Descriptor file(
      open(place.real_path().c_str(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode));
  const int code = errno;
  umask(own_mask);
  if (!file) return Error{code, {}};
  fcntl(file.get(), F_SETFL, flags);
  return TRY(call.caller().return_descriptor(file, (flags & O_CLOEXEC) != 0, std::nullopt));
}

}  // namespace

// Each number is the index of an argument. The call's other arguments follow the path.
struct PathCalls::Row {
  int number = 0;
  Action action = Action::kOpen;
  int directory = kNone;
  int path = 0;
  // Its AT_ flags.
  int flags = kNone;
  bool follows = true;
  // The second file of link(2) and rename(2).
  int other_directory = kNone;
  int other_path = kNone;

  [[nodiscard]] std::uint64_t after_path(const TrappedCall& call, int distance) const {
    const int index = std::max(path, directory) + distance;
    return call.argument(static_cast<std::size_t>(index));
  }
};

std::span<const PathCalls::Row> PathCalls::rows() {
  using enum Action;
  // Linux 6.6 and 6.13 have added these, with the same numbers on every architecture.
  constexpr int kFchmodat2 = 452;
  constexpr int kSetxattrat = 463;
  constexpr int kGetxattrat = 464;
  constexpr int kListxattrat = 465;
  constexpr int kRemovexattrat = 466;
  static constexpr Row kRows[] = {
      {SYS_openat, kOpen, 0, 1},
      {SYS_newfstatat, kStat, 0, 1, 3},
      {SYS_fstat, kStat, 0, kNone},
      {SYS_statx, kStatx, 0, 1, 2},
      {SYS_openat2, kOpenHow, 0, 1},
      {SYS_statfs, kStatfs},
      {SYS_fstatfs, kStatfs, 0, kNone},
      {SYS_faccessat, kAccess, 0, 1},
      {SYS_faccessat2, kAccess, 0, 1, 3},
      {SYS_readlinkat, kReadlink, 0, 1, kNone, false},
      {SYS_chdir, kChdir},
      {SYS_fchdir, kChdir, 0, kNone},
      {SYS_fchmodat, kChmod, 0, 1},
      {kFchmodat2, kChmod, 0, 1, 3},
      {SYS_fchownat, kChown, 0, 1, 4},
      {SYS_utimensat, kTouch, 0, 1, 3},
      {SYS_truncate, kTouch},
      {SYS_getxattr, kGetAttribute},
      {SYS_lgetxattr, kGetAttribute, kNone, 0, kNone, false},
      {kGetxattrat, kGetAttribute, 0, 1, 2},
      {SYS_listxattr, kListAttributes},
      {SYS_llistxattr, kListAttributes, kNone, 0, kNone, false},
      {kListxattrat, kListAttributes, 0, 1, 2},
      {SYS_setxattr, kSetAttribute},
      {SYS_lsetxattr, kSetAttribute, kNone, 0, kNone, false},
      {kSetxattrat, kSetAttribute, 0, 1, 2},
      {SYS_removexattr, kSetAttribute},
      {SYS_lremovexattr, kSetAttribute, kNone, 0, kNone, false},
      {kRemovexattrat, kSetAttribute, 0, 1, 2},
      {SYS_inotify_add_watch, kWatch, kNone, 1},
      {SYS_execve, kExec},
      {SYS_execveat, kExec, 0, 1, 4},
      {SYS_mkdirat, kMake, 0, 1, kNone, false},
      {SYS_mknodat, kMake, 0, 1, kNone, false},
      {SYS_symlinkat, kMake, 1, 2, kNone, false},
      {SYS_linkat, kRemove, 0, 1, kNone, false, 2, 3},
      {SYS_unlinkat, kRemove, 0, 1, kNone, false},
      {SYS_renameat, kRemove, 0, 1, kNone, false, 2, 3},
      {SYS_renameat2, kRemove, 0, 1, kNone, false, 2, 3},
#ifdef SYS_open
      {SYS_open, kOpen},
      {SYS_creat, kCreat},
      {SYS_stat, kStat},
      {SYS_lstat, kStat, kNone, 0, kNone, false},
      {SYS_access, kAccess},
      {SYS_readlink, kReadlink, kNone, 0, kNone, false},
      {SYS_chmod, kChmod},
      {SYS_chown, kChown},
      {SYS_lchown, kChown, kNone, 0, kNone, false},
      {SYS_utime, kTouch},
      {SYS_utimes, kTouch},
      {SYS_futimesat, kTouch, 0, 1},
      {SYS_mkdir, kMake, kNone, 0, kNone, false},
      {SYS_mknod, kMake, kNone, 0, kNone, false},
      {SYS_symlink, kMake, kNone, 1, kNone, false},
      {SYS_link, kRemove, kNone, 0, kNone, false, kNone, 1},
      {SYS_unlink, kRemove, kNone, 0, kNone, false},
      {SYS_rmdir, kRemove, kNone, 0, kNone, false},
      {SYS_rename, kRemove, kNone, 0, kNone, false, kNone, 1},
#endif
  };
  return kRows;
}

std::vector<ExtraTrap> PathCalls::traps() {
  std::vector<ExtraTrap> all = {{SYS_getcwd}};
  for (const Row& row : rows()) all.push_back({row.number});
  return all;
}

bool PathCalls::takes(int number) {
  return number == SYS_getcwd || std::ranges::find(rows(), number, &Row::number) != rows().end();
}

// The kernel gives the error for a path that cannot be read.
TextResult PathCalls::path_at(TrappedCall& call, std::uint64_t address) {
  constexpr std::size_t kUsualBytes = 256;
  std::string path;
  while (path.size() < PATH_MAX) {
    const std::uint64_t next = address + path.size();
    const TextResult piece = read_from_process(
        call.thread(), next, std::min(kUsualBytes, fs::kPageSize - next % fs::kPageSize));
    if (piece.code() == EPERM && !std::exchange(has_warned_, true)) {
      log_warning(
          "process {} sees no simulated files, because it has changed its user or forbids tracing. "
          "Without FUSE, that takes --cap-add SYS_PTRACE",
          call.thread());
    }
    // The kernel would resolve a relative path in the last real working directory.
    if (piece.code() == EPERM && directories_.of(call.thread())) return Error{EACCES, {}};
    if (!piece) break;
    const std::size_t end = piece->find('\0');
    path.append(*piece, 0, end);
    if (end != std::string::npos) return path;
  }
  return Error::left_to_kernel();
}

PathCalls::Named PathCalls::start_of(TrappedCall& call, int directory) {
  const auto as_detour = [](Place place) {
    place.is_detour = true;
    return Named{std::move(place)};
  };
  if (const auto kept = directory == AT_FDCWD ? directories_.of(call.thread()) : std::nullopt)
    return as_detour(*kept);
  if (const ServedFilePtr file = files_.find_virtual(directory)) return as_detour(file->place);
  const std::string link =
      real_link_at(directory == AT_FDCWD ? fmt::format("/proc/{}/cwd", call.thread())
                                         : descriptor_path(call.thread(), directory));
  if (const std::optional<Target> target = files_.find(link)) return as_detour(target->place);
  if (is_labelled_stand_in(link)) return {.is_stand_in = true};
  // No mount lies below this name, so nothing that starts at a pipe or a socket is ours.
  return {link.starts_with('/') ? map_.locate(link) : Place{.path = "/proc/0/0/0/0"}};
}

Result<PathCalls::Named> PathCalls::find(TrappedCall& call, int directory, int path_index,
                                         int at_flags) {
  const int start = directory != kNone ? int_argument(call, directory) : AT_FDCWD;
  const std::uint64_t address =
      path_index != kNone ? call.argument(static_cast<std::size_t>(path_index)) : 0;
  const std::string path = address != 0 ? TRY(path_at(call, address)) : "";
  if (path.empty()) {
    if (path_index != kNone && (at_flags & AT_EMPTY_PATH) == 0) return Error::left_to_kernel();
    Named named = start_of(call, start);
    // A descriptor that the kernel has opened stays the kernel's.
    if (start != AT_FDCWD && !named.place.is_detour) named.place = {.path = named.place.path};
    return named;
  }
  const bool follows = (at_flags & AT_SYMLINK_NOFOLLOW) == 0;
  // The kernel would reopen a memfd with its old value, and cannot reopen a socket.
  if (const auto through = descriptor_in_path(path);
      through && (follows || !through->rest.empty())) {
    Named named = start_of(call, through->number);
    if (named.place.is_detour && through->rest.empty()) return named;
    if (named.place.is_detour)
      return Named{TRY(map_.resolve(call.call, named.place, '.' + through->rest, follows))};
  }
  return Named{TRY(map_.resolve(
      call.call, path.starts_with('/') ? Place() : start_of(call, start).place, path, follows))};
}

Result<std::int64_t> PathCalls::answer(TrappedCall& call) {
  if (call.number() == SYS_getcwd) return tell_directory(call);
  const Row& row = *std::ranges::find(rows(), call.number(), &Row::number);
  int at_flags = row.flags != kNone ? int_argument(call, row.flags) : 0;
  open_how how{};
  if (row.action == Action::kOpen) how = {row.after_path(call, 1), row.after_path(call, 2)};
  if (row.action == Action::kCreat) how = {O_CREAT | O_WRONLY | O_TRUNC, row.after_path(call, 1)};
  if (row.action == Action::kOpenHow) {
    if (const TextResult given = call.read(row.after_path(call, 1), sizeof(how)))
      how = from_bytes<open_how>(*given);
  }
  if (!row.follows || (how.flags & O_NOFOLLOW) != 0) at_flags |= AT_SYMLINK_NOFOLLOW;
  // These take an empty or a null path with no flag.
  if (call.number() == SYS_readlinkat || (call.number() == SYS_utimensat && call.argument(1) == 0))
    at_flags |= AT_EMPTY_PATH;
  // A call that waits stays with the file that it found first.
  auto& named = call.call.memory<std::optional<Named>>();
  if (!named) named = TRY(find(call, row.directory, row.path, at_flags));
  if (row.other_path != kNone &&
      TRY(find(call, row.other_directory, row.other_path, at_flags)).place.is_detour)
    return Error{named->place.is_detour ? EPERM : EXDEV, {}};
  return act(call, row, *named, static_cast<int>(how.flags), static_cast<mode_t>(how.mode));
}

Result<std::int64_t> PathCalls::act(TrappedCall& call, const Row& row, const Named& named,
                                    int flags, mode_t mode) {
  using enum Action;
  const Place& place = named.place;
  const bool opens = row.action == kOpen || row.action == kOpenHow || row.action == kCreat;
  if (row.action == kChdir) return as_zero(change_directory(call, place));
  const bool is_ours =
      place.dentry || place.is_missing || place.is_detour ||
      (opens && map_.adds_to_listing_of(place) && is_same_file_for(call.thread(), place.path)) ||
      (named.is_stand_in && (row.action == kStat || row.action == kStatx));
  if (!is_ours) return Error::left_to_kernel();
  if (place.is_missing) {
    // The descriptor is of a device that has gone.
    if (place.path.empty()) return Error::left_to_kernel();
    return Error{row.action == kMake ? EPERM : (flags & O_CREAT) != 0 ? EACCES : ENOENT, {}};
  }
  if (!place.dentry && place.is_detour && !map_.adds_to_listing_of(place))
    TRY(check_may_act_for(call.thread()));
  if (opens) return open(call, place, flags, mode);
  const Result<struct stat> found =
      named.is_stand_in ? status_of_stand_in() : status_of(vfs_, place);
  if (!found && (row.action != kMake || found.code() != ENOENT)) return found.error();
  switch (row.action) {
    case kStat:
      return as_zero(call.write(row.after_path(call, 1), to_bytes(*found)));
    case kStatx:
      return as_zero(call.write(row.after_path(call, 3), as_statx(*found)));
    case kStatfs:
      return as_zero(call.write(row.after_path(call, 1), TRY(file_system_of(place))));
    case kAccess:
      return as_zero(
          check_access(*found, call.thread(), static_cast<int>(row.after_path(call, 1))));
    case kReadlink: {
      if (!S_ISLNK(found->st_mode)) return Error{EINVAL, {}};
      const std::string target =
          (place.dentry ? place.dentry->link()->target : real_link_at(place.path))
              .substr(0, static_cast<unsigned>(row.after_path(call, 2)));
      TRY(call.write(row.after_path(call, 1), target));
      return std::ssize(target);
    }
    case kGetAttribute:
      return Error{ENODATA, {}};
    case kListAttributes:
      return 0;
    default:
      break;
  }
  if (!place.dentry) {
    log_warning(
        "without FUSE, {} cannot be changed or run by a path that leads through a simulated "
        "directory: name it by its own path",
        place.real_path());
    return Error{EOPNOTSUPP, {}};
  }
  if (row.action == kChmod || row.action == kChown) {
    TRY(check_may_act_for(call.thread()));
    const auto given = [&](int distance) {
      const auto value = static_cast<unsigned>(row.after_path(call, distance));
      return value != ~0U ? std::optional(value) : std::nullopt;
    };
    vfs_.change_metadata(*place.dentry, row.action == kChmod
                                            ? fs::Metadata{.mode = given(1).value_or(0) & 07777}
                                            : fs::Metadata{.uid = given(1), .gid = given(2)});
    return 0;
  }
  if (row.action == kTouch) return as_zero(check_access(*found, call.thread(), W_OK));
  // As in sysfs, the watch never fires. No real watch has so high a number.
  if (row.action == kWatch) return INT_MAX - static_cast<std::int64_t>(found->st_ino & 0xfffff);
  return Error{row.action == kSetAttribute ? EOPNOTSUPP
               : row.action == kExec       ? EACCES
               : row.action == kMake       ? EEXIST
                                           : EPERM,
               {}};
}

Result<std::int64_t> PathCalls::open(TrappedCall& call, const Place& place, int flags,
                                     mode_t mode) {
  const bool is_bare = (flags & O_PATH) != 0;
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  if (!place.dentry && !place.is_detour && (is_bare || writes)) return Error::left_to_kernel();
  if (!place.dentry && !is_bare && !map_.adds_to_listing_of(place))
    return open_real(call, place, flags, mode);
  const struct stat status = TRY(status_of(vfs_, place));
  if ((flags & O_DIRECTORY) != 0 && !S_ISDIR(status.st_mode)) return Error{ENOTDIR, {}};
  if (!is_bare) {
    if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) return Error{EEXIST, {}};
    if (S_ISLNK(status.st_mode)) return Error{ELOOP, {}};
    if (S_ISDIR(status.st_mode) && writes) return Error{EISDIR, {}};
    TRY(check_access(status, call.thread(),
                     ((flags & O_ACCMODE) != O_WRONLY ? R_OK : 0) | (writes ? W_OK : 0)));
  }
  return files_.open(call, place, flags);
}

Status PathCalls::change_directory(TrappedCall& call, const Place& place) {
  if (place.is_missing) return Error{ENOENT, {}};
  if (!place.dentry && !place.is_detour) {
    // The working directory stays where it is if the kernel is going to refuse.
    if (directories_.of(call.thread()) && access((place.real_path() + "/.").c_str(), X_OK) == 0)
      directories_.change(call.thread(), std::nullopt);
    return Error::left_to_kernel();
  }
  if (!place.dentry && access((place.real_path() + "/.").c_str(), X_OK) != 0)
    return Error{errno, {}};
  if (place.dentry && place.dentry->directory() == nullptr) return Error{ENOTDIR, {}};
  directories_.change(call.thread(), place);
  return {};
}

Result<std::int64_t> PathCalls::tell_directory(TrappedCall& call) {
  const std::optional<Place> place = directories_.of(call.thread());
  if (!place) return Error::left_to_kernel();
  if (place->dentry && place->dentry->is_gone()) return Error{ENOENT, {}};
  const std::string path = place->real_path() + '\0';
  if (path.size() > call.argument(1)) return Error{ERANGE, {}};
  TRY(call.write(call.argument(0), path));
  return std::ssize(path);
}

}  // namespace hcafs::mount
