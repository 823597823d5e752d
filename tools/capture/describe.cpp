#include "tools/capture/describe.h"

#include <endian.h>
#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "fs/sysfs/formats.h"
#include "hw/topology/quantities.h"

namespace hcafs::capture {
namespace {

// The word of a line such as "4: ACTIVE".
template <typename T, std::size_t kCount>
std::optional<T> word_in(const hw::Files& files, const std::string& path,
                         const Word<T> (&words)[kCount]) {
  const std::string text = value_in(files, path).value_or("");
  const std::string_view name = trimmed(std::string_view(text).substr(text.find(':') + 1));
  const auto word = parse_word(words, path, name);
  return word ? std::optional(*word) : std::nullopt;
}

// Returns a file's text without its trailing newline.
std::optional<std::string> line_in(const hw::Files& files, const char* path) {
  if (!value_in(files, path) || files.at(path).text.find('\0') != std::string::npos)
    return std::nullopt;
  return std::string(fs::written_word(files.at(path).text));
}

// False if most values lack their newline, as in a tree that was typed or went through a shell.
bool has_newlines(const hw::Files& files) {
  std::ptrdiff_t balance = 0;
  for (const auto& [path, file] : files) {
    if (file.kind == FileKind::kFile && !file.text.empty())
      balance += file.text.ends_with('\n') ? 1 : -1;
  }
  return balance >= 0;
}

class PortDescriber {
 public:
  PortDescriber(const SurveyedDevice& device, hw::PortNumber port)
      : device_(device),
        files_(device.files),
        port_(port),
        top_(fmt::format("ports/{}/", port)),
        layer_(word_in(files_, top_ + "link_layer", hw::kLinkLayers)),
        bond_(bond_of(device)) {}

  Keys describe() {
    if (layer_) keys_["link_layer"] = word_for(hw::kLinkLayers, *layer_);
    describe_link();
    put_number(keys_, "lid_mask_count",
               number_in(files_, top_ + "lid_mask_count", hw::kMaxLidMaskCount));
    put_number(keys_, "sm_sl", number_in(files_, top_ + "sm_sl", hw::kMaxSmSl));
    put_hex(keys_, "cap_mask", number_in(files_, top_ + "cap_mask", ~0U));
    describe_netdev();
    describe_gids();
    describe_pkeys();
    describe_hints();
    // The second sensor is the module's, and this is where a commercial one raises its alarm.
    if (port_ == 1 && keys_.value("link", "") == "down" &&
        number_in(device_.health, "temp2_input") >= 75'000U) {
      keys_["module"] = "hot";
      keys_.erase("link");
    }
    return keys_;
  }

 private:
  void describe_link() {
    const bool is_infiniband =
        layer_.value_or(hw::LinkLayer::kInfiniBand) == hw::LinkLayer::kInfiniBand;
    const auto state = word_in(files_, top_ + "state", hw::kPortStates);
    const auto physical = word_in(files_, top_ + "phys_state", hw::kPhysStates);
    const bool is_down = state == hw::PortState::kDown;
    const bool is_disabled =
        is_down && layer_ == hw::LinkLayer::kInfiniBand && physical == hw::PhysState::kDisabled;
    if (state) keys_["link"] = is_disabled ? "disabled" : is_down ? "down" : "up";
    if ((layer_ == hw::LinkLayer::kInfiniBand || (!layer_ && device_.is_partial)) &&
        (state == hw::PortState::kInit || state == hw::PortState::kArmed))
      keys_["link"] = lower_case(word_for(hw::kPortStates, *state));
    if (is_down) keys_["down_state"] = "DOWN";
    if (is_down && physical && !is_disabled)
      keys_["down_phys_state"] = word_for(hw::kPhysStates, *physical);
    const auto rate = hw::parse_link_rate(value_in(files_, top_ + "rate").value_or(""));
    if (rate && rate->lanes && rate->speed)
      keys_[is_down ? "down_rate" : "rate"] = to_string(rate->applied_to({}));
    const auto lid = number_in(files_, top_ + "lid", 0xffff);
    const bool is_assigned =
        is_infiniband && lid && ((*lid != 0 && *lid != 0xffff) || state == hw::PortState::kActive);
    put_number(keys_, is_assigned ? "lid" : "unassigned_lid", lid);
    if (is_assigned) put_number(keys_, "sm_lid", number_in(files_, top_ + "sm_lid", 0xffff));
  }

