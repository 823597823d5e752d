#include "hw/host/netdev.h"

#include "hw/host/port_control.h"

namespace hcafs::hw {
namespace {

CounterSetPtr make_statistics() {
  auto set = std::make_shared<CounterSet>();
  for (const char* name : {"rx_bytes", "rx_packets", "tx_bytes", "tx_packets"}) {
    set->edit(name).counts = {*meter_named(name)};
  }
  for (const char* name :
       {"collisions",        "multicast",         "rx_compressed",       "rx_crc_errors",
        "rx_dropped",        "rx_errors",         "rx_fifo_errors",      "rx_frame_errors",
        "rx_length_errors",  "rx_missed_errors",  "rx_nohandler",        "rx_over_errors",
        "tx_aborted_errors", "tx_carrier_errors", "tx_compressed",       "tx_dropped",
        "tx_errors",         "tx_fifo_errors",    "tx_heartbeat_errors", "tx_window_errors"}) {
    set->edit(name);
  }
  return set;
}

}  // namespace

const CounterSetPtr& netdev_statistics() {
  static const CounterSetPtr set = make_statistics();
  return set;
}

Netdev::Netdev(PciFunctionPtr function, PortNumber port, std::string name, std::uint32_t ifindex)
    : function_(std::move(function)),
      port_(port),
      name_(std::move(name)),
      ifindex_(ifindex),
      is_first_(function_->with_port(
          port, [](Port& state, Time) { return !std::exchange(state.had_netdev, true); })),
      baseline_(std::make_shared<MeterBaseline>(function_, port)) {}

CounterGroupPtr Netdev::statistics() {
  return statistics_.with([&](CounterGroupPtr& group) {
    if (!group) {
      CounterSetPtr set = netdev_statistics();
      if (is_first_ && !spec().statistics.empty()) {
        auto stated = std::make_shared<CounterSet>(*set);
        for (const auto& [name, start] : spec().statistics) stated->edit(name).start = start;
        set = std::move(stated);
      }
      group = std::make_shared<CounterGroup>(
          set, [baseline = baseline_, port = port_] { return baseline->read(port); }, std::nullopt);
    }
    return group;
  });
}

Status Netdev::set_mtu(std::uint64_t mtu) {
  constexpr std::uint64_t kLeast = 68;
  if (mtu < kLeast || mtu > spec().max_mtu)
    return invalid("the MTU of {} is {} to {}", name_, kLeast, spec().max_mtu);
  PortControl(function_, port_).set_mtu(static_cast<std::uint32_t>(mtu));
  return {};
}

}  // namespace hcafs::hw
