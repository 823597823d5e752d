#include "tools/hcafs/lossy_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>

#include "hw/base/descriptor.h"

namespace hcafs::tools {
namespace {

bool has_room(int descriptor, int milliseconds) {
  pollfd wanted{descriptor, POLLOUT, 0};
  return poll(&wanted, 1, milliseconds) > 0;
}

// O_NONBLOCK cannot be set on the descriptor itself, since the command shares its flags.
ssize_t write_without_waiting(int descriptor, std::string& bytes) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || S_ISREG(status.st_mode))
    return write(descriptor, bytes.data(), bytes.size());
  const iovec piece{bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF)};
  const ssize_t written = pwritev2(descriptor, &piece, 1, -1, RWF_NOWAIT);
  if (written >= 0 || errno == EAGAIN || errno == EPIPE) return written;
  // Terminals lack FMODE_NOWAIT, as do pipes on older kernels.
  const auto own = Descriptor::open(fmt::format("/proc/self/fd/{}", descriptor),
                                    O_WRONLY | O_NONBLOCK | O_NOCTTY);
  if (own) return writev(own->get(), &piece, 1);
  if (has_room(descriptor, 0)) return writev(descriptor, &piece, 1);
  errno = EAGAIN;
  return -1;
}

}  // namespace

bool LossyWriter::send() {
  while (!unsent_.empty()) {
    const ssize_t written = write_without_waiting(descriptor_, unsent_);
    if (written <= 0) return false;
    unsent_.erase(0, static_cast<std::size_t>(written));
  }
  return true;
}

void LossyWriter::write_line(std::string_view line) {
  // A reader that is only slow gets this long. One that has missed it is not waited for again until
  // it has read.
  constexpr int kPatienceMilliseconds = 20;
  const std::lock_guard lock(mutex_);
  if (!send()) {
    ++dropped_;
    return;
  }
  if (dropped_ > 0)
    unsent_ = fmt::format("hcafs: warning: {} lines were dropped, as nobody read them\n", dropped_);
  dropped_ = 0;
  unsent_ += line;
  if (!send() && has_room(descriptor_, kPatienceMilliseconds)) send();
}

}  // namespace hcafs::tools
