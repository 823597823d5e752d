#include "hw/dump/cursor.h"

#include <tuple>

#include "hw/dump/decoder.h"
#include "hw/dump/kinds.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

hw::DumpCursor cursor_for(const hw::DumpKey& key) {
  return hw::DumpCursor::create(std::make_shared<hw::Resources>(
                                    1, 1, [](hw::PortNumber) { return hw::PortActivity(); }),
                                key, "16.28.0216")
      .take();
}

std::string dump_for(const hw::DumpKey& key) {
  hw::DumpCursor cursor = cursor_for(key);
  std::string bytes;
  for (bool more = true; more;) {
    const hw::DumpCursor::Chunk chunk = *cursor.next();
    EXPECT_TRUE(chunk.more ? chunk.bytes.size() == key.size : !chunk.bytes.empty());
    bytes += chunk.bytes;
    more = chunk.more;
  }
  return bytes;
}

// A big-endian field, by its offset in bits from the top of the first byte.
std::uint64_t bits(std::string_view bytes, std::size_t offset, std::size_t width) {
  std::uint64_t value = 0;
  for (std::size_t at = offset; at < offset + width; ++at)
    value = value << 1 | (static_cast<unsigned char>(bytes.at(at / 8)) >> (7 - at % 8) & 1U);
  return value;
}

// The offsets and codes in these tests are those of the hardware's interface, not taken from ours.
TEST(DumpBytes, OpenWithInfoAndCommandAndEndWithTerminate) {
  using namespace std::string_literals;
  const std::string dump = dump_for({.kind = hw::Code::kSendBuffer,
                                     .index1 = 0x48,
                                     .index2 = 3,
                                     .num_of_obj1 = 1,
                                     .num_of_obj2 = 2});
  EXPECT_EQ(dump.substr(0, 16), "\x00\x04\xff\xfe\0\0\0\0\0\0\0\0\x10\x1c\x00\xd8"s);
  EXPECT_EQ(dump.substr(16, 20), "\x00\x05\xff\xfa\x10\x01\0\0\0\0\0\x48\0\0\0\x03\0\x01\0\x02"s);
  EXPECT_EQ(dump.substr(36, 16), "\x00\x14\x10\x01\0\0\0\0\0\0\0\x48\0\0\0\x03"s);
  EXPECT_EQ(dump.substr(36 + 2 * 80), "\x00\x01\xff\xfb"s);
}

TEST(DumpBytes, TheMenuHasTheRealCodesAndNames) {
  const std::string dump = dump_for({});
  ASSERT_EQ(dump.size(), 48 + 52 * 18);
  EXPECT_EQ(bits(dump.substr(36), 0, 32), (2 + 13 * 18) << 16 | 0xffff);
  EXPECT_EQ(bits(dump.substr(36), 0x30, 16), 18U);
  std::string records;
  for (std::size_t at = 44; at + 52 < dump.size(); at += 52)
    records +=
        fmt::format("{} {:04x} {:04x} {} {}\n", &dump[at + 4], bits(dump.substr(at), 0x10, 16),
                    bits(dump.substr(at), 0, 16), &dump[at + 20], &dump[at + 36]);
  EXPECT_EQ(
      records,
      "HW_CQPC 0002 00d3 QPN N/A\nHW_SQPC 0003 00d3 QPN N/A\nHW_RQPC 0004 00d3 QPN N/A\n"
      "FULL_SRQC 1100 00d3 SRQN N/A\nFULL_CQC 1200 00d3 CQN N/A\nFULL_EQC 1300 00d3 EQN N/A\n"
      "FULL_QPC 1000 00d3 QPN N/A\nSND_BUFF 1001 0dd7 QPN WQEBB\nRCV_BUFF 1002 0dd7 QPN DS\n"
      "SRQ_BUFF 1101 0dd7 SRQN DS\nCQ_BUFF 1201 0dd7 CQN CQE\nEQ_BUFF 1301 0dd7 EQN EQE\n"
      "SX_SLICE 3000 0003 SLICE N/A\nSX_SLICE_ALL 3001 0000 N/A N/A\nRDB 0005 000f QPN RDB_IX\n"
      "RX_SLICE_ALL 2001 0000 N/A N/A\nPRM_QUERY_QP 4000 0003 QPN N/A\nPRM_QUERY_CQ 4020 0003 CQN "
      "N/A\n");
}

