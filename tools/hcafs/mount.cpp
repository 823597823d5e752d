#include "mount/launch/mount_point.h"
#include "tools/hcafs/serve.h"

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
    const auto simulation = TRY(prepare_to_serve(host_, request_));
    request_.directory = TRY(mount::prepare_mount_point(directory_.value_or("")));
    return serve(host_, *simulation, request_);
  }

 private:
  HostOptions host_;
  mount::MountRequest request_;
  std::optional<std::string> directory_;
};

class UnmountCommand : public Subcommand {
 public:
  UnmountCommand()
      : Subcommand("unmount", "Unmount a host, even if its daemon has died (alias: umount)") {}

  std::vector<Option> options() override { return {{"DIR", "", "The mount", &directory_, true}}; }

  Result<int> run() override {
    TRY(mount::unmount(directory_.value_or("")));
    return 0;
  }

 private:
  std::optional<std::string> directory_;
};

const Registered<MountCommand> kMountCommand;
const Registered<UnmountCommand> kUnmountCommand;

}  // namespace
}  // namespace hcafs::tools
