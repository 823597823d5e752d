#include "tools/capture/harmless_words.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <set>
#include <span>
#include <string>

#include "hw/data/built_in.h"
#include "hw/util/text.h"
#include "tools/capture/contents.h"
#include "tools/capture/source_tree.h"

namespace hcafs::capture {
namespace {

// The words of ib_core, the driver core and the PCI bus. Drivers' words come from built-in data.
constexpr std::string_view kCoreWords =
    "active address armed async attrs autosuspend board bus ca cap class control count counters "
    "cpulist cpus current defer delay desc dev device devices disabled down driver drivers edr "
    "enabled error ethernet fdr fw gb gid gids gt guid has hca hdr hw ib id image infiniband init "
    "kids layer lid lifespan link linkup lmc local mask max modalias ms mtu name ndevs ndr net no "
    "node numa numvfs parent pci pcie phy phys physfn pkeys pma polling port ports power qdr ddr "
    "rate rev revision rnic roce router runtime s sdr sec sl sleep slot sm smi speed sriov state "
    "statistics status subsys subsystem suspended switch sys test time totalvfs type types uevent "
    "unknown unspecified usage v1 v2 vendor ver virtual width xdr "
    "auto global null off on stub tclass unsupported vfio yes";

std::set<std::string, std::less<>> all_kernel_words() {
  std::string text(kCoreWords);
  for (const std::string_view kind : {"models", "drivers", "counters"}) {
    for (const hw::BuiltIn& file : hw::built_ins(kind)) {
      for (const std::string& line : split(file.text, '\n'))
        text += ' ' + lower_case(line.substr(0, line.find('#')));
    }
  }
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      ' ');
  const auto words = split(text, ' ');
  return {words.begin(), words.end()};
}

// The patterns are the extended globs of fnmatch(3).

constexpr const char* kDescriptionPatterns[] = {
    "@(Mellanox|Technologies|NVIDIA|localhost)", "HCA?(-[0-9]?([0-9]))",
    "MT[0-9][0-9][0-9][0-9]?([0-9])", "@(ConnectX|BlueField)?(?(-)[0-9])?(Dx|Lx|LX|Pro)",
    "Connect?(-)IB"};

constexpr const char* kInterfacePatterns[] = {
    // The kernel numbers interfaces and RDMA devices after these stems.
    "@(eth|veth|em|ib|bond|team|br|vlan|net|roce|rdma|captured)*([0-9])",
    "@(mlx|mthca|hfi|qib|irdma|i40iw|bnxt|re|qedr|ocrdma|cxgb|hns|erdma)*([0-9])",
    "@(efa|mana|ionic|usnic|vmw|pvrdma|rxe|siw|switch)*([0-9])",
    // udev names them for their place on the bus, or puts an address after the x.
    "@(en|ib|roce|iw|opa|rdma)@(x|+(@([Popsfdvu]|np|sf)+([0-9])))", "p+([0-9])p+([0-9])"};

constexpr const char* kValuePatterns[] = {
    "[A-Za-z]", "[0-9]+([0-9A-Fa-f])", "0x*([0-9A-Fa-f])", "+(f)", "[AaBb][0-9]",
    // An adapter's type, and a board's PSID.
    "MT[0-9][0-9][0-9][0-9]?([0-9])",
    "[A-Z][A-Z][A-Z][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]"};

bool matches_any(std::span<const char* const> patterns, std::string_view word) {
  // No pattern is meant for a longer word, and fnmatch backtracks.
  constexpr std::size_t kLongestWord = 24;
  const std::string text(word);
  return word.size() <= kLongestWord &&
         std::any_of(patterns.begin(), patterns.end(), [&](const char* pattern) {
           return fnmatch(pattern, text.c_str(), FNM_EXTMATCH) == 0;
         });
}

}  // namespace

bool is_kernel_word(std::string_view word) {
  static const auto words = all_kernel_words();
  return words.contains(word);
}

bool is_kernel_text(std::string_view path) {
  constexpr std::string_view kNames[] = {"cap_mask",   "has_smi",   "lid",        "lid_mask_count",
                                         "link_layer", "node_type", "phys_state", "rate",
                                         "sm_lid",     "sm_sl",     "state",      "uevent"};
  const std::string whole(path);
  return is_one_of(kNames, last_name(whole)) || is_counter_directory(last_name(above(whole))) ||
         above(whole).ends_with("gid_attrs/types");
}

bool is_description_word(std::string_view word) { return matches_any(kDescriptionPatterns, word); }

bool is_interface_word(std::string_view word) { return matches_any(kInterfacePatterns, word); }

bool is_value_word(std::string_view word) {
  return word.find_first_not_of("0123456789") == std::string_view::npos ||
         is_kernel_word(lower_case(word)) || matches_any(kValuePatterns, word) ||
         is_interface_word(word);
}

}  // namespace hcafs::capture
