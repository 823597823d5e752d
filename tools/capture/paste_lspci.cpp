#include "tools/capture/paste_lspci.h"

#include <algorithm>

#include "hw/host/pcie.h"
#include "tools/capture/known_parts.h"
#include "tools/capture/pasted_device.h"

namespace hcafs::capture {
namespace {

constexpr Word<std::uint64_t> kNetworkClasses[] = {{"ethernet controller", 0x0200},
                                                   {"infiniband controller", 0x0207},
                                                   {"fabric controller", 0x0208},
                                                   {"network controller", 0x0280},
                                                   {"infiniband", 0x0c06}};

// The functions here take their text in lower case.
std::string word_after(const std::string& text, std::string_view mark) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string::npos) return "";
  const std::size_t start = at + mark.size();
  return text.substr(start, text.find_first_of(" ,)]", start) - start);
}

std::optional<std::uint64_t> four_digits(std::string_view text) {
  return text.size() == 4 ? parse_digits(text, 16) : std::nullopt;
}

struct ListedIds {
  std::optional<std::uint64_t> vendor;
  std::optional<std::uint64_t> device;
};

// The ids are in "15b3:101b" or "[15b3:101b]". With no -n, lspci gives the vendor's name, and the
// device's id only if it has no name for that.
ListedIds ids_in(const std::string& text) {
  for (const std::string& word : {word_after(text, "["), text.substr(0, text.find(' '))}) {
    if (word.size() == 9 && word[4] == ':' && four_digits(word.substr(0, 4)))
      return {four_digits(word.substr(0, 4)), four_digits(word.substr(5))};
  }
  return {vendor_named(text), four_digits(word_after(text, " device "))};
}

// "Infiniband controller", "Infiniband controller [0207]" or "0207"
std::optional<std::uint64_t> network_class(const std::string& text) {
  const auto number = four_digits(text.ends_with(']') ? word_after(text, "[") : text);
  for (const auto& [name, code] : kNetworkClasses) {
    if (number ? code == *number : name == text) return code;
  }
  return std::nullopt;
}

// Mellanox's switch chips and network processors have a network class too, but they are no
// adapters.
bool is_mellanox_adapter(const std::string& name, std::optional<std::uint64_t> id) {
  constexpr std::string_view kOtherChips[] = {"spectrum", "quantum", "switch",  "mt51136",
                                              "mt52100",  "mt52236", "mt53100", "nps-"};
  if (id) return (*id < 0xc738 || *id > 0xd2ff) && (*id >> 8) != 0x71;
  return std::none_of(std::begin(kOtherChips), std::end(kOtherChips),
                      [&](std::string_view chip) { return name.find(chip) != std::string::npos; });
}

void put_id(hw::Files& files, const char* name, std::optional<std::uint64_t> id, int digits = 4) {
  if (id) put_file(files, name, fmt::format("0x{:0{}x}", *id, digits));
}

}  // namespace

