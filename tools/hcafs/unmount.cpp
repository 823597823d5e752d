#include "mount/launch/mount_point.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

class UnmountCommand : public Subcommand {
 public:
  UnmountCommand() : Subcommand("unmount", "Unmount, even if the daemon has died") {}

  std::vector<Option> options() override { return {{"DIR", "", "The mount", &directory_, true}}; }

  Result<int> run() override {
    TRY(mount::unmount(directory_.value_or("")));
    return 0;
  }

 private:
  std::optional<std::string> directory_;
};

const Registered<UnmountCommand> kUnmountCommand;

}  // namespace
}  // namespace hcafs::tools
