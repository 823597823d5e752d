#pragma once

#include <memory>
#include <optional>

#include "mount/nofuse/path_map.h"

namespace hcafs::mount {

// An open file or directory whose state the daemon keeps.
struct ServedFile {
  Place place;
  // The flags of open(2).
  int flags = 0;
  // It is null for a directory.
  std::unique_ptr<fs::Handle> handle;
  // It is null for a directory of the machine's, whose listing PathMap makes.
  std::unique_ptr<fs::Listing> listing;
  std::vector<fs::Listing::Name> names;
  // In bytes, or for a directory in names.
  std::uint64_t position = 0;
  // The errno of the read that was made at the open. The program's first read gets it.
  int drawn_code = 0;

  [[nodiscard]] bool may_read() const;
  [[nodiscard]] bool may_write() const;
  // Does what lseek(2) does.
  Result<std::int64_t> seek(std::int64_t offset, int whence);
};

using ServedFilePtr = std::shared_ptr<ServedFile>;

// Reads the rest of a file through the gate. It may park `call`, which can then make no other read.
TextResult read_to_end(fs::Vfs& vfs, Call& call, fs::Handle& handle);

// Runs one operation of a call that makes several, each of which may park. The gate remembers only
// one passage in a Call, so each `Step` type gets a Call of its own.
template <typename Step, typename Work>
auto as_step(Call& call, Work work) {
  struct Progress {
    std::optional<Call> call;
  };
  std::optional<Call>& own = call.memory<Progress>().call;
  if (!own) own.emplace(call.pid());
  own->may_block = call.may_block;
  own->park();
  auto outcome = work(*own);
  call.has_effects = own->has_effects;
  if (outcome.is_parked()) {
    call.park(own->retry_at());
  } else {
    own.reset();
  }
  return outcome;
}

}  // namespace hcafs::mount
