#pragma once

#include <cstdint>

#include "hw/queues/queues.h"
#include "hw/util/guarded.h"

namespace hcafs::hw {

// The segment_type values of the dump format.
enum class Code : std::uint16_t {
  kHwCqpc = 0x0002,
  kHwSqpc = 0x0003,
  kHwRqpc = 0x0004,
  kRdb = 0x0005,
  kFullQpc = 0x1000,
  kSendBuffer = 0x1001,
  kReceiveBuffer = 0x1002,
  kFullSrqc = 0x1100,
  kSrqBuffer = 0x1101,
  kFullCqc = 0x1200,
  kCqBuffer = 0x1201,
  kFullEqc = 0x1300,
  kEqBuffer = 0x1301,
  kRxSliceAll = 0x2001,
  kSxSlice = 0x3000,
  kSxSliceAll = 0x3001,
  kQueryQp = 0x4000,
  kQueryCq = 0x4020,
  kLastResource = 0xfeff,
  kNotice = 0xfff9,
  kCommand = 0xfffa,
  kTerminate = 0xfffb,
  kError = 0xfffc,
  kReference = 0xfffd,
  kInfo = 0xfffe,
  kMenu = 0xffff
};

constexpr std::uint16_t kMostObjects = 0xfff0;
constexpr std::uint16_t kActiveObjects = 0xfffe;
constexpr std::uint16_t kAllObjects = 0xffff;

// What to dump.
struct DumpKey {
  Code kind = Code::kMenu;
  std::uint32_t index1 = 0;
  std::uint32_t index2 = 0;
  // 0 counts as 1.
  std::uint16_t num_of_obj1 = 0;
  std::uint16_t num_of_obj2 = 0;
  // The page size, in bytes.
  std::uint32_t size = 4096;
  // Whether the dump node decodes the cursor's bytes to text (format=text).
  bool as_text = false;
};

// What a device's dump node remembers between opens.
struct DumpNodeState {
  Guarded<DumpKey> default_key;
  std::uint32_t open_cursors = 0;
};

}  // namespace hcafs::hw
