#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "hw/dump/decoder.h"

namespace hcafs::tools {

// What the resource dump tells about one queue pair.
struct QpSummary {
  // Each line has a label and a text.
  std::vector<std::pair<std::string, std::string>> lines;
  // The verbs name of the status or event that tells why it failed. It is empty if there is none.
  std::string cause;
  // The fields that the lines were derived from. A list is empty if the dump has no such entry.
  std::vector<hw::DecodedField> qpc;
  std::vector<hw::DecodedField> cqe;
  std::vector<hw::DecodedField> wqe;
};

// Takes one dump of a device, and visits each of its segments.
using TakeDump = std::function<Status(const hw::DumpKey&, const hw::DumpDecoder::Visit&)>;

// Fails with ENOENT if the device has no such queue pair.
Result<QpSummary> summarize_qp(const TakeDump& dump, const std::string& device, std::uint32_t qpn);

}  // namespace hcafs::tools
