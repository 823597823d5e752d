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

void World::emit(const Event& event) {
  Journal line(clock);
  write_event_line(line, event);
  if (const std::string text = line.read(0, Journal::kMaxBytes).text; !text.empty()) {
    journal_.append(text);
    for (Journal* each : host_journals_) each->append(text);
  }
  publish(event, {});
}

void World::emit(const Event& event, Journal& journal, const Subscribers& of_host) {
  write_event_line(journal, event);
  publish(event, of_host);
}

void World::share_journal(Journal& of_host) {
  if (journal_.end() > 0) of_host.append(journal_.read(0, Journal::kMaxBytes).text);
  host_journals_.push_back(&of_host);
}

void World::publish(const Event& event, const Subscribers& of_host) {
  gate.assert_owning_thread();
  if (event.invalidates(event::kNames)) ++generation_;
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

ManagerState World::subnet_manager(const std::string& subnet) {
  if (!subnets_.contains(subnet)) add_subnet(subnet, lids.take(0));
  const Subnet& found = subnets_.at(subnet);
  return is_in_flashback_ ? found.first : found.now;
}

void World::add_subnet(const std::string& subnet, Lid manager) {
  subnets_[subnet] = {{.lid = manager}, {.lid = manager}};
}

void World::set_subnet_manager(const std::string& subnet, const ManagerState& state) {
  const ManagerState before = std::exchange(subnets_.at(subnet).now, state);
  if (before.running != state.running) emit({event::SubnetManagerChanged{subnet, state.running}});
  if (before.lid != state.lid) emit({event::SubnetManagerMoved()});
}

std::vector<std::string> World::subnets() const {
  std::vector<std::string> names;
  names.reserve(subnets_.size());
  for (const auto& [name, subnet] : subnets_) names.push_back(name);
  return names;
}

World::Flashback::Flashback(World& world, bool rewinds_clock)
    : world_(world), present_(world.clock) {
  world.is_in_flashback_ = true;
  if (rewinds_clock) world.clock.start_over();
}

World::Flashback::~Flashback() {
  world_.is_in_flashback_ = false;
  world_.clock = present_;
}

void World::start_over() {
  gate.faults().clear_all();
  agenda.clear();
  clock.start_over();
  lids = LidPool(first_lid_);
  subnets_ = {{"", {}}};
  journal_.clear();
  for (Journal* each : std::exchange(host_journals_, {})) each->clear();
  ++generation_;
}

}  // namespace hcafs::hw
