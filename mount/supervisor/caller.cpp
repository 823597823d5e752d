#include "mount/supervisor/caller.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

namespace hcafs::mount {
namespace {

iovec in_client(std::uint64_t address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

Status check_moved(ssize_t moved, std::size_t size) {
  if (moved == static_cast<ssize_t>(size)) return {};
  return system_failure("the client's memory", moved < 0 ? errno : EFAULT);
}

}  // namespace

Status Caller::check_waiting() const {
  return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notification.id) == 0
             ? Status()
             : failure(ESRCH, "the caller has gone");
}

Result<std::string> Caller::read(std::uint64_t address, std::size_t size) const {
  std::string bytes(size, '\0');
  const iovec here{bytes.data(), size};
  const iovec there = in_client(address, size);
  TRY(check_moved(process_vm_readv(thread(), &here, 1, &there, 1, 0), size));
  TRY(check_waiting());
  return bytes;
}

Status Caller::write(std::uint64_t address, std::string bytes) const {
  const iovec here{bytes.data(), bytes.size()};
  const iovec there = in_client(address, bytes.size());
  TRY(check_waiting());
  return check_moved(process_vm_writev(thread(), &here, 1, &there, 1, 0), bytes.size());
}

Result<int> Caller::add_descriptor(const Descriptor& file, bool close_on_exec,
                                   std::optional<int> number) const {
  const seccomp_notif_addfd request{.id = notification.id,
                                    .flags = number ? std::uint32_t{SECCOMP_ADDFD_FLAG_SETFD} : 0U,
                                    .srcfd = static_cast<std::uint32_t>(file.get()),
                                    .newfd = static_cast<std::uint32_t>(number.value_or(0)),
                                    .newfd_flags = close_on_exec ? 1U * O_CLOEXEC : 0U};
  const int added = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  // SECCOMP_IOCTL_NOTIF_ADDFD gives EBADF if the number is past the client's RLIMIT_NOFILE.
  if (added < 0)
    return system_failure("cannot give the client a descriptor", errno == EBADF ? EMFILE : errno);
  return added;
}

void Caller::respond(const Result<std::int64_t>& outcome) const {
  seccomp_notif_resp response{
      .id = notification.id, .val = outcome ? *outcome : 0, .error = -outcome.code()};
  if (outcome.code() == kContinueInKernel)
    response = {.id = notification.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace hcafs::mount
