#include "hw/os/process_memory.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "hw/os/descriptor.h"
#include "hw/os/process.h"
#include "hw/util/text.h"

namespace hcafs {
namespace {

// The default seccomp profile of Docker 20.10 refuses process_vm_readv(2) and process_vm_writev(2).
bool has_memory_calls() {
  static const bool is_allowed = process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0) == 0;
  return is_allowed;
}

// This is slower than those two calls, and it ignores the protection of pages. The kernel asks for
// the same permission, and the errors are translated to match.
Status move_memory_through_proc(int access, pid_t thread, std::uint64_t address,
                                std::string& bytes) {
  const auto file = Descriptor::open(fmt::format("/proc/{}/mem", thread), access);
  if (!file) {
    const int code = file.code() == ENOENT ? ESRCH : file.code();
    return system_failure("the client's memory", code == EACCES ? EPERM : code);
  }
  const auto offset = static_cast<off_t>(address);
  const ssize_t moved = access == O_RDONLY
                            ? pread(file->get(), bytes.data(), bytes.size(), offset)
                            : pwrite(file->get(), bytes.data(), bytes.size(), offset);
  if (moved == static_cast<ssize_t>(bytes.size())) return {};
  return system_failure("the client's memory", EFAULT);
}

Status move_memory(decltype(process_vm_readv)* move, pid_t thread, std::uint64_t address,
                   std::string& bytes) {
  const iovec here{bytes.data(), bytes.size()};
  const iovec there{reinterpret_cast<void*>(address), bytes.size()};  // NOLINT(*-no-int-to-ptr)
  const ssize_t moved = move(thread, &here, 1, &there, 1, 0);
  if (moved == static_cast<ssize_t>(bytes.size())) return {};
  return system_failure("the client's memory", moved < 0 ? errno : EFAULT);
}

}  // namespace

Result<ReadBuffer> buffer_being_read(pid_t thread) {
  if (thread == 0) return failure(ESRCH, "it is in another PID namespace");
  TRY(check_own_proc());
  // The call's number, and then its arguments.
  const auto words = split(TRY(read_file(fmt::format("/proc/{}/syscall", thread))), ' ');
  if (words.size() == 1) return failure(EAGAIN, "it is running");
  if (words.size() < 4 ||
      (words[0] != std::to_string(SYS_read) && words[0] != std::to_string(SYS_pread64)))
    return invalid("it is not in read(2)");
  const std::uint64_t address = TRY(parse_number(words[2]));
  const std::uint64_t size = TRY(parse_number(words[3]));
  return ReadBuffer{address, size};
}

Result<std::string> read_from_process(pid_t thread, std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  TRY(has_memory_calls() ? move_memory(process_vm_readv, thread, address, bytes)
                         : move_memory_through_proc(O_RDONLY, thread, address, bytes));
  return bytes;
}

Status write_to_process(pid_t thread, std::uint64_t address, std::string bytes) {
  return has_memory_calls() ? move_memory(process_vm_writev, thread, address, bytes)
                            : move_memory_through_proc(O_WRONLY, thread, address, bytes);
}

}  // namespace hcafs