  void describe_hints() {
    for (const char* table : {"gid_table", "pkey_table"}) {
      if (device_.is_partial) keys_.erase(table);
      put_number(keys_, table, number_in(device_.hints, top_ + table));
    }
    const auto mtu = number_in(device_.hints, top_ + "active_mtu");
    // On Ethernet, the usual MTU of a netdev that has room for it and the headers.
    if (layer_ == hw::LinkLayer::kEthernet && mtu && mtu != 1024U) keys_["mtu"] = *mtu + 104;
    if (layer_ == hw::LinkLayer::kInfiniBand && mtu && mtu != 4096U) keys_["active_mtu"] = *mtu;
  }

  // Returns the netdev that the port's GIDs belong to. In a bond, that is the master.
  [[nodiscard]] std::optional<std::string> netdev_name() const {
    if (auto parent = value_in(files_, "parent"); parent && device_.is_software) return parent;
    if (auto named = value_in(files_, top_ + "gid_attrs/ndevs/0"); named && !named->empty())
      return named;
    for (const auto& [name, files] : device_.netdevs) {
      if (is_ipoib_child(files) || files.contains("bonding/mode")) continue;
      // Older drivers told their ports apart by dev_id.
      const std::uint64_t index = std::max(number_in(files, "dev_port").value_or(0),
                                           number_in(files, "dev_id").value_or(0));
      if (index + 1 == port_ || (port_ <= 1 && !files_.contains("ports/2")))
        return bond_ ? bond_->master : name;
    }
    return std::nullopt;
  }

  void describe_netdev() {
    const auto name = bond_ ? bond_->leg : netdev_name();
    if (!name && (device_.shows_netdevs || device_.lacks.contains(top_ + "netdev")))
      keys_["netdev"] = false;
    if (!name || !hw::check_netdev_name(*name)) return;
    keys_["netdev"] = *name;
    const auto netdev = device_.netdevs.find(*name);
    if (netdev == device_.netdevs.end()) return;
    if (const auto mac = hw::parse_mac(value_in(netdev->second, "address").value_or("")))
      keys_["mac"] = to_string(*mac);
    if (const auto downs = number_in(netdev->second, "carrier_down_count", ~0U); downs > 1U)
      keys_["carrier_losses"] = *downs - 1;
    describe_netdev_state(netdev->second);
    if (const auto mtu = number_in(netdev->second, "mtu", hw::kMaxMtu); mtu >= hw::kLeastMtu)
      keys_["mtu"] = *mtu;
    for (const std::string& statistic : names_below(netdev->second, "statistics")) {
      if (const auto start = number_in(netdev->second, "statistics/" + statistic); start > 0U)
        keys_["statistics"][statistic] = *start;
    }
  }

  void describe_netdev_state(const hw::Files& netdev) {
    const auto operstate = value_in(netdev, "operstate");
    // For a bond member or an adapter without an RDMA device, only the netdev shows the link state.
    if ((bond_ || device_.name.empty()) && operstate)
      keys_["link"] = operstate == "up" ? "up" : "down";
    const auto flags = number_in(netdev, "flags");
    if (flags ? (*flags & IFF_UP) != 0 : operstate != "down" || keys_.value("link", "") != "up")
      return;
    keys_["netdev_up"] = false;
    // An Ethernet port is down with its netdev, whatever its cable.
    if (layer_ == hw::LinkLayer::kEthernet || device_.name.empty()) keys_.erase("link");
  }

