#include "mount/launch/command.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/filesystem.hpp>

#include "hw/os/process.h"
#include "hw/os/standard_error.h"
#include "hw/util/log.h"
#include "hw/util/text.h"
#include "mount/graft/graft.h"
#include "mount/graft/own_program.h"
#include "mount/nofuse/file_server.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {
namespace {

bool holds_hcafs(const std::string& folder) {
  const std::string path = folder + "/hcafs";
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

// Lets a test script call `hcafs ctl`, even if hcafs was started by its path or is not in the
// image. An unset PATH stays unset, since each shell has its own default.
void put_hcafs_on_path() {
  const char* path = secure_getenv("PATH");
  if (path == nullptr || std::ranges::any_of(split(path, ':'), holds_hcafs)) return;
  boost::system::error_code ignored;
  const std::string folder =
      is_served_without_fuse()
          ? boost::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().string()
          : kProgramFolder;
  if (!holds_hcafs(folder)) return;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  setenv("PATH", fmt::format("{}:{}", path, folder).c_str(), 1);
}

}  // namespace

void exec_command(std::vector<std::string> words) {
  const std::vector<char*> arguments = argv_of(words);
  setenv("HCAFS_MOUNT", kGraftedMount, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  put_hcafs_on_path();
  execvp(arguments.front(), arguments.data());
  const Error error = system_failure(as_word(words.front()));
  print_to_standard_error(fmt::format("hcafs: {}\n", error.reason));
  _exit(error.code == ENOENT ? kNotFound : kCannotExecute);
}

void go_unsupervised() {
  if (const Status refused = refuse_rdma_netlink(); !refused)
    log_warning("this machine's own RDMA devices may show through netlink: {}",
                refused.error().reason);
}

void go_unsupervised(const Error& cause) {
  log_warning("verbs, netlink and ethtool will not be answered: {}", cause.reason);
  go_unsupervised();
}

}  // namespace hcafs::mount
