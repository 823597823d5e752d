#include "fs/log/log_writer.h"

#include <fmt/format.h>
#include <syslog.h>

#include <algorithm>

#include "hw/drivers/driver_abi.h"
#include "hw/drivers/kernel_module.h"
#include "hw/host/device.h"
#include "hw/host/netdev.h"
#include "hw/host/pcie.h"

namespace hcafs::fs {
namespace {

using hw::LogCause;

// "mlx5_core 0000:5a:00.0", or "pci 0000:5a:00.0" for a function that no driver has yet.
std::string device_prefix(const hw::PciFunction& function, bool is_driven = true) {
  return (is_driven ? function.spec().driver : "pci") + ' ' + to_string(function.address());
}

std::string device_prefix(const hw::Adapter& adapter) {
  if (adapter.kind() == hw::AdapterKind::kSubfunction)
    return fmt::format("{}.sf {}", adapter.spec().pci.value().driver, adapter.subfunction_name());
  return adapter.underlying_function() ? device_prefix(*adapter.underlying_function())
                                       : adapter.spec().driver;
}

std::string netdev_prefix(const hw::PciFunctionPtr& function, const std::string& name) {
  return function ? device_prefix(*function) + ' ' + name : name;
}

// As __pcie_print_link_status, which has nothing to say of a virtual function.
std::string bandwidth_line(const hw::Adapter& adapter) {
  if (!adapter.is_physical()) return {};
  const hw::PciFunction& function = *adapter.function();
  const auto gigabits = [](hw::PcieLink link) {
    return fmt::format("{}.{:03}", megabits_per_second(link) / 1000,
                       megabits_per_second(link) % 1000);
  };
  const auto words = [](hw::PcieLink link) {
    return fmt::format("{} x{} link", speed_name(link), link.width);
  };
  const hw::PcieLink card{function.spec().generation, function.spec().width};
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
  const hw::Adapter& adapter;
  const hw::Port& port = *adapter.ports().front();
  // An errno, or a count.
  std::uint64_t number = 0;

  [[nodiscard]] std::string device() const {
    return adapter.device() ? adapter.label() : adapter.former_name();
  }
  [[nodiscard]] hw::PciAddress address() const { return adapter.underlying_function()->address(); }

  [[nodiscard]] std::string netdev() const {
    const hw::NetdevPtr found = adapter.netdev(port.number());
    return found ? found->name() : "(unnamed net_device)";
  }
};

constexpr Word<std::string (*)(const Topic&)> kPlaceholders[] = {
    {"dev", [](const Topic& topic) { return device_prefix(topic.adapter); }},
    {"net",
     [](const Topic& topic) { return netdev_prefix(topic.adapter.function(), topic.netdev()); }},
    {"address", [](const Topic& topic) { return to_string(topic.address()); }},
    {"device", [](const Topic& topic) { return topic.device(); }},
    {"netdev", [](const Topic& topic) { return topic.netdev(); }},
    {"fw", [](const Topic& topic) { return topic.adapter.fw_ver(); }},
    {"bandwidth", [](const Topic& topic) { return bandwidth_line(topic.adapter); }},
    // Each function of a card has a cage of its own.
    {"index",
     [](const Topic& topic) {
       return std::to_string(topic.address().function() + topic.port.number() -
                             topic.adapter.spec().first_port());
     }},
    {"gbps",
     [](const Topic& topic) {
       return std::to_string(topic.port.status().rate.bits_per_second() / 1'000'000'000);
     }},
    {"state",
     [](const Topic& topic) {
       return std::string(topic.port.link() == hw::LinkState::kUp ? "active" : "down");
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

  // `function` is null for a line that is about no PCI function.
  void print(const hw::PciFunction* function, int level, std::string text) const {
    if (text.empty()) return;
    log.add({level, std::move(text),
             function != nullptr ? std::optional(function->address()) : std::nullopt});
  }

  void say(LogCause cause, const Topic& topic) const {
    constexpr LogCause kOfDevice[] = {LogCause::kDeviceAdded, LogCause::kDeviceRemoved,
                                      LogCause::kPortUp,      LogCause::kPortDown,
                                      LogCause::kQueryFailed, LogCause::kQueryTimedOut};
    const hw::DeviceSpec& spec = topic.adapter.spec();
    // For a bond or a companion, the parent function logs the other causes.
    if (topic.adapter.parent() && !spec.sfnum && !is_one_of(kOfDevice, cause)) return;
    const hw::DriverLog& lines =
        spec.pci ? hw::kernel_module(spec.pci->driver).log : hw::driver_abi(spec).log;
    const auto found = lines.find(cause);
    if (found == lines.end()) return;
    for (const hw::LogLine& line : found->second)
      print(topic.adapter.function().get(), line.level, filled_in(line.text, topic));
  }

  void operator()(const hw::event::LegChanged& change) const {
    const std::string what =
        change.has_joined
            ? fmt::format("Enslaving as {} interface with a down link",
                          change.is_active ? "an active" : "a backup")
            : fmt::format("Releasing {} interface", change.is_active ? "active" : "backup");
    log.add({LOG_INFO,
             fmt::format("{}: (slave {}): {}", change.bond.name(), change.netdev.name(), what)});
  }
  void operator()(const hw::event::ActiveLegChanged& change) const {
    log.add({LOG_INFO, fmt::format("{}: (slave {}): making interface the new active one",
                                   change.bond.name(), change.leg.name())});
  }
  void operator()(const hw::event::KernelMessage& message) const {
    log.add({message.level, std::string(message.text)});
  }
  void operator()(const hw::event::ProbeBegan& probe) const {
    say(LogCause::kProbe, {probe.adapter});
  }
  void operator()(const hw::event::FirmwareCrashed& crash) const {
    say(LogCause::kCrash, {crash.adapter});
  }
  void operator()(const hw::event::ResetBegan& reset) const {
    say(reset.is_recovery ? LogCause::kRecoveryBegan : LogCause::kResetBegan, {reset.adapter});
  }
  void operator()(const hw::event::ResetEnded& reset) const {
    const LogCause done = reset.is_recovery ? LogCause::kRecoveryDone : LogCause::kResetDone;
    say(reset.worked ? done : LogCause::kResetFailed, {reset.adapter});
    // pcie_do_recovery reports once for the whole card, through the port above it.
    const hw::PciFunctionPtr& function = reset.adapter.function();
    if (!reset.is_recovery || !reset.adapter.is_physical() || function->address().function() != 0)
      return;
    const hw::PciFunction& port = function->bridge() ? *function->bridge() : *function;
    print(&port, LOG_INFO,
          fmt::format("{}: AER: device recovery {}", device_prefix(port),
                      reset.worked ? "successful" : "failed"));
  }
  void operator()(const hw::event::DeviceAdded& added) const {
    say(LogCause::kDeviceAdded, {*added.device->adapter()});
  }
  void operator()(const hw::event::DeviceRemoved& removed) const {
    say(LogCause::kDeviceRemoved, {*removed.device->adapter()});
  }

  void operator()(const hw::event::QueryFailed& query) const {
    say(query.code == ETIMEDOUT ? LogCause::kQueryTimedOut : LogCause::kQueryFailed,
        {.adapter = query.adapter, .number = static_cast<std::uint64_t>(query.code)});
  }
  void operator()(const hw::event::VfCountChanged& change) const {
    say(change.count > 0 ? LogCause::kVfsEnabled : LogCause::kVfsDisabled,
        {.adapter = change.adapter, .number = std::max(change.count, change.former_count)});
  }
  void operator()(const hw::event::TemperatureSet& set) const {
    if (set.celsius >= hw::kCriticalTemperature) say(LogCause::kOverheated, {set.adapter});
  }

  void operator()(const hw::event::FunctionChanged& change) const {
    const hw::PciFunction& function = change.function;
    if (function.is_bridge()) return;
    if (change.action == hw::event::Action::kUnbind && function.is_physical())
      say(LogCause::kUnbind, {*function.adapter()});
    if (change.action != hw::event::Action::kAdd) return;
    const hw::PciSpec& pci = function.spec();
    print(&function, LOG_INFO,
          fmt::format("{}: [{:04x}:{:04x}] type 00 class 0x{:06x} PCIe Endpoint",
                      device_prefix(function, false), pci.vendor, pci.device, pci.class_code));
  }

  void operator()(const hw::event::PortChanged& change) const {
    constexpr LogCause kModuleCauses[] = {LogCause::kModuleIn, LogCause::kModuleOut,
                                          LogCause::kModuleHot};
    const hw::Port& port = change.port;
    const hw::Adapter& adapter = port.adapter();
    const Topic topic{adapter, port};
    if (const auto* module = std::get_if<hw::event::ModuleChanged>(&change.what))
      say(kModuleCauses[static_cast<std::size_t>(module->state)], topic);
    const auto* link = std::get_if<hw::event::LinkChanged>(&change.what);
    if (link == nullptr || !adapter.device() ||
        (link->from == hw::LinkState::kUp) == (link->to == hw::LinkState::kUp))
      return;
    // ib_cache_update logs this on the two events that a driver sends.
    if (adapter.spec().transport(port.number()) == hw::Transport::kInfiniBand)
      print(adapter.function().get(), LOG_INFO,
            fmt::format("{} {}: Port: {} Link {}",
                        adapter.underlying_function() ? device_prefix(adapter) : "infiniband",
                        topic.device(), port.number(),
                        word_for(hw::kPortStates, port.status().state)));
    say(link->to == hw::LinkState::kUp ? LogCause::kPortUp : LogCause::kPortDown, topic);
  }

  void log_carrier(const hw::Netdev& netdev) const {
    if (!netdev.is_ipoib())
      say(netdev.has_carrier() ? LogCause::kCarrierUp : LogCause::kCarrierDown,
          {*netdev.adapter(), netdev.port()});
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
    print(netdev.function().get(), LOG_INFO,
          fmt::format("{}: renamed from {}{}", netdev_prefix(netdev.function(), netdev.name()),
                      renamed.former_name, netdev.is_up() ? " (while UP)" : ""));
  }

  // As aer_print_port_info and aer_print_error.
  void operator()(const hw::event::AerReported& error) const {
    // This many reports fill the whole log, so any further ones would leave no trace.
    constexpr std::uint64_t kMostReports = 2000;
    constexpr std::string_view kSeverities[] = {"Correctable", "Uncorrectable (Non-Fatal)",
                                                "Uncorrectable (Fatal)"};
    const std::string_view severity = kSeverities[static_cast<std::size_t>(error.severity)];
    const int level = error.severity == hw::AerSeverity::kCorrectable ? LOG_WARNING : LOG_ERR;
    const hw::PciFunction& function = error.function;
    const hw::PciSpec& pci = function.spec();
    const hw::PciFunctionPtr above = root_port_of(function);
    const hw::PciFunction& root = above ? *above : function;
    const std::string prefix = device_prefix(function, function.is_bound());
    for (std::uint64_t count = std::min(error.count, kMostReports); count > 0; --count) {
      print(&root, LOG_INFO,
            fmt::format("{}: AER: {} error message received from {}", device_prefix(root), severity,
                        to_string(function.address())));
      if (!error.is_read) {
        print(
            &function, level,
            fmt::format(
                "{}: AER: PCIe Bus Error: severity={}, type=Inaccessible, (Unregistered Agent ID)",
                prefix, severity));
        continue;
      }
      // The first-error pointer is read only for uncorrectable errors. Otherwise it stays 0.
      const bool is_first = error.severity != hw::AerSeverity::kCorrectable || error.kind.bit == 0;
      print(&function, level,
            fmt::format("{}: PCIe Bus Error: severity={}, type={} Layer, ({} ID)", prefix, severity,
                        error.kind.layer, error.kind.agent));
      print(&function, level,
            fmt::format("{}:   device [{:04x}:{:04x}] error status/mask={:08x}/00000000", prefix,
                        pci.vendor, pci.device, 1U << error.kind.bit));
      print(&function, level,
            fmt::format("{}:    [{:2}] {:22}{}", prefix, error.kind.bit, error.kind.name,
                        is_first ? " (First)" : ""));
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
