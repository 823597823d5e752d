#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace hcafs::audit {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Adds the names of a cluster's other hosts to the text of a status.json, for DeviceNames to read.
std::string with_other_hosts(const std::string& status, const std::vector<std::string>& hosts);

// What a label says about the host that is its value.
enum class HostLabel : std::uint8_t {
  kUnknown,
  // The line is about that host, as with host= or instance=.
  kPlace,
  // The line only refers to that host, as with sm= or peer=.
  kReference
};
HostLabel kind_of_label(std::string_view key);

// The names by which a program may know the devices of a host. Each other host of a cluster counts
// as one further device, which has the name of that host.
class DeviceNames {
 public:
  // A place in a text that names a device.
  struct Mention {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string alias;
    std::string device;
    // Set if the alias is a netdev's, or if a port number follows it, as in mlx5_0/1.
    std::optional<std::uint32_t> port;
    bool is_other_host = false;
    // Whether this is another host in a line about a device of the own host, as in sm="gpu01".
    bool is_aside = false;
  };

  DeviceNames() = default;
  // `status` is the text of a mount's status.json.
  explicit DeviceNames(const std::string& status) { add(status); }
  void add(const std::string& status);

  // A name counts in any letter case, unless a letter or a digit touches it. All hosts have
  // the same names for their devices, so the devices of other hosts are left out.
  [[nodiscard]] std::vector<Mention> find_in(std::string_view text) const;
  // Whether find_in leaves out a name of a device, because it takes it for that of another host.
  [[nodiscard]] bool drops_device_in(std::string_view text) const;
  // Whether the line names the program's own host, other than in a label such as sm= or peer=.
  [[nodiscard]] bool names_own_host(std::string_view line) const;
  // The device of each alias.
  [[nodiscard]] std::map<std::string, std::string> aliases() const;
  [[nodiscard]] bool is_other_host(const std::string& device) const {
    return other_hosts_.contains(device);
  }

 private:
  struct Alias {
    std::string name;
    std::string device;
    std::optional<std::uint32_t> port;
  };

  // In these functions, `lower` is the text in lower case.
  [[nodiscard]] std::vector<Mention> find_on_any_host(const std::string& lower) const;
  // Returns where the own host's name starts, between `begin` and `end`.
  [[nodiscard]] std::vector<std::size_t> find_own_host(std::string_view lower, std::size_t begin,
                                                       std::size_t end) const;
  [[nodiscard]] bool follows_own_host(std::string_view lower, const Mention& device) const;
  // `line` has the mentions of one line.
  void drop_devices_of_other_hosts(std::string_view lower, std::vector<Mention>& line) const;

  // The names of the program's own host, in lower case.
  std::set<std::string> own_host_;
  std::set<std::string> other_hosts_;
  // By the alias in lower case.
  std::map<std::string, Alias, std::less<>> aliases_;
  std::map<std::string, std::set<std::uint32_t>> ports_;
  std::size_t longest_ = 0;
};

}  // namespace hcafs::audit
