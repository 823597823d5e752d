#include "tests/support/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <boost/filesystem/operations.hpp>
#include <csignal>
#include <fstream>
#include <thread>

#include "hw/os/process.h"
#include "tests/support/no_fuse.h"

namespace hcafs::test {
namespace {

Descriptor capture_file() {
  Descriptor file(memfd_create("output", MFD_CLOEXEC));
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string contents(const Descriptor& file) {
  return *read_file("/proc/self/fd/" + std::to_string(file.get()));
}

bool has_ended(const Descriptor& process, int milliseconds) {
  pollfd ended{process.get(), POLLIN, 0};
  return poll(&ended, 1, milliseconds) == 1;
}

}  // namespace

std::string program() {
  const char* sanitized = secure_getenv("HCAFS_SANITIZED");
  return sanitized != nullptr ? sanitized : HCAFS_PROGRAM;
}

bool is_sanitized() { return program() != HCAFS_PROGRAM; }

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\nout: " << outcome.out
                << "\nerr: " << outcome.err;
}

Child::Child(const std::string& command) : out_(capture_file()), err_(capture_file()) {
  const std::string folder = boost::filesystem::path(program()).parent_path().string();
  const std::string wrapper = is_without_fuse() ? fmt::format("{}:", kNoFuseWrapperFolder) : "";
  const std::string script =
      "unset HCAFS_MOUNT; export LC_ALL=C PATH=" + shell_quoted(wrapper + folder) +
      ":$PATH:/usr/sbin:/sbin\n" + command;
  pid_ = fork();
  if (pid_ == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int number : {SIGPIPE, SIGINT, SIGQUIT, SIGHUP})
      static_cast<void>(::signal(number, SIG_DFL));
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out_.get(), STDOUT_FILENO);
    dup2(err_.get(), STDERR_FILENO);
    execl("/bin/bash", "bash", "-c", script.c_str(), nullptr);
    _exit(127);
  }
  setpgid(pid_, pid_);
  process_ = open_process(pid_);
}

Child::~Child() {
  if (reaped_) return;
  kill(-pid_, SIGKILL);
  if (has_ended(process_, 10'000)) waitpid(pid_, nullptr, 0);
}

bool Child::is_running() const { return !has_ended(process_, 0); }

std::string Child::out() const { return contents(out_); }

void Child::signal(int number) const { kill(pid_, number); }

Outcome Child::wait(int seconds) {
  if (!has_ended(process_, seconds * 1000)) {
    ADD_FAILURE() << "still running after " << seconds << " s";
    kill(-pid_, SIGKILL);
    return {-1, contents(out_), contents(err_)};
  }
  int status = 0;
  waitpid(pid_, &status, 0);
  reaped_ = true;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(out_),
          contents(err_)};
}

Outcome shell(const std::string& command, int seconds) { return Child(command).wait(seconds); }

std::string output_of(const std::string& command, int seconds) {
  const Outcome outcome = shell(command, seconds);
  EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome;
  return outcome.out;
}

std::string shell_quoted(const std::string& word) {
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

TempDir::TempDir()
    : path_(
          (boost::filesystem::canonical(boost::filesystem::temp_directory_path()) / "hcafs-XXXXXX")
              .string()) {
  EXPECT_NE(mkdtemp(path_.data()), nullptr);
  // Some tests act as another user.
  chmod(path_.c_str(), 0755);
}

TempDir::~TempDir() {
  boost::system::error_code ignored;
  boost::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(const std::string& name, const std::string& bytes) const {
  std::string file = *this / name;
  boost::filesystem::create_directories(boost::filesystem::path(file).parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

bool has_program(const std::string& name) {
  return shell("command -v " + shell_quoted(name)).status == 0;
}

bool is_ci() { return secure_getenv("CI") != nullptr; }

}  // namespace hcafs::test
