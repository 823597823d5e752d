#include "tools/hcafs/serve.h"

#include "mount/launch/prerequisites.h"
#include "tools/hcafs/fuse_option.h"
#include "tools/hcafs/logging.h"

namespace hcafs::tools {

Result<std::unique_ptr<fs::Simulation>> prepare_to_serve(HostOptions& host,
                                                         mount::MountRequest& request) {
  // `hcafs exec` can bring a supervised client at any time.
  host.supervised = host.is_served = true;
  auto simulation = TRY(host.load());
  request.busy_poll = TRY(host.busy_poll_span());
  TRY(mount::check_not_under_file_server());
  if (const Status device = mount::check_fuse_device(); !device)
    return failure(device.code(), "{}{}", device.error().reason, advice_without_fuse());
  return simulation;
}

Result<int> serve(const HostOptions& host, fs::Simulation& simulation,
                  mount::MountRequest request) {
  TRY(host.open_trace(simulation));
  request.on_mounted = [&] {
    if (!request.foreground && !host.log_file) log_to_syslog();
    host.start(simulation);
  };
  stop_waiting_for_standard_error();
  TRY(bad_input_if_invalid(mount::mount_and_serve(simulation, request)));
  return 0;
}

}  // namespace hcafs::tools
