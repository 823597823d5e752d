#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "hw/data/built_in.h"
#include "hw/util/text.h"
#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

class StatusTest : public MountTest {
 protected:
  [[nodiscard]] std::string troubles() const {
    return sh(R"(hcafs status --json | jq -r '.troubles[] | .subject + ": " + .trouble')");
  }
};

TEST_F(StatusTest, NoPresetHasTrouble) {
  for (const std::string& preset : hw::built_in_names("presets")) {
    mount("--preset " + preset);
    EXPECT_EQ(troubles(), "") << preset;
    stop_daemon();
  }
}

TEST_F(StatusTest, EachTroubleShowsUntilItEnds) {
  mount();
  for (const auto& [strike, trouble, end] : std::vector<std::array<std::string, 3>>{
           {"sm down", "sm: the subnet manager is down", "sm up"},
           {"temperature mlx5_0 110", "mlx5_0: it is at 110 C, and 105 C is critical",
            "temperature mlx5_0 104"},
           {"module mlx5_0/1 hot", "mlx5_0/1: its module has overheated", "module mlx5_0/1 in"},
           {"module mlx5_1/1 out", "mlx5_1/1: its module is unplugged", "module mlx5_1/1 in"},
           {"netdev ib0 down", "mlx5_0/1: its interface ib0 is down", "netdev ib0 up"},
           {"pause mlx5_1/1 rx=1000/s", "mlx5_1/1: pause frames hold back",
            "pause mlx5_1/1 rx=0/s"},
           {"error mlx5_0/1 out_of_sequence rate=5/s", "mlx5_0/1: the error rq_num_oos keeps",
            "error mlx5_0/1 out_of_sequence rate=0/s"},
           {"error mlx5_0/1 rnr_retry_exceeded qp=0x48", "queue pairs has failed",
            "qp destroy mlx5_0 0x48"},
           {"aer mlx5_0 BadTLP count=3", "mlx5_0: it has had correctable PCIe errors: 3 BadTLP",
            "restore"}}) {
    ctl(strike);
    EXPECT_THAT(troubles(), HasSubstr(trouble)) << strike;
    ctl(end);
    EXPECT_EQ(troubles(), "") << end;
  }
}

TEST_F(StatusTest, ALinkBetweenSwitchesShowsOnceWhenItIsDeadOrNarrow) {
  mount_topology("devices: [connectx-7]\nfabric: {leaves: 2, spines: 2}");
  ctl("link lid:4/63 down");
  EXPECT_EQ(troubles(), "lid:1/1: its link to lid:4/63 is down\n");
  ctl("link lid:4/63 up");
  EXPECT_EQ(troubles(), "");
  ctl("rate lid:4/63 1X");
  EXPECT_EQ(troubles(), "lid:1/1: its link to lid:4/63 runs at 1X NDR instead of 4X NDR\n");
}

// `hcafs status --watch` in the foreground of a terminal of 80 columns and 24 lines.
class Watcher {
 public:
  explicit Watcher(const std::string& prefix)
      : terminal_(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
    std::array<char, 64> name{};
    const winsize window{.ws_row = 24, .ws_col = 80};
    EXPECT_EQ(unlockpt(terminal_.get()), 0);
    EXPECT_EQ(ptsname_r(terminal_.get(), name.data(), name.size()), 0);
    EXPECT_EQ(ioctl(terminal_.get(), TIOCSWINSZ, &window), 0);
    child_ = std::make_unique<Child>(
        fmt::format("{0}setsid -wc hcafs status --watch <> {1} >&0; exit $?", prefix, name.data()));
  }

  // Waits until a whole frame has been drawn and the program waits for a key.
  std::string first_frame() {
    std::string shown;
    EXPECT_TRUE(eventually([&] {
      std::array<char, 4096> bytes{};
      if (const ssize_t size = ::read(terminal_.get(), bytes.data(), bytes.size()); size > 0)
        shown.append(bytes.data(), static_cast<std::size_t>(size));
      return shown.find("\x1b[J") != std::string::npos && !echoes();
    }));
    return shown.substr(0, shown.find("\x1b[J"));
  }

  int status_after(std::string_view keys) {
    EXPECT_TRUE(terminal_.write_all(keys));
    return child_->wait(20).status;
  }

  [[nodiscard]] bool echoes() const {
    termios settings{};
    return tcgetattr(terminal_.get(), &settings) == 0 && (settings.c_lflag & ECHO) != 0;
  }

 private:
  Descriptor terminal_;
  std::unique_ptr<Child> child_;
};

TEST_F(StatusTest, WatchSaysWhatItHasNoRoomFor) {
  mount_topology("devices: [{model: connectx-7, count: 40}]");
  ctl("sm down");
  ctl("fault mlx5_1/ports/1/hw_counters/out_of_buffer errno=EIO");
  Watcher watcher(inside());
  const std::string frame = watcher.first_frame();
  EXPECT_THAT(frame, ContainsRegex("STATE +PHYSICAL +RATE .*TX +RX"));
  EXPECT_THAT(frame, ContainsRegex("Widen the window to [0-9]+ columns to see MODEL, LINK"));
  EXPECT_THAT(frame, AllOf(HasSubstr(" more lines)"), HasSubstr("the subnet manager is down"),
                           HasSubstr("out_of_buffer")));
  const std::vector<std::string> lines = split(frame, '\n');
  EXPECT_LT(lines.size(), 24U);
  for (const std::string& line : lines) EXPECT_LT(line.rfind("\x1b[K"), 80U) << line;
  EXPECT_EQ(watcher.status_after("q"), 0);
}

TEST_F(StatusTest, WatchEndsOnAKeyAndRestoresTheTerminal) {
  mount();
  for (const auto& [keys, status] : {std::pair("xq", 0), {"\x04", 0}, {"\x03", 128 + SIGINT}}) {
    Watcher watcher(inside());
    watcher.first_frame();
    EXPECT_EQ(watcher.status_after(keys), status);
    EXPECT_TRUE(watcher.echoes());
  }
}

}  // namespace
}  // namespace hcafs::test
