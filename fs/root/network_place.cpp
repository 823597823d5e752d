#include "fs/root/network_place.h"

#include <sstream>

#include "hw/util/text.h"

namespace hcafs::fs {

std::string NetworkPlace::text() const {
  return fmt::format("{} {} {} {} {}\n", process, network_descriptor, users_descriptor, inode,
                     names_descriptor);
}

std::optional<NetworkPlace> NetworkPlace::parse(std::string_view text) {
  NetworkPlace place;
  std::istringstream words{std::string(text)};
  words >> place.process >> place.network_descriptor >> place.users_descriptor >> place.inode >>
      place.names_descriptor;
  return words ? std::optional(place) : std::nullopt;
}

}  // namespace hcafs::fs
