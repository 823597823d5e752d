#include "mount/launch/exec.h"

#include <fcntl.h>
#include <linux/capability.h>

#include "fs/root/host_tree.h"
#include "fs/root/supervision_file.h"
#include "hw/os/process.h"
#include "mount/launch/namespaces.h"
#include "mount/launch/own_network.h"
#include "mount/launch/prerequisites.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {
namespace {

// For a process that has this mount already. Gives the view that it has.
Result<fs::NetworkView> keep_graft(const ExecRequest& request, fs::NetworkView grafted) {
  if (!request.surfaces.interfaces || !request.surfaces.log || request.surfaces.syslog)
    return invalid(
        "this process already sees the mount, so --without and --syslog cannot be applied");
  if (request.view.value_or(grafted) == grafted) return grafted;
  return invalid("/sys has the {} view of this mount already",
                 word_for(fs::kNetworkViews, grafted));
}

Status reach_true_paths(const ExecRequest& request, GraftOptions options, bool is_in_cluster) {
  TRY(enter_private_namespaces());
  const Descriptor tree = TRY(clone_mount(request.directory));
  const EarlierGraft earlier = TRY(earlier_graft());
  // Another mount's interfaces and PCI functions would pass for the machine's own.
  if (const Status undone = ungraft(earlier.mountinfo); undone.code() != ENOENT)
    TRY(undone.at("this process already sees another hcafs mount"));
  options.other_sysfs = earlier.other_sysfs;
  TRY(graft(tree, options));
  return options.has_own_network ? let_command_administer_network(is_in_cluster) : Status();
}

Result<std::uint64_t> index_of_host(const std::string& directory) {
  return parse_number(TRY(read_file(fmt::format("{}/{}", directory, fs::kIndexName))));
}

// For a process that is on another host of the same cluster. It keeps its supervisor, which knows
// the host by the process's namespaces.
Status move_to_host(const ExecRequest& request, std::size_t index, fs::NetworkView view) {
  if (!has_capability(0, CAP_SYS_ADMIN))
    return failure(
        EPERM,
        "moving to another host needs CAP_SYS_ADMIN, which a command has if its own host was "
        "started with --network own. In a container, start another container on that node instead");
  const std::optional<fs::NetworkPlace> place = TRY(own_network_of(request.directory));
  if (!place)
    return failure(EPERM,
                   "that host shares the machine's network, which a command cannot enter from "
                   "another host: start it with --network own");
  const bool has_supervisor = is_supervised();
  TRY(has_supervisor ? move_to_network_of(index) : enter_own_network(*place));
  TRY(enter_private_namespaces());
  const Descriptor tree = TRY(clone_mount(request.directory));
  return regraft(tree, {.view = {view, true},
                        .supervised = has_supervisor || request.supervised,
                        .network = place->inode,
                        .has_own_network = true});
}

Error why_refused(const Error& error) {
  if (error.code == ESRCH)
    return {ESRCH,
            "the daemon cannot see this process: run it in the machine's PID namespace, with the "
            "/proc of that namespace"};
  if (error.code == EOPNOTSUPP)
    return {EOPNOTSUPP, "the mount belongs to an hcafs run that has no supervisor"};
  return system_failure("the daemon cannot supervise this process", error.code);
}

Status hand_over(const Descriptor& file, const Descriptor& listener, const GraftOptions& options) {
  const Status written = file.write_all(
      fmt::format("{} {} {:d}\n", listener.get(), word_for(fs::kNetworkViews, options.view.network),
                  options.surfaces.interfaces));
  return written ? written : why_refused(written.error());
}

Result<Descriptor> trap_calls_for_daemon(const Result<Descriptor>& file,
                                         const GraftOptions& options) {
  if (!file) return why_refused(file.error());
  return trap_calls({TRY(file->read_all()) == fs::kHasNetlink, options.shows_interfaces(),
                     options.surfaces.log, options.has_own_network});
}

}  // namespace

Status join_host(const ExecRequest& request) {
  const auto grafted = grafted_view_of(request.directory);
  const fs::NetworkView view =
      grafted ? TRY(keep_graft(request, *grafted)) : request.view.value_or(fs::NetworkView::kHost);
  // Another host of the same mount is not the same directory.
  const std::uint64_t index = grafted ? TRY(index_of_host(request.directory)) : 0;
  const bool moves = grafted && index != TRY(index_of_host(kGraftedMount));
  if (moves) TRY(move_to_host(request, index, view));
  if (grafted && (request.supervised || moves) && is_supervised()) return {};
  // A container has the mount already, and keeps the network that its engine made.
  const auto found = own_network_of(grafted ? kGraftedMount : request.directory);
  if (!found && !grafted) return found.error();
  const std::optional<fs::NetworkPlace> own = found ? *found : std::nullopt;
  if (own && !grafted) TRY(enter_own_network(*own));
  GraftOptions options{.view = {view, true},
                       .surfaces = request.surfaces,
                       .supervised = request.supervised,
                       .network = namespace_of(getpid(), "net")};
  options.has_own_network = own && own->inode == options.network;
  if (view == fs::NetworkView::kHost && !options.has_own_network)
    options.clashes = NameClashes(TRY(Descriptor::open(request.directory, O_PATH)), getpid());
  if (!grafted) TRY(reach_true_paths(request, options, own && own->names_descriptor >= 0));

  Status safe_unguarded = can_change_links() && !(grafted && is_supervised())
                              ? options.clashes.refuse_unguarded()
                              : Status();
  if (!request.supervised || !options.shows_interfaces()) TRY(Status(safe_unguarded));
  if (!request.supervised) {
    go_unsupervised();
    return {};
  }
  const auto file =
      Descriptor::open(fmt::format("{}/{}", kGraftedMount, fs::kSupervisionName), O_RDWR);
  const Result<Descriptor> listener = trap_calls_for_daemon(file, options);
  if (listener) return hand_over(*file, *listener, options);
  go_unsupervised(listener.error());
  return safe_unguarded;
}

}  // namespace hcafs::mount
