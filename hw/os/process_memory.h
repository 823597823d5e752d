#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "hw/util/result.h"

namespace hcafs {

struct ReadBuffer {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

// These need ptrace rights over the thread, which must be blocked in a request to us.
// The buffer of the thread's read(2); EAGAIN while it still runs.
Result<ReadBuffer> buffer_being_read(pid_t thread);
// EFAULT if only a part of the range is mapped.
Result<std::string> read_from_process(pid_t thread, std::uint64_t address, std::size_t size);
Status write_to_process(pid_t thread, std::uint64_t address, std::string bytes);

}  // namespace hcafs
