#pragma once

#include <array>
#include <memory>

#include "hw/base/result.h"

struct archive;
struct gzFile_s;  // NOLINT(*-identifier-naming): zlib's.

namespace hcafs::capture {

using ArchivePtr = std::unique_ptr<archive, int (*)(archive*)>;
ArchivePtr new_archive_reader();
Error damaged_archive(archive* reader);

// The bytes of a file, with any compression undone and its checksums checked. libarchive by itself
// checks none for gzip, and stops at the end of a tar, before the last checksum of the others.
class Unpacker {
 public:
  Status open(int descriptor);
  // Has `reader` take its bytes from here.
  Status feed(archive* reader);
  // Reads what the reader has left.
  Status finish();

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> gzip_{nullptr, nullptr};
  std::array<char, 1 << 16> compressed_;
  ArchivePtr others_ = new_archive_reader();
  std::array<char, 1 << 16> plain_;
  bool is_empty_ = false;
};

}  // namespace hcafs::capture
