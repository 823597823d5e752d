#include <atomic>
#include <csignal>
#include <thread>

#include "hw/util/numbers.h"
#include "mount/fuse/inode_table.h"
#include "tests/support/in_process.h"
#include "tests/support/rounds.h"

namespace hcafs::test {
namespace {

using EnduranceTest = MountTest;

TEST_F(EnduranceTest, MemoryAndDescriptorsStayFlatUnderReadersWritersAndHotPlug) {
  mount("--clock real");
  const auto descriptors = [&] { return output_of(fmt::format("ls /proc/{}/fd", daemon_->pid())); };
  const std::string at_rest = descriptors();
  std::atomic<int> begun = 0;
  const int cycles = rounds(400);
  std::vector<std::jthread> threads(66);
  for (std::size_t number = 0; number < threads.size(); ++number) {
    threads[number] = std::jthread([&, number] {
      const char* const files[] = {"a/ports/1/counters/port_xmit_data", "a/ib_stats/num_baddb",
                                   "/dev/rsc_dump/a", "a/device/vendor", "mlx5_1/ports/1/state"};
      for (int seen = 0; (seen = begun) < cycles; begun.wait(seen)) {
        const std::string outcome =
            number < 64 ? read(files[number % 5])
                        : write("/control", seen % 2 == 0 ? "link mlx5_1 down"
                                                          : "fault a/device/vendor delay=1ms");
        EXPECT_THAT(outcome, testing::AnyOf(Not(StartsWith("<")), "<ENOENT>", "<ENODEV>"));
      }
    });
  }
  std::uint64_t memory = 0;
  for (; begun < cycles; ++begun, begun.notify_all()) {
    ctl("plug connectx-7 name=a");
    EXPECT_EQ(read("a/hca_type"), "MT4129\n");
    ctl("unplug a");
    EXPECT_EQ(read("a/hca_type"), "<ENOENT>");
    if (begun == cycles / 4) memory = process_figure(daemon_->pid(), "VmRSS");
  }
  threads.clear();
  // The journal may still be filling.
  if (!is_sanitized()) {
    EXPECT_LT(process_figure(daemon_->pid(), "VmRSS"), memory + 2048);
  }
  EXPECT_EQ(descriptors(), at_rest);
}

TEST_F(EnduranceTest, KillingAnyPartLeavesNothingInTheWay) {
  const std::string busy =
      "while :; do hcafs ctl plug efa name=a; cat */fw_ver a/ports/1/state; hcafs ctl unplug a; "
      "cat mlx5_0/hw_rev || exit; done";
  const auto strike = [](const Child& watched, pid_t victim, int round) {
    const std::uint64_t moment = mix(1, static_cast<std::uint64_t>(round));
    EXPECT_TRUE(eventually([&] { return watched.out().size() >= moment % 200; }));
    const timespec jitter{0, static_cast<long>(moment % 20'000'000)};
    nanosleep(&jitter, nullptr);
    kill(victim, SIGKILL);
  };
  for (int round = 0; round < rounds(8); ++round) {
    mount();
    Child client(inside() + busy);
    Child other(inside() + busy);
    strike(client, -client.pid(), round);
    EXPECT_EQ(client.wait().status, 128 + SIGKILL);
    strike(other, daemon_->pid(), round + 1000);
    EXPECT_EQ(std::exchange(daemon_, nullptr)->wait().status, 128 + SIGKILL);
    other.wait();

    Child launcher("exec hcafs run -- bash -c " +
                   shell_quoted("cd /sys/class/infiniband; " + busy));
    strike(launcher, launcher.pid(), round + 2000);
    launcher.wait();
    EXPECT_TRUE(eventually([&] {
      return shell(fmt::format("grep -lE '^[0-9]+ .*\\) [^Z] [0-9]+ {} ' /proc/[0-9]*/stat",
                               launcher.pid()))
          .out.empty();
    }));
  }
}

using InodeTest = TreeTest;

TEST_F(InodeTest, InodesOfWhatHasGoneAreDroppedAndThenFreed) {
  load();
  fs::Vfs& vfs = simulation_->vfs();
  mount::InodeTable table(vfs.root());
  std::vector<mount::InodeId> path = {mount::InodeTable::kRoot};
  for (const char* name : {"sys", "class", "infiniband", "mlx5_0"})
    path.push_back(table.remember(path.back(), vfs.lookup(table.dentry(path.back()), name)));
  // With no time to spare, each slice of a pass compares one name.
  const auto reconcile = [&] {
    table.begin_pass(false);
    std::optional<std::vector<mount::Stale>> stale;
    while (!stale) stale = table.continue_pass(vfs, RealTime());
    return *stale;
  };
  reconcile();
  ctl("reset mlx5_0");
  const std::vector<mount::Stale> stale = reconcile();
  ASSERT_EQ(stale.size(), 1U);
  EXPECT_EQ(stale.front().name, "mlx5_0");
  for (const mount::InodeId id : path) table.forget(id, 1);
  EXPECT_EQ(table.size(), 1U);
}

}  // namespace
}  // namespace hcafs::test
