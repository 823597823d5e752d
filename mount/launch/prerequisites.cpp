#include "mount/launch/prerequisites.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "hw/base/descriptor.h"
#include "hw/base/text.h"

namespace hcafs::mount {

namespace {

bool is_administrator() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[2] = {};
  return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective >> CAP_SYS_ADMIN & 1) != 0;
}

bool setting_is(const std::string& name, std::string_view value) {
  const auto text = read_file("/proc/sys/" + name);
  return text && trimmed(*text) == value;
}

Error no_namespaces(int code) {
  std::string_view fix =
      "run as root, or start the container with --cap-add SYS_ADMIN and no AppArmor profile";
  if (setting_is("user/max_user_namespaces", "0"))
    fix = "run sysctl user.max_user_namespaces=10000 as root";
  if (setting_is("kernel/unprivileged_userns_clone", "0"))
    fix = "run sysctl kernel.unprivileged_userns_clone=1 as root";
  if (setting_is("kernel/apparmor_restrict_unprivileged_userns", "1"))
    fix = "run sysctl kernel.apparmor_restrict_unprivileged_userns=0 as root";
  return failure(code, "user namespaces are not available ({}): {}", errno_name(code), fix);
}

Status write_own(const std::string& name, const std::string& text) {
  return TRY(Descriptor::open("/proc/self/" + name, O_WRONLY)).write_all(text);
}

Status enter_user_namespace() {
  const std::string users = fmt::format("{0} {0} 1", geteuid());
  const std::string groups = fmt::format("{0} {0} 1", getegid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return system_failure("unshare");
  TRY(write_own("setgroups", "deny"));
  TRY(write_own("uid_map", users));
  return write_own("gid_map", groups);
}

}  // namespace

Status enter_private_namespaces() {
  const int code = unshare(CLONE_NEWNS) == 0 ? 0 : enter_user_namespace().code();
  if (code != 0) return no_namespaces(code);
  return ::mount(nullptr, "/sys", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 || errno == EINVAL ||
                 errno == ENOENT
             ? Status()
             : no_namespaces(errno);
}

Status check_mounting() {
  if (is_administrator()) return {};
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
