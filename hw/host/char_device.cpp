#include "hw/host/char_device.h"

namespace hcafs::hw {
namespace {

using Type = CharDevice::Type;

// The first nodes have fixed numbers. The rest take a major from alloc_chrdev_region.
struct Family {
  Type type;
  std::string_view prefix;
  std::uint32_t first_minor;
  std::uint32_t fixed_count;
  std::uint32_t later_major;
};

constexpr std::uint32_t kInfinibandMajor = 231;
constexpr Family kFamilies[] = {{Type::kVerbs, "uverbs", 192, 32, 511},
                                {Type::kMad, "umad", 0, 64, 510},
                                {Type::kSubnetManager, "issm", 64, 64, 509}};

const Family& family_of(Type type) { return kFamilies[static_cast<std::size_t>(type)]; }

std::optional<CharDevice> char_device(Host& host, Type type, std::uint32_t number) {
  if (type == Type::kVerbs) {
    DevicePtr device = host.inventory().verbs_device(number);
    if (!device) return std::nullopt;
    const PortNumber first = device->spec().first_port();
    return CharDevice{type, number, {std::move(device), first}};
  }
  auto port = host.inventory().mad_port(number);
  if (!port || (type == Type::kSubnetManager &&
                (port->transport() != Transport::kInfiniBand || !port->spec().issm)))
    return std::nullopt;
  return CharDevice{type, number, std::move(*port)};
}

}  // namespace

std::string CharDevice::name() const { return fmt::format("{}{}", family_of(type).prefix, number); }

std::string_view CharDevice::class_name() const {
  return type == Type::kVerbs ? "infiniband_verbs" : "infiniband_mad";
}

DeviceNumber CharDevice::dev() const {
  const Family& family = family_of(type);
  return number < family.fixed_count
             ? DeviceNumber{kInfinibandMajor, family.first_minor + number}
             : DeviceNumber{family.later_major, number - family.fixed_count};
}

std::vector<CharDevice> char_devices_of(const DevicePtr& device) {
  std::vector<CharDevice> nodes;
  if (!device) return nodes;
  if (const auto verbs = device->numbers().verbs)
    nodes.push_back({Type::kVerbs, *verbs, {device, device->spec().first_port()}});
  for (const auto& [port, number] : device->numbers().mad) {
    nodes.push_back({Type::kMad, number, {device, port}});
    if (device->spec().transport(port) == Transport::kInfiniBand && device->spec().port(port).issm)
      nodes.push_back({Type::kSubnetManager, number, {device, port}});
  }
  return nodes;
}

std::optional<CharDevice> find_char_device(Host& host, std::string_view name) {
  for (const Family& family : kFamilies) {
    if (const auto number = parse_index(name, family.prefix))
      return char_device(host, family.type, *number);
  }
  return std::nullopt;
}

std::optional<CharDevice> find_char_device_by_dev(Host& host, std::string_view dev) {
  for (const Family& family : kFamilies) {
    const auto early = parse_index(dev, fmt::format("{}:", kInfinibandMajor));
    const auto late = parse_index(dev, fmt::format("{}:", family.later_major));
    if (!early && !late) continue;
    auto node =
        char_device(host, family.type,
                    early ? *early - family.first_minor : late.value_or(0) + family.fixed_count);
    if (node && to_string(node->dev()) == dev) return node;
  }
  return std::nullopt;
}

}  // namespace hcafs::hw
