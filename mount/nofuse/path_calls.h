#pragma once

#include "mount/nofuse/open_files.h"
#include "mount/nofuse/working_directories.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {

// Answers the system calls that name a file, and those that ask about an open one.
class PathCalls {
 public:
  PathCalls(fs::Vfs& vfs, const PathMap& map, OpenFiles& files, EventLoop& loop)
      : vfs_(vfs), map_(map), files_(files), directories_(loop) {}

  static std::vector<ExtraTrap> traps();
  static bool takes(int number);

  // It may park, and leaves a call about the machine's files to the kernel.
  Result<std::int64_t> answer(TrappedCall& call);

 private:
  struct Row;
  // What a call names. A descriptor of a stand-in has no place.
  struct Named {
    Place place;
    bool is_stand_in = false;
  };

  static std::span<const Row> rows();
  TextResult path_at(TrappedCall& call, std::uint64_t address);
  Named start_of(TrappedCall& call, int directory);
  Result<Named> find(TrappedCall& call, int directory, int path_index, int at_flags);
  Result<std::int64_t> act(TrappedCall& call, const Row& row, const Named& named, int flags,
                           mode_t mode);
  Result<std::int64_t> open(TrappedCall& call, const Place& place, int flags, mode_t mode);
  Status change_directory(TrappedCall& call, const Place& place);
  Result<std::int64_t> tell_directory(TrappedCall& call);

  fs::Vfs& vfs_;
  const PathMap& map_;
  OpenFiles& files_;
  WorkingDirectories directories_;
  bool has_warned_ = false;
};

}  // namespace hcafs::mount
