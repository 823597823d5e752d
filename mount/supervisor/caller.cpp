#include "mount/supervisor/caller.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "hw/os/process_memory.h"

namespace hcafs::mount {
namespace {

Result<int> install(const Caller& caller, const Descriptor& file, bool close_on_exec,
                    std::optional<int> number, std::uint32_t flags) {
  const seccomp_notif_addfd request{
      .id = caller.notification.id,
      .flags = flags | (number ? std::uint32_t{SECCOMP_ADDFD_FLAG_SETFD} : 0U),
      .srcfd = static_cast<std::uint32_t>(file.get()),
      .newfd = static_cast<std::uint32_t>(number.value_or(0)),
      .newfd_flags = close_on_exec ? 1U * O_CLOEXEC : 0U};
  const int added = ioctl(caller.listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  if (added < 0) return system_failure("cannot give the client a descriptor");
  return added;
}

}  // namespace

Status Caller::check_waiting() const {
  return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notification.id) == 0
             ? Status()
             : failure(ESRCH, "the caller has gone");
}

Result<std::string> Caller::read(std::uint64_t address, std::size_t size) const {
  std::string bytes = TRY(read_from_process(thread(), address, size));
  TRY(check_waiting());
  return bytes;
}

Status Caller::write(std::uint64_t address, std::string bytes) const {
  TRY(check_waiting());
  return write_to_process(thread(), address, std::move(bytes));
}

Result<int> Caller::add_descriptor(const Descriptor& file, bool close_on_exec,
                                   std::optional<int> number) const {
  return install(*this, file, close_on_exec, number, 0);
}

Result<int> Caller::return_descriptor(const Descriptor& file, bool close_on_exec,
                                      std::optional<int> number) const {
  Result<int> added = install(*this, file, close_on_exec, number, SECCOMP_ADDFD_FLAG_SEND);
  if (added.code() == EINVAL) return add_descriptor(file, close_on_exec, number);
  return added;
}

void Caller::respond(const Result<std::int64_t>& outcome) const {
  seccomp_notif_resp response{
      .id = notification.id, .val = outcome ? *outcome : 0, .error = -outcome.code()};
  if (outcome.is_left_to_kernel())
    response = {.id = notification.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace hcafs::mount
