#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

using EventTest = TreeTest;

// Whatever a command does, the kernel's cache and the subscribers must hear of it.
TEST_F(EventTest, EachChangeEmitsAnEventAndEachNewNameMovesTheGeneration) {
  load(
      "devices: [{model: connectx-7, infiniband: {pkey_table: 2}}, {model: e810, pci: '3b:00.0'}]");
  hw::World& world = simulation_->host().world();
  int events = 0;
  const auto subscription = world.subscribe([&](const hw::Event&) { ++events; });
  const auto names_in = [](Snapshot files) {
    for (auto& [path, text] : files) text.clear();
    return files;
  };
  Snapshot before = snapshot("/sys");
  for (const char* line : {"link mlx5_0 init",
                           "link mlx5_0 up",
                           "rate mlx5_0 1X",
                           "lid mlx5_0 9",
                           "sm lid 4",
                           "pkey mlx5_0 add 0x8001",
                           "address irdma0 add 192.0.2.1",
                           "netdev ib0 down",
                           "netdev ib0 mtu 1500",
                           "netdev ib0 rename rail0",
                           "write mlx5_0/node_desc a",
                           "counter mlx5_0/ports/1/counters/symbol_error add 1",
                           "error mlx5_0 rnr_sent",
                           "vfs irdma0 1",
                           "vfs irdma0 0",
                           "protocol irdma0 iwarp",
                           "unbind ice.iwarp.1",
                           "bind ice.iwarp.1",
                           "ice unplug irdma0",
                           "ice deinit 3b:00.0",
                           "rename mlx5_0 a",
                           "reset a fails",
                           "unbind ca00:01:00.0",
                           "unplug 3b:00.0"}) {
    const std::uint64_t generation = world.generation();
    events = 0;
    ctl(line);
    Snapshot after = snapshot("/sys");
    EXPECT_NE(before, after) << line;
    EXPECT_GT(events, 0) << line;
    EXPECT_TRUE(names_in(before) == names_in(after) || world.generation() > generation) << line;
    before = std::move(after);
  }
}

}  // namespace
}  // namespace hcafs::test
