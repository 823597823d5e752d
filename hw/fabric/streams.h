#pragma once

#include <map>

#include "hw/counters/transit.h"
#include "hw/fabric/wiring.h"
#include "hw/host/events.h"
#include "hw/sim/agenda.h"

namespace hcafs::hw {

class Fabric;

// Where a stream begins or ends: a port of a simulated host, or else a port of a remote node.
struct StreamEnd {
  AdapterPtr adapter;
  PortNumber number = 0;
  PortRef remote;

  [[nodiscard]] Port* port() const { return adapter ? &adapter->port(number) : nullptr; }
  [[nodiscard]] auto key() const { return std::tuple(adapter ? adapter->id() : 0, number, remote); }
  bool operator==(const StreamEnd& other) const { return key() == other.key(); }
  bool operator<(const StreamEnd& other) const { return key() < other.key(); }
};

// Traffic that names its destination. It counts at both ends and on each switch port along its
// route, and stops while there is no route. Streams that need more than a link has share the link
// in proportion to their rates.
class Streams {
 public:
  static constexpr std::size_t kMost = 65'536;

  using Ends = std::pair<StreamEnd, StreamEnd>;
  // How a stream runs now.
  struct Course {
    // The remote ports that send its packets on.
    std::vector<PortRef> senders;
    // The ports of the hosts that count it as sent, and as received.
    std::vector<Port*> sources;
    std::vector<Port*> sinks;
    // The most bits per second that it gets.
    std::uint64_t capacity = 0;
    bool operator==(const Course&) const = default;
  };
  explicit Streams(Fabric& fabric) : fabric_(fabric) {}

  [[nodiscard]] std::size_t size() const { return streams_.size(); }
  // Replaces the stream between those ends. A rate of 0 ends it.
  void set(const StreamEnd& from, const StreamEnd& to, const Traffic& traffic);
  // Ends the streams that the port sends, those that it receives, or both.
  void end_at(const StreamEnd& end, bool sent, bool received);

  // For a remote port whose host has been built.
  void move_end(const StreamEnd& former, const StreamEnd& present);
  // Whether packets get from one end to the other now.
  [[nodiscard]] bool has_route(const StreamEnd& from, const StreamEnd& to) const;
  // It is empty if there is no route. Its capacity is left at 0.
  [[nodiscard]] Course course_of(const Ends& ends) const;
  [[nodiscard]] std::string label(const StreamEnd& end) const;

  // The bits per second that the stream would get if no other stream ran.
  [[nodiscard]] std::uint64_t room_for(const StreamEnd& from, const StreamEnd& to) const;
  // If the event may change a route or a capacity, the streams follow before the change returns.
  void react(const Event& event);

 private:
  struct Stream {
    Traffic traffic;
    Course course;
    std::shared_ptr<Passage> passage;
  };

  // Calls `use(transit, room)` for one direction of each link of the course.
  template <typename Use>
  void each_link(const Course& course, Use use) const;
  void stop(Stream& stream) const;
  void run(Stream& stream, Course course) const;
  void schedule_routing();
  void route_all();

  Fabric& fabric_;
  std::map<Ends, Stream> streams_;
  // Null unless the streams are about to be routed again.
  Agenda::Ticket routing_;
};

}  // namespace hcafs::hw
