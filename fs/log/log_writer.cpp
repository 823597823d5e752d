#include "fs/log/log_writer.h"

#include <fmt/format.h>
#include <syslog.h>

#include <algorithm>

#include "fs/log/driver_messages.h"
#include "hw/host/device.h"
#include "hw/host/netdev.h"
#include "hw/host/pcie.h"

namespace hcafs::fs {
namespace {

// "mlx5_core 0000:5a:00.0", or with `is_driven` false "pci 0000:5a:00.0".
std::string device_prefix(const hw::PciFunction& function, bool is_driven = true) {
  if (function.role() == hw::Role::kSubfunction)
    return fmt::format("{}.sf {}", function.spec().pci.value().driver, function.subfunction_name());
  if (function.role() != hw::Role::kOwn)
    return device_prefix(function.hosting_function(), is_driven);
  if (!function.pci()) return function.spec().driver;
  return fmt::format("{} {}", is_driven ? function.spec().pci.value().driver : "pci",
                     to_string(function.pci().value().address));
}

std::string netdev_prefix(const hw::PciFunction& function, const std::string& name) {
  return function.pci() ? fmt::format("{} {}", device_prefix(function), name) : name;
}

// As __pcie_print_link_status, which has nothing to say of a virtual function.
std::string bandwidth_line(const hw::PciFunction& function) {
  if (!function.is_physical()) return {};
  const auto gigabits = [](hw::PcieLink link) {
    return fmt::format("{}.{:03}", megabits_per_second(link) / 1000,
                       megabits_per_second(link) % 1000);
  };
  const auto words = [](hw::PcieLink link) {
    return fmt::format("{} x{} link", speed_name(link), link.width);
  };
  const hw::PcieLink card{function.spec().pci.value().generation,
                          function.spec().pci.value().width};
  const auto slowest = bottleneck(function);
  if (!slowest)
    return fmt::format("{}: {} Gb/s available PCIe bandwidth ({})", device_prefix(function),
                       gigabits(card), words(card));
  return fmt::format(
      "{}: {} Gb/s available PCIe bandwidth, limited by {} at {} (capable of {} Gb/s with {})",
      device_prefix(function), gigabits(slowest->link), words(slowest->link),
      to_string(slowest->at), gigabits(card), words(card));
}

// What a driver's message is about.
struct Topic {
  const hw::PciFunction& function;
  hw::PortNumber port = function.spec().first_port();
  // An errno, or a count.
  std::uint64_t number = 0;

