#include "tools/hcafs/status_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "hw/topology/quantities.h"
#include "hw/util/text.h"
#include "tools/hcafs/output.h"

namespace hcafs::tools {
namespace {

using Json = nlohmann::ordered_json;
using Lines = std::vector<std::string>;
// The first row has the headings.
using Table = std::vector<std::vector<std::string>>;

std::string cell(const Json& value) {
  return value.is_null() ? "-" : value.is_string() ? value.get<std::string>() : value.dump();
}

Table port_table(const Json& report) {
  Table rows = {
      {"PORT", "MODEL", "LINK", "STATE", "PHYSICAL", "RATE", "LID", "NETDEV", "TX", "RX"}};
  for (const Json& device : report.at("devices")) {
    for (const Json& port : device.at("ports")) {
      rows.push_back({cell(device.at("name")) + '/' + cell(port.at("port")),
                      cell(device.at("model")), cell(port.at("link_layer")), cell(port.at("state")),
                      cell(port.at("phys_state")), cell(port.at("rate")), cell(port.at("lid")),
                      cell(port.at("netdev")), hw::format_bit_rate(port.at("tx_bits_per_second")),
                      hw::format_bit_rate(port.at("rx_bits_per_second"))});
    }
  }
  return rows;
}

Table trouble_table(const Json& report) {
  Table rows = {{"SUBJECT", "TROUBLE"}};
  for (const Json& each : report.at("troubles"))
    rows.push_back({cell(each.at("subject")), cell(each.at("trouble"))});
  return rows;
}

Table fault_table(const Json& report) {
  Table rows = {{"FAULT", "HITS", "PATH"}};
  for (const Json& fault : report.at("faults"))
    rows.push_back(
        {cell(fault.at("fault")), cell(fault.at("hits")), as_word(cell(fault.at("path")))});
  return rows;
}

Lines lines_in(const Table& table) { return split(format_table(table), '\n'); }

std::size_t width_of(const Table& table) {
  std::size_t width = 0;
  for (const std::string& line : lines_in(table)) width = std::max(width, line.size());
  return width;
}

// Takes columns out of the table of ports until it fits. Returns a note that names them, or an
// empty string. The columns that change least go first.
std::string narrow_ports(Table& table, std::size_t columns) {
  const std::size_t whole = width_of(table);
  Lines hidden;
  for (const char* heading : {"MODEL", "LINK", "NETDEV", "LID", "PHYSICAL", "RX", "TX"}) {
    if (width_of(table) <= columns) break;
    const auto at = std::ranges::find(table.front(), heading) - table.front().begin();
    for (auto& row : table) row.erase(row.begin() + at);
    hidden.emplace_back(heading);
  }
  if (hidden.empty()) return {};
  return fmt::format("(Widen the window to {} columns to see {}.)", whole + 1, join(hidden, ", "));
}

// Continues each line that is too long on further lines.
Lines wrapped(const Lines& lines, std::size_t columns) {
  const auto continues_character = [](char byte) { return (byte & 0xc0) == 0x80; };
  Lines all;
  for (std::string_view rest : lines) {
    while (rest.size() > columns) {
      std::size_t size = columns;
      while (size > 1 && continues_character(rest[size])) --size;
      all.emplace_back(rest.substr(0, size));
      rest.remove_prefix(size);
    }
    all.emplace_back(rest);
  }
  return all;
}

// Shortens the longest sections first, so that many ports cannot push the troubles out of sight.
void shorten(std::vector<Lines>& sections, std::size_t lines) {
  const auto height_with = [&](std::size_t most) {
    std::size_t height = sections.size() - 1;
    for (const Lines& section : sections) height += std::min(section.size(), most);
    return height;
  };
  if (height_with(std::string::npos) <= lines) return;
  std::size_t most = 2;
  while (height_with(most + 1) <= lines) ++most;
  for (Lines& section : sections) {
    if (section.size() <= most) continue;
    section[most - 1] = fmt::format("({} more lines)", section.size() - most + 1);
    section.resize(most);
  }
}

}  // namespace

std::string format_status(const Json& report, Room room) {
  const double speed = report.at("speed");
  std::vector<Lines> sections = {{fmt::format(
      "Simulated time {:.3f} s, {}{}", report.at("time").get<double>(),
      printable(cell(report.at("clock"))), speed == 1 ? "" : fmt::format(", speed {}", speed))}};
  if (Table ports = port_table(report); ports.size() > 1) {
    if (std::string note = narrow_ports(ports, room.columns); !note.empty())
      sections.front().push_back(std::move(note));
    sections.push_back(lines_in(ports));
  } else {
    sections.push_back({"No devices."});
  }
  for (const Table& table : {trouble_table(report), fault_table(report)}) {
    if (table.size() > 1) sections.push_back(lines_in(table));
  }
  for (Lines& section : sections) section = wrapped(section, room.columns);
  shorten(sections, room.lines);
  Lines paragraphs;
  for (const Lines& section : sections) paragraphs.push_back(join(section, "\n") + '\n');
  return join(paragraphs, "\n");
}

}  // namespace hcafs::tools
