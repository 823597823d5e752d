#include "fs/vfs/node.h"

#include <poll.h>

namespace hcafs::fs {

TextResult OpenFile::read(Call& /*call*/, std::uint64_t /*offset*/, std::size_t /*size*/) {
  return failure(EOPNOTSUPP, "cannot be read");
}

Status OpenFile::write(Call& /*call*/, std::string_view /*bytes*/) {
  return failure(EOPNOTSUPP, "cannot be written");
}

unsigned OpenFile::poll(Call& /*call*/) { return kAlwaysReady; }

TextResult OpenFile::ioctl(unsigned /*command*/, std::string_view /*input*/) {
  return failure(ENOTTY, "takes no ioctl");
}

}  // namespace hcafs::fs
