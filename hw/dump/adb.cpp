#include "hw/dump/adb.h"

#include <set>
#include <string_view>

#include "hw/dump/kinds.h"

namespace hcafs::hw {
namespace {

// The format counts bits from the low end of each 32-bit word.
std::string adb_field(std::string_view name, std::size_t offset, std::size_t width) {
  const std::size_t low_bit = width >= 32 ? 0 : 32 - offset % 32 - width;
  return fmt::format("    <field name=\"{}\" offset=\"{:#x}.{}\" size=\"{:#x}.{}\" />\n", name,
                     offset / 32 * 4, low_bit, width / 32 * 4, width % 32);
}

}  // namespace

std::string adb_file() {
  std::string text = "<NodesDefinition>\n";
  for (const SegmentKind& kind : segment_kinds()) {
    // mstflint 4.21 matches only four digits in lower case.
    text += fmt::format("  <node name=\"{}\" segment_id=\"{:#06x}\" size=\"{:#x}\">\n", kind.name,
                        static_cast<unsigned>(kind.code), kind.layout.bytes);
    // The ADB file has no conditional fields, so of alternative parts it gets only the first.
    std::set<std::string> named;
    for (const Part& part : kind.layout.parts) {
      for (const Field& field : part.fields) {
        const std::string name = std::string(part.prefix) += field.name;
        if (named.insert(name).second)
          text += adb_field(name, 8 * part.first_byte + field.offset, field.width);
      }
    }
    text += "  </node>\n";
  }
  return text + "</NodesDefinition>\n";
}

}  // namespace hcafs::hw
