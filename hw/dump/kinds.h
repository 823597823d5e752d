#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "hw/dump/key.h"
#include "hw/dump/layouts.h"

namespace hcafs::hw {

// The flags of a menu record, which say what a key of that kind may and must have.
enum MenuFlag : std::uint16_t {
  kTakesIndex1 = 0x0001,
  kNeedsIndex1 = 0x0002,
  kTakesIndex2 = 0x0004,
  kNeedsIndex2 = 0x0008,
  kTakesCount1 = 0x0010,
  kTakesAll1 = 0x0040,
  kTakesActive1 = 0x0080,
  kTakesCount2 = 0x0100,
  kTakesAll2 = 0x0400,
  kTakesActive2 = 0x0800
};

// A kind of segment: a resource, which the menu lists, or a piece of the framing.
struct SegmentKind {
  std::string_view name;
  Code code = Code::kMenu;
  // This describes a resource's payload, or a whole control segment.
  Layout layout;
  Object object = Object::kNone;
  std::uint16_t flags = 0;
  std::string_view index2_name = "N/A";

  [[nodiscard]] bool is_resource() const { return code <= Code::kLastResource; }
  [[nodiscard]] std::string_view index1_name() const;
};

// The resources come first, in the menu's order.
std::span<const SegmentKind> segment_kinds();
// Returns null for an unknown code.
const SegmentKind* find_segment_kind(Code code);

// EOPNOTSUPP for a kind that cannot be asked for; EINVAL for what its menu flags do not allow.
Status check_key(const DumpKey& key);

}  // namespace hcafs::hw
