#include <malloc.h>

#include <atomic>
#include <thread>

#include "fs/vfs/reader.h"
#include "hw/host/driver.h"
#include "hw/ice/ice.h"
#include "hw/ice/ice_driver.h"
#include "tests/support/in_process.h"
#include "tests/support/rounds.h"

namespace hcafs::test {
namespace {

class HotPlugRace : public TreeTest {
 protected:
  // One random path from the top of sys to a file.
  void walk(std::uint64_t seed) const {
    fs::Vfs& vfs = simulation_->vfs();
    Result<fs::DentryPtr> dentry = find(seed % 4 == 0   ? "/sys/bus"
                                        : seed % 4 == 1 ? "/debug"
                                                        : "/sys/class");
    for (std::uint64_t depth = 0; dentry && (*dentry)->directory() != nullptr && depth < 12;
         ++depth) {
      const auto children = fs::children_of(vfs, *dentry);
      ASSERT_THAT(errno_text(children.code()), testing::AnyOf("", "<ENOENT>"));
      if (!children || children->empty()) return;
      dentry = fs::followed((*children)[mix(seed, depth) % children->size()]);
    }
    const int code = !dentry                             ? dentry.code()
                     : (*dentry)->directory() != nullptr ? 0
                                                         : fs::read_whole(vfs, *dentry).code();
    // All but the first three come from files that never give a value.
    const bool is_idle_power = dentry && (*dentry)->name == "autosuspend_delay_ms";
    ASSERT_THAT(errno_text(code), testing::AnyOf("", "<ENOENT>", "<ENODEV>", "<EINVAL>", "<EACCES>",
                                                 "<EOPNOTSUPP>", is_idle_power ? "<EIO>" : ""));
  }

  void read_dump() const {
    const std::string dump = read("/dev/rsc_dump/mlx5_0");
    ASSERT_THAT(dump, testing::AnyOf("<ENOENT>", "<ENODEV>", EndsWith("\xff\xfb")));
  }

  // Straight to the driver, as an interrupt would come, past the lock that commands take.
  void send_event(std::uint64_t seed) const {
    const hw::PciFunctionPtr function = simulation_->host().inventory().function({0, 0x3b, 0});
    const auto type = seed % 64 == 0 ? hw::AuxiliaryEvent::kCriticalError
                                     : static_cast<hw::AuxiliaryEvent::Type>(seed % 3);
    if (function) hw::ice_of(*function)->send({.type = type, .cause = 1U << 26});
  }

  void cycle(int number) const {
    ctl("plug e810 pci=3b:00.0");
    ctl("plug connectx-7");
    for (const char* line :
         {number % 2 == 0 ? "reset 3b:00.0 corer" : "protocol 3b:00.0 iwarp", "reset mlx5_0"})
      ASSERT_THAT(refusal(line), testing::AnyOf("", StartsWith("<EBUSY>")));
    ctl("unplug 3b:00.0");
    ctl("unplug mlx5_0");
    ASSERT_THAT(list(""), IsEmpty());
    ASSERT_THAT(list("/sys/bus/auxiliary/devices"), IsEmpty());
  }
};

TEST_F(HotPlugRace, EventsResetsAndPluggingLeaveNothingBehind) {
  load("devices: []");
#ifndef NDEBUG
  // A cycle is far slower unoptimised and under a sanitizer.
  const int cycles = rounds(1'000);
#else
  const int cycles = rounds(10'000);
#endif
  std::size_t memory = 0;
  std::vector<std::jthread> threads;
  // Each does a few steps for each cycle, so that none starves the others.
  std::atomic<int> begun = 0;
  const auto keep_doing = [&](int steps, const std::function<void(std::uint64_t)>& step) {
    threads.emplace_back([&, steps, step, seed = threads.size()]() mutable {
      for (int seen = 0; (seen = begun) < cycles && !HasFailure(); begun.wait(seen)) {
        for (int at = 0; at < steps; ++at) step(seed = mix(seed, 0U));
      }
    });
  };
  for (int walker = 0; walker < 2; ++walker) keep_doing(1, [&](std::uint64_t seed) { walk(seed); });
  keep_doing(2, [&](std::uint64_t) { read_dump(); });
  for (int sender = 0; sender < 2; ++sender)
    keep_doing(30, [&](std::uint64_t seed) { send_event(seed); });
  for (; begun < cycles && !HasFailure(); ++begun, begun.notify_all()) {
    cycle(begun);
    if (begun == cycles / 4) memory = mallinfo2().uordblks;
  }
  begun = cycles;
  begun.notify_all();
  threads.clear();
  EXPECT_EQ(simulation_->host().auxiliary_bus().numbers_in_use(), 0U);
  EXPECT_THAT(simulation_->host().inventory().functions(), IsEmpty());
  EXPECT_EQ(simulation_->host().world().agenda.size(), 0U);
  EXPECT_LE(mallinfo2().uordblks, memory + 2 * Journal::kMaxBytes);
  EXPECT_EQ(ctl("plug e810"), "irdma0 ca00:01:00.0\n");
  EXPECT_EQ(read("/debug/ca00:01:00.0/aux_id") + read("/debug/ca00:01:00.0/rdma_vectors"),
            "1\n20\n");
  EXPECT_THAT(list("/dev/infiniband"),
              ElementsAre("by-ibdev", "by-path", "rdma_cm", "umad0", "uverbs0"));
}

}  // namespace
}  // namespace hcafs::test
