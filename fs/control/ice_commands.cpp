#include "fs/control/select.h"
#include "hw/host/driver.h"
#include "hw/ice/ice_driver.h"

namespace hcafs::fs {
namespace {

using hw::Ice;

constexpr Word<bool> kSwitches[] = {{"on", true}, {"off", false}};

Result<Ice*> select_ice(const hw::Adapter& adapter) {
  if (Ice* ice = hw::ice_of(adapter)) return ice;
  return failure(EOPNOTSUPP, "{} is not an E810's physical function", adapter.label());
}

// Each of these commands takes one function, since a driver's work on it cannot be undone if the
// next one fails.
Action on_ice(const std::string& pattern, std::function<Status(Context&, Ice&)> work) {
  return [pattern, work = std::move(work)](Context& context) -> Status {
    const hw::AdapterPtr adapter = TRY(select_adapter(context, pattern));
    Ice* ice = TRY(select_ice(*adapter));
    TRY(adapter->resets().check(hw::ResetKind::kPfr));
    return work(context, *ice);
  };
}

template <auto kStep>
Result<Action> parse_ice_step(Arguments& arguments) {
  return on_ice(TRY(arguments.next("DEVICE")), [](Context&, Ice& ice) {
    if constexpr (std::is_void_v<decltype((ice.*kStep)())>) {
      (ice.*kStep)();
      return Status();
    } else {
      return (ice.*kStep)();
    }
  });
}

Result<Action> parse_protocol(Arguments& arguments) {
  const std::string device = TRY(arguments.next("DEVICE"));
  const hw::Protocol protocol =
      TRY(parse_word(hw::kProtocols, "protocol", TRY(arguments.next("roce or iwarp"))));
  return on_ice(device, [protocol](Context&, Ice& ice) { return ice.set_protocol(protocol); });
}

Result<Action> parse_ice_rdma(Arguments& arguments) {
  const std::string device = TRY(arguments.next("DEVICE"));
  const bool on = TRY(parse_word(kSwitches, "state", TRY(arguments.next("on or off"))));
  return on_ice(device, [on](Context&, Ice& ice) { return ice.set_rdma(on); });
}

Result<Action> parse_ice_event(Arguments& arguments) {
  using Event = hw::AuxiliaryEvent;
  static constexpr Word<Event::Type> kEvents[] = {{"mtu", Event::kMtuChanged},
                                                  {"before_tc", Event::kBeforeTcChange},
                                                  {"after_tc", Event::kAfterTcChange},
                                                  {"critical", Event::kCriticalError}};
  const std::string device = TRY(arguments.next("DEVICE"));
  Event event{.cause = 1U << 28};
  event.type = TRY(parse_word(kEvents, "event", TRY(arguments.next("the event"))));
  if (event.type != Event::kCriticalError && arguments.option_count() > 0)
    return invalid("cause= and engine= go with critical");
  TRY(arguments.option("cause", event.cause, number_in(0, ~0U)));
  TRY(arguments.option("engine", event.engine_error, number_in(0, ~0U)));
  return on_ice(device, [event](Context& context, Ice& ice) {
    if (!ice.send(event)) context.note("dropped, as no driver is bound");
    return Status();
  });
}

Result<Action> parse_ice_filter(Arguments& arguments) {
  const std::string device = TRY(arguments.next("DEVICE"));
  const bool on = TRY(parse_word(kSwitches, "state", TRY(arguments.next("on or off"))));
  std::optional<std::uint16_t> vsi;
  TRY(arguments.option("vsi", vsi, number_in(0, 0xffff)));
  return on_ice(device, [on, vsi](Context&, Ice& ice) {
    return ice.set_filter(vsi.value_or(ice.vsi()), on);
  });
}

Result<Action> parse_ice_fault(Arguments& arguments) {
  const std::string device = TRY(arguments.next("DEVICE"));
  const hw::IceStep step = TRY(parse_word(hw::kIceSteps, "step", TRY(arguments.next("the step"))));
  std::optional<Ice::Fault> fault;
  if (arguments.option_count() > 0 || !arguments.flag("clear")) {
    fault = Ice::Fault{.code = ENOMEM};
    TRY(arguments.option("errno", fault->code, hw::parse_errno));
    TRY(arguments.option("times", fault->times, number_in(1, ~0ULL)));
  }
  // Also while the driver is unbound or being reset, which is when the steps lie ahead.
  return [=](Context& context) -> Status {
    const hw::AdapterPtr adapter = TRY(select_adapter(context, device));
    Ice* ice = TRY(select_ice(*adapter));
    ice->set_fault(step, fault);
    ice->host().record(fmt::format("fault {} {}", word_for(hw::kIceSteps, step),
                                   fault ? "errno=" + errno_name(fault->code) : "clear"));
    return {};
  };
}

Result<hw::Qset> parse_qset(const Arguments& arguments) {
  hw::Qset qset;
  TRY(arguments.option("tc", qset.tc, number_in(0, 0xff)));
  TRY(arguments.option("handle", qset.handle, number_in(0, 0xffff)));
  TRY(arguments.option("teid", qset.teid, number_in(0, ~0U)));
  TRY(arguments.option("vport", qset.vport_id, number_in(0, 0xffff)));
  return qset;
}

Result<Action> parse_qset_add(Arguments& arguments) {
  const std::string device = TRY(arguments.next("DEVICE"));
  const hw::Qset qset = TRY(parse_qset(arguments));
  return on_ice(device, [qset](Context& context, Ice& ice) -> Status {
    const std::uint32_t teid = TRY(ice.add_qset(qset.tc, qset.handle));
    context.print("teid={:#x}\n", teid);
    return {};
  });
}

Result<Action> parse_qset_delete(Arguments& arguments) {
  const std::string device = TRY(arguments.next("DEVICE"));
  if (!arguments.has("teid")) return invalid("teid= is missing");
  const hw::Qset stated = TRY(parse_qset(arguments));
  return on_ice(device, [stated, has_vport = arguments.has("vport"), has_tc = arguments.has("tc")](
                            Context&, Ice& ice) {
    hw::Qset qset = stated;
    if (!has_vport) qset.vport_id = ice.vsi();
    const auto qsets = ice.state().qsets;
    if (!has_tc && qsets.contains(qset.teid)) qset.tc = qsets.at(qset.teid).tc;
    return ice.delete_qset(qset);
  });
}

// "0,0,1,1" fills from the start, and "46:3" sets one entry. The rest are 0.
template <std::size_t kCount>
Result<std::array<std::uint8_t, kCount>> parse_byte_list(std::string_view text) {
  std::array<std::uint8_t, kCount> values{};
  std::size_t next = 0;
  for (const std::string& item : split(text, ',')) {
    const std::size_t colon = item.find(':');
    if (colon != std::string::npos) next = TRY(parse_number(item.substr(0, colon), 0, kCount - 1));
    if (next == kCount) return invalid("more than {} values", kCount);
    values.at(next++) =
        static_cast<std::uint8_t>(TRY(parse_number(item.substr(colon + 1), 0, 100)));
  }
  return values;
}

Status read_qos(const Arguments& arguments, hw::Qos& qos) {
  static constexpr Word<bool> kModes[] = {{"vlan", false}, {"dscp", true}};
  TRY(arguments.option("up2tc", qos.up2tc, parse_byte_list<8>));
  TRY(arguments.option("rel_bw", qos.rel_bw, parse_byte_list<hw::kTrafficClasses>));
  TRY(arguments.option("pfc_mode", qos.dscp_mode, one_of(kModes)));
  return arguments.option("dscp_map", qos.dscp_map, parse_byte_list<64>);
}

Result<Action> parse_qos(Arguments& arguments) {
  const std::string device = TRY(arguments.next("DEVICE"));
  if (arguments.option_count() == 0) return invalid("a setting is missing");
  hw::Qos trial;
  TRY(read_qos(arguments, trial));
  return on_ice(device, [arguments](Context&, Ice& ice) -> Status {
    hw::Qos qos = ice.state().qos;
    TRY(read_qos(arguments, qos));
    if (arguments.has("dscp_map") && !qos.dscp_mode)
      return invalid("dscp_map= needs pfc_mode=dscp");
    return ice.set_qos(qos);
  });
}

constexpr Command kIceCommands[] = {
    {"protocol", "DEVICE roce|iwarp", "Switches an E810 to the other protocol.", parse_protocol},
    {"ice init", "DEVICE",
     "Runs ice_init_rdma: takes an id and MSI-X vectors, and adds the auxiliary device.",
     parse_ice_step<&Ice::init>},
    {"ice deinit", "DEVICE", "Unplugs the auxiliary device, and frees the vectors and the id.",
     parse_ice_step<&Ice::deinit>},
    {"ice plug", "DEVICE", "Adds the auxiliary device, which irdma then probes.",
     parse_ice_step<&Ice::plug>},
    {"ice unplug", "DEVICE", "Removes the auxiliary device. The id and the vectors stay.",
     parse_ice_step<&Ice::unplug>},
    {"ice rdma", "DEVICE on|off", "Turns RDMA on or off, as leaving or joining a bond does.",
     parse_ice_rdma},
    {"ice event", "DEVICE mtu|before_tc|after_tc|critical [cause=BITS] [engine=CODE]",
     "Sends irdma an event.", parse_ice_event},
    {"ice filter", "DEVICE on|off [vsi=N]", "Sets the VSI's RDMA filter.", parse_ice_filter},
    {"ice fault",
     "DEVICE id|vectors|allocate|add|control|runtime|register|filter|qset [clear] [errno=NAME] "
     "[times=N]",
     "Makes a step of ice or irdma fail.", parse_ice_fault},
    {"qset add", "DEVICE [tc=N] [handle=N]",
     "Adds a queue set to an E810's scheduler, and replies with its TEID.", parse_qset_add},
    {"qset del", "DEVICE teid=N [tc=N] [vport=N]", "Deletes a queue set.", parse_qset_delete},
    {"qos", "DEVICE [up2tc=LIST] [rel_bw=LIST] [pfc_mode=vlan|dscp] [dscp_map=LIST]",
     "Changes an E810's traffic classes.", parse_qos},
};

}  // namespace

std::span<const Command> ice_commands() { return kIceCommands; }

}  // namespace hcafs::fs
