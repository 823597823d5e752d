#include "tools/hcafs/keyboard.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "hw/os/descriptor.h"

namespace hcafs::tools {
namespace {

// Returns false when the time is over, or when a signal arrives at `signals`.
bool read_until_quit_key(std::chrono::milliseconds span, const Descriptor& signals) {
  constexpr char kControlD = 4;
  const auto end = std::chrono::steady_clock::now() + span;
  pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {signals.get(), POLLIN, 0}};
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(end - std::chrono::steady_clock::now());
    if (left.count() <= 0 || poll(sources, 2, static_cast<int>(left.count())) <= 0 ||
        sources[1].revents != 0)
      return false;
    char key = 0;
    // The read fails if the terminal has gone.
    if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q' || key == kControlD)
      return true;
  }
}

}  // namespace

bool wait_for_quit_key(std::chrono::milliseconds span) {
  termios given{};
  if (isatty(STDOUT_FILENO) == 0 || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
      tcgetattr(STDIN_FILENO, &given) != 0) {
    std::this_thread::sleep_for(span);
    return false;
  }
  // A signal that ends or stops the process must wait until the terminal has its settings back.
  sigset_t held;
  sigset_t before;
  sigemptyset(&held);
  for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGTSTP, SIGWINCH})
    sigaddset(&held, number);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  termios single_keys = given;
  single_keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  single_keys.c_cc[VMIN] = 1;
  single_keys.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &single_keys);
  const bool quits = read_until_quit_key(span, Descriptor(signalfd(-1, &held, SFD_CLOEXEC)));
  tcsetattr(STDIN_FILENO, TCSANOW, &given);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return quits;
}

}  // namespace hcafs::tools
