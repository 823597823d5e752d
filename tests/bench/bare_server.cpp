#include "tests/bench/bare_server.h"

#include <fuse_lowlevel.h>
#include <linux/fuse.h>
#include <sys/uio.h>

#include <stdexcept>
#include <vector>

namespace hcafs::test {
namespace {

constexpr double kDay = 86400;

// By inode, from 1 on.
std::vector<mode_t>& modes() {
  static std::vector<mode_t> all = {0, S_IFDIR | 0755};
  return all;
}

struct stat status_of(fuse_ino_t inode) {
  return {.st_ino = inode, .st_nlink = 1, .st_mode = modes().at(inode), .st_size = 4096};
}

void look_up(fuse_req_t request, fuse_ino_t /*parent*/, const char* given) {
  const std::string_view name = given;
  modes().push_back(name == "port_xmit_data" ? S_IFREG | 0444
                    : name == "mlx5_0"       ? S_IFLNK | 0777
                                             : S_IFDIR | 0755);
  const fuse_ino_t inode = modes().size() - 1;
  const fuse_entry_param entry{
      .ino = inode, .attr = status_of(inode), .attr_timeout = kDay, .entry_timeout = kDay};
  fuse_reply_entry(request, &entry);
}

}  // namespace

void serve_bare(const std::string& directory) {
  fuse_lowlevel_ops table{};
  table.init = [](void*, fuse_conn_info* connection) {
    connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
    connection->want &= ~static_cast<unsigned>(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_ASYNC_DIO);
  };
  table.lookup = look_up;
  table.getattr = [](fuse_req_t request, fuse_ino_t inode, fuse_file_info*) {
    const struct stat status = status_of(inode);
    fuse_reply_attr(request, &status, kDay);
  };
  table.readlink = [](fuse_req_t request, fuse_ino_t) {
    fuse_reply_readlink(request,
                        "../../devices/pcica00:00/ca00:00:01.0/ca00:01:00.0/infiniband/device");
  };
  table.open = [](fuse_req_t request, fuse_ino_t, fuse_file_info* file) {
    file->direct_io = file->noflush = 1;
    fuse_reply_open(request, file);
  };
  table.read = [](fuse_req_t request, fuse_ino_t, std::size_t, off_t offset, fuse_file_info*) {
    fuse_reply_buf(request, "3125000000\n", offset == 0 ? 11 : 0);
  };
  fuse_args arguments{};
  for (const char* word : {"bare", "-odefault_permissions"}) fuse_opt_add_arg(&arguments, word);
  fuse_session* session = fuse_session_new(&arguments, &table, sizeof(table), nullptr);
  if (session == nullptr || fuse_session_mount(session, directory.c_str()) != 0)
    throw std::runtime_error("cannot mount on " + directory);
  fuse_session_loop(session);
}

}  // namespace hcafs::test
