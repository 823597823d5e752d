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
    const auto process = static_cast<pid_t>(
        TRY(bad_input(parse_number(process_.value_or(""), 1, 1U << 22).at("PID"))));
    const Status detached = mount::detach(process);
    TRY(detached.code() == EINVAL ? bad_input(detached) : detached);
    return 0;
  }

 private:
  std::optional<std::string> process_;
};

const Registered<DetachCommand> kDetachCommand;

}  // namespace
}  // namespace hcafs::tools
