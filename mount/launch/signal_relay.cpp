#include "mount/launch/signal_relay.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

#include "hw/os/process.h"

namespace hcafs::mount {
namespace {

Descriptor controlling_terminal() {
  return Descriptor(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

// A shell with job control makes each job a process group in its own session.
bool leads_a_job() {
  return getpgrp() == getpid() && getsid(0) != getpid() &&
         static_cast<bool>(controlling_terminal());
}

bool is_stopped(const char* stat_path) {
  std::array<char, 128> bytes{};
  const Descriptor file(open(stat_path, O_RDONLY | O_CLOEXEC));
  if (read(file.get(), bytes.data(), bytes.size() - 1) <= 0) return false;
  const std::string_view text(bytes.data());
  const std::size_t state = text.rfind(") ") + 2;
  return state < text.size() && (text[state] == 'T' || text[state] == 't');
}

// Someone may continue or kill the command alone, which does not wake the stopped launcher. This
// starts a process that then continues us.
pid_t start_waker(pid_t command) {
  constexpr int kPollMilliseconds = 100;
  if (!check_own_proc()) return -1;
  const std::string stat_path = fmt::format("/proc/{}/stat", command);
  const pid_t launcher = getpid();
  const pid_t waker = fork();
  if (waker != 0) return waker;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close_all_but({});
  while (getppid() == launcher) {
    poll(nullptr, 0, kPollMilliseconds);
    if (!is_stopped(stat_path.c_str())) kill(launcher, SIGCONT);
  }
  _exit(0);
}

// As process 1 of a container, the launcher inherits the orphans of processes started beside it.
void reap_orphans(pid_t server) {
  while (getpid() == 1) {
    siginfo_t ended{};
    waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid == 0 || ended.si_pid == server) return;
    waitpid(ended.si_pid, nullptr, 0);
  }
}

}  // namespace

Result<SignalRelay> SignalRelay::start() {
  SignalRelay signals;
  sigset_t all;
  sigfillset(&all);
  for (const int own_fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, own_fault);
  signals.descriptor_ = Descriptor(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals.descriptor_) return system_failure("signalfd");
  pthread_sigmask(SIG_BLOCK, &all, &signals.mask_);
  // While it is ignored, a child leaves no status.
  signals.on_child_ = signal(SIGCHLD, SIG_DFL);
  return signals;
}

void SignalRelay::restore() const {
  static_cast<void>(signal(SIGCHLD, on_child_));
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

void SignalRelay::pass_on_signals() {
  for (signalfd_siginfo info{}; read(descriptor(), &info, sizeof(info)) == sizeof(info);) {
    const auto number = static_cast<int>(info.ssi_signo);
    const auto sender = static_cast<pid_t>(info.ssi_pid);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) was_asked_to_stop_ = true;
    if (number == SIGCONT) was_asked_to_stop_ = false;
    // What the terminal sends goes to the command as well, but for a hangup, which only the leader
    // of a session gets.
    const bool is_for_us_alone = info.ssi_code <= SI_USER
                                     ? sender != getpid() && sender != command_ && sender != waker_
                                     : number == SIGHUP && getsid(0) == getpid();
    if (is_for_us_alone && number != SIGCHLD) kill(command_, number);
  }
}

void SignalRelay::stop_with_command() {
  const Descriptor terminal = controlling_terminal();
  const pid_t foreground = tcgetpgrp(terminal.get());
  waker_ = start_waker(command_);
  static_cast<void>(raise(SIGSTOP));
  // `fg` gives the terminal to our group, but a command that is a shell has made its own.
  if (foreground == getpgid(command_) && tcgetpgrp(terminal.get()) == getpgrp())
    tcsetpgrp(terminal.get(), foreground);
  if (waker_ > 0) {
    kill(waker_, SIGKILL);
    waitpid(waker_, nullptr, 0);
  }
  pass_on_signals();
  waker_ = -1;
}

int SignalRelay::relay(pid_t server, const Descriptor& reports) {
  int status = 0;
  for (ssize_t size = read(reports.get(), &command_, sizeof(command_)); size != 0;) {
    std::array waits{pollfd{descriptor(), POLLIN, 0}, pollfd{reports.get(), POLLIN, 0}};
    poll(waits.data(), waits.size(), -1);
    pass_on_signals();
    reap_orphans(server);
    size = recv(reports.get(), &status, sizeof(status), MSG_DONTWAIT);
    if (size <= 0) continue;
    if (!WIFSTOPPED(status)) return status;
    // A shell with job control waits for us, and top or su answer Ctrl-Z with a SIGSTOP of their
    // own. Any other SIGSTOP is for the command alone.
    if (WSTOPSIG(status) != SIGSTOP || was_asked_to_stop_ || leads_a_job()) stop_with_command();
  }
  waitpid(server, &status, 0);
  return status;
}

}  // namespace hcafs::mount
