#include <atomic>
#include <deque>
#include <thread>

#include "hw/ice/ice.h"
#include "hw/ice/irdma.h"
#include "tests/support/rounds.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

TEST(IceRace, NoEventReachesADriverThatIsNotBound) {
  hw::AuxiliaryBus bus;
  std::atomic<bool> is_registered = false;
  std::atomic<int> resets = 0;
  hw::Ice ice(bus, {.cpus = 4, .vectors = 64},
              {.register_rdma =
                   [&](hw::Protocol) {
                     is_registered = true;
                     return Status();
                   },
               .unregister_rdma = [&] { is_registered = false; },
               .mtu = [] { return 1500U; },
               .request_reset =
                   [&](hw::ResetKind) {
                     EXPECT_TRUE(is_registered);
                     ++resets;
                     return Status();
                   },
               .record = [](std::string_view) {}});
  std::deque<std::jthread> senders;
  for (unsigned sender = 0; sender < 3; ++sender) {
    senders.emplace_back([&, sender](const std::stop_token& stop) {
      for (unsigned at = sender; !stop.stop_requested(); ++at, std::this_thread::yield())
        ice.send({.type = static_cast<hw::AuxiliaryEvent::Type>(at % 4), .cause = 1U << 26});
    });
  }
  for (int cycle = 0; cycle < rounds(1'000) || resets == 0; ++cycle) {
    ASSERT_TRUE(ice.init());
    std::this_thread::yield();
    ice.unplug();
    ASSERT_TRUE(ice.plug());
    ice.deinit();
  }
  senders.clear();
  EXPECT_EQ(bus.numbers_in_use(), 0U);
  EXPECT_THAT(bus.devices(), IsEmpty());
  EXPECT_THAT(ice.state().qsets, IsEmpty());
}

}  // namespace
}  // namespace hcafs::test
