#include "mount/graft/name_clashes.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "fs/net/proc_net.h"
#include "fs/root/name_clash.h"
#include "hw/util/text.h"
#include "mount/graft/graft.h"
#include "mount/graft/mounts.h"
#include "mount/network/kernel_netlink.h"

namespace hcafs::mount {

NameClashes::NameClashes(const Descriptor& tree, pid_t process) {
  struct stat ours {};
  const bool has_outer = fstat(tree.get(), &ours) == 0 && device_of(kGraftedMount) != ours.st_dev;
  for (const std::string& name : real_link_names(process)) {
    const std::string used = fmt::format("proc/net/{}{}", fs::kUsedNamePrefix, name);
    if (faccessat(tree.get(), used.c_str(), F_OK, 0) == 0 &&
        (!has_outer || access(fmt::format("{}/{}", kGraftedMount, used).c_str(), F_OK) != 0))
      names_.push_back(name);
  }
}

void NameClashes::warn() const {
  for (const std::string& name : names_) fs::warn_of_name_clash(name);
}

Status NameClashes::refuse_unguarded() const {
  if (names_.empty()) return {};
  return failure(
      EEXIST,
      "the simulated interface {0} has the name of a real one. No supervisor answers for "
      "interfaces here, so a command such as `ip link set {0} down` would change the real "
      "link. Rename the simulated interface with the topology's netdev key, use "
      "--network own, or drop CAP_NET_ADMIN",
      as_word(names_.front()));
}

bool can_change_links() {
  // This request changes nothing, and takes the same capability as a change of a link.
  const Descriptor any(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const Descriptor network(ioctl(any.get(), SIOCGSKNS));
  return network || errno != EPERM;
}

}  // namespace hcafs::mount
