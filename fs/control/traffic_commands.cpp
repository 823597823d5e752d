#include "fs/control/traffic_commands.h"

#include "fs/control/select.h"
#include "fs/control/select_far.h"

namespace hcafs::fs {
namespace {

// The rate of a bond is what it has with every leg up.
std::uint64_t line_rate(const hw::Port& port) {
  const hw::Adapter& adapter = port.adapter();
  if (adapter.kind() != hw::AdapterKind::kBond) return port.rate().bits_per_second();
  const bool uses_one = adapter.spec().bond.value().mode == hw::BondMode::kActiveBackup;
  std::uint64_t sum = 0;
  for (const hw::AdapterPtr& leg : adapter.legs()) {
    const std::uint64_t own = leg->port(1).rate().bits_per_second();
    sum = uses_one ? std::max(sum, own) : sum + own;
  }
  return sum;
}

// A rate, or a share of the link's.
struct Load {
  std::uint64_t bits_per_second = 0;
  std::uint32_t share = 0;
};

Result<Load> parse_load(std::string_view text) {
  Load load;
  TRY(text.ends_with('%') ? assign(load.share, hw::parse_share(text))
                          : assign(load.bits_per_second, hw::parse_bit_rate(text)));
  return load;
}

Result<Duration> parse_period(std::string_view text) {
  const Duration period = TRY(hw::parse_duration(text));
  if (period < std::chrono::microseconds(1) || period > std::chrono::hours(24 * 7))
    return invalid("the period must be from 1us to 7d");
  return period;
}

Result<hw::Traffic> parse_traffic_shape(const Arguments& arguments) {
  hw::Traffic traffic;
  TRY(arguments.option("size", traffic.packet_bytes, number_in(1, 1U << 31)));
  TRY(arguments.option("op", traffic.operation, one_of(hw::kOperations)));
  TRY(arguments.option("shape", traffic.shape, one_of(hw::kShapes)));
  TRY(arguments.option("period", traffic.period, parse_period));
  TRY(arguments.option("duty", traffic.duty, hw::parse_share));
  TRY(arguments.option("jitter", traffic.jitter, hw::parse_share));
  if (arguments.has("duty") && traffic.shape != hw::Shape::kBursty)
    return invalid("duty= goes with shape=bursty");
  return traffic;
}

struct TrafficRequest {
  std::optional<Load> tx;
  std::optional<Load> rx;
  hw::Traffic shape;
};

Result<std::vector<hw::StreamEnd>> select_ends(Context& context, const std::string& pattern) {
  std::vector<hw::StreamEnd> ends;
  for (const hw::PortRef end : TRY(select_far_ports(context, pattern)))
    ends.push_back({.remote = end});
  if (!ends.empty()) return ends;
  for (const hw::Port* port : TRY(select_ports(context, pattern))) {
    // The traffic of a leg is set on its bond.
    ends.push_back({port->upper().adapter().shared_from_this(), port->number()});
  }
  return ends;
}

// What `load` comes to on the port `end`.
std::optional<hw::Traffic> offered(Context& context, const hw::StreamEnd& end, hw::Traffic traffic,
                                   const std::optional<Load>& load, std::string_view direction) {
  if (!load) return std::nullopt;
  const std::uint64_t line =
      end.adapter ? line_rate(*end.port())
                  : context.fabric.wiring().port(end.remote).present_rate().bits_per_second();
  traffic.bits_per_second = load->bits_per_second + line / kMillion * load->share;
  traffic.seed =
      mix(mix(context.host.spec().seed, direction),
          end.adapter ? end.port()->identity().mac.value : mix(end.remote.node, end.remote.port));
  return traffic;
}

void set_own_traffic(Context& context, const hw::StreamEnd& end, const TrafficRequest& request) {
  const auto tx = offered(context, end, request.shape, request.tx, "tx");
  const auto rx = offered(context, end, request.shape, request.rx, "rx");
  if (!end.adapter) return context.fabric.remote_port(end.remote).set_traffic(tx, rx);
  end.port()->set_traffic(tx, rx);
  note_if_capped(context, end.port());
}

Status check_streams(Context& context, const std::vector<hw::StreamEnd>& own,
                     const std::vector<hw::StreamEnd>& others, std::size_t directions) {
  const hw::Streams& streams = context.fabric.streams();
  const auto layer_of = [](const hw::StreamEnd& end) {
    return end.adapter ? end.port()->spec().link_layer : hw::LinkLayer::kInfiniBand;
  };
  for (const auto* ends : {&own, &others}) {
    for (const hw::StreamEnd& end : *ends) {
      if (!end.adapter && context.fabric.node(end.remote).is_switch())
        return invalid("{} is a port of a switch, where traffic neither begins nor ends",
                       streams.label(end));
      if (layer_of(end) != layer_of(own.front()))
        return invalid("{} and {} have different link layers", streams.label(own.front()),
                       streams.label(end));
    }
  }
  if (own.size() == 1 && others == own) return invalid("to= names the port itself");
  if (streams.size() + own.size() * others.size() * directions > hw::Streams::kMost)
    return failure(ENOSPC, "more than the limit of {} streams", hw::Streams::kMost);
  return {};
}

// Only the first stream that falls short gets a note.
void start_stream(Context& context, const hw::StreamEnd& from, const hw::StreamEnd& to,
                  const hw::Traffic& traffic) {
  hw::Streams& streams = context.fabric.streams();
  // A remote port needs state of its own, which its host takes over if that is built later.
  for (const hw::StreamEnd* end : {&from, &to}) {
    if (!end->adapter) context.fabric.remote_port(end->remote);
  }
  streams.set(from, to, traffic);
  if (!context.reply.notes.empty() || traffic.bits_per_second == 0) return;
  if (!streams.has_route(from, to))
    return context.note("nothing flows while no route leads from {} to {}", streams.label(from),
                        streams.label(to));
  if (const std::uint64_t room = streams.room_for(from, to); room < traffic.bits_per_second)
    context.note(
        "the links from {} to {} have room for only {}, beside their traffic with no destination",
        streams.label(from), streams.label(to), hw::format_bit_rate(room));
}

// The streams take the place of the port's traffic that has no destination.
Status set_streams(Context& context, const std::vector<hw::StreamEnd>& own,
                   const std::vector<hw::StreamEnd>& others, const TrafficRequest& request) {
  TRY(check_streams(context, own, others, request.tx && request.rx ? 2 : 1));
  const auto none = [](const std::optional<Load>& load) {
    return load ? std::optional(Load()) : load;
  };
  for (const hw::StreamEnd& end : own) {
    set_own_traffic(context, end, {none(request.tx), none(request.rx)});
    const auto tx = offered(context, end, request.shape, request.tx, "tx");
    const auto rx = offered(context, end, request.shape, request.rx, "rx");
    for (const hw::StreamEnd& other : others) {
      if (other == end) continue;
      if (tx) start_stream(context, end, other, *tx);
      if (rx) start_stream(context, other, end, *rx);
    }
  }
  return {};
}

Result<Action> parse_traffic(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  TrafficRequest request;
  if (arguments.option_count() == 0 && arguments.flag("off")) request.tx = request.rx = Load();
  TRY(arguments.option("tx", request.tx, parse_load));
  TRY(arguments.option("rx", request.rx, parse_load));
  if (!request.tx && !request.rx) return invalid("tx= or rx= is missing");
  request.shape = TRY(parse_traffic_shape(arguments));
  std::optional<std::string> destination;
  TRY(arguments.option("to", destination, any_text));
  return [=](Context& context) -> Status {
    const std::vector<hw::StreamEnd> ends = TRY(select_ends(context, pattern));
    if (destination)
      return set_streams(context, ends, TRY(select_ends(context, *destination)), request);
    for (const hw::StreamEnd& end : ends) {
      context.fabric.streams().end_at(end, request.tx.has_value(), request.rx.has_value());
      set_own_traffic(context, end, request);
    }
    return {};
  };
}

Result<Action> parse_payload(Arguments& arguments) {
  static constexpr Word<bool> kWays[] = {{"copy", false}, {"skip", true}};
  const std::string pattern = TRY(arguments.next("PORT"));
  const bool is_skipped = TRY(parse_word(kWays, "setting", TRY(arguments.next("copy or skip"))));
  return [=](Context& context) -> Status {
    for (hw::Port* port : TRY(select_ports(context, pattern))) {
      port->upper().edit_traffic([&](hw::PortTraffic& traffic, Time) {
        return hw::event::PayloadSet{traffic.skips_payload = is_skipped};
      });
    }
    return {};
  };
}

constexpr Command kTrafficCommands[] = {
    {"traffic",
     "PORT off | [tx=RATE] [rx=RATE] [to=PORT] [size=BYTES] [op=write|read|send|atomic|ip] "
     "[shape=steady|bursty|periodic] [period=TIME] [duty=SHARE] [jitter=SHARE]",
     "Sets what a port sends and receives. RATE is like 100Gb/s, 12.5GB/s or 25%.", parse_traffic,
     Scheduling::kIndependent},
    {"payload", "PORT copy|skip",
     "Sets whether the data of verbs messages is copied. With skip, large messages move at the "
     "link's rate and are not copied.",
     parse_payload},
};

}  // namespace

void note_if_capped(Context& context, const hw::Port* port) {
  const std::uint64_t wanted = std::max(port->traffic().tx.traffic().bits_per_second,
                                        port->traffic().rx.traffic().bits_per_second);
  const std::uint64_t most = line_rate(*port);
  if (wanted > most)
    context.note("traffic on {} is capped at the link's {}", port->label(),
                 hw::format_bit_rate(most));
}

std::span<const Command> traffic_commands() { return kTrafficCommands; }

}  // namespace hcafs::fs
