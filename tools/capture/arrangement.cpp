#include "tools/capture/arrangement.h"

#include <net/if.h>

#include <set>

#include "tools/capture/describe.h"
#include "tools/capture/paste_values.h"

namespace hcafs::capture {
namespace {

using Pointer = Keys::json_pointer;

hw::PciAddress first_of_card(const SurveyedDevice& device) {
  return device.pci_path.back().with_function(0);
}

// Returns `entry` with the device's PCI address and bridges added.
Keys placed(Keys entry, const SurveyedDevice& device) {
  const Keys pci = describe_pci(device);
  for (const char* key : {"address", "bridges"}) {
    if (pci.contains(key) && !pci.at(key).empty()) entry["pci"][key] = pci.at(key);
  }
  return entry;
}

class Arranger {
 public:
  explicit Arranger(const SurveyWatcher& watcher) : watcher_(watcher) {}

  void place_devices(const Survey& devices, const Keys& entries) {
    std::map<hw::PciAddress, std::size_t> first_at;
    for (std::size_t at = 0; at < devices.size(); ++at) {
      const SurveyedDevice& device = devices[at];
      if (device.pci_path.empty()) continue;
      working_cards_.insert(first_of_card(device));
      const auto [first, is_alone] = first_at.emplace(device.pci_path.back(), at);
      Keys entry = placed(entries.at(at), device);
      if (const auto bond = bond_of(device);
          bond && is_alone && !bonds_.contains(first_of_card(device))) {
        entry["bond"] = bonds_[first_of_card(device)] = bond_keys(*bond);
        entry["ports"][0]["link_layer"] = "Ethernet";
        set(at, placed_[at] = entry);
        if ((number_in(device.netdevs.at(bond->master), "flags").value_or(IFF_UP) & IFF_UP) == 0)
          result.setup.push_back(fmt::format("netdev {} down", as_word(bond->master)));
      } else if (!is_alone) {
        set(first->second, placed_
                               .try_emplace(first->second, placed(entries.at(first->second),
                                                                  devices[first->second]))
                               .first->second);
        entry.erase("functions");
        entry.erase("count");
        put_number(entry, "sfnum", number_in(device.pci, "sfnum", ~0U));
        if (!entry.contains("sfnum")) {
          entry[device.has_verbs ? "shares_function" : "verbs_abi"] = device.has_verbs;
          for (Keys& port : entry["ports"]) port["netdev"] = false;
        }
        set(at, entry);
      }
    }
  }

  void add_bare_function(const SurveyedDevice& function) {
    if (function.pci_path.empty()) return;
    const std::string address = to_string(function.pci_path.back());
    const KnownModels& known = KnownModels::built_in();
    Keys entry = known.start_for(function);
    const hw::DeviceSpec& model = known.spec_of(entry);
    Keys& pci = entry["pci"] = describe_pci(function);
    const std::string driver = pci.value("driver", "");
    const bool is_held = hw::is_stub_driver(driver);
    pci.erase("driver");
    if (is_held) pci["driver_override"] = driver;
    if (pci.contains("bridges") && pci.at("bridges").empty()) pci.erase("bridges");
    const bool is_bound = (!driver.empty() && !is_held) || !function.netdevs.empty();
    if (!is_bound && !is_held) pci["bound"] = false;
    describe_card(function, entry);
    if (is_bound && model.pci && model.pci->driver == "ice") {
      return watcher_.warn(address + ": an ice function with no RDMA device is left out");
    }

    // The class tells what its port is set to.
    const bool is_ethernet = number_in(function.pci, "class").value_or(0x020000) == 0x020000;
    if (is_ethernet != (model.ports.front()->link_layer == hw::LinkLayer::kEthernet)) {
      entry[is_ethernet ? "ethernet" : "infiniband"] = Keys::object();
      entry["link_layer"] = is_ethernet ? "Ethernet" : "InfiniBand";
    }
    if (is_bound && function.netdevs.empty() && !function.has_unbound_auxiliary &&
        !function.is_partial && !working_cards_.contains(first_of_card(function))) {
      result.setup.push_back("crash " + address);
    } else if (is_bound) {
      const auto bond = bonds_.find(first_of_card(function));
      const bool is_leg = bond != bonds_.end() && bond_of(function);
      entry[is_leg ? "bond" : "rdma"] = is_leg ? bond->second : Keys(false);
      entry["ports"] = Keys::array({describe_port(function, 1)});
      if (is_leg) entry["ports"][0].erase("mac");
      for (const auto& [name, files] : function.netdevs) {
        const auto speed =
            files.contains("bonding/mode") ? std::nullopt : number_in(files, "speed");
        if (const auto rate =
                speed ? rate_text(std::to_string(*speed / 1000), "", "") : std::nullopt)
          entry["ports"][0]["rate"] = *rate;
      }
    }
    result.changes.push_back({Pointer("/devices/-"), std::move(entry)});
  }

