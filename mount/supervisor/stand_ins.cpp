#include "mount/supervisor/stand_ins.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <boost/filesystem.hpp>
#include <string>

#include "fs/verbs/open_context.h"
#include "hw/os/process.h"
#include "mount/graft/graft.h"

namespace hcafs::mount {
namespace {

// What the kernel has cached, so that the serving thread may ask about any file.
bool leads_to_stand_in(const std::string& path) {
  struct statx status {};
  return statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
         S_ISCHR(status.stx_mode) && status.stx_rdev_major == hw::kStandInDev.major &&
         status.stx_rdev_minor == hw::kStandInDev.minor;
}

constexpr std::string_view kLabel = "uverbs-of-device-";

}  // namespace

Descriptor labelled_stand_in(std::uint32_t device_index) {
  constexpr off_t kSparseBytes = off_t{1} << 40;
  Descriptor file(memfd_create(fmt::format("{}{}", kLabel, device_index).c_str(), MFD_CLOEXEC));
  [[maybe_unused]] const int grown = ftruncate(file.get(), kSparseBytes);
  return file;
}

bool is_labelled_stand_in(std::string_view link) {
  return link.starts_with(fmt::format("/memfd:{}", kLabel));
}

void place_stand_ins(hw::Host& host) {
  for (const hw::DevicePtr& device : host.inventory().devices()) {
    const auto number = device->numbers().verbs;
    if (!number) continue;
    const std::string path = fmt::format("/dev/infiniband/uverbs{}", *number);
    const bool must_fail =
        host.world().gate.faults().will_fail_next(device->fault_key(), Access::kOpen);
    // Each step fails for a node that has gone again, and a client then fails to open the device.
    if (must_fail != leads_to_stand_in(path)) continue;
    if (must_fail) {
      // Our own node goes on top. Unmounting the stand-in would cut off those who have it open.
      ::mount((kGraftedMount + path).c_str(), path.c_str(), nullptr, MS_BIND, nullptr);
    } else if (umount2(path.c_str(), MNT_DETACH) != 0) {
      ::mount("/dev/zero", path.c_str(), nullptr, MS_BIND, nullptr);
    }
  }
}

Result<fs::VerbsFile> file_behind(fs::HostTree& tree, TrappedCall& call) {
  hw::Host& host = tree.host;
  const auto descriptor = static_cast<int>(call.argument(0));
  const std::string link = descriptor_path(call.thread(), descriptor);
  boost::system::error_code error;
  const std::string name = boost::filesystem::read_symlink(link, error).filename().string();
  // If we may not look at the client, ENOTTY from /dev/zero would have it write its commands there.
  if (error.value() == EACCES) return system_failure("the client's descriptors", EACCES);
  if (name.starts_with(fs::kContextPrefix)) {
    const auto context = tree.data_path.context_named(name.substr(0, name.find(' ')));
    return fs::VerbsFile{context ? context->device() : nullptr, context};
  }
  if (const auto index =
          parse_index(name.substr(0, name.find(' ')), fmt::format("memfd:{}", kLabel)))
    return fs::VerbsFile{host.inventory().indexed_device(*index)};
  if (!leads_to_stand_in(link)) return Error::left_to_kernel();
  if (const auto number = parse_index(name, "uverbs"))
    return fs::VerbsFile{host.inventory().verbs_device(*number)};
  // A mounted stand-in falls off a node that is removed, and then has no name at all.
  hw::DevicePtr device =
      name == "zero" ? tree.linked_stand_ins.last_followed_by(call.thread()) : nullptr;
  if (device)
    TRY(call.replace_descriptor(
        descriptor, [index = device->numbers().index] { return labelled_stand_in(index); }));
  return fs::VerbsFile{device};
}

}  // namespace hcafs::mount
