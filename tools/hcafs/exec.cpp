#include "mount/launch/exec.h"

#include "mount/launch/prerequisites.h"
#include "tools/hcafs/command_options.h"
#include "tools/hcafs/mount_option.h"

namespace hcafs::tools {
namespace {

class ExecCommand : public Subcommand {
 public:
  ExecCommand()
      : Subcommand("exec", "Run a command that sees an already mounted host in /sys and /dev") {
    rest_name = "-- COMMAND...";
    failure_status = usage_status = mount::kLaunchFailed;
  }

  std::vector<Option> options() override { return mount_.with(command_.options()); }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing: hcafs exec -- ibstat"));
    const fs::NetworkView view = TRY(command_.view.view());
    const mount::Surfaces surfaces = TRY(command_.surfaces());
    TRY(mount::check_not_under_file_server());
    TRY(mount::join_host({TRY(mount_.directory()),
                          command_.view.given ? std::optional(view) : std::nullopt,
                          !command_.unsupervised, surfaces}));
    mount::exec_command(rest);
  }

 private:
  MountOption mount_;
  CommandOptions command_;
};

const Registered<ExecCommand> kExecCommand;

}  // namespace
}  // namespace hcafs::tools