TEST(DumpBytes, AQueuePairHasItsContextAndRefersToItsQueues) {
  const std::string dump = dump_for({.kind = hw::Code::kFullQpc, .index1 = 0x49});
  EXPECT_EQ(bits(dump.substr(36), 0, 32), (4 + 58) << 16 | 0x1000);
  const std::string context = dump.substr(52, 232);
  for (const auto& [offset, width, value] : {std::tuple(0U, 4U, 3U),
                                             {8, 8, 0},
                                             {0x13, 2, 3},
                                             {0x28, 24, 0x11},
                                             {0x40, 3, 5},
                                             {0x51, 4, 8},
                                             {0x38d, 3, 7},
                                             {0x3e8, 24, 0x402},
                                             {0x4e8, 24, 0x403},
                                             {0x565, 3, 1},
                                             {0x568, 24, 0x100},
                                             {0xc0 + 0x128, 8, 1},
                                             {0xc0 + 0x40, 5, 14}}) {
    EXPECT_EQ(bits(context, offset, width), value) << std::hex << offset;
  }
  std::string references;
  for (std::size_t at = 284; bits(dump.substr(at), 0, 32) == 0x0005fffd; at += 20)
    references +=
        fmt::format("{:x}:{:x} ", bits(dump.substr(at), 0x30, 16), bits(dump.substr(at), 0x40, 32));
  EXPECT_EQ(references, "1001:49 1100:100 1200:402 1200:403 ");
  EXPECT_EQ(dump_for({.kind = hw::Code::kQueryQp, .index1 = 0x49}).substr(52 + 24, 232), context);
}

TEST(DumpBytes, AnUnusedCompletionIsInvalidAndAMissingObjectIsAnError) {
  EXPECT_EQ(bits(dump_for({.kind = hw::Code::kCqBuffer, .index1 = 0x400}).substr(52), 63 * 8, 8),
            0xf0U);
  const std::string dump = dump_for({.kind = hw::Code::kFullQpc, .index1 = 0x999});
  EXPECT_EQ(bits(dump.substr(36), 0, 32), 0x000cfffcU);
  EXPECT_STREQ(&dump[36 + 16], "no QPN 0x999");
  EXPECT_EQ(dump.size(), 36 + 48 + 4);
}

TEST(DumpCursor, GivesTheSameBytesWhateverThePage) {
  hw::DumpKey key{.kind = hw::Code::kFullCqc, .num_of_obj1 = hw::kAllObjects};
  const std::string whole = dump_for(key);
  for (const std::uint32_t size : {1U, 3U, 208U, static_cast<std::uint32_t>(whole.size())}) {
    key.size = size;
    EXPECT_EQ(dump_for(key), whole) << size;
  }
}

TEST(DumpCursor, ALostReplyFailsItForGood) {
  hw::DumpCursor cursor = cursor_for({.size = 64});
  ASSERT_TRUE(cursor.next());
  cursor.inject_fault({.partial = true});
  EXPECT_EQ(cursor.next().code(), EIO);
  EXPECT_EQ(cursor.next().code(), EIO);
}

TEST(DumpCursor, TakesWhatTheMenuFlagsSayAndNoMore) {
  for (const hw::SegmentKind& kind : hw::segment_kinds()) {
    if (!kind.is_resource()) continue;
    const auto takes = [&](const hw::DumpKey& key) {
      return static_cast<bool>(hw::check_key(key));
    };
    EXPECT_EQ(takes({.kind = kind.code, .index1 = 1}), (kind.flags & 0x1) != 0) << kind.name;
    EXPECT_EQ(takes({.kind = kind.code, .index2 = 1}), (kind.flags & 0x4) != 0) << kind.name;
    EXPECT_EQ(takes({.kind = kind.code, .num_of_obj1 = 0xffff}), (kind.flags & 0x40) != 0)
        << kind.name;
    EXPECT_EQ(takes({.kind = kind.code, .num_of_obj2 = 0xfffe}), (kind.flags & 0x800) != 0)
        << kind.name;
  }
  EXPECT_EQ(hw::check_key({hw::Code::kTerminate}).code(), EOPNOTSUPP);
}

TEST(DumpDecoder, RefusesEveryTruncation) {
  const std::string whole = dump_for({.kind = hw::Code::kFullQpc, .index1 = 0x48});
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    hw::DumpDecoder decoder;
    ASSERT_TRUE(decoder.feed(whole.substr(0, size), [](const hw::Segment&) { return Status(); }));
    EXPECT_EQ(decoder.finish().code(), size == whole.size() ? 0 : EINVAL) << size;
  }
}

}  // namespace
}  // namespace hcafs::test