  [[nodiscard]] std::string device() const {
    return function.device() ? function.label() : function.former_name();
  }
  [[nodiscard]] std::string netdev() const {
    const hw::NetdevPtr found = function.netdev(port);
    return found ? found->name() : "(unnamed net_device)";
  }
};

constexpr Word<std::string (*)(const Topic&)> kPlaceholders[] = {
    {"dev", [](const Topic& topic) { return device_prefix(topic.function); }},
    {"net", [](const Topic& topic) { return netdev_prefix(topic.function, topic.netdev()); }},
    {"address",
     [](const Topic& topic) {
       return to_string(topic.function.hosting_function().pci().value().address);
     }},
    {"device", [](const Topic& topic) { return topic.device(); }},
    {"netdev", [](const Topic& topic) { return topic.netdev(); }},
    {"fw", [](const Topic& topic) { return topic.function.fw_ver(); }},
    {"bandwidth", [](const Topic& topic) { return bandwidth_line(topic.function); }},
    // Each function of a card has a cage of its own.
    {"index",
     [](const Topic& topic) {
       return std::to_string(topic.function.hosting_function().pci().value().address.function() +
                             topic.port - topic.function.spec().first_port());
     }},
    {"gbps",
     [](const Topic& topic) {
       return std::to_string(topic.function.status(topic.port).rate.bits_per_second() /
                             1'000'000'000);
     }},
    {"state",
     [](const Topic& topic) {
       return std::string(topic.function.status(topic.port).link == hw::LinkState::kUp ? "active"
                                                                                       : "down");
     }},
    {"number", [](const Topic& topic) { return std::to_string(topic.number); }},
    {"vports", [](const Topic& topic) { return std::to_string(topic.number + 1); }},
    {"status",
     [](const Topic& topic) {
       return std::string(topic.number == EINVAL ? "bad operation(0x2)" : "internal error(0x1)");
     }},
};

std::string filled_in(std::string_view pattern, const Topic& topic) {
  std::string text;
  for (std::size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    const std::size_t close = pattern.find('}');
    text += pattern.substr(0, open);
    text += (*parse_word(kPlaceholders, "placeholder", pattern.substr(open + 1, close - open - 1)))(
        topic);
    pattern.remove_prefix(close + 1);
  }
  return text += pattern;
}

struct LogWriter {
  KernelLog& log;

  void print(const hw::PciFunction& function, int level, std::string text) const {
    if (text.empty()) return;
    log.add({level, std::move(text),
             function.pci() ? std::optional(function.pci().value().address) : std::nullopt});
  }

  void say(LogCause cause, const Topic& topic) const {
    const hw::DeviceSpec& spec = topic.function.spec();
    const bool is_own_cause = cause == LogCause::kDeviceAdded ||
                              cause == LogCause::kDeviceRemoved || cause == LogCause::kPortUp ||
                              cause == LogCause::kPortDown || cause == LogCause::kQueryFailed ||
                              cause == LogCause::kQueryTimedOut;
    // The parent function logs the other causes itself.
    if (topic.function.hosting().parent && !spec.sfnum && !is_own_cause) return;
    for (const DriverMessage& message : driver_messages()) {
      // A PCI driver's lines name the function, so a software device cannot borrow them.
      if (message.cause == cause &&
          (spec.pci ? message.driver == spec.pci->driver
                    : message.driver == spec.driver && message.is_software))
        print(topic.function, message.level, filled_in(message.text, topic));
    }
  }

  void operator()(const hw::event::KernelMessage& message) const {
    log.add({message.level, std::string(message.text)});
  }
  void operator()(const hw::event::ProbeBegan& probe) const {
    say(LogCause::kProbe, {probe.function});
  }
  void operator()(const hw::event::FirmwareCrashed& crash) const {
    say(LogCause::kCrash, {crash.function});
  }
  void operator()(const hw::event::ResetBegan& reset) const {
    say(LogCause::kResetBegan, {reset.function});
  }
  void operator()(const hw::event::ResetEnded& reset) const {
    say(reset.worked ? LogCause::kResetDone : LogCause::kResetFailed, {reset.function});
  }
  void operator()(const hw::event::DeviceAdded& added) const {
    say(LogCause::kDeviceAdded, {*added.device->function()});
  }
  void operator()(const hw::event::DeviceRemoved& removed) const {
    say(LogCause::kDeviceRemoved, {*removed.device->function()});
  }

  void operator()(const hw::event::QueryFailed& query) const {
    say(query.code == ETIMEDOUT ? LogCause::kQueryTimedOut : LogCause::kQueryFailed,
        {.function = query.function, .number = static_cast<std::uint64_t>(query.code)});
  }
  void operator()(const hw::event::VfCountChanged& change) const {
    say(change.count > 0 ? LogCause::kVfsEnabled : LogCause::kVfsDisabled,
        {.function = change.function, .number = change.count});
  }
  void operator()(const hw::event::TemperatureSet& set) const {
    if (set.celsius >= hw::kCriticalTemperature) say(LogCause::kOverheated, {set.function});
  }

  void operator()(const hw::event::FunctionChanged& change) const {
    const hw::PciFunction& function = change.function;
    if (change.action == hw::event::Action::kUnbind && function.is_physical())
      say(LogCause::kUnbind, {function});
    if (change.action != hw::event::Action::kAdd || !function.pci() || function.is_bridge()) return;
    const hw::PciSpec& pci = function.spec().pci.value();
    print(function, LOG_INFO,
          fmt::format("{}: [{:04x}:{:04x}] type 00 class 0x{:06x} PCIe Endpoint",
                      device_prefix(function, false), pci.vendor, pci.device, pci.class_code));
  }

  void operator()(const hw::event::PortChanged& change) const {
    constexpr LogCause kModuleCauses[] = {LogCause::kModuleIn, LogCause::kModuleOut,
                                          LogCause::kModuleHot};
    const Topic topic{change.function, change.port};
    if (const auto* module = std::get_if<hw::event::ModuleChanged>(&change.what))
      say(kModuleCauses[static_cast<std::size_t>(module->state)], topic);
    const auto* link = std::get_if<hw::event::LinkChanged>(&change.what);
    if (link == nullptr || !change.function.device() ||
        (link->from == hw::LinkState::kUp) == (link->to == hw::LinkState::kUp))
      return;
    // As ib_cache_update, on the two events that a driver sends.
    if (change.function.spec().transport(change.port) == hw::Transport::kInfiniBand)
      print(change.function, LOG_INFO,
            fmt::format("{} {}: Port: {} Link {}",
                        change.function.hosting_function().pci() ? device_prefix(change.function)
                                                                 : "infiniband",
                        topic.device(), change.port,
                        word_for(hw::kPortStates, change.function.status(change.port).state)));
    say(link->to == hw::LinkState::kUp ? LogCause::kPortUp : LogCause::kPortDown, topic);
  }

  void log_carrier(const hw::Netdev& netdev) const {
    if (!netdev.is_ipoib())
      say(netdev.has_carrier() ? LogCause::kCarrierUp : LogCause::kCarrierDown,
          {*netdev.function(), netdev.port()});
    if (netdev.is_bond())
      log.add({LOG_INFO,
               fmt::format("{}: {}", netdev.name(),
                           netdev.has_carrier() ? "active interface up!"
                                                : "now running without any active interface!")});
    if (const hw::NetdevPtr master = netdev.master()) {
      const auto speed = netdev.speed();
      log.add({LOG_INFO, fmt::format("{}: (slave {}): link status definitely {}", master->name(),
                                     netdev.name(),
                                     speed ? fmt::format("up, {} Mbps full duplex", *speed)
                                           : "down, disabling slave")});
    }
    log.add_to_file("systemd-networkd[812]", fmt::format("{}: {} carrier", netdev.name(),
                                                         netdev.has_carrier() ? "Gained" : "Lost"));
  }
  void operator()(const hw::event::CarrierChanged& change) const { log_carrier(change.netdev); }
  void operator()(const hw::event::NetdevAdded& added) const {
    if (added.netdev.has_carrier()) log_carrier(added.netdev);
  }

  void operator()(const hw::event::NetdevRenamed& renamed) const {
    const hw::Netdev& netdev = renamed.netdev;
    print(*netdev.function(), LOG_INFO,
          fmt::format("{}: renamed from {}{}", netdev_prefix(*netdev.function(), netdev.name()),
                      renamed.former_name, netdev.is_up() ? " (while UP)" : ""));
  }

  // As aer_print_port_info and aer_print_error, whose rate limit lets ten through.
  void operator()(const hw::event::AerReported& error) const {
    constexpr std::uint64_t kBurst = 10;
    constexpr std::string_view kSeverities[] = {"Correctable", "Uncorrectable (Non-Fatal)",
                                                "Uncorrectable (Fatal)"};
    const std::string_view severity = kSeverities[static_cast<std::size_t>(error.severity)];
    const int level = error.severity == hw::AerSeverity::kCorrectable ? LOG_WARNING : LOG_ERR;
    const hw::PciFunction& function = error.function;
    const hw::PciSpec& pci = function.spec().pci.value();
    const hw::PciFunctionPtr above = root_port_of(function);
    const hw::PciFunction& root = above ? *above : function;
    const std::string prefix = device_prefix(function, function.is_bound());
    for (std::uint64_t count = std::min(error.count, kBurst); count > 0; --count) {
      print(root, LOG_INFO,
            fmt::format("{}: AER: {} error message received from {}", device_prefix(root), severity,
                        to_string(function.pci().value().address)));
      print(function, level,
            fmt::format("{}: PCIe Bus Error: severity={}, type={} Layer, ({} ID)", prefix, severity,
                        error.kind.layer, error.kind.agent));
      print(function, level,
            fmt::format("{}:   device [{:04x}:{:04x}] error status/mask={:08x}/00000000", prefix,
                        pci.vendor, pci.device, 1U << error.kind.bit));
      print(function, level,
            fmt::format("{}:    [{:2}] {:22} (First)", prefix, error.kind.bit, error.kind.name));
    }
  }

  template <typename Silent>
  void operator()(const Silent& /*event*/) const {}
};

}  // namespace

void write_log_lines(KernelLog& log, const hw::Event& event) {
  std::visit(LogWriter{log}, event.what);
}

}  // namespace hcafs::fs
