#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace hcafs::audit {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The names by which a program may know the devices of a host.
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
  };

  DeviceNames() = default;
  // `status` is the text of a mount's status.json.
  explicit DeviceNames(const std::string& status) { add(status); }
  void add(const std::string& status);

  // A name counts in any letter case, unless a letter or a digit touches it.
  [[nodiscard]] std::vector<Mention> find_in(std::string_view text) const;
  // The device of each alias.
  [[nodiscard]] std::map<std::string, std::string> aliases() const;

 private:
  struct Alias {
    std::string name;
    std::string device;
    std::optional<std::uint32_t> port;
  };

  // By the alias in lower case.
  std::map<std::string, Alias, std::less<>> aliases_;
  std::map<std::string, std::set<std::uint32_t>> ports_;
  std::size_t longest_ = 0;
};

}  // namespace hcafs::audit
