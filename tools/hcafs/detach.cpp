#include "mount/graft/attach.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

class DetachCommand : public Subcommand {
 public:
  DetachCommand() : Subcommand("detach", "Give a container its own /sys and /dev back") {}

  std::vector<Option> options() override {
    return {{"PID", "", "Any process of the container", &process_, true}};
  }

  Result<int> run() override {
    TRY(bad_input_if_invalid(mount::detach(TRY(parse_pid(process_.value_or(""))))));
    return 0;
  }

 private:
  std::optional<std::string> process_;
};

const Registered<DetachCommand> kDetachCommand;

}  // namespace
}  // namespace hcafs::tools
