#include "mount/nofuse/served_file.h"

#include <fcntl.h>

namespace hcafs::mount {

bool ServedFile::may_read() const { return (flags & O_ACCMODE) != O_WRONLY; }

bool ServedFile::may_write() const { return (flags & O_ACCMODE) != O_RDONLY; }

Result<std::int64_t> ServedFile::seek(std::int64_t offset, int whence) {
  const fs::Stream* stream = handle ? place.dentry->stream() : nullptr;
  if (stream != nullptr && !stream->seekable) return Error{ESPIPE, {}};
  if (whence == SEEK_HOLE) return Error{EINVAL, {}};
  std::uint64_t origin = whence == SEEK_CUR ? position : 0;
  if (handle && (whence == SEEK_END || whence == SEEK_DATA)) {
    const auto own = stream != nullptr ? handle->stream->seek(whence) : std::nullopt;
    if (!own && whence == SEEK_DATA) return Error{EINVAL, {}};
    origin = own.value_or(place.dentry->node->size());
  }
  const std::int64_t target = static_cast<std::int64_t>(origin) + offset;
  if (target < 0) return Error{EINVAL, {}};
  position = static_cast<std::uint64_t>(target);
  return target;
}

TextResult read_to_end(fs::Vfs& vfs, Call& call, fs::Handle& handle) {
  constexpr std::size_t kPieceBytes = 1 << 20;
  constexpr std::size_t kMostBytes = 256 << 20;
  struct Gathered {
    std::string bytes;
  };
  std::string& bytes = call.memory<Gathered>().bytes;
  while (bytes.size() < kMostBytes) {
    const std::string piece = TRY(as_step<Gathered>(
        call, [&](Call& step) { return vfs.read(step, handle, bytes.size(), kPieceBytes); }));
    bytes += piece;
    if (piece.empty() || (!handle.stream && piece.size() < kPieceBytes)) return std::move(bytes);
  }
  return Error{EFBIG, {}};
}

}  // namespace hcafs::mount
