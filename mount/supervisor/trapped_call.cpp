#include "mount/supervisor/trapped_call.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "hw/base/process.h"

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

TrappedCall::~TrappedCall() {
  response_.id = notification_.id;
  if (listener_ >= 0) ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response_);
}

bool TrappedCall::receive(const Descriptor& listener) {
  if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &notification_) != 0) return false;
  listener_ = listener.get();
  call = Call(thread());
  return true;
}

Status TrappedCall::check_waiting() const {
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notification_.id) == 0
             ? Status()
             : failure(ESRCH, "the caller has gone");
}

Result<std::string> TrappedCall::read(std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  const iovec here{bytes.data(), size};
  const iovec there = in_client(address, size);
  TRY(check_moved(process_vm_readv(thread(), &here, 1, &there, 1, 0), size));
  TRY(check_waiting());
  return bytes;
}

Status TrappedCall::write(std::uint64_t address, std::string_view bytes) {
  std::string copy(bytes);
  const iovec here{copy.data(), copy.size()};
  const iovec there = in_client(address, copy.size());
  TRY(check_waiting());
  return check_moved(process_vm_writev(thread(), &here, 1, &there, 1, 0), copy.size());
}

Result<int> TrappedCall::add_event_descriptor() {
  return add_descriptor(Descriptor(eventfd(0, EFD_CLOEXEC)), true, std::nullopt);
}

Result<int> TrappedCall::add_descriptor(const Descriptor& file, bool close_on_exec,
                                        std::optional<int> number) const {
  const seccomp_notif_addfd request{.id = notification_.id,
                                    .flags = number ? std::uint32_t{SECCOMP_ADDFD_FLAG_SETFD} : 0U,
                                    .srcfd = static_cast<std::uint32_t>(file.get()),
                                    .newfd = static_cast<std::uint32_t>(number.value_or(0)),
                                    .newfd_flags = close_on_exec ? 1U * O_CLOEXEC : 0U};
  const int added = ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  // SECCOMP_IOCTL_NOTIF_ADDFD gives EBADF if the number is past the client's RLIMIT_NOFILE.
  if (added < 0)
    return system_failure("cannot give the client a descriptor", errno == EBADF ? EMFILE : errno);
  return added;
}

Descriptor TrappedCall::process() const {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, process_of(thread()), 0)));
}

void TrappedCall::answer(const Result<std::int64_t>& outcome) {
  if (outcome.code() == kContinueInKernel) return continue_in_kernel();
  response_ = {.val = outcome ? *outcome : 0, .error = -outcome.code()};
}

void TrappedCall::continue_in_kernel() { response_ = {.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE}; }

}  // namespace hcafs::mount
