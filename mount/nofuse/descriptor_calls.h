#pragma once

#include <span>

#include "mount/nofuse/open_files.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {

// Answers the calls on virtual descriptors, and the few that are trapped on any descriptor: a
// listing, a rewind, a read at offset 0 by pread(2), and the ioctls of our streams.
class DescriptorCalls {
 public:
  DescriptorCalls(fs::Vfs& vfs, const PathMap& map, OpenFiles& files)
      : vfs_(vfs), map_(map), files_(files) {}

  static std::vector<ExtraTrap> traps(std::span<const unsigned> ioctls);
  static bool takes(const TrappedCall& call, std::span<const unsigned> ioctls);

  // It may park, and leaves a call on one of the program's own descriptors to the kernel.
  Result<std::int64_t> answer(TrappedCall& call);

 private:
  Result<std::int64_t> answer_on_virtual(TrappedCall& call, const ServedFilePtr& file);
  Result<std::int64_t> read(TrappedCall& call, ServedFile& file);
  Result<std::int64_t> write(TrappedCall& call, ServedFile& file);
  Result<std::int64_t> list(TrappedCall& call, ServedFile& file);
  Result<std::int64_t> ioctl(TrappedCall& call, ServedFile& file);
  Result<std::int64_t> fcntl(TrappedCall& call, const ServedFilePtr& file);

  fs::Vfs& vfs_;
  const PathMap& map_;
  OpenFiles& files_;
};

}  // namespace hcafs::mount
