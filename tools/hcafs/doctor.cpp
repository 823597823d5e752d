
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
#include "tools/hcafs/fuse_option.h"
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
  if (lines.empty()) return failure(EIO, "hcafs {} failed and printed no error", words[1]);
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
    return failure(ENOENT, "there is no temporary folder for this check: set TMPDIR");
  Status outcome = try_hcafs({"mount", directory});
  if (outcome) outcome = try_hcafs({"unmount", directory});
  rmdir(directory.c_str());
  return outcome;
}

Status try_running_with_fuse() {
  TRY(mount::check_private_mount());
  return try_hcafs({"run", "--no-supervisor", "--", kThisProgram, "probe"});
}

Status try_supervising(bool has_fuse) {
  if (has_fuse) return try_hcafs({"run", "--", kThisProgram, "probe", "--supervised"});
  return try_hcafs({"run", "--no-fuse", "--", kThisProgram, "probe", "--supervised"});
}

std::string_view verdict(bool can_run, bool has_fuse) {
  if (!can_run) return "hcafs run and hcafs audit do not work here.";
  if (has_fuse) return "hcafs run and hcafs audit will use FUSE.";
  return "hcafs run and hcafs audit will work without FUSE, as hcafs-no-fuse(7) describes.";
}

class DoctorCommand : public Subcommand {
 public:
  DoctorCommand()
      : Subcommand("doctor",
                   "Check that hcafs can run on this machine, and say how to fix problems") {}

  Result<int> run() override {
    std::vector<std::vector<std::string>> rows = {{"CHECK", "NEEDED FOR", "RESULT"}};
    // While it is ignored, a child leaves no status.
    static_cast<void>(signal(SIGCHLD, SIG_DFL));
    const auto report = [&](const char* check, const char* needed_for, const Status& outcome) {
      rows.push_back({check, needed_for, outcome ? "ok" : outcome.error().reason});
    };
    FuseOption fuse;
    TRY(fuse.choose());
    report("/dev/fuse", "mount, run with FUSE", mount::check_fuse_device());
    report("the right to mount", "mount", try_mounting());
    report("allow_other", "other users and containers", mount::check_allow_other());
    const Status with_fuse = try_running_with_fuse();
    report("private namespaces", "run with FUSE", with_fuse);
    const Status supervised = try_supervising(fuse.has_fuse());
    report("seccomp notification", fuse.has_fuse() ? "ibv_devinfo, rdma" : "run without FUSE",
           supervised);
    const bool can_run = static_cast<bool>(fuse.has_fuse() ? with_fuse : supervised);
    TRY(print(fmt::format("{}\n{}\n", format_table(rows), verdict(can_run, fuse.has_fuse()))));
    return can_run ? 0 : kFailed;
  }
};

const Registered<DoctorCommand> kDoctorCommand;

}  // namespace
}  // namespace hcafs::tools
