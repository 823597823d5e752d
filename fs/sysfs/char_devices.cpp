#include "fs/sysfs/char_devices.h"

#include "fs/sysfs/formats.h"
#include "fs/sysfs/kobject.h"

namespace hcafs::fs {
namespace {

using Type = CharDevice::Type;

// The first nodes have fixed numbers. The rest take a major that the kernel picks at boot.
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

std::optional<CharDevice> char_device(hw::Host& host, Type type, std::uint32_t number) {
  if (type == Type::kVerbs) {
    hw::DevicePtr device = host.inventory().verbs_device(number);
    if (!device) return std::nullopt;
    const hw::PortNumber first = device->spec().first_port();
    return CharDevice{type, number, {std::move(device), first}};
  }
  auto port = host.inventory().mad_port(number);
  if (!port || (type == Type::kSubnetManager && port->transport() != hw::Transport::kInfiniBand))
    return std::nullopt;
  return CharDevice{type, number, std::move(*port)};
}

TextResult node_uevent(std::string_view dev, std::string_view name, mode_t mode) {
  const auto numbers = split(dev, ':');
  return line("MAJOR={}\nMINOR={}\nDEVNAME=infiniband/{}{}", numbers[0], numbers[1], name,
              mode == 0666 ? "\nDEVMODE=0666" : "");
}

// libibverbs opens only a node with the number that it was told, here unless netlink tells it.
TextResult show_device_number(const CharDevice& node) {
  const hw::World& world = node.port.device->function()->world();
  const bool is_stand_in = node.type == Type::kVerbs && world.has_stand_ins && !world.spec.netlink;
  return is_stand_in ? line("{}:{}", hw::kStandInMajor, hw::kStandInMinor) : line("{}", node.dev());
}

constexpr Row<CharDevice> kCharDeviceRows[] = {
    {.name = "ibdev",
     .show = [](const CharDevice& node) { return line("{}", node.port.device->name()); }},
    {.name = "dev", .show = show_device_number},
    {.name = "abi_version",
     .show =
         [](const CharDevice& node) {
           return line("{}", node.port.device->spec().verbs_abi.value_or(0));
         },
     .present = [](const CharDevice& node) { return node.type == Type::kVerbs; }},
    {.name = "port",
     .show = [](const CharDevice& node) { return line("{}", node.port.number); },
     .present = [](const CharDevice& node) { return node.type != Type::kVerbs; }},
};

}  // namespace

std::string CharDevice::name() const { return fmt::format("{}{}", family_of(type).prefix, number); }

std::string_view CharDevice::class_name() const {
  return type == Type::kVerbs ? "infiniband_verbs" : "infiniband_mad";
}

std::string CharDevice::dev() const {
  const Family& family = family_of(type);
  return number < family.fixed_count
             ? fmt::format("{}:{}", kInfinibandMajor, family.first_minor + number)
             : fmt::format("{}:{}", family.later_major, number - family.fixed_count);
}

std::vector<CharDevice> char_devices_of(const hw::DevicePtr& device) {
  std::vector<CharDevice> nodes;
  if (!device) return nodes;
  if (const auto verbs = device->numbers().verbs)
    nodes.push_back({Type::kVerbs, *verbs, {device, device->spec().first_port()}});
  for (const auto& [port, number] : device->numbers().mad) {
    nodes.push_back({Type::kMad, number, {device, port}});
    if (device->spec().transport(port) == hw::Transport::kInfiniBand)
      nodes.push_back({Type::kSubnetManager, number, {device, port}});
  }
  return nodes;
}

std::optional<CharDevice> find_char_device(hw::Host& host, std::string_view name) {
  for (const Family& family : kFamilies) {
    if (const auto number = parse_index(name, family.prefix))
      return char_device(host, family.type, *number);
  }
  return std::nullopt;
}

std::optional<CharDevice> find_char_device_by_dev(hw::Host& host, std::string_view dev) {
  for (const Family& family : kFamilies) {
    const auto early = parse_index(dev, fmt::format("{}:", kInfinibandMajor));
    const auto late = parse_index(dev, fmt::format("{}:", family.later_major));
    if (!early && !late) continue;
    auto node =
        char_device(host, family.type,
                    early ? *early - family.first_minor : late.value_or(0) + family.fixed_count);
    if (node && node->dev() == dev) return node;
  }
  return std::nullopt;
}

DirectoryPtr char_device_directory(const CharDevice& node) {
  const auto uevent = [node] { return node_uevent(node.dev(), node.name(), node.mode()); };
  return fixed(merged(
      {table(kCharDeviceRows, node),
       class_device_files(*node.port.device->function(), node.class_name(), node.name(), uevent)}));
}

DirectoryPtr rdma_cm_directory() {
  return fixed(
      merged({directory_of({{"abi_version", constant("4\n")},
                            {"dev", constant(std::string(kRdmaCmDev) + '\n')}}),
              kobject_files({.path = "devices/virtual/misc/rdma_cm",
                             .subsystem = "class/misc",
                             .uevent = [] { return node_uevent(kRdmaCmDev, "rdma_cm", 0666); }})}));
}

}  // namespace hcafs::fs
