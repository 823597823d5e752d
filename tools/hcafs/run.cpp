#include <vector>

#include "hw/topology/quantities.h"
#include "mount/launch/launcher.h"
#include "tools/hcafs/command_options.h"
#include "tools/hcafs/fuse_option.h"
#include "tools/hcafs/host_options.h"
#include "tools/hcafs/logging.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

class RunCommand : public Subcommand {
 public:
  RunCommand()
      : Subcommand("run", "Run a command that sees a new simulated host in /sys and /dev") {
    rest_name = "-- COMMAND...";
    failure_status = usage_status = mount::kLaunchFailed;
  }

  std::vector<Option> options() override {
    std::vector<Option> all = host_.with(command_.options());
    all.push_back({"--uptime", "TIME",
                   "Make the uptime at least this long, and give the kernel log today's date",
                   &uptime_});
    all.push_back(
        {"--var-log", "", "Show the mount's syslog file in a temporary /var/log", &has_var_log_});
    all.push_back({"--management", "",
                   "With --network own, add a management interface that stays up",
                   &has_management_link_});
    all.push_back(fuse_.option());
    return all;
  }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing: hcafs run -- ibstat"));
    const fs::NetworkView view = TRY(command_.view.view());
    mount::Surfaces surfaces = TRY(command_.surfaces());
    surfaces.has_var_log = has_var_log_;
    Duration uptime{};
    if (uptime_)
      TRY(bad_input_if_invalid(assign(uptime, hw::parse_duration(*uptime_).at("--uptime"))));
    host_.has_dated_log = uptime_.has_value();
    host_.supervised = !command_.unsupervised;
    host_.is_served = true;
    if (rest.front().find('/') != std::string::npos)
      host_.other_files.push_back({"the command", rest.front()});
    TRY(fuse_.choose());
    if (command_.unsupervised) TRY(fuse_.require("--no-supervisor"));
    const auto simulation = TRY(host_.load());
    if (!simulation->host().spec().machine.shares_network)
      TRY(fuse_.require(simulation->hosts().cluster() != nullptr && !host_.network
                            ? "a cluster without --network shared"
                            : "--network own"));
    fuse_.announce();
    const Duration busy_poll = TRY(host_.busy_poll_span());
    TRY(host_.open_trace(*simulation));
    stop_waiting_for_standard_error();
    mount::exit_like(TRY(mount::run_grafted(
        *simulation, {rest, host_.supervised, busy_poll, [&] { host_.start(*simulation); }, view,
                      surfaces, print_error, uptime, fuse_.has_fuse(), has_management_link_})));
  }

 private:
  HostOptions host_;
  CommandOptions command_;
  FuseOption fuse_;
  std::optional<std::string> uptime_;
  bool has_var_log_ = false;
  bool has_management_link_ = false;
};

const Registered<RunCommand> kRunCommand;

}  // namespace
}  // namespace hcafs::tools
