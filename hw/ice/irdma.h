#pragma once

#include "hw/ice/ice.h"

namespace hcafs::hw {

// The half of an E810 function that the irdma driver owns. Its probe is what registers the RDMA
// device.
class Irdma {
 public:
  struct State {
    bool bound = false;
    std::uint32_t mtu = 0;
    Qos qos;
    // This is set from IIDC_EVENT_BEFORE_TC_CHANGE to IIDC_EVENT_AFTER_TC_CHANGE, while the queue
    // pairs are suspended.
    bool tc_change_pending = false;
    std::uint64_t events_handled = 0;
  };

  explicit Irdma(Ice& ice) : ice_(ice) {}

  [[nodiscard]] AuxiliaryDriver driver();
  [[nodiscard]] State state() const { return state_.get(); }

 private:
  Status probe();
  void remove();
  void handle(const AuxiliaryEvent& event);
  void change_mtu();
  void suspend();
  void resume();
  void recover(const AuxiliaryEvent& event);
  void delete_qsets();

  Ice& ice_;
  Guarded<State> state_;
};

}  // namespace hcafs::hw
