#include <latch>
#include <thread>

#include "hw/ice/ice.h"
#include "hw/ice/irdma.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

TEST(IceEvents, UnplugWaitsForARunningHandlerAndNoneStartsAfterIt) {
  hw::AuxiliaryBus bus;
  Guarded<std::string> order;
  const auto note = [&](const char* what) { order.with([&](std::string& text) { text += what; }); };
  std::latch handling(1);
  std::latch unplugging(1);
  const auto linger = [&](hw::ResetKind) {
    handling.count_down();
    unplugging.wait();
    // Every chance for an unplug that does not wait to get ahead.
    for (int turn = 0; turn < 10'000; ++turn) std::this_thread::yield();
    note("handled ");
    return Status();
  };
  hw::Ice ice(bus, {.cpus = 4, .vectors = 64},
              {.register_rdma = [](hw::Protocol) { return Status(); },
               .unregister_rdma = [&] { note("removed"); },
               .mtu = [] { return 1500U; },
               .request_reset = linger,
               .record = [](std::string_view) {}});
  ASSERT_TRUE(ice.init());

  const std::jthread sender([&] {
    EXPECT_TRUE(ice.send({.type = hw::AuxiliaryEvent::kCriticalError, .cause = 1U << 26}));
  });
  handling.wait();
  unplugging.count_down();
  ice.unplug();

  EXPECT_EQ(order.get(), "handled removed");
  EXPECT_FALSE(ice.send({hw::AuxiliaryEvent::kMtuChanged}));
}

}  // namespace
}  // namespace hcafs::test
