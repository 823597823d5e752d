#include "mount/launch/command.h"

#include <unistd.h>

#include "hw/os/process.h"
#include "hw/os/standard_error.h"
#include "hw/util/log.h"
#include "mount/graft/graft.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {

void exec_command(std::vector<std::string> words) {
  const std::vector<char*> arguments = argv_of(words);
  setenv("HCAFS_MOUNT", kGraftedMount, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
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
