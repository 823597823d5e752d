#include "mount/launch/prerequisites.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "hw/base/descriptor.h"
#include "hw/base/process.h"
#include "hw/base/text.h"

namespace hcafs::mount {

namespace {

bool setting_is(const std::string& name, std::string_view value) {
  const auto text = read_file("/proc/sys/" + name);
  return text && trimmed(*text) == value;
}

// With apparmor_restrict_unprivileged_userns, aa_profile_ns_perm() either refuses with EACCES, or
// allows the namespace and moves the caller to a profile that has no capabilities in it.
bool apparmor_refused(int unshare_code) {
  if (!setting_is("kernel/apparmor_restrict_unprivileged_userns", "1")) return false;
  const auto profile = read_file("/proc/self/attr/current");
  return unshare_code == EACCES ||
         (profile && profile->find("unprivileged_userns") != std::string::npos);
}

// `unshare_code` is 0 if a later step failed.
Error no_namespaces(const Error& error, int unshare_code) {
  std::string_view fix =
      "run as root, or start the container with --cap-add SYS_ADMIN and no AppArmor profile";
  if (unshare_code == ENOSPC) {
    fix = setting_is("user/max_mnt_namespaces", "0")
              ? "run sysctl user.max_mnt_namespaces=10000 as root"
              : "run sysctl user.max_user_namespaces=10000 as root";
  } else if (unshare_code == EPERM && setting_is("kernel/unprivileged_userns_clone", "0")) {
    fix = "run sysctl kernel.unprivileged_userns_clone=1 as root";
  } else if (apparmor_refused(unshare_code)) {
    fix = "run sysctl kernel.apparmor_restrict_unprivileged_userns=0 as root";
  }
  return failure(error.code, "user namespaces are not available ({}): {}", error.reason, fix);
}

Status write_own(const std::string& name, const std::string& text) {
  return TRY(Descriptor::open("/proc/self/" + name, O_WRONLY)).write_all(text);
}

Status enter_user_namespace() {
  const std::string users = fmt::format("{0} {0} 1", geteuid());
  const std::string groups = fmt::format("{0} {0} 1", getegid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) {
    const Error error = system_failure("unshare");
    return no_namespaces(error, error.code);
  }
  Status mapped = write_own("setgroups", "deny");
  if (mapped) mapped = write_own("uid_map", users).at("uid_map");
  if (mapped) mapped = write_own("gid_map", groups).at("gid_map");
  return mapped ? mapped : no_namespaces(mapped.error(), 0);
}

}  // namespace

Status enter_private_namespaces() {
  if (unshare(CLONE_NEWNS) != 0) TRY(enter_user_namespace());
  return ::mount(nullptr, "/sys", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 || errno == EINVAL ||
                 errno == ENOENT
             ? Status()
             : no_namespaces(system_failure("mount"), 0);
}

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
