#include "mount/launch/prerequisites.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "hw/os/descriptor.h"
#include "hw/os/kernel_abi.h"
#include "hw/os/process.h"
#include "hw/util/text.h"
#include "mount/launch/namespaces.h"
#include "mount/nofuse/file_server.h"

namespace hcafs::mount {
namespace {

// A container drops the capability from the bounding set, and then not even root can have it.
bool root_may_mount() { return prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) == 1; }

Error no_right_to_mount(std::string_view cause) {
  return failure(EPERM, "{}: {}, or use hcafs run", cause, how_to_get_mount_rights());
}

}  // namespace

std::string how_to_get_mount_rights() {
  if (has_capability(0, CAP_SYS_ADMIN) && geteuid() == 0)
    return "a security profile forbids it, so start the container with --security-opt "
           "apparmor=unconfined --security-opt seccomp=unconfined";
  if (geteuid() != 0 && root_may_mount()) return "run hcafs as root";
  return fmt::format(
      "start the container with --cap-add SYS_ADMIN --security-opt apparmor=unconfined{}",
      geteuid() == 0 ? "" : " --user root");
}

Result<rlimit> make_room_for_descriptors() {
  constexpr int kNeeded = 18;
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
  if (geteuid() == 0 || !root_may_mount()) return no_right_to_mount("mounting takes CAP_SYS_ADMIN");
  if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
    return no_right_to_mount("no_new_privs is set, so fusermount3 cannot mount");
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

Status check_private_mount() {
  TRY(check_fuse_device());
  const auto [here, there] = TRY(connected_pair());
  // After fork(3), ThreadSanitizer starts a thread, and unshare(2) then refuses a user namespace.
  const auto child = static_cast<pid_t>(syscall(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr));
  if (child < 0) return system_failure("fork");
  if (child == 0) {
    Status outcome = enter_private_namespaces();
    if (outcome && !Descriptor(fsopen("fuse", FSOPEN_CLOEXEC)))
      outcome = failure(EPERM, "{}: {}", system_failure("cannot make a FUSE mount").reason,
                        how_to_get_mount_rights());
    static_cast<void>(there.write_all(outcome ? "+" : '-' + outcome.error().reason));
    syscall(SYS_exit, 0);
  }
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, __WALL));
  std::string answer(4096, '\0');
  const ssize_t size = recv(here.get(), answer.data(), answer.size(), MSG_DONTWAIT);
  if (size <= 0) return failure(EPERM, "a seccomp profile ends a process that makes a namespace");
  answer.resize(static_cast<std::size_t>(size));
  return answer == "+" ? Status() : Error{EPERM, answer.substr(1)};
}

Status check_not_under_file_server() {
  if (!is_served_without_fuse()) return {};
  return failure(EBUSY,
                 "this command is under an hcafs run that has no FUSE, where no other host can be "
                 "started or entered");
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
  // The file's mode gives EACCES, and a container's list of allowed devices gives EPERM.
  return failure(code,
                 "/dev/fuse cannot be opened ({}): {}start the container with --device /dev/fuse",
                 errno_name(code),
                 code == EACCES && geteuid() != 0 ? "run chmod 666 /dev/fuse as root, or " : "");
}

}  // namespace hcafs::mount
