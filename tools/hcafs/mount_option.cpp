#include "tools/hcafs/mount_option.h"

#include <linux/magic.h>
#include <sys/statfs.h>

#include <cstdlib>

#include "fs/root/host_tree.h"
#include "hw/os/kernel_abi.h"
#include "mount/graft/graft.h"
#include "tools/hcafs/fuse_option.h"

namespace hcafs::tools {
namespace {

Result<std::string> directory_of_node(const std::string& mount, const std::string& node,
                                      std::string_view source) {
  const std::string hosts = fmt::format("{}/{}", mount, fs::kHostsName);
  std::string path = fmt::format("{}/{}", hosts, node);
  struct statfs status {};
  if (statfs(hosts.c_str(), &status) != 0)
    return bad_input(invalid("{} is a single host and not a cluster: leave out {}", mount, source));
  if (!node.empty() && node.front() != '.' && node.find('/') == std::string::npos &&
      statfs(path.c_str(), &status) == 0)
    return path;
  return bad_input(unknown("node", node, names_in(hosts)));
}

}  // namespace

Result<std::string> MountOption::directory() const {
  const char* inherited = secure_getenv("HCAFS_MOUNT");
  std::string path = given.value_or(inherited != nullptr ? inherited : "");
  if (path.empty())
    return bad_input(
        invalid("which mount? Give -m DIR, or set HCAFS_MOUNT{}", advice_without_fuse()));
  struct statfs status {};
  const int code = statfs((path + "/control").c_str(), &status) == 0 ? 0 : errno;
  if (code == 0 && status.f_type == FUSE_SUPER_MAGIC)
    return node ? directory_of_node(path, *node, node_source) : path;
  if (code == ENOTCONN && path == mount::kGraftedMount)
    return failure(code,
                   "the daemon has died: mount it again outside, then restart the container or "
                   "attach it anew");
  if (code == ENOTCONN)
    return failure(
        code, "the daemon of {0} has died: run hcafs mount {0} again, or hcafs unmount {0}", path);
  if (code == 0 || code == ENOENT || code == ENOTDIR)
    return failure(ENOENT, "{0} is not an hcafs mount: make one with hcafs mount {0}{1}", path,
                   advice_without_fuse());
  return system_failure(path, code);
}

}  // namespace hcafs::tools
