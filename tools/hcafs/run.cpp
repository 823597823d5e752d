#include <vector>

#include "mount/launch/launcher.h"
#include "tools/hcafs/command_options.h"
#include "tools/hcafs/host_options.h"
#include "tools/hcafs/logging.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

class RunCommand : public Subcommand {
 public:
  RunCommand()
      : Subcommand("run", "Run a command with a simulated host at the true /sys and /dev") {
    rest_name = "-- COMMAND...";
    failure_status = usage_status = mount::kLaunchFailed;
  }

  std::vector<Option> options() override { return host_.with(command_.options()); }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing: hcafs run -- ibstat"));
    const fs::NetworkView view = TRY(command_.view.view());
    const mount::Surfaces surfaces = TRY(command_.surfaces());
    host_.supervised = !command_.unsupervised;
    host_.is_served = true;
    const auto simulation = TRY(host_.load());
    const Duration busy_poll = TRY(host_.busy_poll_span());
    TRY(host_.open_trace(*simulation));
    stop_waiting_for_standard_error();
    mount::exit_like(
        TRY(mount::run_grafted(*simulation, {rest, host_.supervised, busy_poll,
                                             [&] { host_.start(*simulation); }, view, surfaces})));
  }

 private:
  HostOptions host_;
  CommandOptions command_;
};

const Registered<RunCommand> kRunCommand;

}  // namespace
}  // namespace hcafs::tools