  // Returns nullopt if the directory is absent.
  [[nodiscard]] std::optional<std::uint32_t> table_size(const char* name) const {
    if (!files_.contains(top_ + name)) return std::nullopt;
    std::uint32_t size = 0;
    for (const std::string& slot : names_below(files_, top_ + name)) {
      if (const auto index = parse_index(slot); index && *index < hw::kMaxTable)
        size = std::max(size, *index + 1);
    }
    return size;
  }

  [[nodiscard]] std::optional<std::string> slot_value(const char* table, std::uint32_t slot) const {
    return value_in(files_, fmt::format("{}{}/{}", top_, table, slot));
  }

  [[nodiscard]] hw::Gid gid(std::uint32_t slot) const {
    return hw::parse_ip(slot_value("gids", slot).value_or("")).value_or(hw::Gid());
  }

  static std::uint64_t half_of(const hw::Gid& gid, std::size_t half) {
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(gid);
    return be64toh(halves.at(half));
  }

  void describe_gids() {
    const auto size = table_size("gids");
    if (!size) return;
    keys_["gid_table"] = *size;
    if (device_.is_partial && size == 1U && layer_ == hw::LinkLayer::kEthernet &&
        !device_.hints.contains(top_ + "gid_table") && !slot_value("gid_attrs/types", 0) &&
        word_in(files_, "node_type", hw::kNodeTypes) != hw::NodeType::kRnic) {
      keys_["default_gid"] = describe_default_gid();
      return;
    }
    if (layer_ == hw::LinkLayer::kEthernet &&
        word_in(files_, "node_type", hw::kNodeTypes) == hw::NodeType::kRnic) {
      if (!keys_.contains("mac") && gid(0) != hw::Gid())
        keys_["mac"] = to_string(hw::Mac{half_of(gid(0), 0) >> 16});
    } else if (layer_ == hw::LinkLayer::kEthernet) {
      describe_addresses(*size);
    } else if (layer_ == hw::LinkLayer::kUnknown) {
      describe_default_gid();
    } else if (gid(0) != hw::Gid()) {
      keys_["guid"] = to_string(hw::Guid{half_of(gid(0), 1)});
      keys_["subnet_prefix"] = to_string(hw::Guid{half_of(gid(0), 0)});
    }
  }

  // False unless GID 0 is made from a MAC.
  bool describe_default_gid() {
    const std::uint64_t interface = half_of(gid(0), 1);
    const hw::Mac mac{((interface >> 40) ^ 0x020000) << 24 | (interface & 0xffffff)};
    if (gid(0) != hw::make_gid(hw::kLinkLocalPrefix, mac.eui64())) return false;
    keys_["mac"] = to_string(mac);
    return true;
  }

  void describe_addresses(std::uint32_t size) {
    std::uint32_t first = 0;
    while (first < size && half_of(gid(first), 1) == 0) ++first;
    const std::uint32_t each = first + 1 < size && gid(first + 1) == gid(first) ? 2 : 1;
    if (first < size) {
      const int version =
          slot_value("gid_attrs/types", first) == word_for(hw::kGidTypes, hw::GidType::kV2) ? 2 : 1;
      keys_["roce_versions"] =
          each == 2 ? Keys::array({version, 3 - version}) : Keys::array({version});
    }
    const bool has_default = describe_default_gid();
    keys_["default_gid"] = has_default;

    Keys& addresses = keys_["addresses"] = Keys::array();
    const std::string own = netdev_name().value_or("");
    std::set<std::pair<hw::Gid, std::string>> seen = {{has_default ? gid(0) : hw::Gid(), own}};
    for (std::uint32_t slot = has_default ? each : 0; slot + each <= size; ++slot) {
      std::string netdev = slot_value("gid_attrs/ndevs", slot).value_or(own);
      if (!hw::check_netdev_name(netdev)) netdev = own;
      if (half_of(gid(slot), 1) == 0 || gid(slot + each - 1) != gid(slot) ||
          !seen.emplace(gid(slot), netdev).second)
        continue;
      addresses.push_back({{"ip", hw::to_ip_string(gid(slot))}, {"slot", slot}});
      if (netdev != own) addresses.back()["netdev"] = netdev;
      slot += each - 1;
    }
  }

