#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tools/capture/stored_tree.h"

namespace hcafs::capture {
namespace {

constexpr std::size_t kMaxArchiveEntries = 4'000'000;
constexpr std::uint64_t kMaxUnpackedBytes = 16ULL << 30;
constexpr std::size_t kMaxTtarBytes = 64 << 20;

using ArchivePtr = std::unique_ptr<archive, int (*)(archive*)>;

ArchivePtr new_archive_reader() { return {archive_read_new(), archive_read_free}; }

Error damaged_archive(archive* reader) {
  const char* reason = archive_error_string(reader);
  return invalid("the archive is damaged: {}", reason != nullptr ? reason : "it ends early");
}

// The bytes of a file, with any compression undone and its checksums checked. libarchive by itself
// checks none for gzip, and stops at the end of a tar, before the last checksum of the others.
class Unpacker {
 public:
  Status open(int descriptor) {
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

  // Has `reader` take its bytes from here.
  Status feed(archive* reader) {
    const auto read = [](archive* inner, void* data, const void** bytes) -> la_ssize_t {
      auto& self = *static_cast<Unpacker*>(data);
      *bytes = self.plain_.data();
      const la_ssize_t count =
          self.is_empty_
              ? 0
              : archive_read_data(self.others_.get(), self.plain_.data(), sizeof(plain_));
      if (count < 0) archive_copy_error(inner, self.others_.get());
      return count;
    };
    return archive_read_open(reader, this, nullptr, read, nullptr) == ARCHIVE_OK
               ? Status()
               : damaged_archive(reader);
  }

  // Reads what the reader has left.
  Status finish() {
    // This allows more padding than any tar has, yet stops on an endless stream of zeros.
    constexpr int kMostBuffers = 256;
    la_ssize_t count = is_empty_ ? 0 : 1;
    for (int left = kMostBuffers; left > 0 && count > 0; --left)
      count = archive_read_data(others_.get(), plain_.data(), plain_.size());
    if (count < 0 || (is_empty_ && archive_errno(others_.get()) != 0))
      return damaged_archive(others_.get());
    return {};
  }

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> gzip_{nullptr, nullptr};
  std::array<char, 1 << 16> compressed_;
  ArchivePtr others_ = new_archive_reader();
  std::array<char, 1 << 16> plain_;
  bool is_empty_ = false;
};

class ArchiveReader {
 public:
  Status open(int descriptor) {
    for (const auto support : {archive_read_support_format_tar, archive_read_support_format_zip,
                               archive_read_support_format_raw, archive_read_support_format_empty})
      support(archive_.get());
    // A zip keeps symlinks and modes in the central directory at its end, so libarchive must seek.
    std::array<char, 4> magic{};
    if (pread(descriptor, magic.data(), magic.size(), 0) > 0 &&
        std::string_view(magic.data(), magic.size()) == "PK\3\4")
      return archive_read_open_fd(archive_.get(), descriptor, 1 << 16) == ARCHIVE_OK ? Status()
                                                                                     : damaged();
    unpacker_ = std::make_unique<Unpacker>();
    TRY(unpacker_->open(descriptor));
    return unpacker_->feed(archive_.get());
  }

  Status read_into(StoredTree& tree, const std::function<void(std::size_t)>& progress) {
    std::uint64_t unpacked = 0;
    for (std::size_t count = 1;; ++count) {
      archive_entry* entry = nullptr;
      const int outcome = archive_read_next_header(archive_.get(), &entry);
      if (outcome == ARCHIVE_EOF) return finish();
      if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) return damaged();
      if (archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW) return read_text_archive(tree);
      unpacked +=
          std::min(static_cast<std::uint64_t>(archive_entry_size(entry)), kMaxUnpackedBytes + 1);
      if (count > kMaxArchiveEntries || unpacked > kMaxUnpackedBytes)
        return failure(EFBIG, "more than the limit of {} entries or {} GiB unpacked",
                       kMaxArchiveEntries, kMaxUnpackedBytes >> 30);
      TRY(take(entry, tree));
      progress(count);
    }
  }

 private:
  [[nodiscard]] Error damaged() const { return damaged_archive(archive_.get()); }

  // libarchive does not notice that a tar was truncated between two entries.
  Status finish() {
    const bool is_tar =
        (archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    if (is_tar &&
        archive_filter_bytes(archive_.get(), 0) == archive_read_header_position(archive_.get()))
      return invalid("the archive is damaged: it ends with no end mark");
    return unpacker_ ? unpacker_->finish() : Status();
  }

  // Stops once it has more than `limit`.
  TextResult contents(std::size_t limit) {
    std::string bytes;
    std::array<char, 16384> buffer;
    while (bytes.size() <= limit) {
      const la_ssize_t count = archive_read_data(archive_.get(), buffer.data(), buffer.size());
      if (count < 0) return damaged();
      if (count == 0) break;
      bytes.append(buffer.data(), static_cast<std::size_t>(count));
    }
    return bytes;
  }

  Status read_text_archive(StoredTree& tree) {
    std::string text = TRY(contents(kMaxTtarBytes));
    const std::string start = lower_case(std::string_view(text).substr(0, 65536));
    const auto starts_a_line = [&](const std::string& word) {
      // A byte order mark may come first.
      return start.find(word) <= 3 || start.find('\n' + word) != std::string::npos;
    };
    if (!starts_a_line("path: ") && !starts_a_line("directory: ")) {
      tree.set_loose_text(std::move(text));
      return {};
    }
    if (text.size() > kMaxTtarBytes)
      return failure(EFBIG, "a ttar is larger than the limit of {} MiB", kMaxTtarBytes >> 20);
    return read_ttar(text, tree);
  }

  Status take(archive_entry* entry, StoredTree& tree) {
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || !tree.wants(name)) return {};
    if (const char* original = archive_entry_hardlink(entry)) return tree.add_copy(name, original);
    if (const char* target = archive_entry_symlink(entry))
      return tree.add(name, {.kind = FileKind::kLink, .text = target});
    if (archive_entry_filetype(entry) == AE_IFDIR)
      return tree.add(name, {.kind = FileKind::kDirectory});
    if (archive_entry_filetype(entry) != AE_IFREG) return {};
    hw::FileSpec file{.text = TRY(contents(kMaxCapturedFileBytes)),
                      .mode = archive_entry_perm(entry) & 0777};
    if (file.text.size() > kMaxCapturedFileBytes) file = {.read_error = EFBIG, .mode = file.mode};
    return tree.add(name, std::move(file));
  }

  std::unique_ptr<Unpacker> unpacker_;
  ArchivePtr archive_ = new_archive_reader();
};

// libarchive converts names to the locale's encoding, and drops those that it cannot convert.
class Utf8Names {
 public:
  Utf8Names() = default;
  ~Utf8Names() {
    uselocale(before_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;

 private:
  locale_t utf8_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before_ = uselocale(utf8_);
};

}  // namespace

Result<SourceTreePtr> archive_source(int descriptor,
                                     const std::function<void(std::size_t)>& progress) {
  const Utf8Names names;
  ArchiveReader reader;
  TRY(reader.open(descriptor));
  auto tree = std::make_unique<StoredTree>();
  TRY(reader.read_into(*tree, progress));
  return tree;
}

}  // namespace hcafs::capture
