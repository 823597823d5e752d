#include "mount/launch/descendants.h"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "hw/util/text.h"

namespace hcafs::mount {

Descendants::Descendants(Descriptor reports, int signals, pid_t command)
    : reports_(std::move(reports)), signals_(signals), command_(command) {
  report(command);
}

void Descendants::report(int value) const {
  send(reports_.get(), &value, sizeof(value), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void Descendants::watch(EventLoop& loop, std::function<void()> on_change) {
  loop.watch(signals_, [this, on_change = std::move(on_change)] {
    constexpr unsigned kEnding[] = {SIGTERM, SIGINT, SIGHUP};
    // While the launcher is there, signals are for it to pass on.
    for (signalfd_siginfo info{}; read(signals_, &info, sizeof(info)) == sizeof(info);)
      are_gone_ = are_gone_ || (!reports_ && is_one_of(kEnding, info.ssi_signo));
    reap(false);
    if (status_) on_change();
  });
  // The launcher sends nothing, so this means that it was killed. The command goes the same way.
  loop.watch(reports_.get(), [this, &loop] {
    loop.unwatch(reports_.get());
    if (!status_) kill(command_, SIGKILL);
  });
}

void Descendants::reap(bool waits) {
  while (true) {
    int status = 0;
    const pid_t child = waitpid(-1, &status, WUNTRACED | (waits && !status_ ? 0 : WNOHANG));
    are_gone_ = are_gone_ || child < 0;
    if (child <= 0) return;
    if (child != command_ || status_) continue;
    if (WIFSTOPPED(status)) report(status);
    if (WIFEXITED(status) || WIFSIGNALED(status)) status_ = status;
  }
}

void Descendants::release_launcher(EventLoop& loop, int wait_status, const Descriptor& nothing) {
  setsid();
  dup2(nothing.get(), STDERR_FILENO);
  [[maybe_unused]] const int moved = chdir("/");
  report(wait_status);
  loop.unwatch(reports_.get());
  reports_.close();
}

}  // namespace hcafs::mount
