#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hw/dump/decoder.h"

namespace hcafs::hw {

// The text formats of the dump node: the key that is written, and the decoded dump that is read.

constexpr std::uint32_t kMaxDumpPage = 1 << 20;

// "FULL_QPC index1=0x48". EOPNOTSUPP for a kind that the menu lacks, else EINVAL.
Result<DumpKey> parse_dump_key(std::string_view line);
std::string format_dump_key(const DumpKey& key);

// A heading, and a line for each field.
std::string format_segment(const Segment& segment);

}  // namespace hcafs::hw
