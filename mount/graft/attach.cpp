#include "mount/graft/attach.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mount/graft/graft.h"

namespace hcafs::mount {
namespace {

bool is_same_namespace(const Descriptor& handle, const char* path) {
  struct stat one {};
  struct stat other {};
  return fstat(handle.get(), &one) == 0 && stat(path, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

Error not_allowed(pid_t process) {
  return system_failure(fmt::format(
      "cannot enter process {} (run this as root, or as the user whose container it is)", process));
}

}  // namespace

Status attach(const std::string& directory, pid_t process, const std::optional<std::string>& root) {
  const auto part = [&](const char* name, int flags) {
    return Descriptor(open(fmt::format("/proc/{}/{}", process, name).c_str(), flags | O_CLOEXEC));
  };
  const Descriptor mounts = part("ns/mnt", O_RDONLY);
  if (!mounts)
    return errno == ENOENT ? failure(ESRCH, "there is no process {}", process)
                           : not_allowed(process);
  if (is_same_namespace(mounts, "/proc/self/ns/mnt") ||
      is_same_namespace(mounts, "/proc/1/ns/mnt")) {
    return invalid("process {} is in no container: use hcafs run for a program of this machine",
                   process);
  }
  const Descriptor users = part("ns/user", O_RDONLY);
  const Descriptor its_root = part("root", O_PATH);
  // OPEN_TREE_CLONE needs CAP_SYS_ADMIN over the mount namespace. An unprivileged user gets that by
  // joining the container's user namespace and creating a mount namespace there.
  if (geteuid() != 0 && (setns(users.get(), CLONE_NEWUSER) != 0 || unshare(CLONE_NEWNS) != 0))
    return not_allowed(process);
  const Descriptor tree(
      open_tree(AT_FDCWD, directory.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
  // Without MS_PRIVATE, mounts made on the clone would propagate to the original.
  mount_attr unshared{.propagation = MS_PRIVATE};
  if (!tree || (mount_setattr(tree.get(), "", AT_EMPTY_PATH, &unshared, sizeof(unshared)) != 0 &&
                errno != ENOSYS))
    return not_allowed(process);
  if (setns(mounts.get(), CLONE_NEWNS) != 0) return not_allowed(process);
  if ((root ? chdir(root->c_str()) : fchdir(its_root.get())) != 0 || chroot(".") != 0)
    return system_failure("cannot enter the container's root");
  return graft(tree).at(fmt::format("process {}", process));
}

}  // namespace hcafs::mount
