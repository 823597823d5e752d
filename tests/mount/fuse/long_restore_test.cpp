#include <csignal>

#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

// A host so large that `restore` takes many slices.
class LongRestoreTest : public MountTest {
 protected:
  void mount_large_host(const std::string& options = "") {
    mount_topology(
        "{devices: [{model: connectx-7, count: 3000}], setup: [link mlx5_1 down, at 1h link mlx5_1 "
        "up]}",
        options);
  }

  // The last device is the first to go and the last to come back.
  [[nodiscard]] bool has_last_device() const { return read("mlx5_2999/hw_rev") == "0\n"; }

  // Returns the caller of a `restore`, once a read has been answered in the middle of it.
  [[nodiscard]] std::unique_ptr<Child> begin_restore() const {
    auto caller = std::make_unique<Child>("echo restore > " + path("/control"));
    EXPECT_TRUE(eventually([&] { return !has_last_device(); }));
    return caller;
  }

  [[nodiscard]] Snapshot state() const {
    Snapshot all = {{"schedule", ctl("schedule")}, {"clock", ctl("clock")}};
    for (const char* name : {"/events", "/debug/status.json", "mlx5_2999/node_guid"})
      all[name] = read(name);
    return all;
  }
};

TEST_F(LongRestoreTest, ItBringsBackTheWholeHostEvenIfItsCallerIsKilled) {
  mount_large_host();
  const Snapshot at_start = state();
  ctl("unplug mlx5_7\nplug e810\nlink mlx5_9 down\nclock advance 2h");
  const auto caller = begin_restore();
  caller->signal(SIGKILL);
  EXPECT_EQ(caller->wait().status, 128 + SIGKILL);
  EXPECT_TRUE(eventually([&] { return has_last_device(); }));
  EXPECT_TRUE(state() == at_start);
}

TEST_F(LongRestoreTest, CommandsWaitForItAndScheduledLinesDoNotRun) {
  mount_large_host("--clock real");
  ctl("every 1ms counter mlx5_2999/ports/1/counters/symbol_error add 1");
  const auto caller = begin_restore();
  ctl("link mlx5_2999 down");
  EXPECT_EQ(caller->wait().status, 0);
  EXPECT_EQ(read("mlx5_2999/ports/1/state"), "1: DOWN\n");
  EXPECT_EQ(read("mlx5_2999/ports/1/counters/symbol_error"), "0\n");
  EXPECT_THAT(ctl("clock"), HasSubstr("running"));
  // A line that had run without its device would have logged a warning.
  EXPECT_THAT(stop_daemon().err, Not(HasSubstr("mlx5_2999")));
}

TEST_F(LongRestoreTest, AWriteToADeviceThatIsBackWaitsForIt) {
  mount_large_host();
  const Descriptor old = open("mlx5_0/hw_rev");
  const auto caller = begin_restore();
  ASSERT_TRUE(eventually([&] {
    return read_once(old, 16, 0) == "<ENODEV>" && read("/sys/class/net/ib0/type") == "32\n";
  }));
  EXPECT_EQ(write("/sys/class/net/ib0/mtu", "1400"), "");
  EXPECT_TRUE(has_last_device());
  EXPECT_EQ(caller->wait().status, 0);
  EXPECT_EQ(read("/sys/class/net/ib0/mtu"), "1400\n");
}

TEST_F(LongRestoreTest, SigtermEndsTheDaemonInTheMiddleOfIt) {
  mount_large_host();
  const auto caller = begin_restore();
  EXPECT_EQ(stop_daemon().status, 0);
  EXPECT_THAT(caller->wait().err, HasSubstr("not connected"));
}

}  // namespace
}  // namespace hcafs::test
