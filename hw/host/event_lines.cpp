#include "hw/host/event_lines.h"

#include "hw/host/device.h"
#include "hw/host/netdev.h"
#include "hw/host/pci_function.h"
#include "hw/host/world.h"

namespace hcafs::hw {
namespace {

// What follows the port's label; empty for no line. There is no catch-all, so a new event does not
// compile until it has been given its text.
struct PortLine {
  std::string operator()(const event::LinkCausesChanged&) const { return {}; }
  std::string operator()(const event::TrafficShared&) const { return {}; }
  std::string operator()(const event::ProgramsCounted&) const { return {}; }
  std::string operator()(const event::PayloadSet& set) const {
    return set.is_skipped ? "payload skip" : "payload copy";
  }
  std::string operator()(const event::IdentityChanged&) const { return {}; }
  std::string operator()(const event::CapMaskChanged&) const { return {}; }
  std::string operator()(const event::TransportChanged&) const { return {}; }
  std::string operator()(const event::CapacitySet&) const { return {}; }
  std::string operator()(const event::ErrorRatesEnded&) const { return {}; }
  std::string operator()(const event::LinkChanged& link) const {
    return fmt::format("link {}", word_for(kLinkStates, link.to));
  }
  std::string operator()(const event::RateSet& set) const { return "rate " + to_string(set.rate); }
  std::string operator()(const event::TrafficSet& set) const {
    return fmt::format("traffic tx={}b/s rx={}b/s", set.tx_bits_per_second, set.rx_bits_per_second);
  }
  std::string operator()(const event::MtuChanged& set) const {
    return fmt::format("mtu {}", set.mtu);
  }
  std::string operator()(const event::StreamSet& set) const {
    return fmt::format("traffic tx={}b/s to={}", set.bits_per_second, set.destination);
  }
  std::string operator()(const event::LidChanged& set) const {
    return fmt::format("lid {}", set.lid);
  }
  std::string operator()(const event::SmLidChanged& set) const {
    return fmt::format("sm_lid {}", set.lid);
  }
  std::string operator()(const event::PkeyChanged& change) const {
    return fmt::format("pkey {} 0x{:04x}", change.added ? "add" : "del", change.pkey);
  }
  std::string operator()(const event::AddressAdded& added) const {
    return fmt::format("address add {}{}", to_ip_string(added.address.ip),
                       added.slot ? fmt::format(" slot={}", *added.slot) : "");
  }
  std::string operator()(const event::AddressesRemoved& removed) const {
    return removed.ip ? "address del " + to_ip_string(*removed.ip) : "address clear";
  }
  std::string operator()(const event::MacChanged& set) const { return "mac " + to_string(set.mac); }
  std::string operator()(const event::ModuleChanged& set) const {
    return fmt::format("module {}", word_for(kModuleStates, set.state));
  }
  std::string operator()(const event::PauseSet& set) const {
    return fmt::format("{} rate={}/{}s", kMeterNames[set.frames], set.rate.events,
                       std::chrono::duration<double>(set.rate.per).count());
  }
  std::string operator()(const event::ErrorRaised& error) const {
    const std::string line = fmt::format("error {} count={}", error.name, error.count);
    return error.qp ? fmt::format("{} qp={:#x} state={}", line, error.qp->first,
                                  word_for(kQpStates, error.qp->second))
                    : line;
  }
  std::string operator()(const event::ErrorRateSet& set) const {
    return fmt::format("error {} rate={}/{}s", set.name, set.rate.events,
                       std::chrono::duration<double>(set.rate.per).count());
  }
  std::string operator()(const event::CountersReset&) const { return "counters reset"; }
  std::string operator()(const event::QpsCreated& made) const {
    return fmt::format("qp create qpn={:#x} count={} type={}", made.first, made.count,
                       word_for(kQpTypes, made.type));
  }
};

struct LineWriter {
  Journal& journal;

  void operator()(const event::AuxiliaryChanged&) const {}
  void operator()(const event::NetdevAdded&) const {}
  void operator()(const event::NetdevRemoved&) const {}
  void operator()(const event::CarrierChanged&) const {}
  void operator()(const event::LifespanSet&) const {}
  void operator()(const event::QueryFailed&) const {}
  void operator()(const event::ProbeBegan&) const {}
  void operator()(const event::SensorsChanged&) const {}
  void operator()(const event::DriverLoaded&) const {}
  void operator()(const event::FunctionConfigured&) const {}
  void operator()(const event::AdapterChanged&) const {}
  void operator()(const event::ActiveLegChanged&) const {}
  void operator()(const event::LinkLocalChanged&) const {}
  void operator()(const event::SubnetManagerMoved&) const {}
  void operator()(const event::NetdevSettingsChanged&) const {}
  void operator()(const event::KernelMessage&) const {}
  void operator()(const event::UeventRequested&) const {}

