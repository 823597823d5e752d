#include "hw/host/transceiver.h"

#include <fmt/format.h>

#include <numeric>

#include "hw/util/bit_fields.h"

namespace hcafs::hw {
namespace {

constexpr std::size_t kModuleBytes = 640;

constexpr Field byte_field(std::string_view name, unsigned at, unsigned bytes = 1) {
  return {name, static_cast<std::uint16_t>(8 * at), static_cast<std::uint16_t>(8 * bytes)};
}

// Temperatures are in 1/256 degree, voltages in 100 uV, currents in 2 uA and powers in 0.1 uW. Each
// lane has 16 bits, and so has each threshold: the high and the low alarm, then the warnings.
constexpr Field kModuleFields[] = {
    byte_field("identifier", 0),
    byte_field("revision", 1),
    byte_field("signal_lost", 3),
    byte_field("temperature_flags", 6),
    byte_field("rx_power_flags", 9, 2),
    byte_field("temperature", 22, 2),
    byte_field("voltage", 26, 2),
    byte_field("rx_power", 34, 8),
    byte_field("tx_bias", 42, 8),
    byte_field("tx_power", 50, 8),
    byte_field("page_identifier", 128),
    byte_field("power_class", 129),
    byte_field("connector", 130),
    byte_field("compliance", 131),
    byte_field("encoding", 139),
    byte_field("bit_rate", 140),
    byte_field("om4_length", 146),
    byte_field("vendor", 148, 16),
    byte_field("part_number", 168, 16),
    byte_field("part_revision", 184, 2),
    byte_field("wavelength", 186, 2),
    byte_field("base_checksum", 191),
    byte_field("extended_compliance", 192),
    byte_field("serial_number", 196, 16),
    byte_field("date", 212, 8),
    byte_field("monitoring", 220),
    byte_field("extended_bit_rate", 222),
    byte_field("extended_checksum", 223),
    byte_field("temperature_limits", 512, 8),
    byte_field("voltage_limits", 528, 8),
    byte_field("rx_power_limits", 560, 8),
    byte_field("tx_bias_limits", 568, 8),
    byte_field("tx_power_limits", 576, 8),
};

constexpr std::uint64_t four_words(std::uint64_t a, std::uint64_t b, std::uint64_t c,
                                   std::uint64_t d) {
  return a << 48 | b << 32 | c << 16 | d;
}

constexpr std::uint64_t on_each_lane(std::uint64_t value) {
  return four_words(value, value, value, value);
}

}  // namespace

std::optional<int> module_temperature(const Port& port) {
  if (port.causes().module == ModuleState::kOut) return std::nullopt;
  return port.causes().module == ModuleState::kHot ? kModuleAlarmTemperature + 5 : 42;
}

std::string module_memory(const Port& port) {
  constexpr unsigned kQsfp28 = 0x11;
  constexpr std::uint64_t kDegree = 256;
  const bool is_hot = port.causes().module == ModuleState::kHot;
  const bool has_light = port.cable().goal() > LinkState::kDown;
  const bool is_lit = !is_hot && port.link() != LinkState::kDisabled;
  const std::uint64_t serial = port.identity().mac.value & 0xffffff;
  std::string memory(kModuleBytes, '\0');
  Encoder<kModuleFields> fields(memory.data());
  fields.set("identifier", kQsfp28)
      .set("page_identifier", kQsfp28)
      .set("revision", 7)
      .set("signal_lost", has_light ? 0 : 0x0f)
      // The high alarm and warning; the low ones of each lane.
      .set("temperature_flags", is_hot ? 0xa0 : 0)
      .set("rx_power_flags", has_light ? 0 : 0x5555)
      .set("temperature",
           static_cast<std::uint64_t>(module_temperature(port).value_or(0)) * kDegree)
      .set("voltage", 32900)
      .set("rx_power", on_each_lane(has_light ? 8500 : 1))
      .set("tx_bias", on_each_lane(is_lit ? 3500 : 0))
      .set("tx_power", on_each_lane(is_lit ? 9000 : 1))
      // 100GBASE-SR4 on an MPO connector, at 850 nm.
      .set("power_class", 0xcc)
      .set("connector", 0x0c)
      .set("compliance", 0x80)
      .set("extended_compliance", 2)
      .set("encoding", 5)
      .set("bit_rate", 0xff)
      .set("extended_bit_rate", 0x67)
      .set("om4_length", 50)
      .set("wavelength", 850 * 20)
      .set_bytes("vendor", fmt::format("{:16}", "OEM"))
      .set_bytes("part_number", fmt::format("{:16}", "QSFP28-SR4"))
      .set_bytes("part_revision", "A1")
      .set_bytes("serial_number", fmt::format("{:16}", fmt::format("QS{:08X}", serial)))
      .set_bytes("date", "240115  ")
      .set("monitoring", 0x0c)
      .set("temperature_limits",
           four_words(kModuleAlarmTemperature * kDegree, 0x10000 - 10 * kDegree, 70 * kDegree, 0))
      .set("voltage_limits", four_words(35000, 31000, 34650, 31350))
      .set("rx_power_limits", four_words(34673, 467, 17378, 933))
      .set("tx_bias_limits", four_words(4250, 2746, 4000, 3000))
      .set("tx_power_limits", four_words(34673, 724, 17378, 1445));
  const auto sum = [&](std::ptrdiff_t first, std::ptrdiff_t end) {
    return std::accumulate(memory.begin() + first, memory.begin() + end, 0);
  };
  fields.set("base_checksum", sum(128, 191)).set("extended_checksum", sum(192, 223));
  return memory;
}

}  // namespace hcafs::hw
