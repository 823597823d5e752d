#include "mount/supervisor/trapped_program.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "hw/os/process.h"
#include "mount/supervisor/handover.h"

namespace hcafs::mount {

Status TrappedProgram::take_file(const std::shared_ptr<const fs::PrivateFiles::Offer>& offer) {
  return hand_over_file(call_, *offer, static_cast<int>(call_.argument(0)),
                        data_path_.wake_descriptor());
}

Result<int> TrappedProgram::add_descriptor(const hw::verbs::SharedDescriptor& file) {
  return call_.fetch<int>(
      [file](const Caller& caller) { return caller.add_descriptor(*file, true, std::nullopt); });
}

Result<hw::verbs::MemoryPtr> TrappedProgram::memory(
    const std::vector<hw::verbs::MemoryPtr>& known) {
  return call_.fetch<hw::verbs::MemoryPtr>(
      [known](const Caller& caller) -> Result<hw::verbs::MemoryPtr> {
        for (const hw::verbs::MemoryPtr& each : known) {
          const pid_t process = each->owner.process;
          if ((process == caller.thread() || process == process_of(caller.thread())) &&
              !each->is_gone())
            return each;
        }
        hw::verbs::MemoryPtr opened = TRY(hw::verbs::open_memory(caller.thread()));
        TRY(caller.check_waiting());
        return opened;
      });
}

Result<fs::ProgramFile> TrappedProgram::file(int descriptor) {
  auto& known = call_.call.memory<std::optional<fs::ProgramFile>>();
  if (known) return *known;
  // This asks only what the kernel has cached, so it does not wait for the file's server.
  struct statx status {};
  if (statx(AT_FDCWD, descriptor_path(call_.thread(), descriptor).c_str(), AT_STATX_DONT_SYNC,
            STATX_TYPE | STATX_INO, &status) != 0)
    return Error{EBADF, {}};
  return known.emplace(
      fs::ProgramFile{{makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino},
                      S_ISSOCK(status.stx_mode) ? call_.borrow(descriptor) : nullptr});
}

}  // namespace hcafs::mount
