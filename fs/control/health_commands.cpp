#include <syslog.h>

#include <bit>

#include "fs/control/command.h"
#include "fs/control/select.h"
#include "fs/control/select_host.h"
#include "hw/drivers/driver_log.h"
#include "hw/host/pcie.h"
#include "hw/topology/quantities.h"

namespace hcafs::fs {
namespace {

// A glob passes over those that `suits` refuses.
template <typename T, typename Suits>
Result<std::vector<T>> suitable(std::vector<T> matches, Suits suits, std::string_view lack) {
  const std::string first = matches.front()->label();
  std::erase_if(matches, [&](const T& each) { return !suits(each); });
  if (matches.empty()) return failure(EOPNOTSUPP, "{} has no {}", first, lack);
  return matches;
}

// A bridge counts too, by its address.
Result<std::vector<hw::PciFunctionPtr>> select_pcie(Context& context, const std::string& pattern) {
  if (auto bridges = select_bridges(context, pattern); !bridges.empty()) return bridges;
  std::vector<hw::PciFunctionPtr> functions;
  const auto is_physical = [](const hw::AdapterPtr& each) { return each->is_physical(); };
  for (const hw::AdapterPtr& adapter : TRY(suitable(TRY(select_hardware(context, pattern)),
                                                    is_physical, "PCI Express link of its own")))
    functions.push_back(adapter->function());
  return functions;
}

Result<Action> parse_module(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const hw::ModuleState state =
      TRY(parse_word(hw::kModuleStates, "module state", TRY(arguments.next("out, in or hot"))));
  return [=](Context& context) -> Status {
    for (hw::Port* port : TRY(suitable(
             TRY(select_cables(context, pattern)),
             [](const hw::Port* each) { return each->has_cage(); }, "cage for a module"))) {
      port->set_module(state);
      if (state == hw::ModuleState::kIn && !port->obstacle().empty())
        context.note("{} does not come up while {}", port->label(), port->obstacle());
    }
    return {};
  };
}

Result<hw::EventRate> parse_pause_rate(std::string_view text) {
  const hw::EventRate rate = TRY(hw::parse_event_rate(text));
  if (rate.events > static_cast<std::uint64_t>(rate.per / hw::kPauseTime))
    return invalid("the highest rate is {}/s, which pauses the link all the time",
                   std::chrono::seconds(1) / hw::kPauseTime);
  return rate;
}

void set_pauses(hw::Port& port, hw::Meter frames, hw::EventRate rate) {
  port.edit_traffic([&](hw::PortTraffic& traffic, Time now) {
    traffic.set_pauses(frames, rate, now);
    return hw::event::PauseSet{frames, rate};
  });
}

Result<Action> parse_pause_frames(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  std::optional<hw::EventRate> rx;
  std::optional<hw::EventRate> tx;
  std::uint8_t priority = hw::kRdmaPriority;
  TRY(arguments.option("rx", rx, parse_pause_rate));
  TRY(arguments.option("tx", tx, parse_pause_rate));
  TRY(arguments.option("priority", priority, number_in(0, hw::kPriorities - 1)));
  if (!rx && !tx) return invalid("rx= or tx= is missing");
  return [=](Context& context) -> Status {
    const auto has_pauses = [](const hw::Port* port) {
      return port->has_cage() && port->spec().link_layer == hw::LinkLayer::kEthernet;
    };
    for (hw::Port* port : TRY(suitable(TRY(select_cables(context, pattern)), has_pauses,
                                       "pause frames: only a physical Ethernet port does"))) {
      if (rx) set_pauses(*port, hw::meter("rx_prio0_pauses") + priority, *rx);
      if (tx) set_pauses(*port, hw::meter("tx_prio0_pauses") + priority, *tx);
    }
    return {};
  };
}

Result<std::uint64_t> parse_link_width(std::string_view text) {
  const auto lanes =
      parse_digits(text.substr(text.starts_with('x') || text.starts_with('X') ? 1 : 0)).value_or(0);
  if (lanes > hw::kMaxPcieWidth || (!std::has_single_bit(lanes) && lanes != 12))
    return invalid("a link has 1, 2, 4, 8, 12, 16 or 32 lanes");
  return lanes;
}

Result<Action> parse_pcie(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  hw::PcieLink asked;
  TRY(arguments.option("width", asked.width, parse_link_width));
  TRY(arguments.option("generation", asked.generation, number_in(1, hw::kMaxPcieGeneration)));
  return [=](Context& context) -> Status {
    auto functions = TRY(select_pcie(context, pattern));
    for (hw::PciFunctionPtr& function : functions) {
      // The link of a root or downstream port is that of the card below it.
      const hw::PciRole role = pci_role(*function);
      const auto below = function->behind();
      if ((role == hw::PciRole::kRootPort || role == hw::PciRole::kDownstreamPort) &&
          !below.empty())
        function = below.front();
      const hw::PcieLink most = max_link(*function);
      if (asked.width > most.width || asked.generation > most.generation)
        return invalid("{} can do generation {} and {} lanes at most", function->label(),
                       most.generation, most.width);
    }
    for (const hw::PciFunctionPtr& function : functions) {
      hw::PcieLink trained = asked == hw::PcieLink() ? asked : function->card().trained;
      if (asked.width != 0) trained.width = asked.width;
      if (asked.generation != 0) trained.generation = asked.generation;
      function->retrain(trained);
    }
    return {};
  };
}

Result<Action> parse_aer(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const hw::AerKind* kind =
      TRY(row_named(hw::aer_kinds(), "AER error", TRY(arguments.next("ERROR"))));
  const hw::AerSeverity severity = arguments.flag("fatal")      ? hw::AerSeverity::kFatal
                                   : arguments.flag("nonfatal") ? hw::AerSeverity::kNonFatal
                                                                : kind->severity;
  if (!kind->can_be(severity)) return invalid("{} is correctable", kind->name);
  std::uint64_t count = 1;
  TRY(arguments.option("count", count, number_in(1, 1ULL << 32)));
  return [=](Context& context) -> Status {
    for (const hw::PciFunctionPtr& function : TRY(select_pcie(context, pattern)))
      function->report_aer(*kind, severity, count);
    return {};
  };
}

Result<Action> parse_temperature(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const int celsius = TRY(hw::parse_celsius(TRY(arguments.next("CELSIUS"))));
  return [=](Context& context) -> Status {
    const auto has_sensor = [](const hw::AdapterPtr& adapter) {
      return adapter->is_physical() && !adapter->spec().hwmon.empty();
    };
    for (const hw::AdapterPtr& adapter :
         TRY(suitable(TRY(select_hardware(context, pattern)), has_sensor, "temperature sensor")))
      adapter->function()->set_temperature(celsius);
    return {};
  };
}

Result<Action> parse_crash(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const auto run = [pattern](Context& context) -> Status {
    const auto adapters = TRY(select_hardware(context, pattern));
    for (const hw::AdapterPtr& adapter : adapters) TRY(adapter->resets().check_crash());
    for (const hw::AdapterPtr& adapter : adapters) adapter->resets().crash_card();
    return {};
  };
  return Action(run, {.upsets_counters = true});
}

Result<Action> parse_firmware(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const std::string version = TRY(arguments.next("VERSION"));
  // IB_FW_VERSION_NAME_MAX
  if (version.empty() || version.size() > 31 || version.find('\n') != std::string::npos)
    return invalid("a version is one line of 1 to 31 bytes");
  return [=](Context& context) -> Status {
    const auto is_card = [](const hw::AdapterPtr& each) {
      return each->underlying_function() != nullptr;
    };
    for (const hw::AdapterPtr& adapter :
         TRY(suitable(TRY(select_hardware(context, pattern)), is_card, "firmware")))
      adapter->set_firmware(version);
    return {};
  };
}

Result<Action> parse_log(Arguments& arguments) {
  int level = LOG_ERR;
  TRY(arguments.option("level", level, one_of(hw::kLogLevels)));
  std::optional<std::string> node;
  TRY(arguments.option("node", node, any_text));
  const std::string text = TRY(arguments.rest("TEXT"));
  return [=](Context& context) -> Status {
    TRY(select_host(context, node))->host.emit({hw::event::KernelMessage{level, text}});
    return {};
  };
}

constexpr Command kHealthCommands[] = {
    {"module", "PORT out|in|hot", "Pulls a port's transceiver, puts it back, or overheats it.",
     parse_module, Scheduling::kIndependent},
    {"pause", "PORT [rx=N/s] [tx=N/s] [priority=N]",
     "Sets the pause frames that an Ethernet port receives and sends.", parse_pause_frames,
     Scheduling::kIndependent},
    {"pcie", "DEVICE [width=N] [generation=N]",
     "Trains the PCI Express link lower, or with no option back to the full.", parse_pcie,
     Scheduling::kIndependent},
    {"aer", "DEVICE ERROR [fatal|nonfatal] [count=N]",
     "Reports a PCI Express error, such as BadTLP.", parse_aer},
    {"temperature", "DEVICE CELSIUS", "Sets the temperature that the card's sensor reports.",
     parse_temperature, Scheduling::kIndependent},
    {"firmware", "DEVICE VERSION", "Sets the version of the firmware that the whole card runs.",
     parse_firmware, Scheduling::kIndependent},
    {"crash", "DEVICE", "Crashes the card's firmware. Use reset to recover.", parse_crash},
    {"log", "TEXT [level=emerg|alert|crit|err|warn|notice|info|debug] [node=NAME]",
     "Adds a line to the kernel log.", parse_log, Scheduling::kIndependent},
};

}  // namespace

std::span<const Command> health_commands() { return kHealthCommands; }

}  // namespace hcafs::fs
