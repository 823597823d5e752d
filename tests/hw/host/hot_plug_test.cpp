#include <malloc.h>

#include "fs/vfs/reader.h"
#include "hw/host/driver.h"
#include "hw/ice/ice.h"
#include "hw/ice/ice_driver.h"
#include "tests/support/in_process.h"
#include "tests/support/rounds.h"

namespace hcafs::test {
namespace {

class HotPlugTest : public TreeTest {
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

  // The event goes straight to the driver, as an interrupt would.
  void send_event(std::uint64_t seed) const {
    const hw::PciFunctionPtr function = simulation_->host().pci_bus().find({0, 0x3b, 0});
    const auto type = seed % 64 == 0 ? hw::AuxiliaryEvent::kCriticalError
                                     : static_cast<hw::AuxiliaryEvent::Type>(seed % 3);
    if (function) hw::ice_of(*function->adapter())->send({.type = type, .cause = 1U << 26});
  }

  // Reads and interrupts come between the commands.
  void cycle(int number) {
    const auto run = [&](const char* line) {
      ASSERT_THAT(refusal(line), testing::AnyOf("", StartsWith("<EBUSY>")));
      seed_ = mix(seed_, 0U);
      if (seed_ % 3 == 0) walk(seed_ / 3);
      if (seed_ % 3 == 1) read_dump();
      for (unsigned event = 0; event < 10; ++event) send_event(mix(seed_, event));
    };
    for (const char* line : {"plug e810 pci=3b:00.0", "plug connectx-7",
                             number % 2 == 0 ? "reset 3b:00.0 corer" : "protocol 3b:00.0 iwarp",
                             "reset mlx5_0", "unplug 3b:00.0", "unplug mlx5_0"})
      run(line);
    ASSERT_THAT(list(""), IsEmpty());
    ASSERT_THAT(list("/sys/bus/auxiliary/devices"), IsEmpty());
  }

  std::uint64_t seed_ = 0;
};

TEST_F(HotPlugTest, EventsResetsAndPluggingLeaveNothingBehind) {
  load("devices: []");
#ifndef NDEBUG
  // A cycle is far slower unoptimised and under a sanitizer.
  const int cycles = rounds(1'000);
#else
  const int cycles = rounds(10'000);
#endif
  std::size_t memory = 0;
  for (int number = 0; number < cycles && !HasFailure(); ++number) {
    cycle(number);
    if (number == cycles / 4) memory = mallinfo2().uordblks;
  }
  EXPECT_EQ(simulation_->host().auxiliary_bus().numbers_in_use(), 0U);
  EXPECT_THAT(simulation_->host().pci_bus().functions(), IsEmpty());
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
