#include "hw/verbs/doorbells.h"

#include <endian.h>

#include <set>

#include "hw/util/bytes.h"

namespace hcafs::hw::verbs {
namespace {

constexpr std::uint64_t kRecordPage = 4096;

Record record_in(std::string_view bytes) {
  const auto stored = from_bytes<std::array<std::uint32_t, 2>>(bytes);
  return {be32toh(stored[0]), be32toh(stored[1])};
}

}  // namespace

std::optional<Record> read_record(const Memory& memory, std::uint64_t address) {
  std::array<char, sizeof(Record)> bytes{};
  if (memory.read(address, bytes) != Reach::kDone) return std::nullopt;
  return record_in({bytes.data(), bytes.size()});
}

Doorbells::Watch Doorbells::watch(const MemoryPtr& memory, std::uint64_t address, Watcher watcher) {
  const std::pair key(memory.get(), address / kRecordPage * kRecordPage);
  const std::uint64_t entry = ++last_serial_;
  const std::uint64_t serial = serials_.try_emplace(key, entry).first->second;
  pages_.try_emplace(serial, Page{memory, key.second}).first->second.entries[entry] = {
      static_cast<std::uint32_t>(address % kRecordPage), std::move(watcher)};
  return {this, [self = shared_from_this(), key, serial, entry](void*) {
            auto& entries = self->pages_.at(serial).entries;
            entries.erase(entry);
            if (!entries.empty()) return;
            self->pages_.erase(serial);
            self->serials_.erase(key);
          }};
}

bool Doorbells::scan(std::uint64_t serial, Page& page, RealTime now) {
  constexpr std::size_t kMostBusy = 4;
  std::array<char, kRecordPage> bytes;  // NOLINT(*-member-init): the read fills it.
  if (page.memory->read(page.address, bytes) != Reach::kDone) return false;
  bool has_work = false;
  for (auto& [number, entry] : page.entries) {
    const Record record =
        record_in(std::string_view(bytes.data(), bytes.size()).substr(entry.offset));
    if (entry.watcher(record, now)) has_work = true;
  }
  if (has_work) {
    last_work_ = now;
    std::erase(busy_, serial);
    busy_.push_front(serial);
    busy_.resize(std::min(busy_.size(), kMostBusy));
  }
  return has_work;
}

bool Doorbells::scan_some(RealTime now) {
  constexpr std::size_t kPagesAtOnce = 16;
  if (pages_.size() <= kPagesAtOnce) return scan_all(now);
  bool has_work = false;
  std::set<std::uint64_t> likely;
  for (const std::uint64_t serial : busy_) {
    // A program that goes through its queues in order comes to the following page next.
    auto page = pages_.lower_bound(serial);
    for (int left = 2; left > 0 && page != pages_.end(); --left, ++page) likely.insert(page->first);
  }
  for (const std::uint64_t serial : likely)
    has_work = scan(serial, pages_.at(serial), now) || has_work;
  // A long search would delay a program that is about to post to a busy page again.
  const bool is_busy = now - last_work_ < std::chrono::microseconds(50);
  for (std::size_t left = is_busy ? 2 : kPagesAtOnce; left > 0; --left) {
    auto page = pages_.upper_bound(cursor_);
    if (page == pages_.end()) page = pages_.begin();
    cursor_ = page->first;
    has_work = scan(page->first, page->second, now) || has_work;
  }
  return has_work;
}

bool Doorbells::scan_all(RealTime now) {
  bool has_work = false;
  for (auto& [serial, page] : pages_) has_work = scan(serial, page, now) || has_work;
  return has_work;
}

}  // namespace hcafs::hw::verbs
