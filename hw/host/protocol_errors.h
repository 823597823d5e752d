#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "hw/counters/meters.h"
#include "hw/host/port.h"
#include "hw/queues/queues.h"

namespace hcafs::hw {

// One of the events that ib_stats counts, and all that goes with it.
struct ProtocolError {
  Meter counter = 0;
  std::string_view alias;
  // Nothing if the queue pair lives on.
  std::optional<QpFailure> failure;
  // The only transport that it can happen on.
  std::optional<QpType> only_on;
  // What the far end of a reliable connection sees of it.
  std::optional<Meter> at_peer;
  // Another meter that it moves, and by how much.
  std::pair<Meter, std::uint32_t> also;

  [[nodiscard]] std::string_view name() const { return kMeterNames[counter]; }
};

std::span<const ProtocolError> protocol_errors();
// `counter` must be the meter of one of them.
const ProtocolError& protocol_error_of(Meter counter);
// By its counter's name or its alias.
Result<const ProtocolError*> protocol_error_named(std::string_view name);

// Whether `error` can happen `count` times to that queue pair of the port.
Status check_error(const Port& port, const ProtocolError& error, std::uint32_t qpn,
                   std::uint64_t count);

// With no `qpn`, the first event hits the lowest working queue pair that suits it. The rest hit
// queue pairs that software replaces at once, so only the counters show them. Gives the one hit.
std::optional<std::uint32_t> raise_error(Port& port, const ProtocolError& error,
                                         std::optional<std::uint32_t> qpn, std::uint64_t count);

// On such short-lived queue pairs, until another rate or a reset.
void set_error_rate(Port& port, const ProtocolError& error, EventRate rate);

// Each names the other as its peer.
void connect_qps(const DevicePtr& first, std::uint32_t first_qpn, const DevicePtr& second,
                 std::uint32_t second_qpn);

}  // namespace hcafs::hw
