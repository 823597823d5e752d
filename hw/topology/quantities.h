#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "hw/counters/meters.h"
#include "hw/host/spec.h"

// Numbers with units, as people write them in topologies and commands.

namespace hcafs::hw {

// "10s", "1.5ms", "1h30m"
Result<Duration> parse_duration(std::string_view text);
// Parses "0.1" or "10%" into millionths, up to 100%.
Result<std::uint32_t> parse_share(std::string_view text);
// "60" or "0.5", in millionths.
Result<std::uint64_t> parse_factor(std::string_view text);
// "100Gb/s", "12.5GB/s"
Result<std::uint64_t> parse_bit_rate(std::string_view text);
// "10/s", "0.5/min", "1/10s"
Result<EventRate> parse_event_rate(std::string_view text);
Result<int> parse_errno(std::string_view text);
// Parses an IP address, with or without a prefix length.
Result<Address> parse_address(std::string_view text);

// A unicast LID.
Result<Lid> parse_lid(std::string_view text);
// Whole degrees Celsius, as a sensor can report them.
Result<int> parse_celsius(std::string_view text);

// A link's width, its speed, or both.
struct RateChange {
  std::optional<std::uint8_t> lanes;
  std::optional<Speed> speed;

  [[nodiscard]] Rate applied_to(Rate rate) const {
    return {lanes.value_or(rate.lanes), speed.value_or(rate.speed)};
  }
};

// "2X HDR", "1X", "EDR", "100Gb/s", or as sysfs prints it.
Result<RateChange> parse_link_rate(std::string_view text);

// "12.5 Gb/s"
std::string format_bit_rate(std::uint64_t bits_per_second);

// The parsers of ids.h, with an error that gives an example.
Result<Guid> require_guid(std::string_view text);
Result<Mac> require_mac(std::string_view text);
Result<PciAddress> require_pci_address(std::string_view text);

}  // namespace hcafs::hw
