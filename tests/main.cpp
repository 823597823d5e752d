#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <cstdlib>

int main(int count, char** words) {
  // Where we may, mounts stay in a namespace of our own, and go with it whatever happens.
  if (unshare(CLONE_NEWNS) == 0) ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr);
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  // Property tests draw the same cases every time, unless RC_PARAMS asks for others.
  setenv("RC_PARAMS", "seed=1", 0);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  // A CI job may have no SHELL, and the user nobody has no login shell. mpirun warns of that.
  setenv("SHELL", "/bin/bash", 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  testing::InitGoogleMock(&count, words);
  return RUN_ALL_TESTS();
}
