#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/capture/survey.h"

namespace hcafs::capture {

// What a capture knows of hardware beyond the built-in models: further PCI ids, the names that
// lspci prints for them, and the drivers that have no model.

constexpr std::uint16_t kMellanoxVendor = 0x15b3;

struct KnownPart {
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
  // A piece of the name that lspci prints. Several ids may have the same name.
  std::string_view name;
  std::string_view driver;
  // The closest built-in model. It is empty if the id does not decide that.
  std::string_view model;
  bool is_virtual = false;
};

// A driver that has no model. Its provider in rdma-core needs these values to open a device.
struct ModellessDriver {
  std::string_view name;
  // The kernel's name for a device, with %d for its number.
  std::string_view device_name;
  std::string_view pci_driver;
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
  std::uint32_t verbs_abi = 1;
  hw::LinkLayer link_layer = hw::LinkLayer::kEthernet;
  bool is_iwarp = false;
};

// Each of these returns null if it knows none.
const KnownPart* part_with_ids(std::uint64_t vendor, std::uint64_t device);
const KnownPart* part_named(std::uint16_t vendor, std::string_view text);
// Goes by the PCI ids, or else by Mellanox's hca_type, which has the device id in decimal.
const KnownPart* part_of(const SurveyedDevice& device);
const ModellessDriver* modelless_driver(std::string_view name);

// Whether lspci prints this part's name for other ids too.
bool shares_its_name(const KnownPart& part);
// The id of the vendor that lspci names at the start of `text`.
std::optional<std::uint16_t> vendor_named(std::string_view text);
// Goes by the physfn link or the part. For an unknown part, the hint `virtual` decides.
bool is_virtual_function(const SurveyedDevice& device);
// The RDMA driver that the device's ids or its name point to; empty if they point to none.
std::string driver_of(const SurveyedDevice& device);

}  // namespace hcafs::capture
