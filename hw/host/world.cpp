#include "hw/host/world.h"

#include "hw/host/event_lines.h"
#include "hw/util/exceptions.h"

namespace hcafs::hw {

Subscription Subscribers::add(Subscriber subscriber) {
  std::erase_if(all_, [](const auto& each) { return each.expired(); });
  auto subscription = std::make_shared<const Subscriber>(std::move(subscriber));
  all_.push_back(subscription);
  return subscription;
}

void Subscribers::publish(const Event& event) const {
  for (const auto& each : all_) {
    if (const Subscription subscriber = each.lock()) (*subscriber)(event);
  }
}

void World::emit(const Event& event, const Subscribers& of_host) {
  gate.assert_owning_thread();
  if (event.invalidates(event::kNames)) ++generation_;
  write_event_line(journal_, event);
  gate.parking().request_retry();
  of_host.publish(event);
  subscribers_.publish(event);
}

void World::catch_up() {
  agenda.run_until(clock.now(), RealTime::clock::now() + Pacer::kSlice);
  // What a change has set off must show before that change returns, however many lines are due.
  agenda.run_steps();
}

std::shared_ptr<const Status> World::begin_long_change(Slice slice, RealTime deadline) {
  const auto outcome = std::make_shared<Status>(slice(deadline));
  is_in_long_change_ = outcome->is_parked();
  if (!is_in_long_change_) return outcome;

  Parking& parking = gate.parking();
  const auto go_on = [this, slice = std::move(slice), outcome, &parking](Call& call) {
    if (RealTime::clock::now() < parking.pacer().next_slice()) {
      call.park(parking.pacer().next_slice());
      return false;
    }
    const RaisedFlag changing(is_changing_);
    const Status contained =
        contain_exceptions("a long change", [&] { *outcome = parking.pacer().run_slice(slice); });
    if (!contained) *outcome = contained;
    is_in_long_change_ = outcome->is_parked();
    if (!is_in_long_change_) catch_up();
    parking.request_retry();
    return !is_in_long_change_;
  };
  parking.park(Call(), go_on);
  parking.request_retry();
  return outcome;
}

void World::set_subnet_manager(const ManagerState& state) {
  const ManagerState before = std::exchange(subnet_manager_, state);
  if (before.running != state.running) emit({event::SubnetManagerChanged{state.running}});
  if (before.lid != state.lid) emit({event::SubnetManagerMoved()});
}

void World::start_over() {
  gate.faults().clear_all();
  agenda.clear();
  clock.start_over();
  lids = LidPool(first_lid_);
  subnet_manager_ = {};
  journal_.clear();
  ++generation_;
}

}  // namespace hcafs::hw
