#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw/dump/kinds.h"

namespace hcafs::hw {

// A field and its value.
struct DecodedField {
  std::string name;
  // This is set for a field of 64 bits or fewer.
  std::optional<std::uint64_t> number;
  // What the number means, or a text, or wider bytes in hexadecimal. It may be empty.
  std::string text;
};

// One whole segment, whose length has been checked against its kind.
struct Segment {
  std::uint64_t offset = 0;
  Code code = Code::kTerminate;
  // Null for a resource that we have no layout for.
  const SegmentKind* kind = nullptr;
  std::string_view bytes;

  [[nodiscard]] bool is_resource() const { return code <= Code::kLastResource; }
  [[nodiscard]] std::string name() const;
  // Only resource, command and reference segments have indexes.
  [[nodiscard]] std::uint32_t index1() const;
  [[nodiscard]] std::uint32_t index2() const;
  // Returns the key that a reference segment points to.
  [[nodiscard]] DumpKey target() const;
  // A payload with no layout, or of another size than ours, is the one field `data`.
  [[nodiscard]] std::vector<DecodedField> fields() const;
  [[nodiscard]] std::vector<std::vector<DecodedField>> menu_records() const;
};

// Cuts a stream of one or more dumps into segments. Each error names the offset of the damage.
class DumpDecoder {
 public:
  // A segment's bytes are valid only during the call.
  using Visit = std::function<Status(const Segment&)>;

  Status feed(std::string_view bytes, const Visit& visit);
  // Fails unless the stream has ended with a whole dump.
  [[nodiscard]] Status finish() const;

 private:
  [[nodiscard]] Status check_header(Code code, std::size_t size) const;

  std::string pending_;
  std::uint64_t offset_ = 0;
  Code last_ = Code::kTerminate;
};

}  // namespace hcafs::hw
