#include "tools/capture/pasted_port.h"

#include <algorithm>

#include "tools/capture/known_parts.h"
#include "tools/capture/paste_values.h"
#include "tools/capture/pasted_device.h"

namespace hcafs::capture {
namespace {

class PastedPort {
 public:
  PastedPort(SurveyedDevice& device, hw::PortNumber port, const SurveyWatcher& watcher)
      : device_(device), port_(port), top_(fmt::format("ports/{}/", port)), watcher_(watcher) {}

  void complete() {
    if (!hint("subnet_prefix").empty()) put("link_layer", "InfiniBand");
    const std::string netdev = own_netdev();
    if (!hint("has_roce").empty() || (!hint("netdev").empty() && !hint("not_infiniband").empty()))
      put("link_layer", "Ethernet");
    if (!netdev.empty()) {
      put_file(device_.hints, top_ + "netdev", netdev);
      put_file(device_.netdevs[netdev], "dev_port", std::to_string(std::max(port_, 1U) - 1));
    }
    if (driver_of(device_).starts_with("mlx") && shows_infiniband())
      put("link_layer", "InfiniBand");
    if (const std::string layer = named_link_layer(netdev); !layer.empty())
      put_file(device_.hints, top_ + "named_layer", layer);
    complete_rate();
  }

  void settle() {
    const std::string driver = driver_of(device_);
    const std::string netdev = hint("netdev");
    if (driver == "efa") put("link_layer", "Unknown");
    if (!hint("not_infiniband").empty()) put("link_layer", "Ethernet");
    if ((driver.starts_with("mlx") || driver.empty()) && shows_infiniband())
      put("link_layer", "InfiniBand");
    if (const ModellessDriver* row = modelless_driver(driver))
      put("link_layer", std::string(word_for(hw::kLinkLayers, row->link_layer)));
    guess_link_layer(driver, netdev);
    if (file("link_layer") == "Ethernet") settle_gids_without_netdev();
    if (!hint("no_netdev").empty() && netdev.empty() && file("link_layer") == "Ethernet")
      device_.lacks.insert(top_ + "netdev");
    settle_gids();
    settle_carrier(netdev);
  }

 private:
  [[nodiscard]] std::string hint(const std::string& name) const {
    return value_in(device_.hints, top_ + name).value_or("");
  }
  [[nodiscard]] std::string file(const std::string& name) const {
    return value_in(device_.files, top_ + name).value_or("");
  }
  // A file that is there already stays as it is.
  void put(const std::string& name, const std::string& value) {
    put_file(device_.files, top_ + name, value);
  }
  void warn(const std::string& text) const {
    watcher_.warn(fmt::format("{}/{}: {}", as_word(device_.name), port_, text));
  }

  // The first GID of a RoCE port comes from a MAC or has a netdev.
  [[nodiscard]] bool has_infiniband_gid() const {
    const std::string gid = file("gids/0");
    return gid.starts_with("fe80") && gid.find("ff:fe") == std::string::npos &&
           !gid.ends_with("0000:0000:0000:0000");
  }

  // A RoCE port of Mellanox has no LID and no subnet manager. Masked digits of a GID prove nothing.
  [[nodiscard]] bool shows_infiniband() const {
    return hint("not_infiniband").empty() && !device_.name.starts_with("roce") &&
           (number_in(device_.files, top_ + "lid") > 0U ||
            number_in(device_.files, top_ + "sm_lid") > 0U || file("state") == "2: INIT" ||
            file("state") == "3: ARMED" ||
            (has_infiniband_gid() && !device_.hints.contains("masked")));
  }

  // ibdev2netdev and show_gids also name VLANs, IPoIB children and representors. The port's own
  // netdev is that of its first GID, or else the one with the shortest name.
  [[nodiscard]] std::string own_netdev() const {
    std::string own = hint("netdev");
    std::vector<std::string> slots = names_below(device_.files, top_ + "gid_attrs/ndevs");
    std::sort(slots.begin(), slots.end(), [](const std::string& one, const std::string& other) {
      return parse_index(one) < parse_index(other);
    });
    const std::vector<std::string> listed = names_below(device_.hints, top_ + "carriers");
    for (const std::string& slot : slots) {
      const std::string name = file("gid_attrs/ndevs/" + slot);
      if (own.empty() && (listed.empty() || is_one_of(listed, name))) own = name;
    }
    if (own.empty() && !listed.empty()) {
      own = *std::min_element(listed.begin(), listed.end(),
                              [](const std::string& one, const std::string& other) {
                                return one.size() < other.size();
                              });
    }
    for (const std::string& name : listed) {
      if (name != own) warn(as_word(name) + " is not the port's own netdev, and is left out");
    }
    return own;
  }

  // The names that the kernel and udev give start with the kind of link.
  [[nodiscard]] std::string named_link_layer(const std::string& netdev) const {
    if (device_.name.starts_with("roce")) return "Ethernet";
    if (device_.name.starts_with("ibp") || device_.name.starts_with("ibs") ||
        netdev.starts_with("ib"))
      return "InfiniBand";
    const bool is_ethernet =
        netdev.starts_with("en") || netdev.starts_with("eth") || netdev.starts_with("em");
    return is_ethernet ? "Ethernet" : "";
  }

