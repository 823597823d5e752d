#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <array>
#include <string>
#include <vector>

#include "hw/os/descriptor.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

// A request without its length is refused by ib_uverbs_ioctl(). ENOTTY and ENOSYS come from the
// machine's own kernel, when no supervisor has answered.
Status probe_verbs() {
  const Descriptor node = TRY(Descriptor::open("/dev/infiniband/uverbs0", O_RDWR));
  std::array<char, sizeof(ib_uverbs_ioctl_hdr)> request{};
  if (ioctl(node.get(), RDMA_VERBS_IOCTL, request.data()) == 0 || errno == EINVAL ||
      errno == EPROTONOSUPPORT)
    return {};
  return system_failure("verbs are not answered");
}

Status probe_netlink() {
  const Descriptor link(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA));
  const timeval patience{5, 0};
  const sockaddr_nl kernel{.nl_family = AF_NETLINK};
  const nlmsghdr request{sizeof(nlmsghdr), RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET),
                         NLM_F_REQUEST | NLM_F_DUMP, 1, 0};
  std::string reply(1 << 15, '\0');
  if (!link || setsockopt(link.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) != 0 ||
      sendto(link.get(), &request, sizeof(request), 0, reinterpret_cast<const sockaddr*>(&kernel),
             sizeof(kernel)) < 0 ||
      recv(link.get(), reply.data(), reply.size(), 0) < 0)
    return system_failure("RDMA netlink is not answered");
  return reply.find("mlx5_0") != std::string::npos
             ? Status()
             : failure(ENODEV, "RDMA netlink lists no device");
}

// The client that `doctor` starts under `run`, on the default host.
class ProbeCommand : public Subcommand {
 public:
  ProbeCommand() : Subcommand("probe", "") {}

  std::vector<Option> options() override {
    return {{"--supervised", "", "Try verbs and RDMA netlink too", &supervised_}};
  }

  Result<int> run() override {
    TRY(read_file("/sys/class/infiniband/mlx5_0/ports/1/state"));
    if (!supervised_) return 0;
    TRY(probe_verbs());
    TRY(probe_netlink());
    return 0;
  }

 private:
  bool supervised_ = false;
};

const Registered<ProbeCommand> kProbeCommand;

}  // namespace
}  // namespace hcafs::tools
