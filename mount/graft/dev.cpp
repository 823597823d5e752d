#include "mount/graft/dev.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <boost/filesystem.hpp>

#include "fs/root/simulation.h"
#include "fs/verbs/private_files.h"
#include "hw/os/kernel_abi.h"
#include "mount/graft/mounts.h"
#include "mount/graft/own_program.h"

namespace hcafs::mount {
namespace {

namespace files = boost::filesystem;

// The kernel's devpts_acquire() looks for pts beside ptmx in the same mount, so a bind mount of
// ptmx would not work. Without root no node can be made either, and ptmx is then a link into the
// real /dev. That is mounted where no listing shows it, with the RDMA nodes covered.
Status bring_back_ptmx(const Descriptor& real_dev) {
  constexpr const char* kPath = "/dev/ptmx";
  if (mknod(kPath, S_IFCHR, makedev(5, 2)) == 0 && chmod(kPath, 0666) == 0) return {};
  const std::string place = fmt::format("{}/{}", kGraftedMount, fs::kRealDevName);
  TRY(attach_mount(real_dev, place));
  std::vector<std::string> names(std::begin(kOurDeviceDirectories),
                                 std::end(kOurDeviceDirectories));
  // An outer run's whole tree is there too.
  names.push_back(files::path(kGraftedMount).filename().string());
  for (const std::string& name : names) {
    const Status covered = cover_with_tmpfs(fmt::format("{}/{}", place, name), MS_RDONLY);
    if (covered.code() != ENOENT) TRY(Status(covered));
  }
  files::create_symlink(files::path(place).lexically_relative("/dev") / "ptmx", kPath);
  return {};
}

Status add_our_nodes(const GraftOptions& options) {
  std::vector<fs::ForeignEntry> given;
  if (!options.only_nodes.empty())
    given.push_back({.path = "dev/infiniband", .kind = fs::Kind::kDirectory, .is_filter = true});
  for (const std::string& name : options.only_nodes) given.push_back({"dev/infiniband/" + name});
  const RequestedView view = TRY(RequestedView::make(options.view, given));
  for (const std::string_view name : kOurDeviceDirectories) {
    files::create_directory(fmt::format("/dev/{}", name));
    TRY(bind_if_there(AT_FDCWD, fmt::format("{}/dev/{}", view.path(), name),
                      fmt::format("/dev/{}", name)));
  }
  constexpr const char* kPin = "/dev/.hcafs-view";
  TRY(make_mount_point(kPin, S_IFREG));
  TRY(view.pin_at(kPin));
  for (const fs::ForeignEntry& node : entries_if_any(fmt::format("{}/dev", kGraftedMount))) {
    const std::string path = "/dev/" + name_in(node);
    if (node.kind == fs::Kind::kDirectory || (path == "/dev/kmsg" && !options.surfaces.log))
      continue;
    // A driver's own node is a link, which stops leading anywhere when its device goes. A bind
    // mount would leave its mount point behind.
    if (path != "/dev/kmsg") {
      files::create_symlink(node.path, path);
      continue;
    }
    TRY(make_mount_point(path, S_IFCHR));
    TRY(bind_if_there(AT_FDCWD, node.path, path));
  }
  return {};
}

// Returns the path of this program as the graft's processes see it, or an empty path if they
// cannot.
files::path own_program(const GraftOptions& options) {
  boost::system::error_code ignored;
  if (!options.is_container) return files::read_symlink("/proc/self/exe", ignored);
  for (const char* path : {kProgramInDev, kProgramInRoot}) {
    if (files::exists(path, ignored)) return path;
  }
  return {};
}

}  // namespace

Status rebuild_dev(const Descriptor& tree, const GraftOptions& options) {
  const auto entries = entries_of("dev");
  if (!entries) return failure(ENOENT, "there is no /dev to add to");
  const Descriptor real(
      open_tree(AT_FDCWD, "/dev", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  if (!real) return system_failure("cannot copy the mount of /dev");
  const Descriptor covered = TRY(Descriptor::open("/dev", O_PATH));
  const files::path program = own_program(options);
  TRY(cover_with_tmpfs("/dev", 0));
  files::create_directory(kGraftedMount);
  TRY(attach_mount(tree, kGraftedMount));
  TRY(add_our_nodes(options));
  if (!program.empty()) {
    files::create_directory(kProgramFolder);
    files::create_symlink(program, files::path(kProgramFolder) / "hcafs");
  }
  // An outer run's record is not brought back, since this graft writes its own.
  std::set<std::string> made = {files::path(kGraftRecord).filename().string()};
  for (const fs::ForeignEntry& entry : entries_if_any("dev")) made.insert(name_in(entry));
  for (const fs::ForeignEntry& entry : *entries) {
    if (!made.insert(name_in(entry)).second) continue;
    // An outer run without root has left a link into its own tree, which is no longer there.
    const bool is_ptmx = name_in(entry) == "ptmx" &&
                         (entry.kind != fs::Kind::kLink || entry.link_target.starts_with('.'));
    TRY(is_ptmx ? bring_back_ptmx(real) : bring_back(covered.get(), entry));
  }
  // librdmacm finds its stand-in through this directory, which udev would have made.
  if (!made.contains("char"))
    files::create_symlink(
        files::path(kGraftedMount).filename() / std::string(fs::kPrivateName) / "char",
        "/dev/char");
  return {};
}

Status keep_uncovered_copies() {
  const std::string place = "/dev/.hcafs-uncovered";
  // An outer run has kept its copies already.
  if (!files::create_directory(place)) return {};
  for (const char* top : {"/proc", "/sys"}) {
    files::create_directory(place + top);
    TRY(bind_if_there(AT_FDCWD, top, place + top));
  }
  return cover_with_tmpfs(place, MS_RDONLY);
}

}  // namespace hcafs::mount
