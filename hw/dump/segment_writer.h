#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hw/dump/kinds.h"

namespace hcafs::hw {

// Appends segments to a dump. The memory that it returns is zeroed, and valid until the next call.
class SegmentWriter {
 public:
  explicit SegmentWriter(std::string& bytes) : bytes_(bytes) {}

  void begin(const DumpKey& key, std::uint32_t fw_version);
  void menu();
  // Appends a resource segment, and returns its payload for the caller to fill in.
  char* resource(const SegmentKind& kind, std::uint32_t index1, std::uint32_t index2 = 0);
  void reference(Code kind, std::uint32_t index1);
  void missing(std::string_view what, std::uint32_t number);
  void terminate() { control(Code::kTerminate); }

 private:
  char* append(Code code, std::size_t size);
  char* control(Code code) { return append(code, find_segment_kind(code)->layout.bytes); }

  std::string& bytes_;
};

}  // namespace hcafs::hw
