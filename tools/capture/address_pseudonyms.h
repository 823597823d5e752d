#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "hw/util/ids.h"

namespace hcafs::capture {

// Finds GUIDs, MACs, GIDs and IP addresses in text, and replaces each always by the same.
class AddressPseudonyms {
 public:
  using Edit = std::function<std::string(std::string_view)>;

  // If `edit` is given, it rewrites each stretch of text that is not an address.
  std::string rewrite(std::string_view text, const Edit& edit = {});
  // Numbers the originals of each kind from 1, in the order first seen.
  std::uint64_t number_for(const std::string& kind, const std::string& original);

 private:
  // These take and give hexadecimal digits alone.
  std::string new_hardware_address(std::string digits);
  std::string new_ipv4(const std::string& digits);
  std::string new_gid(const std::string& digits);
  std::string new_ip(const hw::Gid& ip);
  std::optional<std::string> new_address(std::string_view spelled, bool is_whole, bool follows_x);
  // Replaces an address at the start of `rest`, and takes it off.
  std::optional<std::string> take_address(std::string_view& rest, char before);

  std::map<std::string, std::map<std::string, std::uint64_t>> numbers_;
  // The MACs and GUIDs seen so far. These are found even where nothing sets them apart.
  std::set<std::string> known_;
};

}  // namespace hcafs::capture
