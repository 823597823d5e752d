#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw/util/text.h"

namespace hcafs::capture {

// The values of the tools that people paste, in the spelling of sysfs.

// Nothing for a value that is not of its kind, as when it was cut short. Masked digits stay, as x.
using Respell = std::optional<std::string> (*)(std::string_view);

struct PasteLabel {
  // In lower case.
  std::string_view label;
  // A file of sysfs, or with ? in front a fact that sysfs has no file for.
  std::string_view file;
  Respell respell;
  bool is_of_port = true;
};

// The row for a label of ibstat, ibstatus, ibv_devinfo or rdma link, or for a file's name; or null.
const PasteLabel* paste_label(std::string_view label);
const PasteLabel* paste_file(std::string_view name, bool is_of_port);

// Whether a tool or a person has put the text where there is no value, as with "N/A" or "...".
bool is_placeholder(std::string_view text);
// Takes a GID, and also an IPv6 address.
std::optional<std::string> respell_gid(std::string_view text);
// The text of `rate` for what is known of a link. Each part may be empty.
std::optional<std::string> rate_text(const std::string& gigabits, const std::string& lanes,
                                     const std::string& speed);

}  // namespace hcafs::capture
