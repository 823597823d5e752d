#include "tools/capture/pasted_functions.h"

#include <algorithm>

#include "tools/capture/known_models.h"
#include "tools/capture/known_parts.h"
#include "tools/capture/pasted_device.h"

namespace hcafs::capture {
namespace {

// udev names a device or a netdev for its place, in decimal: ibp59s0 and enP2p1s0f1np1 are at
// 0000:3b:00.0 and 0002:01:00.1. Virtual functions and subfunctions are named for their parent.
std::optional<hw::PciAddress> address_in_name(std::string_view name) {
  for (const std::string_view stem : {"en", "ib", "roce", "iw", "opa", "rdma"}) {
    if (!name.starts_with(stem)) continue;
    std::string_view rest = name.substr(stem.size());
    const auto take = [&](char letter) -> std::optional<std::uint64_t> {
      if (!rest.starts_with(letter)) return std::nullopt;
      const std::string_view digits = rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1);
      rest.remove_prefix(1 + digits.size());
      return parse_digits(digits);
    };
    const std::uint64_t domain = take('P').value_or(0);
    const auto bus = take('p');
    const auto slot = take('s');
    const std::uint64_t function = take('f').value_or(0);
    if (!bus || !slot || rest.find_first_of("vs") != std::string_view::npos) return std::nullopt;
    return hw::parse_pci_address(
        fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, *bus, *slot, function));
  }
  return std::nullopt;
}

// A function that lspci lists, in the form that the choice of a model takes.
struct ListedFunction {
  PastedFunction pasted;
  SurveyedDevice surveyed;
  std::string driver;
  bool is_taken = false;

  [[nodiscard]] hw::PciAddress address() const { return surveyed.pci_path.back(); }
  [[nodiscard]] bool has_rdma_driver() const {
    const auto link = surveyed.pci.find("driver");
    return !pasted.is_unbound &&
           (link == surveyed.pci.end() || !hw::is_stub_driver(link->second.text));
  }
  // The class of a ConnectX-4 or later tells what its port is set to.
  [[nodiscard]] std::string link_layer() const {
    const auto code = number_in(surveyed.pci, "class");
    if (code == 0x020700U || code == 0x0c0600U) return "InfiniBand";
    return code == 0x020000U && driver != "efa" ? "Ethernet" : "";
  }
};

bool is_same_part(const SurveyedDevice& device, const ListedFunction& function) {
  const auto differs = [&](const char* name) {
    const auto own = number_in(device.pci, name);
    const auto listed = number_in(function.surveyed.pci, name);
    return own && listed && own != listed;
  };
  return !differs("vendor") && (function.pasted.is_id_guessed || !differs("device"));
}

std::vector<std::string> names_of(const SurveyedDevice& device) {
  std::vector<std::string> names = {device.name};
  for (const auto& [name, files] : device.netdevs) names.push_back(name);
  return names;
}

// A virtual function is on its parent's bus, or on the next bus once that is full.
bool fits_virtual_name(const SurveyedDevice& device, const ListedFunction& function) {
  const std::vector<std::string> names = names_of(device);
  const hw::PciAddress own = function.address();
  return is_virtual_function(function.surveyed) &&
         std::all_of(names.begin(), names.end(), [&](const std::string& name) {
           const auto parent = address_in_name(name.substr(0, name.rfind('v')));
           return !parent || (parent->domain == own.domain &&
                              (parent->bus == own.bus || parent->bus + 1 == own.bus));
         });
}

bool could_be_on(const SurveyedDevice& device, const ListedFunction& function) {
  if (device.hints.contains("virtual") && is_virtual_function(device) &&
      !fits_virtual_name(device, function))
    return false;
  const std::string driver = driver_of(device);
  const std::string layer =
      value_in(device.files, "ports/1/link_layer")
          .value_or(value_in(device.hints, "ports/1/named_layer").value_or(""));
  // A driver that only a name from udev suggests is a guess, so it rules nothing out.
  const bool is_other_driver = driver != function.driver && device.name.starts_with(driver);
  return !function.is_taken && function.has_rdma_driver() && is_same_part(device, function) &&
         (driver.empty() || !is_other_driver) &&
         (layer.empty() || function.link_layer().empty() || layer == function.link_layer());
}

void put_on(SurveyedDevice& device, ListedFunction& function) {
  function.is_taken = true;
  device.pci_path = function.surveyed.pci_path;
  device.pci.insert(function.surveyed.pci.begin(), function.surveyed.pci.end());
  device.hints.insert(function.surveyed.hints.begin(), function.surveyed.hints.end());
  if (const std::string layer = function.link_layer(); !layer.empty())
    put_file(device.files, "ports/1/link_layer", layer);
}

std::optional<std::uint64_t> unit_number(const std::string& name) {
  return parse_digits(name.substr(name.find_last_not_of("0123456789") + 1));
}

class FunctionMatcher {
 public:
  FunctionMatcher(const PastedFunctions& pasted, const SurveyWatcher& watcher) : watcher_(watcher) {
    for (const auto& [address, function] : pasted) {
      SurveyedDevice surveyed{
          .has_modes = false, .pci_path = {address}, .pci = function.pci, .is_partial = true};
      if (function.is_virtual) put_file(surveyed.hints, "virtual", "yes");
      std::string driver = driver_of(surveyed);
      functions_.push_back({function, std::move(surveyed), std::move(driver)});
    }
    // The kernel finds the physical functions first.
    std::stable_partition(functions_.begin(), functions_.end(), [](const ListedFunction& each) {
      return !is_virtual_function(each.surveyed);
    });
  }

