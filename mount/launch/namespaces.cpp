#include "mount/launch/namespaces.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>

#include "hw/os/descriptor.h"
#include "hw/os/process.h"
#include "hw/util/text.h"
#include "mount/graft/mounts.h"
#include "mount/launch/prerequisites.h"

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
  std::string fix = how_to_get_mount_rights();
  if (unshare_code == ENOSPC) {
    fix = setting_is("user/max_mnt_namespaces", "0")
              ? "run sysctl user.max_mnt_namespaces=10000 as root"
              : "run sysctl user.max_user_namespaces=10000 as root";
  } else if (unshare_code == EPERM && !has_capability(0, CAP_SYS_ADMIN) &&
             setting_is("kernel/unprivileged_userns_clone", "0")) {
    fix = "run sysctl kernel.unprivileged_userns_clone=1 as root";
  } else if (apparmor_refused(unshare_code)) {
    fix = "run sysctl kernel.apparmor_restrict_unprivileged_userns=0 as root";
  }
  return failure(error.code, "user namespaces are not available ({}): {}", error.reason, fix);
}

bool write_own_file(const char* path, std::string_view text) {
  const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
  return file && write(file.get(), text.data(), text.size()) > 0;
}

Status enter_user_namespace() {
  const OwnIds ids;
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) {
    const Error error = system_failure("unshare");
    return no_namespaces(error, error.code);
  }
  return ids.map() ? Status() : no_namespaces(system_failure("mapping the user and group ids"), 0);
}

}  // namespace

OwnIds::OwnIds()
    : users_(fmt::format("{0} {0} 1", geteuid())), groups_(fmt::format("{0} {0} 1", getegid())) {}

bool OwnIds::map() const {
  return write_own_file("/proc/self/setgroups", "deny") &&
         write_own_file("/proc/self/uid_map", users_) &&
         write_own_file("/proc/self/gid_map", groups_);
}

Status enter_private_namespaces() {
  if (unshare(CLONE_NEWNS) != 0) TRY(enter_user_namespace());
  return make_slave("/sys") || errno == EINVAL || errno == ENOENT
             ? Status()
             : no_namespaces(system_failure("mount"), 0);
}

Status give_children_uptime(std::chrono::nanoseconds least) {
  if (std::chrono::steady_clock::now().time_since_epoch() >= least) return {};
  if (unshare(CLONE_NEWTIME) != 0) return system_failure("--uptime: cannot make a time namespace");
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(least).count();
  return TRY(Descriptor::open("/proc/self/timens_offsets", O_WRONLY))
      .write_all(fmt::format("monotonic {0} 0\nboottime {0} 0\n", seconds))
      .at("--uptime");
}

}  // namespace hcafs::mount