  // Returns an empty string for hardware that can have either link layer.
  [[nodiscard]] std::string only_link_layer(const std::string& driver) const {
    constexpr std::string_view kEthernetModels[] = {"connectx-4lx", "connectx-6dx", "connectx-6lx"};
    if (driver == "hfi1" || driver == "switch") return "InfiniBand";
    const KnownPart* part = part_of(device_);
    const bool is_ethernet = (!driver.empty() && !driver.starts_with("mlx")) ||
                             (part != nullptr && is_one_of(kEthernetModels, part->model));
    return is_ethernet ? "Ethernet" : "";
  }

  // Anyone can rename a netdev, so a name counts only if no other fact gives the link layer.
  void guess_link_layer(const std::string& driver, const std::string& netdev) {
    std::string named = hint("named_layer");
    // Most bonds are of Ethernet ports, but IPoIB netdevs can be bonded too.
    if (named.empty() && netdev.starts_with("bond")) named = "Ethernet";
    if (!named.empty()) {
      const std::string only = only_link_layer(driver);
      put("link_layer", only.empty() ? named : only);
    } else if (driver.starts_with("mlx") && has_infiniband_gid()) {
      put("link_layer", "InfiniBand");
    }
  }

  // show_gids leaves DEV empty if it cannot read a GID's netdev, as in another network namespace.
  void settle_gids_without_netdev() {
    const std::vector<std::string> slots = names_below(device_.hints, top_ + "no_ndevs");
    for (const std::string& slot : slots) {
      put("gid_attrs/types/" + slot, hint("no_ndevs/" + slot));
      put_file(device_.files, top_ + "gid_attrs/ndevs/" + slot, "", EINVAL);
    }
    if (!slots.empty() && hint("netdev").empty()) device_.lacks.insert(top_ + "netdev");
  }

  void complete_rate() {
    if (device_.files.contains(top_ + "rate")) return;
    const auto rate =
        rate_text(hint("gigabits"), hint("lanes"), hint("fdr10").empty() ? hint("speed") : "FDR10");
    if (rate) put("rate", *rate);
    if (rate && hint("lanes").empty())
      watcher_.note(
          fmt::format("{}/{}: its rate is taken to be {}", as_word(device_.name), port_, *rate));
    if (!rate && !hint("gigabits").empty())
      warn(fmt::format("no link has the rate {}, so the replay has the model's", hint("gigabits")));
    // ibstatus prints "unknown" for a file that it cannot read.
    if (!rate && !hint("no_rate").empty()) put_file(device_.files, top_ + "rate", "", EINVAL);
  }

  void settle_gids() {
    const bool has_gids = device_.files.contains(top_ + "gids");
    const bool is_empty = hint("guid").find_first_not_of("0:") == std::string::npos;
    if (!hint("no_gid").empty() && !has_gids && is_empty && hint("gid_table").empty()) {
      put_file(device_.hints, top_ + "gid_table", "0");
    } else if (!hint("guid").empty()) {
      const std::string prefix = is_empty && file("link_layer") == "Ethernet" ? hint("guid")
                                 : hint("subnet_prefix").empty() ? "fe80:0000:0000:0000"
                                                                 : hint("subnet_prefix");
      put("gids/0", prefix + ':' + hint("guid"));
    }
    // An empty directory states that there is no GID. A RoCE port gets its GIDs from its netdev.
    if (hint("gid_table") == "0" || device_.lacks.contains(top_ + "netdev"))
      device_.files.try_emplace(top_ + "gids", hw::FileSpec{.kind = FileKind::kDirectory});
  }

  // ibdev2netdev says only whether the netdev has a carrier. An Ethernet port is down without one,
  // while an InfiniBand port is often active below a netdev that nobody has brought up.
  void settle_carrier(const std::string& netdev) {
    const std::string carrier = hint("carriers/" + netdev);
    if (carrier.empty()) return;
    const bool is_ethernet = file("link_layer") == "Ethernet";
    if (carrier == "down" && is_ethernet) put("state", "1: DOWN");
    const bool is_active = file("state").empty() || file("state") == "4: ACTIVE";
    if (is_active == (carrier == "up")) return;
    if (is_active && !is_ethernet) return put_file(device_.netdevs[netdev], "flags", "0x1002");
    warn(fmt::format("{} is {} in the text, but in the replay it follows the port's state",
                     as_word(netdev), carrier));
  }

  SurveyedDevice& device_;
  hw::PortNumber port_;
  std::string top_;
  const SurveyWatcher& watcher_;
};

}  // namespace

void complete_pasted_port(SurveyedDevice& device, hw::PortNumber port,
                          const SurveyWatcher& watcher) {
  PastedPort(device, port, watcher).complete();
}

void settle_pasted_port(SurveyedDevice& device, hw::PortNumber port, const SurveyWatcher& watcher) {
  PastedPort(device, port, watcher).settle();
}

}  // namespace hcafs::capture
