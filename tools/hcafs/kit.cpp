// These hidden subcommands serve the pytest and Go packages on a machine that cannot mount.

#include <linux/capability.h>

#include "fs/root/host_tree.h"
#include "hw/os/process.h"
#include "mount/launch/launcher.h"
#include "mount/launch/prerequisites.h"
#include "tools/hcafs/command_relay.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/output.h"

namespace hcafs::tools {
namespace {

bool can_mount() {
  return mount::check_fuse_device() && mount::check_mounting() &&
         (!has_capability(0, CAP_SYS_ADMIN) || mount::check_private_mount());
}

// Prints how a test can get a host: "mount", "relay", or "surrounding" if this process is under an
// `hcafs run` that has no FUSE.
class KitWayCommand : public Subcommand {
 public:
  KitWayCommand() : Subcommand("kit-way", "") {}

  Result<int> run() override {
    if (!mount::check_not_under_file_server()) {
      TRY(print("surrounding"));
    } else {
      TRY(print(can_mount() ? "mount" : "relay"));
    }
    return 0;
  }
};

// Prints the names of a cluster's hosts.
class KitNodesCommand : public Subcommand {
 public:
  KitNodesCommand() : Subcommand("kit-nodes", "") {}

  std::vector<Option> options() override { return mount_.with({}); }

  Result<int> run() override {
    const auto names =
        list_directory(fmt::format("{}/{}", TRY(mount_.directory()), fs::kHostsName));
    if (names.code() == ENOENT) return 0;
    if (!names) return names.error();
    for (const std::string& host : *names) TRY(print(host + '\n'));
    return 0;
  }

 private:
  MountOption mount_;
};

class KitRelayCommand : public Subcommand {
 public:
  KitRelayCommand() : Subcommand("kit-relay", "") {}

  std::vector<Option> options() override {
    return {{"DIR", "", "A new folder for the socket", &folder_, true}};
  }

  Result<int> run() override {
    TRY(serve_relay(folder_.value_or("")));
    return 0;
  }

 private:
  std::optional<std::string> folder_;
};

// Takes the place of `hcafs exec`. Without --relay, the command runs in the surrounding host.
class KitExecCommand : public Subcommand {
 public:
  KitExecCommand() : Subcommand("kit-exec", "") {
    rest_name = "-- COMMAND...";
    failure_status = usage_status = mount::kLaunchFailed;
  }

  std::vector<Option> options() override {
    return {{"--relay", "DIR", "The folder of the relay", &folder_}};
  }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing"));
    if (folder_) mount::exit_like(TRY(run_through_relay(*folder_, rest)));
    if (mount::check_not_under_file_server())
      return failure(ENOENT, "this command is not under an hcafs run that has no FUSE");
    mount::exec_command(rest);
  }

 private:
  std::optional<std::string> folder_;
};

const Registered<KitWayCommand> kKitWayCommand;
const Registered<KitNodesCommand> kKitNodesCommand;
const Registered<KitRelayCommand> kKitRelayCommand;
const Registered<KitExecCommand> kKitExecCommand;

}  // namespace
}  // namespace hcafs::tools
