#pragma once

#include <cstdint>
#include <ctime>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "hw/host/host.h"
#include "hw/sim/journal.h"
#include "hw/util/numbers.h"

namespace hcafs::fs {

// The kernel's ring buffer, and the file that a syslog daemon would keep of it. Both are bounded.
class KernelLog {
 public:
  static constexpr std::size_t kMaxBytes = 256 << 10;
  // PRINTKRB_RECORD_MAX. Longer text is cut.
  static constexpr std::size_t kLongestText = 1024;

  struct Record {
    // The facility times 8, plus the level.
    int priority = 0;
    std::string text;
    // The PCI function that it is about, as dev_printk notes.
    std::optional<hw::PciAddress> device;
    std::uint64_t sequence = 0;
    // Since boot.
    Duration stamp{};
  };

  // The sequence numbers that bound it, and where syslog(2) has got to.
  struct Positions {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    std::uint64_t cleared = 0;
    std::uint64_t unread = 0;
  };

  explicit KernelLog(hw::Host& host) : host_(host), file_(host.world().clock) {}

  void add(Record record);
  // Adds another program's line, which only the file has.
  void add_to_file(std::string_view program, std::string_view text);
  // The lines that were added before this call have the time of the boot.
  void end_boot() { is_booting_ = false; }
  // Empties the ring buffer and the file. Sequence numbers go on, so that an open reader sees only
  // what is new.
  void begin_boot();
  // What faults on reading the log are filed under.
  [[nodiscard]] std::uint64_t fault_key() const { return mix(host_.spec().index, "kernel log"); }
  [[nodiscard]] std::string_view host_name() const { return host_.spec().name; }

  // Returns nullopt if the record has been dropped, or has not been written yet.
  [[nodiscard]] std::optional<Record> find(std::uint64_t sequence) const;
  [[nodiscard]] Positions positions() const { return positions_; }
  // As SYSLOG_ACTION_CLEAR and SYSLOG_ACTION_READ move them.
  void mark_cleared(std::uint64_t sequence) { positions_.cleared = sequence; }
  void mark_read(std::uint64_t sequence) { positions_.unread = sequence; }

  [[nodiscard]] const Journal& file() const { return file_; }

 private:
  // The date and host name that the file's lines of one second share.
  struct Heading {
    std::optional<std::time_t> second;
    std::string text;
  };

  [[nodiscard]] Duration stamp() const;
  void write_to_file(Duration stamp, std::string_view program, std::string_view message);

  hw::Host& host_;
  bool is_booting_ = true;
  std::deque<Record> records_;
  std::size_t bytes_ = 0;
  Positions positions_;
  Heading heading_;
  Journal file_;
};

// "[   12.500000] text"
std::string stamped_text(const KernelLog::Record& record);

}  // namespace hcafs::fs
