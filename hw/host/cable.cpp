#include "hw/host/cable.h"

#include "hw/host/world.h"

namespace hcafs::hw {

LinkState Cable::next_link() const {
  LinkState allowed = condition_;
  for (const CableEnd* end : ends_) {
    if (end != nullptr) allowed = std::min(allowed, end->highest_link());
  }
  if (!is_infiniband_) return allowed == LinkState::kUp ? allowed : LinkState::kDown;
  if (allowed <= std::max(link_, LinkState::kInit)) return allowed;
  // Only a subnet manager takes a link past INIT, and it can reach the link only from INIT on. A
  // link that is past INIT stays there without a subnet manager.
  if (link_ < LinkState::kInit) return LinkState::kInit;
  return world_.subnet_manager(subnet).running && reaches_manager() ? allowed : link_;
}

void Cable::enter(LinkState link) {
  link_ = link;
  for (CableEnd* end : ends_) {
    if (end != nullptr) end->follow_link();
  }
}

void Cable::settle() {
  for (LinkState next = next_link(); next != link_; next = next_link()) enter(next);
}

void Cable::settle_silently() {
  link_ = LinkState::kDown;
  for (LinkState next = next_link(); next != link_; next = next_link()) link_ = next;
}

void Cable::retrain() {
  enter(LinkState::kDown);
  settle();
}

void Cable::set_rate(Rate rate) {
  rate_ = rate;
  for (CableEnd* end : ends_) {
    if (end != nullptr) end->follow_rate();
  }
}

std::vector<LinkState> Cable::states_between(LinkState from, LinkState to) const {
  std::vector<LinkState> states;
  for (const LinkState passed : {LinkState::kDown, LinkState::kInit, LinkState::kArmed}) {
    if (passed > from && passed < to && (is_infiniband_ || passed == LinkState::kDown))
      states.push_back(passed);
  }
  states.push_back(to);
  return states;
}

void Cable::train(LinkState goal, const std::vector<LinkState>& states, Duration takes,
                  const std::function<void(LinkState)>& step) {
  goal_ = goal;
  training_ = nullptr;
  if (takes == Duration::zero()) return step(states.back());
  training_ = Agenda::make_ticket();
  const Time end = world_.clock.now() + takes;
  const auto count = static_cast<Duration::rep>(states.size());
  for (Duration::rep at = 0; at < count; ++at) {
    world_.agenda.add({.due = end - takes / count * (count - 1 - at),
                       .run = [step, state = states[static_cast<std::size_t>(at)]] { step(state); },
                       .ticket = training_});
  }
}

void Cable::attach(CableEnd& end) { ends_.at(ends_[0] == nullptr ? 0 : 1) = &end; }

void Cable::detach(const CableEnd& end) {
  ends_.at(ends_[0] == &end ? 0 : 1) = nullptr;
  training_ = nullptr;
  condition_ = goal_;
}

std::shared_ptr<Cable> Cable::spare() const {
  auto copy = std::make_shared<Cable>(world_, is_infiniband_, rate_, goal_);
  copy->link_ = link_;
  copy->subnet = subnet;
  return copy;
}

CableEnd::CableEnd(std::shared_ptr<Cable> cable, bool is_disabled)
    : cable_(std::move(cable)), is_disabled_(is_disabled) {
  cable_->attach(*this);
}

void CableEnd::plug_into(std::shared_ptr<Cable> cable) {
  const bool changes_rate = cable->rate() != cable_->rate();
  std::exchange(cable_, std::move(cable))->detach(*this);
  cable_->attach(*this);
  if (changes_rate) follow_rate();
}

void CableEnd::take_step(LinkState link) {
  set_disabled(link == LinkState::kDisabled);
  cable_->set_condition(is_disabled_ ? cable_->goal() : link);
  follow_command();
  if (CableEnd* other = cable_->other_end(*this)) other->follow_command();
  follow_link();
  cable_->settle();
}

void CableEnd::set_link(LinkState link, Duration takes) {
  std::vector<LinkState> states =
      cable_->states_between(is_disabled_ ? LinkState::kDisabled : cable_->condition(), link);
  // The port is enabled at once, and only the training takes time.
  if (is_disabled_ && states.size() > 1) {
    take_step(states.front());
    states.erase(states.begin());
  }
  cable_->train(link == LinkState::kDisabled ? cable_->goal() : link, states, takes,
                [this](LinkState state) { take_step(state); });
}

}  // namespace hcafs::hw
