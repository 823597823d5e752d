#include "mount/fuse/refusals.h"

#include <sys/statvfs.h>

#include <climits>

#include "fs/vfs/node.h"

namespace hcafs::mount {
namespace {

template <int kCode, typename... Args>
void always(fuse_req_t request, Args... /*args*/) {
  fuse_reply_err(request, kCode);
}

}  // namespace

fuse_lowlevel_ops sysfs_refusals() {
  fuse_lowlevel_ops all{};
  all.create = always<EACCES>;
  all.mkdir = always<EPERM>;
  all.rmdir = always<EPERM>;
  all.unlink = always<EPERM>;
  all.symlink = always<EPERM>;
  all.link = always<EPERM>;
  all.getxattr = always<ENODATA>;
  all.setxattr = always<EOPNOTSUPP>;
  all.removexattr = always<EOPNOTSUPP>;
  all.fsyncdir = always<EINVAL>;
  all.mknod = [](fuse_req_t request, fuse_ino_t, const char*, mode_t mode, dev_t) {
    fuse_reply_err(request, S_ISREG(mode) ? EACCES : EPERM);
  };
  all.rename = [](fuse_req_t request, fuse_ino_t, const char*, fuse_ino_t, const char*,
                  unsigned flags) { fuse_reply_err(request, flags != 0 ? EINVAL : EPERM); };
  all.listxattr = [](fuse_req_t request, fuse_ino_t, std::size_t size) {
    static_cast<void>(size == 0 ? fuse_reply_xattr(request, 0)
                                : fuse_reply_buf(request, nullptr, 0));
  };
  all.statfs = [](fuse_req_t request, fuse_ino_t) {
    struct statvfs empty {};
    empty.f_bsize = empty.f_frsize = fs::kPageSize;
    empty.f_namemax = NAME_MAX;
    fuse_reply_statfs(request, &empty);
  };
  return all;
}

}  // namespace hcafs::mount
