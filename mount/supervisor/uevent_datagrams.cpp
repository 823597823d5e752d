#include "mount/supervisor/uevent_datagrams.h"

#include <endian.h>

#include <array>
#include <cstdint>

#include "hw/util/bytes.h"

namespace hcafs::mount {
namespace {

// The value of a variable, or an empty string.
std::string_view uevent_value(std::string_view datagram, std::string_view name) {
  const std::string wanted = ('\0' + std::string(name)) + '=';
  const std::size_t at = datagram.find(wanted);
  if (at == std::string_view::npos) return {};
  datagram.remove_prefix(at + wanted.size());
  return datagram.substr(0, datagram.find('\0'));
}

// MurmurHash2 with the seed 0, in network byte order. A value that is absent has the hash 0.
std::uint32_t udev_hash(std::string_view text) {
  constexpr std::uint32_t kFactor = 0x5bd1e995;
  auto hash = static_cast<std::uint32_t>(text.size());
  for (; text.size() >= sizeof(hash); text.remove_prefix(sizeof(hash))) {
    const std::uint32_t word = from_bytes<std::uint32_t>(text) * kFactor;
    hash = hash * kFactor ^ (word ^ word >> 24) * kFactor;
  }
  if (!text.empty()) hash = (hash ^ le32toh(from_bytes<std::uint32_t>(text))) * kFactor;
  hash = (hash ^ hash >> 13) * kFactor;
  return htobe32(hash ^ hash >> 15);
}

}  // namespace

// libudev's header replaces the kernel's first line. A monitor attaches a socket filter that
// compares the hashes in it.
std::string as_from_udev(std::string_view uevent) {
  constexpr std::uint32_t kHeaderBytes = 40;
  const std::string_view variables = uevent.substr(uevent.find('\0') + 1);
  std::string header = std::string("libudev") + '\0' +
                       to_bytes(std::array{htobe32(0xfeedcafe), kHeaderBytes, kHeaderBytes,
                                           static_cast<std::uint32_t>(variables.size()),
                                           udev_hash(uevent_value(uevent, "SUBSYSTEM")),
                                           udev_hash(uevent_value(uevent, "DEVTYPE"))});
  header.resize(kHeaderBytes);
  return header.append(variables);
}

std::string_view link_in_uevent(std::string_view datagram) {
  constexpr std::string_view kClass = "/net/";
  std::string_view path = uevent_value(datagram, "DEVPATH");
  const std::size_t at = path.find(kClass);
  if (at == std::string_view::npos) return {};
  path.remove_prefix(at + kClass.size());
  return path.substr(0, path.find('/'));
}

}  // namespace hcafs::mount
