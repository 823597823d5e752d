#include "hw/util/bit_fields.h"

#include <algorithm>

namespace hcafs {

std::uint64_t Field::read(std::string_view bytes) const {
  std::uint64_t value = 0;
  for (unsigned bit = offset; bit < offset + width;) {
    const unsigned taken = std::min(8 - bit % 8, offset + width - bit);
    const unsigned byte = static_cast<unsigned char>(bytes[bit / 8]);
    value = value << taken | (byte >> (8 - bit % 8 - taken) & ((1U << taken) - 1));
    bit += taken;
  }
  return value;
}

void Field::write(char* bytes, std::uint64_t value) const {
  for (unsigned end = offset + width; end > offset && value != 0;) {
    const unsigned below = (8 - end % 8) % 8;
    const unsigned taken = std::min(8 - below, end - offset);
    end -= taken;
    const auto bits = static_cast<unsigned>(value & ((1U << taken) - 1)) << below;
    bytes[end / 8] = static_cast<char>(static_cast<unsigned char>(bytes[end / 8]) | bits);
    value >>= taken;
  }
}

}  // namespace hcafs
