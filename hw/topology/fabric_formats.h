#pragma once

#include "hw/topology/fabric_file.h"
#include "hw/topology/fabric_lines.h"

namespace hcafs::hw {

// A record for each node, as ibnetdiscover prints it. ibsim's net files have the same records, but
// they may name a node freely and leave out everything except the cables.
bool starts_node_record(LineReader line);
Result<FabricFile> parse_node_records(const Source& source);

// A line for each port, as ibnetdiscover -p prints it.
bool is_port_list_line(LineReader line);
Result<FabricFile> parse_port_list(const Source& source);

}  // namespace hcafs::hw
