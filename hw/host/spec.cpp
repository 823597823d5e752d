#include "hw/host/spec.h"

namespace hcafs::hw {
namespace {

Status check_name(std::string_view name, bool pattern, std::size_t longest,
                  std::string_view barred) {
  constexpr std::size_t kRoomForNumber = 2;
  if (name.empty()) return invalid("a name cannot be empty");
  if (name == "." || name.find("..") != std::string_view::npos) {
    return invalid("the name {} cannot be \".\" or hold \"..\"", quoted_excerpt(name));
  }
  const std::size_t number = pattern ? name.find("%d") : std::string_view::npos;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool control = static_cast<unsigned char>(name[at]) < ' ';
    if (control || (at != number && barred.find(name[at]) != std::string_view::npos)) {
      return invalid("the name {} cannot hold {}", quoted_excerpt(name),
                     quoted_excerpt(name.substr(at, 1)));
    }
  }
  if (name.size() + (number == std::string_view::npos ? 0 : kRoomForNumber) > longest) {
    return invalid("the name {} is longer than {} bytes", quoted_excerpt(name), longest);
  }
  return {};
}

}  // namespace

Transport DeviceSpec::transport(PortNumber number) const {
  if (node_type == NodeType::kRnic) return Transport::kIwarp;
  switch (port(number).link_layer) {
    case LinkLayer::kInfiniBand:
      return Transport::kInfiniBand;
    case LinkLayer::kEthernet:
      return Transport::kRoce;
    case LinkLayer::kUnknown:
      break;
  }
  return Transport::kOther;
}

DeviceSpecPtr DeviceSpec::variant(std::string_view role) const {
  const auto found = variants.find(role);
  return found == variants.end() ? nullptr : found->second;
}

Status check_device_name(std::string_view name, bool pattern) {
  TRY(check_name(name, pattern, kMaxDeviceName, "/%"));
  if (name == "abi_version")
    return invalid("the name {} is reserved for a file of the kernel", quoted_excerpt(name));
  return {};
}

Status check_netdev_name(std::string_view name, bool pattern) {
  return check_name(name, pattern, kMaxNetdevName, "/%: ");
}

DeviceSpecPtr with_each_port(const DeviceSpec& given, const std::function<void(PortSpec&)>& edit) {
  auto spec = std::make_shared<DeviceSpec>(given);
  for (PortSpecPtr& each : spec->ports) {
    auto port = std::make_shared<PortSpec>(*each);
    edit(*port);
    each = port;
  }
  for (auto& [role, variant] : spec->variants) variant = with_each_port(*variant, edit);
  return spec;
}

Result<std::string> parse_subnet(std::string_view name) {
  constexpr std::size_t kLongest = 24;
  const std::string lower = lower_case(name);
  if (lower.empty() || lower.size() > kLongest ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos)
    return invalid("the name of a subnet is 1 to {} letters, digits, - and _", kLongest);
  return lower == "default" ? "" : lower;
}

std::string ipoib_child_name(std::string_view parent, std::uint16_t pkey) {
  return fmt::format("{:.10}.{:04x}", parent, pkey);
}

}  // namespace hcafs::hw
