#include "mount/graft/attach.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hw/os/process.h"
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
  const int code = errno;
  const char* fix = geteuid() == 0
                        ? "run this outside any container, with CAP_SYS_ADMIN and CAP_SYS_PTRACE"
                        : "run this as root, or as the user whose container it is";
  return system_failure(fmt::format("cannot enter process {} ({})", process, fix), code);
}

// The parts of a process that it takes to join it.
struct Container {
  pid_t process = 0;
  Descriptor mounts;
  Descriptor users;
  Descriptor root;
  std::string mountinfo;

  static Result<Container> of(pid_t process) {
    const auto part = [&](const char* name, int flags) {
      return Descriptor(open(fmt::format("/proc/{}/{}", process, name).c_str(), flags | O_CLOEXEC));
    };
    Descriptor mounts = part("ns/mnt", O_RDONLY);
    if (!mounts)
      return errno == ENOENT ? failure(ESRCH, "there is no process {}", process)
                             : not_allowed(process);
    if (is_same_namespace(mounts, "/proc/self/ns/mnt") ||
        is_same_namespace(mounts, "/proc/1/ns/mnt")) {
      return invalid("process {} is in no container: use hcafs run for a program of this machine",
                     process);
    }
    std::string mountinfo = TRY(part("mountinfo", O_RDONLY).read_all());
    return Container{process, std::move(mounts), part("ns/user", O_RDONLY), part("root", O_PATH),
                     std::move(mountinfo)};
  }

  // Mounting takes CAP_SYS_ADMIN over a mount namespace. An unprivileged user gets that by joining
  // the container's user namespace and creating a mount namespace there.
  [[nodiscard]] Status gain_privilege() const {
    return geteuid() == 0 || (setns(users.get(), CLONE_NEWUSER) == 0 && unshare(CLONE_NEWNS) == 0)
               ? Status()
               : not_allowed(process);
  }

  [[nodiscard]] Status enter(const std::optional<std::string>& future_root) const {
    if (setns(mounts.get(), CLONE_NEWNS) != 0) return not_allowed(process);
    if ((future_root ? chdir(future_root->c_str()) : fchdir(root.get())) != 0 || chroot(".") != 0)
      return system_failure("cannot enter the container's root");
    return {};
  }
};

}  // namespace

Status attach(const AttachRequest& request) {
  const std::string& directory = request.directory;
  const pid_t process = request.process;
  const Container container = TRY(Container::of(process));
  TRY(container.gain_privilege());
  const auto tree = clone_mount(directory);
  if (!tree) return tree.code() == EPERM ? not_allowed(process) : tree.error();
  struct stat ours {};
  struct stat there {};
  if (fstat(tree->get(), &ours) != 0) return system_failure(directory);
  // The container's /proc does not know us, and this one shows paths from the root that we have at
  // each open.
  const Descriptor self = TRY(Descriptor::open("/proc/self", O_PATH));
  const std::uint64_t network = namespace_of(process, "net");
  const NameClashes clashes =
      request.view == fs::NetworkView::kHost ? NameClashes(*tree, process) : NameClashes();
  if (request.is_unguarded) TRY(clashes.refuse_unguarded());
  TRY(container.enter(request.root));
  const std::string mountinfo =
      TRY(Descriptor(openat(self.get(), "mountinfo", O_RDONLY | O_CLOEXEC)).read_all());
  const std::string where = fmt::format("process {}", process);
  if (stat(kGraftedMount, &there) != 0 || there.st_dev != ours.st_dev) {
    if (const Status undone = ungraft(mountinfo); undone.code() != ENOENT) TRY(undone.at(where));
  }
  Status grafted = graft(*tree, {.view = {request.view, true},
                                 .is_container = true,
                                 .other_sysfs = other_sysfs_mounts(mountinfo),
                                 .only_nodes = request.only_nodes,
                                 .network = network,
                                 .clashes = clashes});
  if (!grafted && grafted.code() != EEXIST) static_cast<void>(ungraft(mountinfo));
  return grafted.at(where);
}

Status detach(pid_t process) {
  const Container container = TRY(Container::of(process));
  TRY(container.gain_privilege());
  TRY(container.enter(std::nullopt));
  return ungraft(container.mountinfo).at(fmt::format("process {}", process));
}

}  // namespace hcafs::mount
