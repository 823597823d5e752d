#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "hw/sim/clock.h"
#include "hw/util/numbers.h"
#include "hw/util/text.h"

namespace hcafs::hw {

enum class Shape : std::uint8_t { kSteady, kBursty, kPeriodic };
inline constexpr Word<Shape> kShapes[] = {
    {"steady", Shape::kSteady}, {"bursty", Shape::kBursty}, {"periodic", Shape::kPeriodic}};

// kIp is what passes through the netdev. The others are RDMA operations.
enum class Operation : std::uint8_t { kWrite, kRead, kSend, kAtomic, kIp };
inline constexpr Word<Operation> kOperations[] = {{"write", Operation::kWrite},
                                                  {"read", Operation::kRead},
                                                  {"send", Operation::kSend},
                                                  {"atomic", Operation::kAtomic},
                                                  {"ip", Operation::kIp}};

// The offered load of a port, in one direction.
struct Traffic {
  // This is the peak rate of the shape.
  std::uint64_t bits_per_second = 0;
  // Each packet is one request.
  std::uint32_t packet_bytes = 4096;
  Operation operation = Operation::kWrite;
  Shape shape = Shape::kSteady;
  Duration period = std::chrono::seconds(1);
  // The duty cycle: the part of a period that a burst lasts, in millionths.
  std::uint32_t duty = kMillion / 4;
  // How far one period's volume may stray from the mean.
  std::uint32_t jitter = 0;
  std::uint64_t seed = 0;

  bool operator==(const Traffic&) const = default;
};

// The running totals of one direction of a port: a base plus a function of time, rebased whenever
// the traffic or the link changes. Any instant costs the same, so nothing has to tick.
class Flow {
 public:
  // Bytes and packets in all, then bytes and packets of each Operation.
  static constexpr std::size_t kMeters = 2 + 2 * std::size(kOperations);

  void set_traffic(const Traffic& traffic, Time now);
  // What the link can carry: 0 while it is not active.
  void set_capacity(std::uint64_t bits_per_second, Time now);

  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  [[nodiscard]] std::uint64_t bits_per_second(Time now) const;
  void read(Time now, std::span<UInt128, kMeters> meters) const;
  // Adds what `read` gives to the first kMeters of these.
  void add_to(Time now, std::span<UInt128> meters) const;

 private:
  [[nodiscard]] std::uint64_t peak() const;
  [[nodiscard]] std::uint64_t drift(std::uint64_t period) const;
  [[nodiscard]] UInt128 time_at_peak(Time now) const;
  [[nodiscard]] UInt128 carried(Time now) const;

  Traffic traffic_;
  std::uint64_t capacity_ = 0;
  Time started_{};
  Time rebased_{};
  // Since `started_`, in billionths of a bit, so that rebasing rounds nothing away.
  UInt128 carried_ = 0;
  // The bytes of a packet that earlier traffic had begun.
  std::uint32_t begun_bytes_ = 0;
  // Bytes and packets of earlier traffic, by Operation.
  std::array<UInt128, kMeters - 2> earlier_{};
};

}  // namespace hcafs::hw
