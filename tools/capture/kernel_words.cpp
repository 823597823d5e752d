#include "tools/capture/kernel_words.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <set>
#include <string>

#include "hw/base/text.h"
#include "hw/data/built_in.h"
#include "tools/capture/contents.h"
#include "tools/capture/source_tree.h"

namespace hcafs::capture {
namespace {

// Those of ib_core, the driver core and the PCI bus. Drivers' words come from the built-in data.
constexpr std::string_view kCoreWords =
    "active address armed async attrs autosuspend board bus ca cap class control count counters "
    "cpulist cpus current defer delay desc dev device devices disabled down driver drivers edr "
    "enabled error ethernet fdr fw gb gid gids gt guid has hca hdr hw ib id image infiniband init "
    "kids layer lid lifespan link linkup lmc local mask max modalias ms mtu name ndevs ndr net no "
    "node numa numvfs parent pci pcie phy phys physfn pkeys pma polling port ports power qdr ddr "
    "rate rev revision rnic roce router runtime s sdr sec sl sleep slot sm smi speed sriov state "
    "statistics status subsys subsystem suspended switch sys test time totalvfs type types uevent "
    "unknown unspecified usage v1 v2 vendor ver virtual width xdr";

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

}  // namespace

bool is_kernel_word(std::string_view word) {
  static const auto words = all_kernel_words();
  return words.contains(word);
}

bool is_kernel_text(std::string_view path) {
  constexpr std::string_view kNames[] = {
      "cap_mask",   "fw_ver", "has_smi", "lid",   "lid_mask_count", "link_layer", "node_type",
      "phys_state", "rate",   "sm_lid",  "sm_sl", "state",          "uevent"};
  const std::string whole(path);
  return is_one_of(kNames, last_name(whole)) || is_counter_directory(last_name(above(whole))) ||
         above(whole).ends_with("gid_attrs/types");
}

}  // namespace hcafs::capture
