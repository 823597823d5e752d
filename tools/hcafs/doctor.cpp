#include <sys/prctl.h>

#include <string>
#include <string_view>
#include <vector>

#include "mount/launch/prerequisites.h"
#include "mount/supervisor/filter.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

Status check_supervisor() {
  // A seccomp filter needs either no_new_privs or CAP_SYS_ADMIN, which `run` has in its namespace.
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const auto listener = mount::trap_rdma_calls(true);
  return listener ? Status()
                  : listener.error().at("run will serve sysfs, but not verbs or RDMA netlink");
}

struct Prerequisite {
  std::string_view name;
  std::string_view needed_for;
  Status (*check)();
  bool is_essential = true;
};

// The last two change the process, so they come last.
constexpr Prerequisite kPrerequisites[] = {
    {"/dev/fuse", "mount, run", mount::check_fuse_device},
    {"fusermount3 or root", "mount", mount::check_mounting},
    {"allow_other", "other users and containers", mount::check_allow_other, false},
    {"user namespaces or root", "run", mount::enter_private_namespaces},
    {"seccomp notification", "ibv_devinfo, rdma", check_supervisor, false},
};

class DoctorCommand : public Subcommand {
 public:
  DoctorCommand() : Subcommand("doctor", "Say what this machine lacks, and how to mend it") {}

  Result<int> run() override {
    std::vector<std::vector<std::string>> rows = {{"CHECK", "NEEDED FOR", "RESULT"}};
    int status = 0;
    for (const Prerequisite& prerequisite : kPrerequisites) {
      const Status outcome = prerequisite.check();
      rows.push_back({std::string(prerequisite.name), std::string(prerequisite.needed_for),
                      outcome ? "ok" : outcome.error().reason});
      if (!outcome && prerequisite.is_essential) status = kFailed;
    }
    TRY(print(format_table(rows)));
    return status;
  }
};

const Registered<DoctorCommand> kDoctorCommand;

}  // namespace
}  // namespace hcafs::tools
