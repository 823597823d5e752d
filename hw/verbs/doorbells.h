#pragma once

#include <deque>
#include <functional>
#include <map>

#include "hw/sim/clock.h"
#include "hw/verbs/memory.h"

namespace hcafs::hw::verbs {

// The two counters that a program keeps for a queue, in host byte order.
struct Record {
  std::uint32_t first = 0;
  std::uint32_t second = 0;

  bool operator==(const Record&) const = default;
};

std::optional<Record> read_record(const Memory& memory, std::uint64_t address);

// Finds the work that one context has posted. A program writes a doorbell record in its own memory,
// and then the context's doorbell page. Many queues share that page, so it only says that some
// record has changed. The engine then polls the records until they have been quiet for a while.
class Doorbells : public std::enable_shared_from_this<Doorbells> {
 public:
  // Gets the record at each scan, and returns whether it has brought any new work.
  using Watcher = std::function<bool(Record, RealTime now)>;
  using Watch = std::shared_ptr<void>;

  // The watcher is called for as long as the result is kept.
  [[nodiscard]] Watch watch(const MemoryPtr& memory, std::uint64_t address, Watcher watcher);

  // Reads the records that have changed lately, and some of the others. So the time of a call does
  // not grow with the number of queues. Returns whether it has found work.
  bool scan_some(RealTime now);
  bool scan_all(RealTime now);

 private:
  struct Entry {
    std::uint32_t offset = 0;
    Watcher watcher;
  };

  // The provider packs the records into pages, and one read gets a whole page.
  struct Page {
    MemoryPtr memory;
    std::uint64_t address = 0;
    // By serial number.
    std::map<std::uint64_t, Entry> entries;
  };

  bool scan(std::uint64_t serial, Page& page, RealTime now);

  // By serial number, which is the order in which they were first used.
  std::map<std::uint64_t, Page> pages_;
  std::map<std::pair<const Memory*, std::uint64_t>, std::uint64_t> serials_;
  // The pages that had work most recently.
  std::deque<std::uint64_t> busy_;
  RealTime last_work_;
  std::uint64_t last_serial_ = 0;
  std::uint64_t cursor_ = 0;
};

}  // namespace hcafs::hw::verbs
