#include "tools/capture/unpacker.h"

#include <archive.h>
#include <fcntl.h>
#include <zlib.h>

#include <string>

namespace hcafs::capture {

ArchivePtr new_archive_reader() { return {archive_read_new(), archive_read_free}; }

Error damaged_archive(archive* reader) {
  const char* reason = archive_error_string(reader);
  return invalid("the archive is damaged: {}", reason != nullptr ? reason : "it ends early");
}

Status Unpacker::open(int descriptor) {
  // zlib passes through what is not gzip.
  gzip_ = {gzdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "r"), gzclose};
  if (!gzip_) return system_failure("cannot read");
  const auto read = [](archive* reader, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<Unpacker*>(data);
    *bytes = self.compressed_.data();
    const int count = gzread(self.gzip_.get(), self.compressed_.data(), sizeof(compressed_));
    int code = Z_OK;
    const std::string reason = gzerror(self.gzip_.get(), &code);
    if (code == Z_OK) return count;
    archive_set_error(reader, EINVAL, "%s", reason.substr(reason.find(' ') + 1).c_str());
    return -1;
  };
  // Only built-in filters are enabled: for others, libarchive would run an external program.
  for (const auto support : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_format_raw,
                             archive_read_support_format_empty})
    support(others_.get());
  archive_entry* entry = nullptr;
  const int opened = archive_read_open(others_.get(), this, nullptr, read, nullptr);
  const int outcome =
      opened == ARCHIVE_OK ? archive_read_next_header(others_.get(), &entry) : opened;
  is_empty_ = outcome == ARCHIVE_EOF;
  return outcome == ARCHIVE_OK || is_empty_ ? Status() : damaged_archive(others_.get());
}

Status Unpacker::feed(archive* reader) {
  const auto read = [](archive* inner, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<Unpacker*>(data);
    *bytes = self.plain_.data();
    const la_ssize_t count =
        self.is_empty_ ? 0
                       : archive_read_data(self.others_.get(), self.plain_.data(), sizeof(plain_));
    if (count < 0) archive_copy_error(inner, self.others_.get());
    return count;
  };
  return archive_read_open(reader, this, nullptr, read, nullptr) == ARCHIVE_OK
             ? Status()
             : damaged_archive(reader);
}

Status Unpacker::finish() {
  // This allows more padding than any tar has, yet stops on an endless stream of zeros.
  constexpr int kMostBuffers = 256;
  la_ssize_t count = is_empty_ ? 0 : 1;
  for (int left = kMostBuffers; left > 0 && count > 0; --left)
    count = archive_read_data(others_.get(), plain_.data(), plain_.size());
  if (count < 0 || (is_empty_ && archive_errno(others_.get()) != 0))
    return damaged_archive(others_.get());
  return {};
}

}  // namespace hcafs::capture
