#pragma once

#include <array>
#include <functional>
#include <memory>

#include "hw/host/link.h"
#include "hw/sim/agenda.h"

namespace hcafs::hw {

class CableEnd;
class World;

// The state of one link, for both of its ends. A port with nothing simulated behind it, such as an
// Ethernet port or a virtual function, has a cable with only one end.
class Cable {
 public:
  // The link starts in the state `condition`.
  Cable(World& world, bool is_infiniband, Rate rate, LinkState condition)
      : world_(world),
        is_infiniband_(is_infiniband),
        rate_(rate),
        goal_(condition),
        condition_(condition),
        link_(condition) {}

  // How far the link has come. It is never kDisabled, which is the state of one end.
  [[nodiscard]] LinkState link() const { return link_; }
  // How far the cable itself lets the link come. It differs from the goal during training.
  [[nodiscard]] LinkState condition() const { return condition_; }
  // The condition that the latest link command asked for.
  [[nodiscard]] LinkState goal() const { return goal_; }
  // The rate at which the link runs while it is up.
  [[nodiscard]] Rate rate() const { return rate_; }
  [[nodiscard]] CableEnd* other_end(const CableEnd& end) const {
    return ends_[0] == &end ? ends_[1] : ends_[0];
  }

  void set_rate(Rate rate);
  // Moves the link to the highest state that the cable, both ends and the subnet manager allow.
  void settle();
  // The same for a cable that has just been made. It does not tell the ends.
  void settle_silently();
  // Drops the link, and lets it come up again at once.
  void retrain();
  // Takes the link back to INIT, until it next settles.
  void hold_at_init() { enter(LinkState::kInit); }

  // Returns the states that a link passes on its way up or down, with `to` as the last.
  [[nodiscard]] std::vector<LinkState> states_between(LinkState from, LinkState to) const;
  // Cancels any earlier training, and calls `step` for each state. The calls are spread evenly over
  // `takes`.
  void train(LinkState goal, const std::vector<LinkState>& states, Duration takes,
             const std::function<void(LinkState)>& step);
  void set_condition(LinkState condition) { condition_ = condition; }
  // Lowers both the condition and the goal to `most`.
  void limit_to(LinkState most) {
    goal_ = std::min(goal_, most);
    condition_ = std::min(condition_, most);
  }

  void attach(CableEnd& end);
  // Ends any training, since its steps may refer to that end.
  void detach(const CableEnd& end);
  // Returns a cable in the same state, with no ends.
  [[nodiscard]] std::shared_ptr<Cable> spare() const;

  // The name of its InfiniBand subnet.
  std::string subnet;
  // Whether the fabric has a path from this link to the subnet manager.
  std::function<bool()> reaches_manager = [] { return true; };

 private:
  [[nodiscard]] LinkState next_link() const;
  void enter(LinkState link);

  World& world_;
  bool is_infiniband_;
  Rate rate_;
  LinkState goal_;
  LinkState condition_;
  LinkState link_;
  Agenda::Ticket training_;
  std::array<CableEnd*, 2> ends_{};
};

// A port as its cable sees it. It is a port of a simulated host, or of another node of the fabric.
class CableEnd {
 public:
  CableEnd(std::shared_ptr<Cable> cable, bool is_disabled);
  virtual ~CableEnd() { cable_->detach(*this); }
  CableEnd(const CableEnd&) = delete;
  CableEnd& operator=(const CableEnd&) = delete;

  [[nodiscard]] Cable& cable() const { return *cable_; }
  // Whether the port has been disabled, as by `ibportstate disable`.
  [[nodiscard]] bool is_disabled() const { return is_disabled_; }

  // Disables this port, or enables it and sets the condition of its cable. A link on its way up
  // spends `takes` in equal parts on each of the states that it passes.
  void set_link(LinkState link, Duration takes = {});
  // Leaves the present cable for `cable`. The caller settles the link afterwards.
  void plug_into(std::shared_ptr<Cable> cable);
  // Plugs `other` into the free end of this port's cable.
  void connect(CableEnd& other) const { other.plug_into(cable_); }

  // The highest state that this end lets the link have.
  [[nodiscard]] virtual LinkState highest_link() const = 0;
  // False while the node takes no part in the fabric, as when its driver has let go of it.
  [[nodiscard]] virtual bool is_driven() const = 0;
  // The state of the link as management datagrams find it.
  [[nodiscard]] virtual LinkState link_on_fabric() const = 0;

  // The cable calls these after a change.
  virtual void follow_link() = 0;
  virtual void follow_rate() = 0;
  // This is called after each step of a link command for either end, before the link follows.
  virtual void follow_command() {}

 protected:
  virtual void set_disabled(bool is_disabled) { is_disabled_ = is_disabled; }

 private:
  void take_step(LinkState link);

  std::shared_ptr<Cable> cable_;
  bool is_disabled_;
};

}  // namespace hcafs::hw
