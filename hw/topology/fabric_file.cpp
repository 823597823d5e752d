#include "hw/topology/fabric_file.h"

#include "hw/topology/fabric_formats.h"

namespace hcafs::hw {
namespace {

enum class FabricFormat : std::uint8_t { kNone, kRecords, kPortList };

// A saved terminal session may hold both formats. The records then count, since they say more.
FabricFormat format_of(const Source& source) {
  FabricFormat format = FabricFormat::kNone;
  visit_fabric_lines(source, [&](LineReader line, std::size_t /*number*/) {
    if (starts_node_record(line)) format = FabricFormat::kRecords;
    if (is_port_list_line(line)) format = FabricFormat::kPortList;
    return format != FabricFormat::kRecords;
  });
  return format;
}

}  // namespace

bool looks_like_fabric(const Source& source) { return format_of(source) != FabricFormat::kNone; }

Result<FabricFile> parse_fabric(const Source& source) {
  return format_of(source) == FabricFormat::kPortList ? parse_port_list(source)
                                                      : parse_node_records(source);
}

}  // namespace hcafs::hw