Result<bool> LspciReader::read_heading(const std::string& text, std::size_t line) {
  const std::string lowered = lower_case(join(split(text, ' '), " "));
  const std::size_t space = lowered.find(' ');
  const auto address = hw::parse_pci_address(lowered.substr(0, space));
  const std::size_t colon = lowered.find(": ", space);
  if (!address || colon == std::string::npos) return false;
  leave();
  const auto code = network_class(lowered.substr(space + 1, colon - space - 1));
  const std::string name = lowered.substr(colon + 2);
  ListedIds ids = ids_in(name);
  if (!code || !ids.vendor) return true;
  const KnownPart* part = ids.device ? part_with_ids(*ids.vendor, *ids.device)
                                     : part_named(static_cast<std::uint16_t>(*ids.vendor), name);
  const bool is_virtual = name.find("virtual function") != std::string::npos;
  // The name of an unknown virtual function may contain the name of its parent.
  if (part != nullptr && !ids.device && is_virtual && !part->is_virtual) part = nullptr;
  // Each adapter of Mellanox has RDMA. A card of Chelsio has it on function 4.
  constexpr std::uint64_t kChelsio = 0x1425;
  const bool has_rdma = ids.vendor == kMellanoxVendor
                            ? is_mellanox_adapter(name, ids.device)
                            : ids.vendor == kChelsio && address->function() == 4;
  if (part == nullptr && !has_rdma) return true;

  PastedFunction read{.line = line,
                      .is_id_guessed = !ids.device && part != nullptr && shares_its_name(*part),
                      .is_virtual = is_virtual};
  if (part != nullptr) ids.device = part->device;
  put_id(read.pci, "vendor", ids.vendor);
  put_id(read.pci, "device", ids.device);
  put_id(read.pci, "class", *code << 8, 6);
  // lspci leaves out a revision of 0.
  put_id(read.pci, "revision", parse_digits(word_after(name, "(rev ").substr(0, 2), 16).value_or(0),
         2);
  if (functions_.size() == hw::kMaxDevices && !functions_.contains(*address))
    return failure(EFBIG, "more than the limit of {} devices", hw::kMaxDevices);
  PastedFunction& known = functions_.try_emplace(*address, read).first->second;
  const auto earlier = number_in(known.pci, "device");
  if (number_in(known.pci, "vendor") != ids.vendor ||
      (earlier && ids.device && earlier != ids.device && !known.is_id_guessed &&
       !read.is_id_guessed))
    return invalid("line {} has another device at {}", known.line, to_string(*address));
  if (ids.device && (!earlier || known.is_id_guessed)) {
    known.pci["device"] = read.pci.at("device");
    known.is_id_guessed = read.is_id_guessed;
  }
  current_ = &known;
  return true;
}

bool LspciReader::read_detail(const std::string& text) {
  if (current_ == nullptr) return false;
  hw::Files& pci = current_->pci;
  const std::string lowered = lower_case(join(split(text, ' '), " "));
  const std::string label = lowered.substr(0, lowered.find(':'));
  const std::string value(
      trimmed(std::string_view(lowered).substr(std::min(label.size() + 1, lowered.size()))));
  const auto put_count = [&](const char* name, const std::string& digits, std::uint64_t most) {
    const auto number = parse_digits(digits);
    if (number && *number <= most) put_file(pci, name, std::to_string(*number));
    return pci.contains(name);
  };
  if (label == "subsystem") {
    const ListedIds ids = ids_in(value);
    if (!ids.vendor || !ids.device) return false;
    put_id(pci, "subsystem_vendor", ids.vendor);
    put_id(pci, "subsystem_device", ids.device);
  } else if (label == "numa node" || label == "flags") {
    return put_count("numa_node", label == "flags" ? word_after(value, "numa node ") : value,
                     hw::kMaxNumaNodes - 1);
  } else if (label == "initial vfs") {
    return put_count("sriov_totalvfs", word_after(value, "total vfs: "), hw::kMaxVfs);
  } else if (label == "lnkcap" || label == "lnksta") {
    read_link(label == "lnkcap" ? "max" : "current", value);
  } else if (label == "kernel driver in use" && hw::check_device_name(value)) {
    pci["driver"] = {.kind = FileKind::kLink, .text = value};
    current_->is_unbound = false;
  } else if (label == "kernel modules") {
    current_->is_unbound = !pci.contains("driver");
  } else {
    return false;
  }
  return true;
}

// "port #0, speed 16gt/s, width x16" or "speed 8gt/s (downgraded), width x16 (ok)"
void LspciReader::read_link(std::string_view which, const std::string& text) {
  constexpr std::string_view kSpeedWords[] = {"2.5gt/s", "5gt/s",  "8gt/s",
                                              "16gt/s",  "32gt/s", "64gt/s"};
  const std::string speed = word_after(text, "speed ");
  for (std::uint8_t generation = 1; const std::string_view word : kSpeedWords) {
    if (word == speed)
      put_file(current_->pci, fmt::format("{}_link_speed", which),
               hw::speed_name(hw::PcieLink{generation, 1}));
    ++generation;
  }
  const auto width = parse_digits(word_after(text, "width x"));
  // With a width, "unknown" means only that the speed is newer than lspci.
  if (speed == "unknown" && width == 0U)
    put_file(current_->pci, fmt::format("{}_link_speed", which), hw::speed_name(hw::PcieLink()));
  if (width && *width <= hw::kMaxPcieWidth)
    put_file(current_->pci, fmt::format("{}_link_width", which), std::to_string(*width));
}

}  // namespace hcafs::capture
