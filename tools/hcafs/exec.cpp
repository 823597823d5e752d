#include "mount/launch/exec.h"

#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/view_option.h"

namespace hcafs::tools {
namespace {

class ExecCommand : public Subcommand {
 public:
  ExecCommand()
      : Subcommand("exec", "Run a command with a mounted host at the true /sys and /dev") {
    rest_name = "-- COMMAND...";
    failure_status = usage_status = mount::kLaunchFailed;
  }

  std::vector<Option> options() override {
    return {mount_.option(),
            view_.option(),
            {"--no-supervisor", "", "Do not answer verbs and RDMA netlink", &unsupervised_}};
  }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing: hcafs exec -- ibstat"));
    const fs::NetworkView view = TRY(view_.view());
    TRY(mount::join_host({TRY(mount_.directory()), view_.given ? std::optional(view) : std::nullopt,
                          !unsupervised_}));
    mount::exec_command(rest);
  }

 private:
  MountOption mount_;
  ViewOption view_;
  bool unsupervised_ = false;
};

const Registered<ExecCommand> kExecCommand;

}  // namespace
}  // namespace hcafs::tools
