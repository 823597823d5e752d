#include "mount/graft/attach.h"

#include <linux/capability.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/os/process.h"
#include "hw/topology/quantities.h"
#include "mount/launch/prerequisites.h"
#include "tools/hcafs/bundle.h"
#include "tools/hcafs/kernel_netlink.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/subcommand.h"
#include "tools/hcafs/view_option.h"

namespace hcafs::tools {
namespace {

class AttachCommand : public Subcommand {
 public:
  AttachCommand()
      : Subcommand("attach", "Show a mounted host in the /sys and /dev of a running container") {}

  std::vector<Option> options() override {
    return mount_.with(
        {view_.option(),
         {"--hook", "", "Run as an OCI createRuntime hook, which needs no PID", &hook_},
         {"PID", "", "The ID of any process in the container", &process_}});
  }

  Result<int> run() override {
    if (hook_ == process_.has_value())
      return bad_input(
          invalid("give a PID, such as that of podman inspect -f '{{{{.State.Pid}}}}' NAME"));
    TRY(mount::check_not_under_file_server());
    const pid_t process = process_ ? TRY(parse_pid(*process_)) : 0;
    const std::string directory = TRY(mount_.directory());
    const fs::NetworkView view = TRY(view_.view());
    if (!hook_) warn_of_kernel_netlink();
    const Status attached =
        hook_ ? attach_as_hook(directory, view)
              : mount::attach({.directory = directory,
                               .process = process,
                               .view = view,
                               .is_unguarded = may_gain_capability(process, CAP_NET_ADMIN)});
    TRY(bad_input_if_invalid(attached));
    return 0;
  }

 private:
  // The OCI runtime writes the container's state to stdin. The hook runs before pivot_root(2).
  static Status attach_as_hook(const std::string& directory, fs::NetworkView view) {
    const auto state =
        TRY(read_container_state(TRY(Descriptor::open_input("-"))).at("standard input"));
    const std::string root = TRY(root_in_bundle(state.config));
    const std::vector<std::string> nodes = TRY(nodes_in_bundle(state.config));
    const bool is_unguarded = TRY(has_unsupervised_net_admin(state.config));
    return mount::attach({directory, state.process, root, view, nodes, is_unguarded});
  }

  MountOption mount_;
  ViewOption view_;
  bool hook_ = false;
  std::optional<std::string> process_;
};

class DetachCommand : public Subcommand {
 public:
  DetachCommand() : Subcommand("detach", "Undo attach: restore a container's own /sys and /dev") {}

  std::vector<Option> options() override {
    return {{"PID", "", "The ID of any process in the container", &process_, true}};
  }

  Result<int> run() override {
    TRY(bad_input_if_invalid(mount::detach(TRY(parse_pid(process_.value_or(""))))));
    return 0;
  }

 private:
  std::optional<std::string> process_;
};

const Registered<AttachCommand> kAttachCommand;
const Registered<DetachCommand> kDetachCommand;

}  // namespace
}  // namespace hcafs::tools
