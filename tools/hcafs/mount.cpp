#include "mount/launch/daemon.h"
#include "mount/launch/mount_point.h"
#include "mount/launch/prerequisites.h"
#include "tools/hcafs/host_options.h"
#include "tools/hcafs/logging.h"

namespace hcafs::tools {
namespace {

class MountCommand : public Subcommand {
 public:
  MountCommand() : Subcommand("mount", "Mount a simulated host on a folder") {}

  std::vector<Option> options() override {
    return host_.with(
        {{"-f,--foreground", "", "Stay in the foreground", &request_.foreground},
         {"-o", "OPTIONS", "FUSE mount options, such as allow_other", &request_.options},
         {"DIR", "", "An empty folder", &directory_, true}});
  }

  Result<int> run() override {
    // `hcafs exec` can bring one at any time.
    host_.supervised = host_.is_served = true;
    const auto simulation = TRY(host_.load());
    request_.busy_poll = TRY(host_.busy_poll_span());
    TRY(mount::check_fuse_device());
    request_.directory = TRY(mount::prepare_mount_point(directory_.value_or("")));
    TRY(host_.open_trace(*simulation));
    request_.on_mounted = [&] {
      if (!request_.foreground && !host_.log_file) log_to_syslog();
      host_.start(*simulation);
    };
    stop_waiting_for_standard_error();
    const Status served = mount::mount_and_serve(*simulation, request_);
    TRY(served.code() == EINVAL ? bad_input(served) : served);
    return 0;
  }

 private:
  HostOptions host_;
  mount::MountRequest request_;
  std::optional<std::string> directory_;
};

const Registered<MountCommand> kMountCommand;

}  // namespace
}  // namespace hcafs::tools
