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

Result<hw::DevicePtr> device_with_queues(const hw::Adapter& adapter) {
  hw::DevicePtr device = TRY(device_of(adapter));
  if (!device->resources())
    return failure(EOPNOTSUPP, "{} has no resource dump, so it keeps no queue pairs",
                   device->name());
  return device;
}

Result<hw::DevicePort> one_port_with_queues(Context& context, const std::string& pattern) {
  hw::Port* const port = TRY(only_match(TRY(select_ports(context, pattern)), pattern, "ports",
                                        "each end of a connection must be one port"));
  return hw::DevicePort{TRY(device_with_queues(port->adapter())), port->number()};
}

// Returns the numbers of the new queue pairs, and prints a line for them.
Result<std::vector<std::uint32_t>> create_on(Context& context, const hw::DevicePort& port,
                                             hw::Resources::NewQps request) {
  request.port = port.number;
  std::vector<std::uint32_t> numbers = TRY(port.device->create_qps(request));
  const std::string label = port.device->adapter()->port(port.number).label();
  if (context.reply.facts.empty())
    context.reply.facts = {{"port", label},
                           {"qpn", std::uint64_t{numbers.front()}},
                           {"count", std::uint64_t{numbers.size()}}};
  context.print("{} qpn={:#x} count={}\n", as_word(label), numbers.front(), numbers.size());
  return numbers;
}

// Whether all of `ports` can take the queue pairs, those of one device together.
Status check_room_for(const std::vector<hw::DevicePort>& ports,
                      const hw::Resources::NewQps& request) {
  constexpr std::uint64_t kMostAtOnce = 1 << 20;
  if (ports.size() * request.count > kMostAtOnce)
    return invalid(
        "{} queue pairs on each of {} ports are more than the limit of {} for one command",
        request.count, ports.size(), kMostAtOnce);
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

Status create_qps(Context& context, const std::string& pattern,
                  const hw::Resources::NewQps& request) {
  std::vector<hw::DevicePort> ports;
  for (hw::Port* port : TRY(select_ports(context, pattern)))
    ports.push_back({TRY(device_with_queues(port->adapter())), port->number()});
  TRY(check_room_for(ports, request));
  for (const hw::DevicePort& port : ports) TRY(create_on(context, port, request));
  return {};
}

Status create_connections(Context& context, const std::string& pattern, const std::string& peer,
                          const hw::Resources::NewQps& request) {
  const hw::DevicePort near = TRY(one_port_with_queues(context, pattern));
  const hw::DevicePort far = TRY(one_port_with_queues(context, peer));
  TRY(check_room_for({near, far}, request));
  const auto near_numbers = TRY(create_on(context, near, request));
  const auto far_numbers = TRY(create_on(context, far, request));
  for (std::size_t at = 0; at < near_numbers.size(); ++at)
    hw::connect_qps(near.device, near_numbers[at], far.device, far_numbers[at]);
  return {};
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
  return [=](Context& context) -> Status {
    std::vector<hw::DevicePtr> devices;
    for (const hw::AdapterPtr& adapter : TRY(select_adapters(context, pattern))) {
      devices.push_back(TRY(device_with_queues(*adapter)));
      if (devices.back()->programs()->find<hw::ProgramQp>(qpn))
        return failure(EBUSY, "queue pair {:#x} belongs to a program: use error with qp= to end it",
                       qpn);
      if (!devices.back()->resources()->qp(qpn))
        return failure(ENOENT, "{} has no queue pair {:#x}", adapter->label(), qpn);
    }
    for (const hw::DevicePtr& device : devices) TRY(device->destroy_qp(qpn));
    return {};
  };
}

Result<Action> parse_qp_list(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("DEVICE"));
  return [=](Context& context) -> Status {
    const hw::AdapterPtr adapter = TRY(select_adapter(context, pattern));
    const hw::DevicePtr device = TRY(device_of(*adapter));
    const auto live = device->programs()->all<hw::ProgramQp>();
    if (live.empty()) TRY(device_with_queues(*adapter));
    const hw::ResourcesPtr resources = device->resources();
    context.print("qpn port type state cqn_snd cqn_rcv remote_qpn\n");
    for (const std::uint32_t qpn :
         resources ? resources->numbers(hw::Object::kQp) : std::vector<std::uint32_t>()) {
      const hw::QueuePair qp = resources->qp(qpn).value();
      context.print("{:#x} {} {} {} {:#x} {:#x} {}\n", qp.qpn, qp.port,
                    word_for(hw::kQpTypes, qp.type), word_for(hw::kQpStates, qp.state), qp.send_cq,
                    qp.receive_cq(), qp.peer ? fmt::format("{:#x}", qp.peer->qpn) : "-");
    }
    for (const auto& [qpn, qp] : live) {
      const std::uint32_t peer = qp.attributes.remote_qpn;
      context.print("{:#x} {} {} {} {:#x} {:#x} {}\n", qpn, qp.attributes.port,
                    word_for(hw::kServices, qp.service), word_for(hw::kStages, qp.stage),
                    qp.send_cq, qp.receive_cq, peer != 0 ? fmt::format("{:#x}", peer) : "-");
    }
    return {};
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
    return invalid(
        "rate= cannot be combined with other options: to repeat an error on one queue pair, use "
        "every");
  return [=](Context& context) -> Status {
    const auto ports = TRY(select_ports(context, pattern));
    for (hw::Port* port : ports) {
      TRY(device_of(port->adapter()));
      if (qpn) TRY(hw::check_error(*port, *error, *qpn, count));
    }
    for (hw::Port* port : ports) {
      if (rate) {
        hw::set_error_rate(*port, *error, *rate);
      } else if (!qpn) {
        const auto victim = hw::raise_error(*port, *error, qpn, count);
        if (victim && error->failure)
          context.print("{} qp={:#x}\n", as_word(port->label()), *victim);
      } else if (hw::check_error(*port, *error, *qpn, count)) {
        // Checked again: the queue pair may have just failed as an earlier port's peer.
        hw::raise_error(*port, *error, qpn, count);
      }
    }
    return {};
  };
}

constexpr Command kQueueCommands[] = {
    {"qp create", "PORT [qpn=N] [count=N] [type=rc|uc|ud] [srq] [peer=PORT]",
     "Creates queue pairs, each with two completion queues. peer= connects them to that port.",
     parse_qp_create},
    {"qp destroy", "DEVICE QPN", "Destroys a queue pair and its completion queues.",
     parse_qp_destroy},
    {"qp list", "DEVICE", "Lists the queue pairs.", parse_qp_list},
    {"error", "PORT KIND [qp=N] [count=N] [rate=N/s]",
     "Makes a protocol error happen. KIND is a name in ib_stats, or its alias.", parse_error},
};

}  // namespace

std::span<const Command> queue_commands() { return kQueueCommands; }

}  // namespace hcafs::fs
