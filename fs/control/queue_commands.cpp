#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fs/control/command.h"
#include "fs/control/select.h"
#include "hw/host/protocol_errors.h"

namespace hcafs::fs {
namespace {

// Numbers 0 and 1 are the management queue pairs.
Result<std::uint64_t> parse_qpn(std::string_view text) {
  return parse_number(text, 2, hw::kMaxQpn);
}

Result<hw::DevicePtr> device_with_queues(const hw::PciFunction& function) {
  hw::DevicePtr device = TRY(device_of(function));
  if (!device->resources())
    return failure(EOPNOTSUPP, "{} has no resource dump, so it keeps no queue pairs",
                   device->name());
  return device;
}

Result<hw::DevicePort> one_port_with_queues(Context& context, const std::string& pattern) {
  const hw::PortControl port = TRY(only_match(TRY(select_ports(context, pattern)), pattern, "ports",
                                              "a connection has two ends"));
  return hw::DevicePort{TRY(device_with_queues(*port.function())), port.number()};
}

// Gives the numbers, and adds a line for them to `reply`.
Result<std::vector<std::uint32_t>> create_on(const hw::DevicePort& port,
                                             hw::Resources::NewQps request, std::string& reply) {
  request.port = port.number;
  std::vector<std::uint32_t> numbers = TRY(port.device->create_qps(request));
  reply +=
      fmt::format("{} qpn={:#x} count={}\n", as_word(port.device->function()->label(port.number)),
                  numbers.front(), numbers.size());
  return numbers;
}

// Whether all of `ports` can take the queue pairs, those of one device together.
Status check_room_for(const std::vector<hw::DevicePort>& ports,
                      const hw::Resources::NewQps& request) {
  std::map<const hw::Device*, std::uint64_t> wanted;
  for (const hw::DevicePort& port : ports) {
    std::uint64_t& total = wanted[port.device.get()];
    if (request.qpn && total > 0)
      return failure(EEXIST, "two ports of {} cannot have the same qpn=", port.device->name());
    total = std::min<std::uint64_t>(total + request.count, hw::kMaxQps + 1);
    TRY(port.device->resources()
            ->plan({port.number, request.qpn, static_cast<std::uint32_t>(total)})
            .at(port.device->name()));
  }
  return {};
}

TextResult create_qps(Context& context, const std::string& pattern,
                      const hw::Resources::NewQps& request) {
  std::vector<hw::DevicePort> ports;
  for (const hw::PortControl& port : TRY(select_ports(context, pattern)))
    ports.push_back({TRY(device_with_queues(*port.function())), port.number()});
  TRY(check_room_for(ports, request));
  std::string reply;
  for (const hw::DevicePort& port : ports) TRY(create_on(port, request, reply));
  return reply;
}

TextResult create_connections(Context& context, const std::string& pattern, const std::string& peer,
                              const hw::Resources::NewQps& request) {
  const hw::DevicePort near = TRY(one_port_with_queues(context, pattern));
  const hw::DevicePort far = TRY(one_port_with_queues(context, peer));
  TRY(check_room_for({near, far}, request));
  std::string reply;
  const auto near_numbers = TRY(create_on(near, request, reply));
  const auto far_numbers = TRY(create_on(far, request, reply));
  for (std::size_t at = 0; at < near_numbers.size(); ++at)
    hw::connect_qps(near.device, near_numbers[at], far.device, far_numbers[at]);
  return reply;
}

Result<Action> parse_qp_create(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  hw::Resources::NewQps request{.uses_srq = arguments.flag("srq")};
  std::optional<std::string> peer;
  TRY(arguments.option("qpn", request.qpn, parse_qpn));
  TRY(arguments.option("count", request.count, number_in(1, hw::kMaxQps)));
  TRY(arguments.option("type", request.type, one_of(hw::kQpTypes)));
  TRY(arguments.option("peer", peer, any_text));
  if (peer && request.type == hw::QpType::kUd) return invalid("a ud queue pair has no peer");
  return [=](Context& context) {
    return peer ? create_connections(context, pattern, *peer, request)
                : create_qps(context, pattern, request);
  };
}

Result<Action> parse_qp_destroy(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  const auto qpn = static_cast<std::uint32_t>(TRY(parse_qpn(TRY(arguments.next("QPN")))));
  return [=](Context& context) -> TextResult {
    std::vector<hw::DevicePtr> devices;
    for (const hw::PciFunctionPtr& function : TRY(select_functions(context, pattern))) {
      devices.push_back(TRY(device_with_queues(*function)));
      if (!devices.back()->resources()->qp(qpn))
        return failure(ENOENT, "{} has no queue pair {:#x}", function->label(), qpn);
    }
    for (const hw::DevicePtr& device : devices) TRY(device->destroy_qp(qpn));
    return "";
  };
}

Result<Action> parse_qp_list(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  return [=](Context& context) -> TextResult {
    const hw::ResourcesPtr resources =
        TRY(device_with_queues(*TRY(select_function(context, pattern))))->resources();
    std::string rows = "qpn port type state cqn_snd cqn_rcv remote_qpn\n";
    for (const std::uint32_t qpn : resources->numbers(hw::Object::kQp)) {
      const hw::QueuePair qp = resources->qp(qpn).value();
      rows += fmt::format("{:#x} {} {} {} {:#x} {:#x} {}\n", qp.qpn, qp.port,
                          word_for(hw::kQpTypes, qp.type), word_for(hw::kQpStates, qp.state),
                          qp.send_cq, qp.receive_cq(),
                          qp.peer ? fmt::format("{:#x}", qp.peer->qpn) : "-");
    }
    return rows;
  };
}

Result<Action> parse_error(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PORT"));
  const hw::ProtocolError* error = TRY(hw::protocol_error_named(TRY(arguments.next("KIND"))));
  std::optional<std::uint32_t> qpn;
  std::uint64_t count = 1;
  std::optional<hw::EventRate> rate;
  TRY(arguments.option("qp", qpn, parse_qpn));
  TRY(arguments.option("count", count, number_in(1, 1ULL << 48)));
  TRY(arguments.option("rate", rate, hw::parse_event_rate));
  if (rate && arguments.option_count() > 1)
    return invalid("rate= stands alone: to hit one queue pair again and again, use every");
  return [=](Context& context) -> TextResult {
    const auto ports = TRY(select_ports(context, pattern));
    for (const hw::PortControl& port : ports) {
      TRY(device_of(*port.function()));
      if (qpn) TRY(hw::check_error(port, *error, *qpn, count));
    }
    std::string reply;
    for (const hw::PortControl& port : ports) {
      if (rate) {
        hw::set_error_rate(port, *error, *rate);
      } else if (!qpn) {
        const auto victim = hw::raise_error(port, *error, qpn, count);
        if (victim && error->failure)
          reply += fmt::format("{} qp={:#x}\n", as_word(port.label()), *victim);
      } else if (hw::check_error(port, *error, *qpn, count)) {
        // Checked again: the queue pair may have just failed as an earlier port's peer.
        hw::raise_error(port, *error, qpn, count);
      }
    }
    return reply;
  };
}

constexpr Command kQueueCommands[] = {
    {"qp create", "PORT [qpn=N] [count=N] [type=rc|uc|ud] [srq] [peer=PORT]",
     "Creates queue pairs, each with its two completion queues; with peer=, connected ones.",
     parse_qp_create, true, false, "port"},
    {"qp destroy", "DEVICE QPN", "Destroys a queue pair and its completion queues.",
     parse_qp_destroy},
    {"qp list", "DEVICE", "Lists the queue pairs.", parse_qp_list},
    {"error", "PORT KIND [qp=N] [count=N] [rate=N/s]",
     "Makes a protocol error happen. KIND is a name in ib_stats, or its alias.", parse_error},
};

}  // namespace

std::span<const Command> queue_commands() { return kQueueCommands; }

}  // namespace hcafs::fs
