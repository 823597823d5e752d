#include "mount/launch/exec.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "fs/root/supervision_file.h"
#include "mount/graft/graft.h"
#include "mount/launch/namespaces.h"
#include "mount/launch/prerequisites.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {
namespace {

// Gives the view that the process then has.
Result<fs::NetworkView> reach_true_paths(const ExecRequest& request,
                                         std::optional<fs::NetworkView> grafted) {
  if (grafted) {
    if (!request.surfaces.interfaces || !request.surfaces.log || request.surfaces.syslog)
      return invalid("this process has the mount already, so --without and --syslog come too late");
    if (request.view.value_or(*grafted) == *grafted) return *grafted;
    return invalid("/sys has the {} view of this mount already",
                   word_for(fs::kNetworkViews, *grafted));
  }
  const fs::NetworkView view = request.view.value_or(fs::NetworkView::kHost);
  TRY(enter_private_namespaces());
  const Descriptor tree = TRY(clone_mount(request.directory));
  const EarlierGraft earlier = TRY(earlier_graft());
  // Another mount's interfaces and PCI functions would pass for the machine's own.
  if (const Status undone = ungraft(earlier.mountinfo); undone.code() != ENOENT)
    TRY(undone.at("this process has another mount"));
  TRY(graft(tree, {.view = {view, true},
                   .surfaces = request.surfaces,
                   .supervised = request.supervised,
                   .other_sysfs = earlier.other_sysfs}));
  return view;
}

Error why_refused(const Error& error) {
  if (error.code == ESRCH)
    return {ESRCH,
            "the daemon cannot see this process: run it in the machine's PID namespace, with that "
            "one's /proc"};
  if (error.code == EOPNOTSUPP)
    return {EOPNOTSUPP, "the mount is that of an hcafs run that has no supervisor"};
  return system_failure("the daemon cannot supervise this process", error.code);
}

Status hand_over(const Descriptor& file, const Descriptor& listener, fs::NetworkView view) {
  std::string line = fmt::format("{} {}\n", listener.get(), word_for(fs::kNetworkViews, view));
  const iovec bytes{line.data(), line.size()};
  // The filter traps write if the file's number lies in a window, but never pwritev2.
  return pwritev2(file.get(), &bytes, 1, -1, 0) < 0 ? why_refused(system_failure("")) : Status();
}

}  // namespace

Status join_host(const ExecRequest& request) {
  const auto grafted = grafted_view_of(request.directory);
  const fs::NetworkView view = TRY(reach_true_paths(request, grafted));
  if (!request.supervised) {
    go_unsupervised();
    return {};
  }
  if (grafted && is_supervised()) return {};
  const auto file =
      Descriptor::open(fmt::format("{}/{}", kGraftedMount, fs::kSupervisionName), O_RDWR);
  const auto listener = file
                            ? trap_calls({TRY(file->read_all()) == fs::kHasNetlink,
                                          GraftOptions{{view}, request.surfaces}.shows_interfaces(),
                                          request.surfaces.log})
                            : why_refused(file.error());
  if (listener) return hand_over(*file, *listener, view);
  go_unsupervised(listener.error());
  return {};
}

}  // namespace hcafs::mount