  void add_netdevs(const SurveyedDevice& device) {
    std::set<std::string> kept;
    for (const std::string& port :
         device.name.empty() ? std::vector<std::string>{"1"} : names_below(device.files, "ports")) {
      const auto number = parse_index(port);
      const Keys name = number ? describe_port(device, *number).value("netdev", Keys()) : Keys();
      if (name.is_string()) kept.insert(name.get<std::string>());
    }
    if (const auto bond = bond_of(device);
        bond && !device.pci_path.empty() && bonds_.contains(first_of_card(device)))
      kept.insert(bond->master);
    for (const auto& [name, files] : device.netdevs) {
      if (kept.contains(name) || (is_ipoib_child(files) && add_child(device, name, files)))
        kept_.insert(name);
    }
  }

  void warn_of_dropped_netdevs(const SurveyedDevice& device) const {
    for (const auto& [name, files] : device.netdevs) {
      if (!kept_.contains(name))
        watcher_.warn(
            fmt::format("{}: {}", as_word(name),
                        files.contains("bonding/mode")
                            ? "a bond that has no RDMA device of its own is left out"
                            : "a netdev that does not belong to an RDMA port is left out"));
    }
  }

  Arrangement result;

 private:
  void set(std::size_t at, const Keys& entry) {
    result.changes.push_back({Pointer("/devices") / at, entry});
  }

  [[nodiscard]] Keys bond_keys(const SurveyedBond& bond) const {
    const auto mode = parse_word(hw::kBondModes, "", bond.mode);
    if (!mode)
      watcher_.warn(fmt::format("{}: the mode {} becomes 802.3ad", as_word(bond.master),
                                quoted_excerpt(bond.mode)));
    if (!mode || *mode == hw::BondMode::kLacp) return bond.master;
    return {{"name", bond.master}, {"mode", bond.mode}};
  }

  bool add_child(const SurveyedDevice& device, const std::string& name, const hw::Files& files) {
    // The P_Key is in the broadcast address, even of a child that has no file for it.
    const std::vector<std::string> bytes = split(value_in(files, "broadcast").value_or(""), ':');
    const auto pkey = bytes.size() > 9 ? parse_digits(bytes[8] + bytes[9], 16) : std::nullopt;
    // NOLINTNEXTLINE(readability-use-anyofallof): it adds lines on the way.
    for (const auto& [parent, own] : device.netdevs) {
      if (!pkey || !hw::check_netdev_name(name) || !is_utf8(name + parent) ||
          value_in(own, "ifindex") != value_in(files, "iflink"))
        continue;
      if (!kept_.contains(name)) {
        result.setup.push_back(
            fmt::format("child {} add {:#x}{}", as_word(parent), *pkey,
                        name == hw::ipoib_child_name(parent, static_cast<std::uint16_t>(*pkey))
                            ? ""
                            : " name=" + as_word(name)));
        if (const auto mtu = number_in(files, "mtu"); mtu && mtu != 2044U)
          result.setup.push_back(fmt::format("netdev {} mtu {}", as_word(name), *mtu));
        if ((number_in(files, "flags").value_or(IFF_UP) & IFF_UP) == 0)
          result.setup.push_back(fmt::format("netdev {} down", as_word(name)));
      }
      return true;
    }
    return false;
  }

  const SurveyWatcher& watcher_;
  // A card is identified by the address of its function 0.
  std::set<hw::PciAddress> working_cards_;
  std::map<hw::PciAddress, Keys> bonds_;
  std::map<std::size_t, Keys> placed_;
  std::set<std::string> kept_;
};

}  // namespace

Arrangement arrange(const Survey& devices, const Survey& bare, const Keys& entries,
                    const SurveyWatcher& watcher) {
  Arranger arranger(watcher);
  arranger.place_devices(devices, entries);
  for (const SurveyedDevice& function : bare) arranger.add_bare_function(function);
  for (const Survey* part : {&devices, &bare}) {
    for (const SurveyedDevice& device : *part) arranger.add_netdevs(device);
  }
  for (const Survey* part : {&devices, &bare}) {
    for (const SurveyedDevice& device : *part) arranger.warn_of_dropped_netdevs(device);
  }
  return std::move(arranger.result);
}

}  // namespace hcafs::capture