  void operator()(const event::FunctionChanged& change) const {
    const PciFunction& function = change.function;
    if (change.action == event::Action::kRemove && !function.is_bridge())
      journal.record(function.label(), "removed");
  }
  void operator()(const event::VfCountChanged& change) const {
    journal.record(change.adapter.label(), fmt::format("sriov_numvfs {}", change.count));
  }
  void operator()(const event::ResetBegan& reset) const {
    journal.record(reset.adapter.label(),
                   fmt::format("reset {}", word_for(kResetKinds, reset.kind)));
  }
  void operator()(const event::ResetEnded& reset) const {
    journal.record(reset.adapter.label(), reset.worked ? "reset done" : "reset failed");
  }
  void operator()(const event::FirmwareCrashed& crash) const {
    journal.record(crash.adapter.label(), "crash");
  }
  void operator()(const event::FirmwareChanged& change) const {
    journal.record(change.adapter.label(), "firmware " + as_word(change.adapter.fw_ver()));
  }
  void operator()(const event::PcieRetrained& link) const {
    journal.record(link.function.label(), fmt::format("pcie width={} generation={}",
                                                      link.trained.width, link.trained.generation));
  }
  void operator()(const event::AerReported& error) const {
    journal.record(error.function.label(),
                   fmt::format("aer {} {} count={}", error.kind.name,
                               word_for(kAerSeverities, error.severity), error.count));
  }
  void operator()(const event::TemperatureSet& set) const {
    journal.record(set.adapter.label(), fmt::format("temperature {}", set.celsius));
  }
  void operator()(const event::DriverStep& step) const {
    journal.record(to_string(step.address), step.step);
  }
  void operator()(const event::DeviceAdded& added) const {
    journal.record(added.device->name(), "added");
  }
  void operator()(const event::DeviceRemoved& removed) const {
    journal.record(removed.device->name(), "removed");
  }
  void operator()(const event::DeviceRenamed& renamed) const {
    journal.record(renamed.former_name, "renamed " + as_word(renamed.device.name()));
  }
  void operator()(const event::NodeDescChanged& change) const {
    journal.record(change.device.name(), "node_desc " + in_quotes(change.device.node_desc()));
  }
  void operator()(const event::AdaptiveModerationSet& set) const {
    journal.record(set.device.name(),
                   set.is_on ? "adaptive-moderation on" : "adaptive-moderation off");
  }
  void operator()(const event::AutoCounterModeSet& set) const {
    journal.record(
        set.device.adapter()->port(set.port).label(),
        fmt::format("auto-counters mask={:#x}", set.device.counter_modes(set.port).auto_mask));
  }
  void operator()(const event::OptionalCountersSet& set) const {
    const CounterModes modes = set.device.counter_modes(set.port);
    std::vector<std::string> names;
    names.reserve(modes.optional.size());
    for (const auto& [name, start] : modes.optional) names.push_back(name);
    journal.record(set.device.adapter()->port(set.port).label(),
                   "optional-counters " + (names.empty() ? "none" : join(names, ",")));
  }
  void operator()(const event::CoreSettingsChanged& now) const {
    journal.record("system", fmt::format("netns={} privileged-qkey={}",
                                         now.shares_devices ? "shared" : "exclusive",
                                         now.privileged_qkey ? "on" : "off"));
  }
  void operator()(const event::QpDestroyed& qp) const {
    journal.record(qp.device.name(), fmt::format("qp destroy qpn={:#x}", qp.qpn));
  }
  void operator()(const event::PortChanged& change) const {
    const std::string line = std::visit(PortLine(), change.what);
    if (!line.empty()) journal.record(change.port.label(), line);
  }
  void operator()(const event::ChildChanged& change) const {
    journal.record(change.netdev.name() + "/1", std::visit(PortLine(), change.what));
  }
  void operator()(const event::NetdevRenamed& renamed) const {
    journal.record(renamed.former_name, "renamed " + as_word(renamed.netdev.name()));
  }
  // An Ethernet netdev takes its port along, which has a line of its own.
  void operator()(const event::NetdevFlagsChanged& change) const {
    if (change.netdev.is_ipoib())
      journal.record(change.netdev.name(), change.netdev.is_up() ? "netdev up" : "netdev down");
  }
  void operator()(const event::LegChanged& change) const {
    journal.record(change.netdev.name(), change.has_joined ? "bond join" : "bond leave");
  }
  void operator()(const event::IpoibModeChanged& change) const {
    journal.record(change.netdev.name(),
                   change.netdev.is_connected_mode() ? "mode connected" : "mode datagram");
  }
  void operator()(const event::FarPortChanged& change) const {
    journal.record(change.label, std::visit(PortLine(), change.what));
  }
  void operator()(const event::FarPortEnabled& change) const {
    journal.record(change.label, change.is_enabled ? "port enabled" : "port disabled");
  }
  void operator()(const event::SubnetManagerChanged& change) const {
    journal.record(manager_label(change.subnet), change.running ? "up" : "down");
  }
  void operator()(const event::CounterAdjusted& change) const {
    journal.record(change.path, fmt::format("counter {}", change.how));
  }
  void operator()(const event::FaultSet& set) const {
    journal.record(set.path, fmt::format("fault {}", set.fault));
  }
  void operator()(const event::FaultsCleared& cleared) const {
    journal.record(cleared.pattern, "fault clear");
  }
  void operator()(const event::ClockPaused&) const { journal.record("clock", "pause"); }
  void operator()(const event::ClockResumed&) const { journal.record("clock", "resume"); }
  void operator()(const event::ClockSpeedSet& set) const {
    journal.record("clock",
                   fmt::format("speed {}", static_cast<double>(set.millionths) / kMillion));
  }
  void operator()(const event::ScheduledLineFailed& failed) const {
    journal.record("schedule",
                   fmt::format("failed {} {}", in_quotes(failed.line), in_quotes(failed.reason)));
  }
};

}  // namespace

void write_event_line(Journal& journal, const Event& event) {
  std::visit(LineWriter{journal}, event.what);
}

}  // namespace hcafs::hw
