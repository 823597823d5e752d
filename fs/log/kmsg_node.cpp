#include "fs/log/kmsg_node.h"

#include <fmt/format.h>
#include <poll.h>
#include <syslog.h>
#include <unistd.h>

#include "fs/vfs/builders.h"
#include "hw/util/text.h"

namespace hcafs::fs {
namespace {

// As info_print_ext_header and msg_print_ext_body.
std::string kmsg_record(const KernelLog::Record& record) {
  std::string text =
      fmt::format("{},{},{},-;", record.priority, record.sequence,
                  std::chrono::duration_cast<std::chrono::microseconds>(record.stamp).count());
  for (const char letter : record.text) {
    const auto byte = static_cast<unsigned char>(letter);
    text += byte < ' ' || byte >= 127 || letter == '\\' ? fmt::format("\\x{:02x}", byte)
                                                        : std::string(1, letter);
  }
  if (record.device) text += "\n SUBSYSTEM=pci\n DEVICE=+pci:" + to_string(*record.device);
  return text + '\n';
}

class OpenKmsg : public OpenFile {
 public:
  explicit OpenKmsg(KernelLog& log) : log_(log), next_(log.positions().first) {}

  // FUSE does not report lseek(0, SEEK_SET). Our seeks return 1, so offset 0 means a rewind.
  TextResult read(Call& call, std::uint64_t offset, std::size_t size) override {
    const KernelLog::Positions positions = log_.positions();
    if (offset == 0) next_ = positions.first;
    if (next_ < positions.first) {
      next_ = positions.first;
      return failure(EPIPE, "records were dropped");
    }
    const auto record = log_.find(next_);
    if (!record) return call.may_block ? call.park() : failure(EAGAIN, "no new record");
    ++next_;
    std::string text = kmsg_record(*record);
    if (text.size() > size) return invalid("no room for the record");
    return text;
  }

  std::optional<std::uint64_t> seek(int whence) override {
    next_ = whence == SEEK_END ? log_.positions().end : log_.positions().cleared;
    return 1;
  }

  Status write(Call& /*call*/, std::string_view bytes) override {
    if (bytes.size() > KernelLog::kLongestText) return invalid("too long for a record");
    int priority = LOG_WARNING;
    const std::size_t close = bytes.starts_with('<') ? bytes.find('>') : std::string_view::npos;
    if (const auto stated = close != std::string_view::npos
                                ? parse_digits(bytes.substr(1, close - 1))
                                : std::nullopt) {
      priority = static_cast<int>(*stated & 0x7ff);
      bytes.remove_prefix(close + 1);
    }
    if (bytes.ends_with('\n')) bytes.remove_suffix(1);
    // No program can pass for the kernel.
    log_.add({priority < LOG_USER ? priority | LOG_USER : priority, std::string(bytes)});
    return {};
  }

  unsigned poll(Call& /*call*/) override {
    const KernelLog::Positions positions = log_.positions();
    if (next_ >= positions.end) return 0;
    return POLLIN | POLLRDNORM | (next_ < positions.first ? POLLERR | POLLPRI : 0);
  }

 private:
  KernelLog& log_;
  std::uint64_t next_;
};

}  // namespace

NodePtr kmsg_node(KernelLog& log) {
  const auto file =
      stream(0644, [&log](Call&, int) -> Opened { return std::make_unique<OpenKmsg>(log); });
  file->seekable = true;
  file->delivery = Delivery::kDatagrams;
  file->datagram_bytes = 8192;  // This was CONSOLE_EXT_LOG_MAX until Linux 6.3.
  file->fault_key = log.fault_key();
  return file;
}

}  // namespace hcafs::fs
