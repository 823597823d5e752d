#pragma once

#include <optional>

#include "fs/vfs/vfs.h"

namespace hcafs::fs {

// What a front end needs to serve a tree whose names change, and that has timers.
class FileSystem {
 public:
  // Each part goes up when names may have come or gone: the first only outside fixed directories.
  // The first also goes up when a fault begins or ends failing the opens of a node.
  struct Generation {
    std::uint64_t devices = 0;
    std::uint64_t faults = 0;
    bool operator==(const Generation&) const = default;
  };

  FileSystem() = default;
  virtual ~FileSystem() = default;
  FileSystem(const FileSystem&) = delete;
  FileSystem& operator=(const FileSystem&) = delete;

  [[nodiscard]] virtual Vfs& vfs() = 0;
  [[nodiscard]] virtual Generation generation() = 0;
  // The real time until something happens by itself: zero if it is due, nothing if it never will.
  [[nodiscard]] virtual std::optional<Duration> time_to_next() = 0;
  virtual void run_due() = 0;
};

}  // namespace hcafs::fs
