
#include <fcntl.h>

#include <boost/filesystem/operations.hpp>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/os/process.h"
#include "hw/util/text.h"
#include "mount/launch/prerequisites.h"
#include "tools/hcafs/logging.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

constexpr const char* kThisProgram = "/proc/self/exe";

// Runs this program again. Its first line of complaint is the reason for a failure.
Status try_hcafs(std::vector<std::string> words) {
  words.insert(words.begin(), "hcafs");
  const Finished finished = TRY(run_to_end(kThisProgram, words, STDERR_FILENO));
  if (finished.status == 0) return {};
  const TextResult said = finished.output.read_all();
  const std::vector<std::string> lines = split(said ? *said : "", '\n');
  if (lines.empty()) return failure(EIO, "hcafs {} ended without a word", words[1]);
  std::string_view reason = lines.front();
  for (const std::string_view prefix : {"hcafs: ", "warning: "}) {
    if (reason.starts_with(prefix)) reason.remove_prefix(prefix.size());
  }
  return Error{EIO, std::string(reason)};
}

Status try_mounting() {
  TRY(mount::check_mounting());
  boost::system::error_code error;
  std::string directory = (boost::filesystem::temp_directory_path(error) / "hcafs-XXXXXX").string();
  if (error || mkdtemp(directory.data()) == nullptr)
    return failure(ENOENT, "there is no folder to try it in: set TMPDIR");
  Status outcome = try_hcafs({"mount", directory});
  if (outcome) outcome = try_hcafs({"unmount", directory});
  rmdir(directory.c_str());
  return outcome;
}

Status try_running() { return try_hcafs({"run", "--no-supervisor", "--", kThisProgram, "probe"}); }

Status try_supervising() { return try_hcafs({"run", "--", kThisProgram, "probe", "--supervised"}); }

struct Prerequisite {
  std::string_view name;
  std::string_view needed_for;
  Status (*check)();
  bool is_essential = true;
};

constexpr Prerequisite kPrerequisites[] = {
    {"/dev/fuse", "mount, run", mount::check_fuse_device},
    {"the right to mount", "mount", try_mounting},
    {"allow_other", "other users and containers", mount::check_allow_other, false},
    {"private namespaces", "run", try_running},
    {"seccomp notification", "ibv_devinfo, rdma", try_supervising, false},
};

class DoctorCommand : public Subcommand {
 public:
  DoctorCommand() : Subcommand("doctor", "Say what this machine lacks, and how to mend it") {}

  Result<int> run() override {
    std::vector<std::vector<std::string>> rows = {{"CHECK", "NEEDED FOR", "RESULT"}};
    // While it is ignored, a child leaves no status.
    static_cast<void>(signal(SIGCHLD, SIG_DFL));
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
