#include <syslog.h>

#include <bit>

#include "fs/control/command.h"
#include "fs/control/select.h"
#include "hw/host/pcie.h"
#include "hw/topology/quantities.h"

namespace hcafs::fs {
namespace {

std::string label_of(const hw::PortControl& port) { return port.label(); }
std::string label_of(const hw::PciFunctionPtr& function) { return function->label(); }

// A glob passes over those that `suits` refuses.
template <typename T, typename Suits>
Result<std::vector<T>> suitable(std::vector<T> matches, Suits suits, std::string_view lack) {
  const std::string first = label_of(matches.front());
  std::erase_if(matches, [&](const T& each) { return !suits(each); });
  if (matches.empty()) return failure(EOPNOTSUPP, "{} has no {}", first, lack);
  return matches;
}

// A bridge counts too, by its address.
Result<std::vector<hw::PciFunctionPtr>> select_pcie(Context& context, const std::string& pattern) {
  const auto address = hw::parse_pci_address(pattern);
  const hw::PciFunctionPtr function =
      address ? context.host.inventory().function(*address) : nullptr;
  return suitable(
      function ? std::vector{function} : TRY(select_hardware(context, pattern)),
      [](const hw::PciFunctionPtr& each) { return each->is_physical(); },
      "PCI Express link of its own");
}

Result<Action> parse_module(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const hw::ModuleState state =
      TRY(parse_word(hw::kModuleStates, "module state", TRY(arguments.next("out, in or hot"))));
  return [=](Context& context) -> TextResult {
    for (const hw::PortControl& port : TRY(suitable(
             TRY(select_cables(context, pattern)),
             [](const hw::PortControl& each) { return each.has_cage(); }, "cage for a module"))) {
      port.set_module(state);
      if (state == hw::ModuleState::kIn && !port.obstacle().empty())
        context.note("{} does not come up while {}", port.label(), port.obstacle());
    }
    return "";
  };
}

Result<hw::EventRate> parse_pause_rate(std::string_view text) {
  const hw::EventRate rate = TRY(hw::parse_event_rate(text));
  if (rate.events > static_cast<std::uint64_t>(rate.per / hw::kPauseTime))
    return invalid("{}/s pause the link all the time, so that is the most",
                   std::chrono::seconds(1) / hw::kPauseTime);
  return rate;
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
  return [=](Context& context) -> TextResult {
    const auto has_pauses = [](const hw::PortControl& port) {
      return port.has_cage() && port.spec().link_layer == hw::LinkLayer::kEthernet;
    };
    for (const hw::PortControl& port :
         TRY(suitable(TRY(select_cables(context, pattern)), has_pauses,
                      "pause frames: only a physical Ethernet port does"))) {
      if (rx) port.set_pauses(hw::meter("rx_prio0_pauses") + priority, *rx);
      if (tx) port.set_pauses(hw::meter("tx_prio0_pauses") + priority, *tx);
    }
    return "";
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
  return [=](Context& context) -> TextResult {
    const hw::Inventory& inventory = context.host.inventory();
    auto functions = TRY(select_pcie(context, pattern));
    for (hw::PciFunctionPtr& function : functions) {
      // The link of a root or downstream port is that of the card below it.
      const hw::PciRole role = pci_role(inventory, *function);
      const auto below = inventory.behind(function->pci().value().address);
      if ((role == hw::PciRole::kRootPort || role == hw::PciRole::kDownstreamPort) &&
          !below.empty())
        function = below.front();
      const hw::PcieLink most = max_link(inventory, *function);
      if (asked.width > most.width || asked.generation > most.generation)
        return invalid("{} can do generation {} and {} lanes at most", function->label(),
                       most.generation, most.width);
    }
    for (const hw::PciFunctionPtr& function : functions) {
      hw::PcieLink trained = asked == hw::PcieLink() ? asked : function->card().get().trained;
      if (asked.width != 0) trained.width = asked.width;
      if (asked.generation != 0) trained.generation = asked.generation;
      context.host.retrain(*function, trained);
    }
    return "";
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
  return [=](Context& context) -> TextResult {
    for (const hw::PciFunctionPtr& function : TRY(select_pcie(context, pattern)))
      context.host.report_aer(function, *kind, severity, count);
    return "";
  };
}

Result<Action> parse_temperature(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const int celsius = TRY(hw::parse_celsius(TRY(arguments.next("CELSIUS"))));
  return [=](Context& context) -> TextResult {
    const auto has_sensor = [](const hw::PciFunctionPtr& function) {
      return function->is_physical() && !function->spec().hwmon.empty();
    };
    for (const hw::PciFunctionPtr& function :
         TRY(suitable(TRY(select_hardware(context, pattern)), has_sensor, "temperature sensor")))
      context.host.set_temperature(*function, celsius);
    return "";
  };
}

Result<Action> parse_crash(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  return [pattern](Context& context) -> TextResult {
    const auto functions = TRY(select_hardware(context, pattern));
    for (const hw::PciFunctionPtr& function : functions) TRY(hw::Host::check_crash(*function));
    for (const hw::PciFunctionPtr& function : functions) context.host.crash(function);
    return "";
  };
}

Result<Action> parse_firmware(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const std::string version = TRY(arguments.next("VERSION"));
  // IB_FW_VERSION_NAME_MAX
  if (version.empty() || version.size() > 31 || version.find('\n') != std::string::npos)
    return invalid("a version is one line of 1 to 31 bytes");
  return [=](Context& context) -> TextResult {
    const auto is_card = [](const hw::PciFunctionPtr& each) {
      return each->hosting_function().pci().has_value();
    };
    for (const hw::PciFunctionPtr& function :
         TRY(suitable(TRY(select_hardware(context, pattern)), is_card, "firmware")))
      context.host.set_firmware(*function, version);
    return "";
  };
}

Result<Action> parse_log(Arguments& arguments) {
  static constexpr Word<int> kLevels[] = {
      {"emerg", LOG_EMERG},   {"alert", LOG_ALERT},  {"crit", LOG_CRIT},
      {"err", LOG_ERR},       {"warn", LOG_WARNING}, {"warning", LOG_WARNING},
      {"notice", LOG_NOTICE}, {"info", LOG_INFO},    {"debug", LOG_DEBUG}};
  int level = LOG_ERR;
  TRY(arguments.option("level", level, one_of(kLevels)));
  const std::string text = TRY(arguments.rest("TEXT"));
  return [=](Context& context) -> TextResult {
    context.emit({hw::event::KernelMessage{level, text}});
    return "";
  };
}

constexpr Command kHealthCommands[] = {
    {"module", "PORT out|in|hot", "Pulls a port's transceiver, puts it back, or overheats it.",
     parse_module, true, true},
    {"pause", "PORT [rx=N/s] [tx=N/s] [priority=N]",
     "Sets the pause frames that an Ethernet port receives and sends.", parse_pause_frames, true,
     true},
    {"pcie", "DEVICE [width=N] [generation=N]",
     "Trains the PCI Express link lower, or with no option back to the full.", parse_pcie, true,
     true},
    {"aer", "DEVICE ERROR [fatal|nonfatal] [count=N]",
     "Reports a PCI Express error, such as BadTLP.", parse_aer},
    {"temperature", "DEVICE CELSIUS", "Sets what the card's sensor reads.", parse_temperature, true,
     true},
    {"firmware", "DEVICE VERSION", "Sets the version of the firmware that the whole card runs.",
     parse_firmware, true, true},
    {"crash", "DEVICE", "Kills the card's firmware, until a reset.", parse_crash},
    {"log", "TEXT [level=emerg|alert|crit|err|warn|notice|info|debug]",
     "Adds a line to the kernel log.", parse_log, true, true},
};

}  // namespace

std::span<const Command> health_commands() { return kHealthCommands; }

}  // namespace hcafs::fs
