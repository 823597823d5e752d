#include "tools/capture/paste_rows.h"

#include <algorithm>

#include "hw/host/spec.h"
#include "tools/capture/paste_values.h"
#include "tools/capture/source_tree.h"

namespace hcafs::capture {
namespace {

using Words = std::vector<std::string>;

std::size_t position_of(const Words& words, std::string_view wanted) {
  const auto found = std::find_if(words.begin(), words.end(),
                                  [&](const std::string& word) { return same_word(word, wanted); });
  return static_cast<std::size_t>(found - words.begin());
}

void add_labelled(PastedRow& row, const std::string& label, std::string_view text) {
  const PasteLabel* known = paste_label(lower_case(label));
  if (const auto value = known != nullptr ? known->respell(text) : std::nullopt)
    (known->is_of_port ? row.of_port : row.of_device).emplace_back(known->file, *value);
}

// link mlx5_0/1 state ACTIVE physical_state LINK_UP netdev ib0
std::optional<PastedRow> read_rdma_link(const Words& words) {
  const auto has = [&](std::string_view word) { return position_of(words, word) < words.size(); };
  if (words.size() < 4 || !has("state")) return std::nullopt;
  std::string port = words[1];
  // Older versions start with the indexes, as in "1/1: mlx5_0/1:".
  const bool is_old = words[0].ends_with(':') && port.ends_with(':');
  if (!is_old && !same_word(words[0], "link")) return std::nullopt;
  if (port.ends_with(':')) port.pop_back();
  PastedRow row{above(port), last_name(port)};
  for (std::size_t at = 2; at + 1 < words.size(); at += 2)
    add_labelled(row, words[at], words[at + 1]);
  // The tool prints a LID for each InfiniBand port, and the netdev of each other port that has one.
  const bool is_whole = std::any_of(row.of_port.begin(), row.of_port.end(), [](const auto& fact) {
    return fact.first == "phys_state" || fact.first == "?netdev";
  });
  if (!is_whole || has("lid") || has("subnet_prefix")) return row;
  row.of_port.emplace_back("?not_infiniband", "yes");
  if (!is_old && !has("netdev") && words.size() == 6) row.of_port.emplace_back("?no_netdev", "yes");
  return row;
}

// mlx5_0 port 1 ==> ib0 (Up)
// 0000:3b:00.0 mlx5_0 (MT4123 - PART) NAME fw 20.35.1012 port 1 (ACTIVE) ==> ib0 (Up)
std::optional<PastedRow> read_ibdev2netdev(const Words& words) {
  const std::size_t arrow = position_of(words, "==>");
  if (arrow + 1 >= words.size()) return std::nullopt;
  // The card's name may also have the word "port", so the search goes backwards.
  std::size_t port = arrow;
  while (port > 0 && !same_word(words[port], "port")) --port;
  const auto address = hw::parse_pci_address(words[0]);
  const std::size_t name = address ? 1 : 0;
  if (port <= name || port + 1 == arrow) return std::nullopt;
  const bool is_verbose = words[name + 1].starts_with('(');
  if (!is_verbose && port != name + 1) return std::nullopt;

  PastedRow row{words[name], words[port + 1]};
  if (address) row.of_device.emplace_back("?pci_address", to_string(*address));
  if (const auto part = parse_index(lower_case(words[name + 1]), "(mt"))
    row.of_device.emplace_back("hca_type", fmt::format("MT{}", *part));
  if (is_verbose && port > name + 2 && same_word(words[port - 2], "fw"))
    add_labelled(row, "firmware version", words[port - 1]);
  if (port + 2 < arrow) add_labelled(row, "state", words[port + 2]);
  const std::string& netdev = words[arrow + 1];
  if (is_placeholder(netdev) || netdev.starts_with('(') || !hw::check_netdev_name(netdev))
    return row;
  // A port has a line for each of its netdevs. The state is that of the netdev's carrier.
  const std::string state = arrow + 2 < words.size() ? lower_case(words[arrow + 2]) : "";
  if (state != "(up)" && state != "(down)") return std::nullopt;
  row.of_port.emplace_back("carriers/?" + netdev, state == "(up)" ? "up" : "down");
  return row;
}

// mlx5_0 1 3 0000:0000:0000:0000:0000:ffff:c000:0207 192.0.2.7 v2 net1
std::optional<PastedRow> read_show_gids(const Words& words) {
  if (words.size() < 4) return std::nullopt;
  const auto slot = parse_index(words[2]);
  const auto gid = respell_gid(words[3]);
  if (!slot || *slot >= hw::kMaxTable || !gid) return std::nullopt;
  PastedRow row{words[0], words[1]};
  row.of_port.emplace_back(fmt::format("gids/{}", *slot), *gid);
  const std::size_t version = std::min(position_of(words, "v1"), position_of(words, "v2"));
  if (version < 4 || version > 5 || version == words.size()) return row;
  const bool is_v2 = words[version].ends_with('2');
  const bool has_netdev = version + 1 < words.size() && !is_placeholder(words[version + 1]) &&
                          !words[version + 1].starts_with('#') &&
                          hw::check_netdev_name(words[version + 1]);
  const std::string_view type =
      word_for(hw::kGidTypes, is_v2 ? hw::GidType::kV2 : hw::GidType::kV1);
  if (version + 1 == words.size() || words[version + 1].starts_with('#'))
    row.of_port.emplace_back(fmt::format("no_ndevs/?{}", *slot), type);
  // An InfiniBand port's GID is listed as v1, with no netdev. It has a subnet prefix.
  if (!is_v2 && !has_netdev && gid->starts_with("fe")) return row;
  row.of_port.emplace_back("?has_roce", "yes");
  row.of_port.emplace_back(fmt::format("gid_attrs/types/{}", *slot), type);
  if (has_netdev)
    row.of_port.emplace_back(fmt::format("gid_attrs/ndevs/{}", *slot), words[version + 1]);
  return row;
}

}  // namespace

std::optional<PastedRow> read_pasted_row(const std::string& line) {
  Words words = split(line, ' ');
  // A table in Markdown has bars between its columns.
  std::erase(words, "|");
  for (const auto read : {read_rdma_link, read_ibdev2netdev, read_show_gids}) {
    if (auto row = read(words); row && parse_index(row->port)) return row;
  }
  return std::nullopt;
}

bool frames_gid_table(const std::string& line) {
  const std::string words = lower_case(join(split(line, ' '), " "));
  return words.starts_with("dev port index gid") || words.starts_with("--- ---- -----") ||
         words.starts_with("n_gids_found=");
}

}  // namespace hcafs::capture
