#include "mount/launch/prerequisites.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "hw/os/descriptor.h"
#include "hw/os/process.h"
#include "hw/util/text.h"

namespace hcafs::mount {

Result<rlimit> make_room_for_descriptors() {
  constexpr int kNeeded = 16;
  rlimit given{};
  if (getrlimit(RLIMIT_NOFILE, &given) != 0) return system_failure("getrlimit");
  const rlimit raised{given.rlim_max, given.rlim_max};
  const rlim_t limit = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : given.rlim_cur;
  int unused = 0;
  int number = 0;
  for (; unused < kNeeded; ++number) unused += fcntl(number, F_GETFD) < 0 ? 1 : 0;
  if (static_cast<rlim_t>(number) <= limit) return given;
  return failure(EMFILE, "a limit of {} open files is too low: raise ulimit -n to {} or more",
                 limit, number);
}

Status check_mounting() {
  if (has_capability(0, CAP_SYS_ADMIN)) return {};
  if (geteuid() == 0)
    return failure(EPERM,
                   "mounting takes CAP_SYS_ADMIN: start the container with --cap-add SYS_ADMIN, or "
                   "use hcafs run");
  const char* path = secure_getenv("PATH");
  for (const std::string& folder : split(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    struct stat status {};
    if (stat((folder + "/fusermount3").c_str(), &status) != 0) continue;
    if ((status.st_mode & S_ISUID) != 0) return {};
    return failure(EPERM, "fusermount3 is not set-user-id: run chmod u+s {}/fusermount3 as root",
                   folder);
  }
  return failure(ENOENT, "fusermount3 is missing: install the package fuse3");
}

Status check_allow_other() {
  if (geteuid() == 0) return {};
  const auto settings = read_file("/etc/fuse.conf");
  for (const std::string& line : split(settings ? *settings : "", '\n')) {
    if (trimmed(line) == "user_allow_other") return {};
  }
  return failure(EPERM,
                 "allow_other is not permitted: add the line user_allow_other to /etc/fuse.conf");
}

Status check_fuse_device() {
  const int code = Descriptor::open("/dev/fuse", O_RDWR).code();
  if (code == 0) return {};
  if (code == EMFILE || code == ENFILE) return system_failure("/dev/fuse", code);
  if (code == ENOENT || code == ENODEV) {
    return failure(
        code,
        "/dev/fuse is missing: run modprobe fuse, or start the container with --device /dev/fuse");
  }
  return failure(code,
                 "/dev/fuse cannot be opened ({}): run chmod 666 /dev/fuse as root, or start the "
                 "container with --device /dev/fuse",
                 errno_name(code));
}

}  // namespace hcafs::mount