  void describe_pkeys() {
    const auto size = table_size("pkeys");
    if (!size || *size == 0) return;
    keys_["pkey_table"] = *size;
    Keys& pkeys = keys_["pkeys"] = Keys::array();
    for (std::uint32_t slot = 0; slot < *size; ++slot) {
      const std::uint64_t pkey =
          number_in(files_, fmt::format("{}pkeys/{}", top_, slot), 0xffff).value_or(0);
      while (pkey != 0 && pkeys.size() < slot) pkeys.push_back(0);
      if (pkey != 0) pkeys.push_back(fmt::format("{:#x}", pkey));
    }
  }

  const SurveyedDevice& device_;
  const hw::Files& files_;
  hw::PortNumber port_;
  std::string top_;
  std::optional<hw::LinkLayer> layer_;
  std::optional<SurveyedBond> bond_;
  Keys keys_ = Keys::object();
};

}  // namespace

std::pair<hw::PortNumber, std::uint32_t> port_range(const SurveyedDevice& device) {
  std::uint32_t last = 0;
  for (const std::string& name : names_below(device.files, "ports")) {
    if (const auto number = parse_index(name); number && *number <= hw::kMaxPortsPerDevice)
      last = std::max(last, *number);
  }
  return {last == 0 && device.files.contains("ports/0") ? 0 : 1, std::max(last, 1U)};
}

std::optional<SurveyedBond> bond_of(const SurveyedDevice& device) {
  for (const auto& [name, files] : device.netdevs) {
    const std::string master = value_in(files, "master").value_or("");
    const auto found = device.netdevs.find(master);
    const auto mode =
        found != device.netdevs.end() ? value_in(found->second, "bonding/mode") : std::nullopt;
    // A device that is named for no bond, and whose GIDs are its own netdev's, is merely below one.
    if (mode && hw::check_netdev_name(master) &&
        (device.name.empty() || device.name.find("bond") != std::string::npos ||
         value_in(device.files, "ports/1/gid_attrs/ndevs/0") == master))
      return SurveyedBond{master, name, mode->substr(0, mode->find(' '))};
  }
  return std::nullopt;
}

Keys describe_device(const SurveyedDevice& device) {
  Keys keys = {{"name", device.name}};
  const bool is_switch = port_range(device).first == 0;
  const auto type = word_in(device.files, "node_type", hw::kNodeTypes).value_or(hw::NodeType::kCa);
  keys["node_type"] = word_for(hw::kNodeTypes, is_switch ? hw::NodeType::kSwitch
                                               : type == hw::NodeType::kSwitch ? hw::NodeType::kCa
                                                                               : type);
  for (const char* name : {"fw_ver", "hca_type", "hw_rev", "board_id"}) {
    if (const auto text = line_in(device.files, name); text) keys[name] = *text;
  }
  if (const auto text = line_in(device.files, "node_desc");
      text && text->size() <= hw::kMaxNodeDesc)
    keys["node_desc"] = *text;
  for (const char* name : {"node_guid", "sys_image_guid"}) {
    if (const auto guid = hw::parse_guid(value_in(device.files, name).value_or("")))
      keys[name] = to_string(*guid);
  }
  if (!device.files.contains("ib_stats") && !device.is_partial) keys["ib_stats"] = false;
  keys["newlines"] = has_newlines(device.files);
  keys["pci"] = device.is_software ? Keys(false) : describe_pci(device);
  describe_card(device, keys);
  return keys;
}

Keys describe_port(const SurveyedDevice& device, hw::PortNumber port) {
  return PortDescriber(device, port).describe();
}

}  // namespace hcafs::capture
