#include "tools/capture/known_models.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>

#include "hw/data/built_in.h"
#include "hw/topology/quantities.h"
#include "tools/capture/describe.h"
#include "tools/capture/known_parts.h"
#include "tools/capture/replay.h"

namespace hcafs::capture {
namespace {

// Collects the names of driver-specific counters, which identify the driver.
std::set<std::string> traits_of(const SurveyedDevice& device) {
  std::set<std::string> traits;
  for (const auto& [path, file] : device.files) {
    if (path.find("hw_counters/") != std::string::npos) traits.insert(last_name(path));
  }
  // Only the vendor's own mlx5 driver has these.
  for (const char* name : {"mr_cache", "tc", "ttl", "ports/1/has_smi"}) {
    if (device.files.contains(name)) traits.insert(name);
  }
  traits.erase("lifespan");
  return traits;
}

Keys outline_of(const SurveyedDevice& device) {
  Keys keys = describe_device(device);
  keys["port"] = describe_port(device, port_range(device).first);
  keys["family"] = split(value_in(device.files, "fw_ver").value_or("") + ".-", '.').front();
  keys["driver"] = driver_of(device);
  return keys;
}

// A model's own rate is the best evidence of what its hardware can do.
bool can_run_at(const hw::DeviceSpec& model, const Keys& port) {
  const auto stated = hw::parse_link_rate(port.value("rate", port.value("down_rate", "")));
  if (!stated) return true;
  const hw::Rate own = model.ports.front()->rate;
  const hw::Rate rate = stated->applied_to(own);
  if (own.speed < hw::Speed::kNdr)
    return rate.speed < hw::Speed::kNdr && rate.bits_per_second() <= own.bits_per_second();
  // The adapters for NDR have dropped the InfiniBand speeds between SDR and FDR.
  return rate.speed <= own.speed && rate.bits_per_second() <= own.bits_per_second() &&
         (port.value("link_layer", "") != "InfiniBand" || rate.speed == hw::Speed::kSdr ||
          rate.speed >= hw::Speed::kFdr);
}

Keys keys_for(const ModellessDriver& driver) {
  Keys keys = {{"driver", driver.name}, {"verbs_abi", driver.verbs_abi}};
  // Verbs give an Ethernet card's PCI vendor, and an InfiniBand card's OUI.
  if (driver.link_layer == hw::LinkLayer::kEthernet) keys["guid_style"] = "mac";
  if (driver.name == "qib") keys["oui"] = "0x001175";
  if (driver.name == "mthca") keys["oui"] = "0x0002c9";
  // These cards are slower than the model generic.
  if (driver.name == "qib") keys["infiniband"]["rate"] = "4X QDR";
  if (driver.name == "mthca") keys["infiniband"]["rate"] = "4X DDR";
  put_hex(keys["pci"], "vendor", driver.vendor);
  put_hex(keys["pci"], "device", driver.device);
  keys["pci"]["driver"] = driver.pci_driver;
  return keys;
}

bool can_have(const std::string& model, const std::string& layer) {
  return static_cast<bool>(hw::parse_topology(
      {"", fmt::format("devices: [{{model: {}, link_layer: {}}}]", model, layer)}));
}

}  // namespace

Result<KnownModels> KnownModels::load() {
  std::vector<std::string> names = hw::built_in_names("models");
  names.insert(names.begin(), "generic");
  const auto simulation = TRY(Replay::simulate(fmt::format("devices: [{}]", join(names, ", "))));
  const Replay replay = TRY(Replay::of(*simulation, [](std::size_t, const std::string& directory) {
    return directory == "ports" || above(directory) == "ports" ||
           directory.ends_with("hw_counters");
  }));
  KnownModels known;
  for (std::size_t at = 0; at < names.size(); ++at) {
    known.models_.push_back({std::make_shared<hw::DeviceSpec>(replay.spec(at)),
                             outline_of(replay.surveyed(at)), traits_of(replay.surveyed(at))});
    for (const auto& [directory, set] : replay.spec(at).ports.front()->counters) {
      for (const hw::CounterSpec& counter : set->counters()) {
        if (!counter.counts.empty()) known.counters_.emplace(counter.name, counter);
      }
    }
  }
  return known;
}

const KnownModels& KnownModels::built_in() {
  static const KnownModels known = load().take();
  return known;
}

bool KnownModels::is_adapter(const hw::Files& pci) const {
  constexpr std::uint64_t kNetworkClass = 2;
  const auto vendor = number_in(pci, "vendor");
  if (vendor == kMellanoxVendor) return number_in(pci, "class").value_or(0) >> 16 == kNetworkClass;
  return std::any_of(models_.begin() + 1, models_.end(), [&](const Model& model) {
    return model.spec->pci && vendor == model.spec->pci->vendor &&
           number_in(pci, "device") == model.spec->pci->device;
  });
}

const hw::DeviceSpec& KnownModels::spec_of(const Keys& device) const {
  return *std::find_if(models_.begin(), models_.end(), [&](const Model& model) {
            return device.at("model") == model.spec->model;
          })->spec;
}

int KnownModels::similarity(const Model& model, const Keys& keys,
                            const std::set<std::string>& traits) {
  constexpr Word<int> kWeights[] = {
      {"/pci/driver", 1000}, {"/hca_type", 500},      {"/node_type", 30}, {"/family", 20},
      {"/board_id", 10},     {"/port/link_layer", 5}, {"/port/rate", 5}};
  const auto agree = [&](std::string_view path) {
    const Keys::json_pointer pointer{std::string(path)};
    return keys.contains(pointer) && model.keys.contains(pointer) &&
           keys.at(pointer) == model.keys.at(pointer);
  };
  int score = agree("/pci/vendor") && agree("/pci/device") ? 2000 : 0;
  // Among models that match equally well, prefer the most common.
  if (model.spec->model == "connectx-7" || model.spec->model == "connectx-6dx") ++score;
  if (model.spec->model == "connectx-6dx" && agree("/port/link_layer")) ++score;
  const bool has_driver = keys.at("driver") == model.spec->driver;
  if (has_driver) score += 1000;
  // Virtual functions share one PCI id, but the firmware's major number tells the chip.
  if ((has_driver || agree("/pci/vendor")) && agree("/family")) score += 200;
  for (const auto& [path, weight] : kWeights) score += agree(path) ? weight : 0;
  if (!can_run_at(*model.spec, keys.at("port"))) score -= 15;
  const auto shared = static_cast<std::size_t>(
      std::count_if(traits.begin(), traits.end(),
                    [&](const std::string& trait) { return model.traits.contains(trait); }));
  return score +
         static_cast<int>(400 * shared /
                          std::max<std::size_t>(1, traits.size() + model.traits.size() - shared));
}

const KnownModels::Model& KnownModels::nearest_to(const SurveyedDevice& device) const {
  Keys outline = outline_of(device);
  if (modelless_driver(outline.at("driver").get<std::string>()) != nullptr) return models_.front();
  // A part that has no model of its own counts as the model's part, if that has its link layer.
  const KnownPart* part = device.is_software ? nullptr : part_of(device);
  const std::string layer = outline.at("port").value("link_layer", "");
  if (part != nullptr && !part->model.empty() &&
      (layer.empty() || can_have(std::string(part->model), layer))) {
    const hw::PciSpec& pci = spec_of({{"model", part->model}}).pci.value();
    put_hex(outline["pci"], "vendor", pci.vendor);
    put_hex(outline["pci"], "device", pci.device);
  }
  // The ids of the ConnectX family count up, so the newest model is closest to a later part.
  const std::uint16_t newest = spec_of({{"model", "connectx-8"}}).pci.value().device;
  if (part == nullptr && number_in(device.pci, "vendor") == kMellanoxVendor &&
      number_in(device.pci, "device", 0x10ff) > newest)
    put_hex(outline["pci"], "device", newest);
  const bool is_shared_id = part != nullptr && part->is_virtual && part->model.empty();
  const std::set<std::string> traits = traits_of(device);
  const Model* nearest = &models_.front();
  // A match must beat this score, which minor similarities cannot reach by chance.
  int best = 100;
  for (const Model& model : std::span(models_).subspan(1)) {
    // Of the models that have virtual functions, only the later ones give them the shared id.
    const hw::DeviceSpecPtr vf = model.spec->variant("vf");
    if (is_shared_id && (!vf || vf->pci.value().device != part->device)) continue;
    if (const int score = similarity(model, outline, traits); score > best) {
      best = score;
      nearest = &model;
    }
  }
  return *nearest;
}

Keys KnownModels::start_for(const SurveyedDevice& device) const {
  const Model* nearest = &nearest_to(device);
  Keys keys = {{"model", nearest->spec->model}};
  if (is_virtual_function(device) && nearest->spec->pci) keys["virtual_function"] = true;
  if (describe_device(device).at("node_type") == "RNIC" && nearest->spec->variant("iwarp"))
    keys["protocol"] = "iwarp";
  const std::string stem = device.name.substr(0, device.name.find_last_not_of("0123456789_") + 1);
  if (const ModellessDriver* driver = modelless_driver(driver_of(device))) {
    keys.update(keys_for(*driver));
  } else if (nearest == &models_.front() && hw::check_device_name(stem)) {
    keys["driver"] = stem;
  }
  std::set<std::string> layers;
  const auto [first, count] = port_range(device);
  for (hw::PortNumber port = first; port < first + count; ++port)
    layers.insert(
        lower_case(value_in(device.files, fmt::format("ports/{}/link_layer", port)).value_or("")));
  for (const char* layer : {"infiniband", "ethernet", "unknown"}) {
    if (layers.contains(layer) && !can_have(nearest->spec->model, layer))
      keys[layer] = Keys::object();
  }
  return keys;
}

const hw::CounterSpec* KnownModels::counter_like(std::string name) const {
  // Vendor drivers use these spellings in counters_ext.
  if (name.ends_with("_64")) name.resize(name.size() - 3);
  if (name.starts_with("port_unicast")) name.erase(0, std::string_view("port_").size());
  const auto found = counters_.find(name);
  return found == counters_.end() ? nullptr : &found->second;
}

bool KnownModels::has_description(std::string_view text) const {
  return std::any_of(models_.begin(), models_.end(),
                     [&](const Model& model) { return model.spec->node_desc == text; });
}

}  // namespace hcafs::capture
