#pragma once

// What the headers of glibc 2.34 and Linux 5.14, as on RHEL 9, lack. The numbers are the kernel's.

#include <linux/magic.h>
#include <linux/seccomp.h>
#include <sys/mount.h>

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#endif

#ifndef SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP (1UL << 0)
#endif

// The mount calls of Linux 5.2 and 5.12 came with glibc 2.36.
#ifndef FSOPEN_CLOEXEC
// It defines MS_RDONLY and the like as macros, so it must follow <sys/mount.h>.
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>

namespace hcafs {

inline int fsopen(const char* type, unsigned flags) {
  return static_cast<int>(syscall(SYS_fsopen, type, flags));
}

inline int fsconfig(int context, unsigned command, const char* key, const void* value, int number) {
  return static_cast<int>(syscall(SYS_fsconfig, context, command, key, value, number));
}

inline int fsmount(int context, unsigned flags, unsigned attributes) {
  return static_cast<int>(syscall(SYS_fsmount, context, flags, attributes));
}

inline int open_tree(int directory, const char* path, unsigned flags) {
  return static_cast<int>(syscall(SYS_open_tree, directory, path, flags));
}

inline int move_mount(int from_directory, const char* from, int to_directory, const char* to,
                      unsigned flags) {
  return static_cast<int>(syscall(SYS_move_mount, from_directory, from, to_directory, to, flags));
}

inline int mount_setattr(int directory, const char* path, unsigned flags, mount_attr* attributes,
                         std::size_t size) {
  return static_cast<int>(syscall(SYS_mount_setattr, directory, path, flags, attributes, size));
}

}  // namespace hcafs
#endif
