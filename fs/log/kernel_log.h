#pragma once

#include <cstdint>
#include <ctime>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "hw/base/guarded.h"
#include "hw/base/journal.h"
#include "hw/base/numbers.h"
#include "hw/host/world.h"

namespace hcafs::fs {

// The kernel's ring buffer, and the file that a syslog daemon would keep of it. Both are bounded.
class KernelLog {
 public:
  static constexpr std::size_t kMaxBytes = 256 << 10;
  // PRINTKRB_RECORD_MAX. Longer text is cut.
  static constexpr std::size_t kLongestText = 1024;
  // What faults on reading it are filed under.
  static constexpr std::uint64_t kFaultKey = mix(0, "kernel log");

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

  explicit KernelLog(hw::World& world) : world_(world), file_(world.clock) {}

  void add(Record record);
  // A line of another program's, which only the file has.
  void add_to_file(std::string_view program, std::string_view text);
  // Lines up to here bear the time of the boot.
  void end_boot() { is_booting_ = false; }
  // Empties both. Sequence numbers go on, so that an open reader sees only what is new.
  void begin_boot();

  // Nothing if it has been dropped, or is yet to come.
  [[nodiscard]] std::optional<Record> find(std::uint64_t sequence) const;
  [[nodiscard]] Positions positions() const;
  // As SYSLOG_ACTION_CLEAR and SYSLOG_ACTION_READ move them.
  void mark_cleared(std::uint64_t sequence);
  void mark_read(std::uint64_t sequence);

  [[nodiscard]] const Journal& file() const { return file_; }

 private:
  struct Ring {
    std::deque<Record> records;
    std::size_t bytes = 0;
    Positions positions;
  };

  // The date and host name that the file's lines of one second share.
  struct Heading {
    std::optional<std::time_t> second;
    std::string text;
  };

  [[nodiscard]] Duration stamp() const;
  void write_to_file(Duration stamp, std::string_view program, std::string_view message);

  hw::World& world_;
  bool is_booting_ = true;
  Guarded<Ring> ring_;
  Guarded<Heading> heading_;
  Journal file_;
};

// "[   12.500000] text"
std::string stamped_text(const KernelLog::Record& record);

}  // namespace hcafs::fs