  Status match_by_address(SurveyedDevice& device, const std::string& source_name) {
    if (!device.pci_path.empty()) {
      ListedFunction* function = function_at(device.pci_path.back());
      if (function != nullptr && !is_same_part(device, *function))
        return invalid("{}:{}: {} is at {}, but this line names a different kind of adapter",
                       source_name, function->pasted.line, as_word(device.name),
                       to_string(function->address()));
      if (function != nullptr) put_on(device, *function);
      return {};
    }
    for (const std::string& name : names_of(device)) {
      ListedFunction* function = function_at(address_in_name(name));
      if (function == nullptr || !could_be_on(device, *function)) continue;
      put_on(device, *function);
      break;
    }
    return {};
  }

  // The kernel numbers a driver's devices in the order of their functions. If `is_exact` is false,
  // the device takes the first function that fits.
  void match_by_order(SurveyedDevice& device, bool is_exact) {
    if (!device.pci_path.empty()) return;
    const auto unit = unit_number(device.name);
    std::uint64_t earlier = 0;
    for (ListedFunction& function : functions_) {
      const bool is_its_turn = function.has_rdma_driver() &&
                               device.name.starts_with(function.driver) && earlier++ == unit;
      if ((is_exact && !is_its_turn) || !could_be_on(device, function)) continue;
      put_on(device, function);
      return watcher_.note(fmt::format("{}: it is taken to be the function at {}",
                                       as_word(device.name), to_string(function.address())));
    }
  }

  // Where other tools list the devices, a further function has none. With lspci alone, each
  // function gets the device that its driver would register.
  void append_others(Survey& host) {
    const bool lists_devices = !host.empty();
    std::map<std::string, unsigned> counts;
    Survey bare;
    for (ListedFunction& function : functions_) {
      if (function.is_taken) continue;
      const KnownModels& known = KnownModels::built_in();
      const hw::DeviceSpec& model = known.spec_of(known.start_for(function.surveyed));
      if (!lists_devices && function.has_rdma_driver()) {
        const ModellessDriver* modelless = modelless_driver(function.driver);
        std::string name(modelless != nullptr ? modelless->device_name : model.name);
        const unsigned number = counts[name]++;
        name.replace(name.find("%d"), 2, std::to_string(number));
        put_on(host.emplace_back(PastedDevice{name}.surveyed(watcher_)), function);
        continue;
      }
      if (function.has_rdma_driver()) {
        watcher_.note(fmt::format(
            "{}: the text names no RDMA device on this PCI function, so the replay has none there",
            to_string(function.address())));
        function.surveyed.pci["driver"] = {.kind = FileKind::kLink,
                                           .text = model.pci.value().driver};
      }
      bare.push_back(std::move(function.surveyed));
    }
    host.insert(host.end(), bare.begin(), bare.end());
  }

 private:
  ListedFunction* function_at(std::optional<hw::PciAddress> address) {
    const auto found =
        std::find_if(functions_.begin(), functions_.end(),
                     [&](const ListedFunction& each) { return each.address() == address; });
    return found != functions_.end() ? &*found : nullptr;
  }

  const SurveyWatcher& watcher_;
  std::vector<ListedFunction> functions_;
};

void warn_of_unknown_part(const SurveyedDevice& device, const PastedFunctions& listed,
                          const SurveyWatcher& watcher) {
  const auto vendor = number_in(device.pci, "vendor");
  if (!vendor || part_of(device) != nullptr) return;
  const KnownModels& known = KnownModels::built_in();
  const hw::DeviceSpec& model = known.spec_of(known.start_for(device));
  const std::string subject =
      device.name.empty() ? to_string(device.pci_path.back()) : as_word(device.name);
  const auto id = number_in(device.pci, "device");
  if (id && model.pci && id != model.pci->device && modelless_driver(driver_of(device)) == nullptr)
    watcher.warn(fmt::format(
        "{}: hcafs does not know the part {:04x}:{:04x}, so the replay is a {} with these ids",
        subject, *vendor, *id, model.model));
  if (!id && !device.pci_path.empty() && listed.contains(device.pci_path.back()))
    watcher.warn(fmt::format(
        "{}: hcafs does not know the part that line {} names, so the replay is a {} with another "
        "device id; lspci -nn prints the real id",
        subject, listed.at(device.pci_path.back()).line, model.model));
}

}  // namespace

Status add_pasted_functions(Survey& host, const PastedFunctions& functions,
                            const std::string& source_name, const SurveyWatcher& watcher) {
  FunctionMatcher matcher(functions, watcher);
  // The devices whose address is stated go first, so that no other device takes their functions.
  for (const bool has_address : {true, false}) {
    for (SurveyedDevice& device : host) {
      if (device.pci_path.empty() != has_address)
        TRY(matcher.match_by_address(device, source_name));
    }
  }
  for (const bool is_exact : {true, false}) {
    for (SurveyedDevice& device : host) matcher.match_by_order(device, is_exact);
  }
  matcher.append_others(host);
  for (const SurveyedDevice& device : host) warn_of_unknown_part(device, functions, watcher);
  return {};
}

}  // namespace hcafs::capture
