#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using ControlFileTest = MountTest;

constexpr const char* kErrors = "mlx5_0/ports/1/counters/port_xmit_wait";

TEST_F(ControlFileTest, TakesCommandsAsShellsWriteThem) {
  mount();
  const std::string line = fmt::format("counter {} add 1", kErrors);
  sh(fmt::format(R"(c=$HCAFS_MOUNT/control
echo '{0}' > $c; printf '{0}' > $c; echo '{0}' | tee $c; printf '\xef\xbb\xbf{0}\r\n\r\n' >> $c
cat > $c <<END
# two more
{0}
{0}
END
yes '{0}' | head -20000 > {1}; cat {1} > $c; dd if={1} of=$c bs=4096)",
                 line, temp_ / "long"));
  EXPECT_EQ(number(kErrors), 40006U);
}

TEST_F(ControlFileTest, ABadLineFailsTheWriteAndStopsThere) {
  mount();
  EXPECT_EQ(write("/control",
                  fmt::format("counter {0} add 1\nlink mlx5_9/1 up\ncounter {0} add 1\n", kErrors)),
            "<ENOENT>");
  EXPECT_THAT(read("/control"), StartsWith("error: line 2: unknown device \"mlx5_9\""));
  EXPECT_EQ(number(kErrors), 1U);
  const Outcome outcome = shell(inside() + "hcafs ctl link mlx5_0/1 sideways");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, StartsWith("hcafs: unknown link state \"sideways\""));
}

TEST_F(ControlFileTest, ConcurrentWritersEachGetTheirOwnResult) {
  mount();
  std::vector<std::jthread> writers(8);
  for (std::size_t number = 0; number < writers.size(); ++number) {
    writers[number] = std::jthread([&, number] {
      const Descriptor control = open("/control", O_RDWR);
      for (int round = 0; round < 100; ++round) {
        EXPECT_EQ(write_once(control, fmt::format("link mlx5_{}/1 up\n", number)),
                  number < 2 ? "" : "<ENOENT>");
        EXPECT_THAT(read_once(control),
                    HasSubstr(number < 2 ? "ok" : fmt::format("device \"mlx5_{}\"", number)));
      }
    });
  }
}

TEST_F(ControlFileTest, ScenariosRunByThemselvesOnTheRealClockAndTailFollows) {
  mount("--clock real --scenario " +
        temp_.write("late.scn", "clock pause\nat 1h link mlx5_0/1 down\n"));
  const Child tail("exec tail -s 0.01 -f " + path("/events"));
  ctl("clock speed 100000");
  ctl("clock resume");
  EXPECT_TRUE(
      eventually([&] { return tail.out().find("mlx5_0/1 link down\n") != std::string::npos; }));
}

TEST_F(ControlFileTest, TheTraceSaysWhoReadWhat) {
  const std::string trace = temp_ / "trace";
  mount_topology(
      "devices: [{model: efa, name: 'a\"b', files: {\"x\\ny\": {errno: EINVAL}}}, connectx-7]",
      "--trace " + trace);
  EXPECT_EQ(read("a\"b/x\ny"), "<EINVAL>");
  EXPECT_EQ(write("mlx5_0/node_desc", "abc"), "");
  EXPECT_EQ(
      output_of(fmt::format(
          "jq -c 'select(.device) | [.op, .device, .path[-3:], .errno, .bytes, .pid == {}]' {}",
          getpid(), trace)),
      R"(["open","a\"b","x\ny",null,0,true]
["read","a\"b","x\ny","EINVAL",0,true]
["open","mlx5_0","esc",null,0,true]
["write","mlx5_0","esc",null,3,true]
)");
}

}  // namespace
}  // namespace hcafs::test
