#include <deque>
#include <latch>
#include <thread>

#include "hw/dump/cursor.h"
#include "hw/dump/decoder.h"
#include "tests/support/rounds.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

// Returns how many queue pairs the dump has. Their numbers must rise.
Result<int> count_queue_pairs(const hw::ResourcesPtr& resources) {
  hw::DumpCursor cursor = TRY(hw::DumpCursor::create(
      resources, {.kind = hw::Code::kFullQpc, .num_of_obj1 = hw::kAllObjects, .size = 512},
      "28.39.1002"));
  hw::DumpDecoder decoder;
  int count = 0;
  std::uint32_t last = 0;
  const auto visit = [&](const hw::Segment& segment) -> Status {
    if (segment.code != hw::Code::kFullQpc) return {};
    ++count;
    return std::exchange(last, segment.index1()) < segment.index1() ? Status()
                                                                    : invalid("out of order");
  };
  for (bool has_more = true; has_more; std::this_thread::yield()) {
    const hw::DumpCursor::Chunk chunk = TRY(cursor.next());
    TRY(decoder.feed(chunk.bytes, visit));
    has_more = chunk.more;
  }
  TRY(decoder.finish());
  return count;
}

TEST(DumpRace, CursorsGiveWholeDumpsWhileQueuePairsComeAndGo) {
  const auto resources =
      std::make_shared<hw::Resources>(1, 1, [](hw::PortNumber) { return hw::PortActivity(); });
  const int lasting = *count_queue_pairs(resources);
  constexpr int kReaders = 3;
  std::latch finished(kReaders);
  std::deque<std::jthread> readers;
  for (int reader = 0; reader < kReaders; ++reader) {
    readers.emplace_back([&] {
      for (int dump = 0; dump < rounds(30); ++dump) {
        const Result<int> count = count_queue_pairs(resources);
        EXPECT_GE(count ? *count : -1, lasting) << count.error().reason;
      }
      finished.count_down();
    });
  }
  while (!finished.try_wait()) {
    for (const std::uint32_t qpn : resources->create({.count = 4}).take()) {
      std::this_thread::yield();
      EXPECT_TRUE(resources->destroy(qpn));
    }
  }
}

}  // namespace
}  // namespace hcafs::test
