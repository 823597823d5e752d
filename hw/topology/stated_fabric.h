#pragma once

#include <map>
#include <unordered_map>

#include "hw/topology/fabric_file.h"
#include "hw/topology/quantities.h"

namespace hcafs::hw {

// What one line says of a port's address. An empty member is one that the line leaves out.
struct StatedAddress {
  std::size_t line = 0;
  std::optional<Guid> guid;
  std::optional<Lid> lid;
  std::uint8_t lmc = 0;
};

// How a file refers to a node.
struct NodeName {
  std::string key;
  // The form for messages.
  std::string label;
};

// What one line says of the cable at a port.
struct StatedCable {
  std::size_t line = 0;
  NodeName peer;
  PortNumber peer_port = 0;
  std::optional<Guid> peer_guid;
  std::optional<Lid> peer_lid;
  RateChange rate;
  // True if the line gives no rate, so that `rate` is the file's default.
  bool has_default_rate = false;
};

// Collects what the lines of a fabric file state, in any format. It then checks that they agree,
// and fills in the addresses that they leave out.
class StatedFabric {
 public:
  explicit StatedFabric(std::string file_name) { file_.name = std::move(file_name); }

  // Returns the index of the new node. The errors of these two functions do not name the line.
  Result<std::uint32_t> add_node(const NodeName& name, FabricNode node, std::size_t line);
  Status add_cable(PortRef end, const StatedCable& cable);
  // Each switch needs an address at port 0, and each other node at every port that has a cable.
  void set_address(PortRef port, const StatedAddress& address) { addresses_[port] = address; }
  void note(std::size_t line, std::string_view text);

  [[nodiscard]] const std::vector<FabricNode>& nodes() const { return file_.wiring.nodes; }
  // Returns `wanted` if no node has that GUID, and otherwise a free GUID above it.
  [[nodiscard]] Guid free_guid(Guid wanted) const;

  // `origin` is the GUID of the node that ran the tool, or 0.
  Result<FabricFile> finish(Guid origin = {});

 private:
  [[nodiscard]] Error at(std::size_t line, const Error& error) const;
  Result<PortRef> find_peer(PortRef end, const StatedCable& cable) const;
  Status agree_on_address(PortRef peer, const StatedCable& cable);
  void separate_planes();
  Status assign_guids();
  Status assign_lids();
  void connect(PortRef end, PortRef peer);

  FabricFile file_;
  std::size_t ports_ = 0;
  std::vector<std::size_t> node_lines_;
  std::unordered_map<std::string, std::uint32_t> by_name_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_guid_;
  std::map<PortRef, StatedAddress> addresses_;
  std::map<PortRef, StatedCable> cables_;
};

}  // namespace hcafs::hw
