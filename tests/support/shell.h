#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "hw/os/descriptor.h"

namespace hcafs::test {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using testing::UnorderedElementsAre;

// The hcafs under test: this build's, or the one that HCAFS_SANITIZED names.
std::string program();
// A sanitizer keeps freed memory and has files of its own, so figures of those then say nothing.
bool is_sanitized();

struct Outcome {
  // The exit status as a shell reports it: 128 + N after signal N.
  int status = -1;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A bash command, in a process group of its own, with the hcafs under test first on its PATH. It is
// killed when this object is destroyed or the test process dies.
class Child {
 public:
  explicit Child(const std::string& command);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Returns the PID of bash, which is the command's if that begins with `exec`.
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool is_running() const;
  // What it has printed so far.
  [[nodiscard]] std::string out() const;
  void signal(int number) const;
  // Waits for the exit. After `seconds` it kills the child and fails the test.
  Outcome wait(int seconds = 60);

 private:
  Descriptor out_;
  Descriptor err_;
  Descriptor process_;
  pid_t pid_ = 0;
  bool reaped_ = false;
};

Outcome shell(const std::string& command, int seconds = 60);
// What it prints. Fails the test unless it exits with 0.
std::string output_of(const std::string& command, int seconds = 60);
std::string shell_quoted(const std::string& word);

// Polls until `condition` holds, for changes that another process makes. Returns false after 20 s.
bool eventually(const std::function<bool()>& condition);

// A temporary directory, which the destructor removes recursively.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }
  // Makes the folders above it too. Gives the file's path.
  std::string write(const std::string& name,
                    const std::string& bytes) const;  // NOLINT(*-nodiscard)

 private:
  std::string path_;
};

bool has_program(const std::string& name);
// Under CI a missing prerequisite fails a test instead of skipping it.
bool is_ci();

}  // namespace hcafs::test

// Skips the test, or fails it under CI, unless the machine has what it needs.
#define REQUIRE(condition, what)                              \
  do {                                                        \
    if (condition) break;                                     \
    if (::hcafs::test::is_ci()) FAIL() << "needs " << (what); \
    GTEST_SKIP() << "needs " << (what);                       \
  } while (false)
#define REQUIRE_PROGRAM(name) REQUIRE(::hcafs::test::has_program(name), name)
#define REQUIRE_FUSE() REQUIRE(access("/dev/fuse", R_OK | W_OK) == 0, "/dev/fuse")
#define REQUIRE_ROOT() REQUIRE(geteuid() == 0, "root")
