#pragma once

#include "hw/topology/fabric_file.h"
#include "hw/util/text.h"

namespace hcafs::hw {

// Nodes of a wiring.
using Adapters = std::vector<std::uint32_t>;

// What rdma-ndd and the vendor's scripts write: "node17 mlx5_3" or "node17 HCA-4".
struct Described {
  std::string host;
  std::string adapter;

  explicit Described(const FabricNode& node) {
    const std::vector<std::string> words = split(node.description, ' ');
    if (words.size() != 2 || same_word(words[0], "localhost")) return;
    host = lower_case(words[0]);
    adapter = words[1];
  }
  // The N of mlx5_N, or of HCA-N less one.
  [[nodiscard]] std::optional<std::uint64_t> number() const {
    const auto digits = parse_digits(adapter.substr(adapter.find_last_of("-_") + 1));
    return digits && counts_from_one() && *digits > 0 ? *digits - 1 : digits;
  }
  [[nodiscard]] bool counts_from_one() const { return same_word(adapter.substr(0, 4), "HCA-"); }
};

struct FileHost {
  // If the descriptions do not name the host, this is made from its GUID.
  std::string name;
  // Sorted by name.
  Adapters adapters;
};

std::vector<FileHost> hosts_in(const Wiring& wiring);

// Finds an adapter by its host's name, or by its own description, GUID or lid:N.
Result<std::uint32_t> named_adapter(const Wiring& wiring, const std::string& name);

// Returns the adapters of the host that `node` names, sorted by name. The default is the host that
// ran ibnetdiscover.
Result<Adapters> adapters_of_host(FabricFile& file, const std::optional<std::string>& node);

}  // namespace hcafs::hw
