#include <vector>

#include "mount/launch/launcher.h"
#include "tools/hcafs/host_options.h"
#include "tools/hcafs/logging.h"
#include "tools/hcafs/subcommand.h"
#include "tools/hcafs/view_option.h"

namespace hcafs::tools {
namespace {

class RunCommand : public Subcommand {
 public:
  RunCommand()
      : Subcommand("run", "Run a command with a simulated host at the true /sys and /dev") {
    rest_name = "-- COMMAND...";
    failure_status = usage_status = mount::kLaunchFailed;
  }

  std::vector<Option> options() override {
    return host_.with(
        {view_.option(),
         {"--no-supervisor", "", "Do not answer verbs and RDMA netlink", &unsupervised_}});
  }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing: hcafs run -- ibstat"));
    const fs::NetworkView view = TRY(view_.view());
    host_.supervised = !unsupervised_;
    const auto simulation = TRY(host_.load());
    const Duration busy_poll = TRY(host_.busy_poll_span());
    TRY(host_.open_trace(*simulation));
    stop_waiting_for_standard_error();
    mount::exit_like(TRY(mount::run_grafted(
        *simulation, {rest, !unsupervised_, busy_poll, [&] { host_.start(*simulation); }, view})));
  }

 private:
  HostOptions host_;
  ViewOption view_;
  bool unsupervised_ = false;
};

const Registered<RunCommand> kRunCommand;

}  // namespace
}  // namespace hcafs::tools
